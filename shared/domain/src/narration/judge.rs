//! Follows what each clause is about, and holds its claims to the facts.

use std::cmp::Ordering::{self, Greater, Less};

use rust_decimal::Decimal;

use super::clauses::Clause;
use super::facts::{Facts, MARKET, Role, Thing};
use super::words::{Act, Aside, Claim, Rank, Share, Topic, Word};
use crate::money::parse_decimal;
use crate::profile::RiskLevel;
use crate::signal::Direction::{Buy, Sell};
use crate::time::add_days;

pub struct Judge<'a> {
    facts: &'a Facts<'a>,
    /// What a clause with no subject of its own is about.
    subjects: Vec<usize>,
    in_sentence: Vec<usize>,
    in_paragraph: Vec<usize>,
    /// Whether the last clause was about today, and not the last close.
    was_today: bool,
}

/// A claim, with the words around it that change its meaning.
#[derive(Clone, Copy)]
struct Said {
    claim: Claim,
    is_denied: bool,
    is_of_day_before: bool,
    topic: Option<Topic>,
    /// It holds only once a stop loss is hit.
    is_conditional: bool,
}

/// The words of a clause that say what it is about.
#[derive(Default)]
struct Head {
    named: Vec<usize>,
    group: Option<Role>,
    counts: Vec<usize>,
    shares: Vec<Share>,
    /// The first claim that can pick some of a group.
    picker: Option<Said>,
}

impl Head {
    fn of(words: &[Word], said: &[Said]) -> Self {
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

    fn has(&self, share: Share) -> bool {
        self.shares.contains(&share)
    }
}

impl<'a> Judge<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self {
            facts,
            subjects: Vec::new(),
            in_sentence: Vec::new(),
            in_paragraph: Vec::new(),
            was_today: false,
        }
    }

    /// Whether all that the clause says is so.
    pub fn hear(&mut self, clause: &Clause<'_>) -> bool {
        if clause.begins_sentence {
            (self.subjects, self.in_sentence, self.was_today) = (vec![MARKET], Vec::new(), false);
        }
        // In 今天是11月11日，周三 the weekday is today's too.
        let is_today = clause.words.contains(&Word::Today)
            || (self.was_today && matches!(clause.words[..], [Word::Claim(Claim::Aside(_))]));
        self.was_today = is_today;
        let Some(said) = claims(&clause.words) else { return false };
        let (asides, said): (Vec<Said>, Vec<Said>) =
            said.iter().partition(|said| matches!(said.claim, Claim::Aside(_)));
        // The market has not opened, so anything said of today's prices is a forecast.
        let is_forecast = is_today && said.iter().any(|said| matches!(said.claim, Claim::Moved(_)));
        // 提高总仓位 is the opposite of caution.
        let is_cautious = asides.iter().any(|said| said.claim == Claim::Aside(Aside::Caution));
        let is_reversed = is_cautious
            && said.iter().any(|said| {
                matches!(said.claim, Claim::Moved(_) | Claim::Act(Act::Add | Act::Reduce))
            });
        // One claim cannot be held to two instruments that it compares.
        let names = clause.words.iter().filter(|word| matches!(word, Word::Name(_))).count();
        let is_comparison =
            names > 1 && clause.text.replace("比较", "").replace("比前", "").contains('比');
        !is_forecast
            && !is_reversed
            && !is_comparison
            && asides.iter().all(|said| self.aside_holds(said, is_today))
            && self.choose_subjects(&clause.words, &said)
            && said.iter().all(|said| {
                !self.subjects.is_empty() && self.subjects.iter().all(|&at| self.holds(said, at))
            })
    }

    fn choose_subjects(&mut self, words: &[Word], said: &[Said]) -> bool {
        let head = Head::of(words, said);
        let Some(subjects) = self.meant(&head, said) else { return false };
        if let Some(by) = head.picker.filter(|_| head.has(Share::Only) && subjects != [MARKET]) {
            let kin = subjects.first().map(|&at| self.facts.all(self.facts.things[at].role));
            if self.picked(kin.unwrap_or_default(), by).len() != subjects.len() {
                return false;
            }
        }
        self.in_sentence.extend(head.named.iter().filter(|&&at| at != MARKET));
        self.in_paragraph.extend(if head.counts.is_empty() { &head.named } else { &subjects });
        self.subjects = subjects;
        true
    }

    /// What a clause is about. `None` where its count or its "most" is wrong.
    fn meant(&self, head: &Head, said: &[Said]) -> Option<Vec<usize>> {
        let says = |is: fn(Claim) -> bool| said.iter().any(|said| is(said.claim));
        // In 三个指数下跌，一个上涨 the second count is of indices too.
        let last_role = self
            .subjects
            .first()
            .map(|&at| self.facts.things[at].role)
            .filter(|&role| role == Role::Index);
        let mut members = self.facts.all(head.group.or(last_role).unwrap_or(Role::Holding));
        let others =
            if self.in_sentence.is_empty() { &self.in_paragraph } else { &self.in_sentence };
        members.retain(|at| !head.has(Share::Rest) || !others.contains(at));
        // In 四个指数中有三个, the first count is of the whole group.
        let counts: Vec<_> =
            head.counts.iter().copied().skip_while(|&count| count == members.len()).collect();
        let is_grouped = head.group.is_some() || !head.counts.is_empty() || head.has(Share::Rest);
        // In 是组合里最高的, the group is only what the subject is compared with.
        let is_compared = head.named.is_empty()
            && self.subjects != [MARKET]
            && (says(|claim| matches!(claim, Claim::Among(..)))
                || (head.has(Share::Only) && counts.is_empty()));
        // 没有买入信号, with no subject, is about the holdings.
        let implies_holdings = self.subjects == [MARKET]
            && says(|claim| matches!(claim, Claim::Signal(_) | Claim::Turned | Claim::Unchanged));

        // In 市场多数指数走高 the market is only the setting, and in 贵州茅台等五只 a name is an example.
        let is_setting = head.named == [MARKET] && is_grouped;
        let is_example =
            !head.has(Share::Only) && head.counts.iter().any(|&count| count > head.named.len());
        let is_named = !(head.named.is_empty() || is_setting || is_example);

        let subjects = if is_named
            && head.named == [MARKET]
            && says(|claim| matches!(claim, Claim::Moved(_)))
        {
            self.facts.all(Role::Index)
        } else if is_named {
            head.named.clone()
        } else if head.has(Share::All) && !is_grouped && self.in_sentence.len() > 1 {
            self.in_sentence.clone()
        } else if is_compared || !(is_grouped || implies_holdings) {
            self.subjects.clone()
        } else if head.group == Some(Role::Index) && says(|claim| matches!(claim, Claim::Trend(_)))
        {
            vec![MARKET]
        } else {
            let half = members.len() / 2;
            match (&counts[..], head.picker) {
                // 没有一个下跌 is about them all.
                ([1], Some(by)) if by.is_denied => return Some(members),
                ([_], Some(by)) => self.picked(members, by),
                ([], Some(by)) if head.has(Share::Most) => {
                    Some(self.picked(members, by)).filter(|most| most.len() > half)?
                }
                _ => members,
            }
        };
        let has_examples = head.named.iter().all(|at| *at == MARKET || subjects.contains(at));
        (has_examples && counts.iter().all(|&count| count == subjects.len())).then_some(subjects)
    }

    fn picked(&self, mut from: Vec<usize>, by: Said) -> Vec<usize> {
        from.retain(|&at| self.holds(&by, at));
        from
    }

    fn holds(&self, said: &Said, at: usize) -> bool {
        let thing = &self.facts.things[at];
        match said.claim {
            Claim::Act(act) => self.is_advised(act, said, thing),
            _ => self.is_so(said, thing).is_some_and(|is_so| is_so != said.is_denied),
        }
    }

    /// `None` where the facts do not say.
    fn is_so(&self, said: &Said, thing: &Thing<'_>) -> Option<bool> {
        let previous = || thing.reading?.previous;
        Some(match said.claim {
            Claim::Moved(way) => self.measure(said.topic, thing)?.cmp(&Decimal::ZERO) == way,
            Claim::Slight => {
                self.measure(said.topic, thing)?.abs()
                    <= if said.topic == Some(Topic::Score) { 5.into() } else { Decimal::new(15, 1) }
            }
            Claim::Percent(number, sign) => {
                let measure =
                    self.measure(said.topic.filter(|&topic| topic != Topic::Score), thing)?;
                measure.abs() == number
                    && sign.is_none_or(|sign| measure.cmp(&Decimal::ZERO) == sign)
            }
            Claim::Score(score) if said.is_of_day_before => score == previous()?.score.into(),
            Claim::Score(score) => score == thing.reading?.signal.score.into(),
            Claim::ScoreFrom(bound, way) => {
                Decimal::from(thing.reading?.signal.score).cmp(&bound) != way.reverse()
            }
            Claim::Price(price) => price == thing.price?,
            Claim::Signal(direction) | Claim::Trend(direction) if said.is_of_day_before => {
                direction == previous()?.direction
            }
            Claim::Signal(direction) | Claim::Trend(direction) => direction == thing.direction()?,
            Claim::Turned => previous()?.direction != thing.direction()?,
            // A briefing does not say what the market's trend was.
            Claim::Still if thing.role != Role::Holding => true,
            Claim::Unchanged if said.topic == Some(Topic::Score) => {
                self.measure(said.topic, thing)?.is_zero()
            }
            Claim::Still | Claim::Unchanged => previous()?.direction == thing.direction()?,
            Claim::Among(places, by) => {
                let merit = |of: &Thing<'_>| match of.role {
                    Role::Index => of.change,
                    _ => of.reading.map(|reading| reading.signal.score.into()),
                };
                let key = |of: &Thing<'_>| match by {
                    Rank::Largest => {
                        of.change.filter(|_| of.moved() == thing.moved()).map(|change| change.abs())
                    }
                    Rank::Best => merit(of),
                    Rank::Worst => merit(of).map(|merit| -merit),
                };
                let (own, kin) =
                    (key(thing)?, self.facts.things.iter().filter(|of| of.role == thing.role));
                kin.filter_map(key).filter(|&other| other > own).count() < places
            }
            Claim::Unscored => matches!(thing.role, Role::Unscored { .. }),
            Claim::CashLike => thing.role == Role::Unscored { is_cash_like: true },
            Claim::Act(_) | Claim::Aside(_) => return None,
        })
    }

    /// The signed figure that a move or a percentage is about.
    fn measure(&self, topic: Option<Topic>, thing: &Thing<'_>) -> Option<Decimal> {
        let in_reason = |reason: &str| {
            let figure = parse_decimal(reason.rsplit(' ').next()?.trim_end_matches('%'))?;
            Some(if reason.contains("低于") || reason.contains("下跌") {
                -figure
            } else {
                figure
            })
        };
        let signal = thing.reading.map(|reading| &reading.signal);
        match topic {
            None => thing.change,
            Some(Topic::Score) => {
                Some(Decimal::from(signal?.score) - Decimal::from(thing.reading?.previous?.score))
            }
            Some(Topic::Mean) => in_reason(&signal?.reasons.trend),
            Some(Topic::Momentum) => in_reason(&signal?.reasons.momentum),
        }
    }

    /// Whether it goes no further than the template's own advice.
    fn is_advised(&self, act: Act, said: &Said, thing: &Thing<'_>) -> bool {
        let (risk, direction) =
            (self.facts.risk as u8, thing.direction().filter(|_| thing.role == Role::Holding));
        let none_is = |direction| {
            self.facts
                .all(Role::Holding)
                .iter()
                .all(|&at| self.facts.things[at].direction() != Some(direction))
        };
        match (act, said.is_denied) {
            (Act::Chase, is_denied) => is_denied,
            (Act::StopLoss, is_denied) => !is_denied,
            (Act::Add, false) => direction == Some(Buy) && risk > RiskLevel::Conservative as u8,
            (Act::Add, true) => direction != Some(Buy) || risk < RiskLevel::Balanced as u8,
            (Act::Reduce, false) => {
                direction == Some(Sell) || (said.is_conditional && direction.is_some())
            }
            (Act::Wait, false) => direction != Some(Buy),
            (Act::Keep | Act::Wait, true) => false,
            (Act::Keep, false) | (Act::Reduce, true) => {
                direction.map_or_else(|| none_is(Sell), |direction| direction != Sell)
            }
        }
    }

    fn aside_holds(&self, said: &Said, is_today: bool) -> bool {
        let Facts { things, day, as_of, risk } = self.facts;
        let Claim::Aside(aside) = said.claim else { return false };
        let moved = |way: Ordering| {
            things.iter().filter(|of| of.role == Role::Index && of.moved() == Some(way)).count()
        };
        let (date, is_weak) =
            (if is_today { day } else { as_of }, things[MARKET].direction() == Some(Sell));
        let window =
            things.iter().find_map(|thing| thing.reading).map(|reading| reading.signal.window);
        let is_so = match aside {
            Aside::NewPosition => return said.is_denied && is_weak,
            Aside::Mixed => moved(Greater) > 0 && moved(Less) > 0,
            Aside::Tally(count, way) => moved(way) == count,
            Aside::MoreMoved(way) => moved(way) > moved(way.reverse()) && moved(way.reverse()) > 0,
            Aside::Caution => is_weak,
            Aside::Risk(level) => level == *risk as u8,
            Aside::Yesterday => add_days(*as_of, 1) == *day,
            Aside::Date(year, month, of_month) => {
                [0, date.year()].contains(&year) && (month, of_month) == (date.month(), date.day())
            }
            Aside::Weekday(weekday) => weekday == date.weekday().to_monday_one_offset(),
            Aside::Days(Topic::Mean, days) => {
                window.is_some_and(|window| window.lookback() == days)
            }
            Aside::Days(_, days) => window.is_some_and(|window| window.days() == days),
        };
        is_so && !said.is_denied
    }
}

/// `None` where a negation has nothing that can be checked to deny, or is doubled.
fn claims(words: &[Word]) -> Option<Vec<Said>> {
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
                    said.iter().any(|earlier| earlier.claim == Claim::Act(Act::StopLoss));
                // 不追高加仓 denies both.
                let follows_chase =
                    said.last().is_some_and(|last| last.claim == Claim::Act(Act::Chase));
                if !(follows_chase && claim == Claim::Act(Act::Add)) {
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
                    Claim::Act(Act::Add | Act::Chase) | Claim::Aside(Aside::NewPosition)
                ) =>
        {
            last.is_denied = true
        }
        None if !words.iter().any(|word| matches!(word, Word::Name(_))) => {}
        _ => return None,
    }
    Some(said)
}
