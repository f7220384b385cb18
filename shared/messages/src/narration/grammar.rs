//! What a clause's words add up to, before any fact is looked at.

use std::cmp::Ordering;

use panqian_quant::signal::Direction::{Buy, Sell};

use super::facts::InstrumentRole;
use super::words::{AdvisedAction, Aside, Claim, Share, Topic, Word};

/// A claim, with the words around it that change its meaning.
#[derive(Clone, Copy)]
pub struct Said {
    pub claim: Claim,
    pub is_denied: bool,
    pub is_of_day_before: bool,
    pub topic: Option<Topic>,
    /// It holds only once a stop loss is hit.
    pub is_conditional: bool,
}

/// The words of a clause that say what it is about.
#[derive(Default)]
pub struct Head {
    pub named: Vec<usize>,
    pub group: Option<InstrumentRole>,
    pub counts: Vec<usize>,
    shares: Vec<Share>,
    /// The first claim that can pick some of a group.
    pub picker: Option<Said>,
}

impl Head {
    pub fn of(words: &[Word], said: &[Said]) -> Self {
        let picks = |said: &Said| {
            let is_telling = matches!(
                said.claim,
                Claim::Moved(_) | Claim::Signal(_) | Claim::Trend(_) | Claim::Turned
            );
            is_telling
                && !said.is_of_day_before
                && (said.topic.is_none() || !matches!(said.claim, Claim::Moved(_)))
        };
        let mut head = Self { picker: said.iter().copied().find(picks), ..Self::default() };
        for word in words {
            match *word {
                Word::Name(at) => head.named.push(at),
                Word::Group(role) => head.group = head.group.or(Some(role)),
                Word::Share(Share::Count(count)) => head.counts.push(count),
                Word::Share(share) => head.shares.push(share),
                _ => {}
            }
        }
        head
    }

    pub fn has(&self, share: Share) -> bool {
        self.shares.contains(&share)
    }
}

/// `None` where a negation has nothing that can be checked to deny, or is doubled.
pub fn claims(words: &[Word]) -> Option<Vec<Said>> {
    let span = words.iter().find_map(|word| {
        if let Word::Claim(Claim::Aside(Aside::Days(topic, _))) = word {
            Some(*topic)
        } else {
            None
        }
    });
    let (mut said, mut is_denied, mut is_of_day_before, mut topic) =
        (Vec::<Said>::new(), false, false, span);
    for word in words {
        match *word {
            Word::Not if is_denied => return None,
            Word::Not => is_denied = true,
            Word::From => is_of_day_before = true,
            Word::About(about) => topic = Some(about),
            Word::Claim(claim) => {
                // After 由69, a move is the score's.
                if is_of_day_before
                    && matches!(
                        claim,
                        Claim::Score(_) | Claim::Unchanged | Claim::Moved(Ordering::Equal)
                    )
                {
                    topic = Some(Topic::Score);
                }
                let is_conditional =
                    said.iter().any(|earlier| earlier.claim == Claim::Act(AdvisedAction::StopLoss));
                // 不追高加仓 denies both.
                let follows_chase =
                    said.last().is_some_and(|last| last.claim == Claim::Act(AdvisedAction::Chase));
                if !(follows_chase && claim == Claim::Act(AdvisedAction::Add)) {
                    said.push(Said { claim, is_denied, is_of_day_before, topic, is_conditional });
                }
                (is_denied, is_of_day_before) = (false, false);
            }
            _ => {}
        }
    }
    // 买入信号变成持有 begins with the day before, and 并未转为卖出 denies the signal and not the turn.
    if let Some(turn) = said.iter().position(|said| said.claim == Claim::Turned)
        && let (before, [turned, next, ..]) = said.split_at_mut(turn)
        && matches!(next.claim, Claim::Signal(_) | Claim::Trend(_))
    {
        before
            .iter_mut()
            .for_each(|said| said.is_of_day_before |= matches!(said.claim, Claim::Signal(_)));
        if turned.is_denied {
            next.is_denied = true;
            said.remove(turn);
        }
    }
    // 仍 says that a signal has not turned only beside one. Elsewhere it means "even so".
    if !said.iter().any(|said| matches!(said.claim, Claim::Signal(_) | Claim::Trend(Buy | Sell))) {
        said.retain(|said| said.claim != Claim::Still);
    }
    // In 新仓先不开 the negation comes last. With no claim before it either, it denies nothing.
    match said.last_mut() {
        _ if !is_denied => {}
        Some(last)
            if !last.is_denied
                && matches!(
                    last.claim,
                    Claim::Act(AdvisedAction::Add | AdvisedAction::Chase)
                        | Claim::Aside(Aside::NewPosition)
                ) =>
        {
            last.is_denied = true
        }
        None if !words.iter().any(|word| matches!(word, Word::Name(_))) => {}
        _ => return None,
    }
    Some(said)
}
