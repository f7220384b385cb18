//! Follows what each clause is about, and holds its claims to the facts.

use std::cmp::Ordering::{self, Greater, Less};

use panqian_domain::time::add_days;
use panqian_domain::user::RiskLevel;
use panqian_quant::signal::Direction::{Buy, Sell};
use rust_decimal::Decimal;

use super::clauses::Clause;
use super::facts::{Facts, InstrumentRole, MARKET, Thing};
use super::grammar::{Head, Said, claims};
use super::words::{AdvisedAction, Aside, Claim, Rank, Share, Topic, Word};

pub struct Judge<'a> {
    facts: &'a Facts<'a>,
    /// What a clause with no subject of its own is about.
    subjects: Vec<usize>,
    in_sentence: Vec<usize>,
    in_paragraph: Vec<usize>,
    /// Whether the last clause was about today, and not the last close.
    was_today: bool,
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
                matches!(
                    said.claim,
                    Claim::Moved(_) | Claim::Act(AdvisedAction::Add | AdvisedAction::Reduce)
                )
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
            .filter(|&role| role == InstrumentRole::Index);
        let mut members =
            self.facts.all(head.group.or(last_role).unwrap_or(InstrumentRole::Holding));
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

        let subjects =
            if is_named && head.named == [MARKET] && says(|claim| matches!(claim, Claim::Moved(_)))
            {
                self.facts.all(InstrumentRole::Index)
            } else if is_named {
                head.named.clone()
            } else if head.has(Share::All) && !is_grouped && self.in_sentence.len() > 1 {
                self.in_sentence.clone()
            } else if is_compared || !(is_grouped || implies_holdings) {
                self.subjects.clone()
            } else if head.group == Some(InstrumentRole::Index)
                && says(|claim| matches!(claim, Claim::Trend(_)))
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
            Claim::Still if thing.role != InstrumentRole::Holding => true,
            Claim::Unchanged if said.topic == Some(Topic::Score) => {
                self.measure(said.topic, thing)?.is_zero()
            }
            Claim::Still | Claim::Unchanged => previous()?.direction == thing.direction()?,
            Claim::Among(places, by) => {
                let merit = |of: &Thing<'_>| match of.role {
                    InstrumentRole::Index => of.change,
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
            Claim::Unscored => matches!(thing.role, InstrumentRole::Unscored { .. }),
            Claim::CashLike => thing.role == InstrumentRole::Unscored { is_cash_like: true },
            Claim::Act(_) | Claim::Aside(_) => return None,
        })
    }

    /// The signed figure that a move or a percentage is about.
    fn measure(&self, topic: Option<Topic>, thing: &Thing<'_>) -> Option<Decimal> {
        let signal = thing.reading.map(|reading| &reading.signal);
        match topic {
            None => thing.change,
            Some(Topic::Score) => {
                Some(Decimal::from(signal?.score) - Decimal::from(thing.reading?.previous?.score))
            }
            Some(Topic::Mean) => Some(signal?.over_mean_pct.decimal()),
            Some(Topic::Momentum) => Some(signal?.window_change_pct.decimal()),
        }
    }

    /// Whether it goes no further than the advice that 0.1.0 gave, whose texts are still audited.
    fn is_advised(&self, act: AdvisedAction, said: &Said, thing: &Thing<'_>) -> bool {
        let (risk, direction) = (
            self.facts.risk as u8,
            thing.direction().filter(|_| thing.role == InstrumentRole::Holding),
        );
        let none_is = |direction| {
            self.facts
                .all(InstrumentRole::Holding)
                .iter()
                .all(|&at| self.facts.things[at].direction() != Some(direction))
        };
        match (act, said.is_denied) {
            (AdvisedAction::Chase, is_denied) => is_denied,
            (AdvisedAction::StopLoss, is_denied) => !is_denied,
            (AdvisedAction::Add, false) => {
                direction == Some(Buy) && risk > RiskLevel::Conservative as u8
            }
            (AdvisedAction::Add, true) => {
                direction != Some(Buy) || risk < RiskLevel::Balanced as u8
            }
            (AdvisedAction::Reduce, false) => {
                direction == Some(Sell) || (said.is_conditional && direction.is_some())
            }
            (AdvisedAction::Wait, false) => direction != Some(Buy),
            (AdvisedAction::Keep | AdvisedAction::Wait, true) => false,
            (AdvisedAction::Keep, false) | (AdvisedAction::Reduce, true) => {
                direction.map_or_else(|| none_is(Sell), |direction| direction != Sell)
            }
        }
    }

    fn aside_holds(&self, said: &Said, is_today: bool) -> bool {
        let Facts { things, day, as_of, risk } = self.facts;
        let Claim::Aside(aside) = said.claim else { return false };
        let moved = |way: Ordering| {
            things
                .iter()
                .filter(|of| of.role == InstrumentRole::Index && of.moved() == Some(way))
                .count()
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
