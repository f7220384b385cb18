//! All that is known of one account, with overlapping statements made into one history.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use panqian_domain::amount::{Money, Shares};
use panqian_domain::time::{Date, Time, add_days};

use super::book::AccountBook;
use super::{Held, Operation, PriceTable, Security, Snapshot, Statement, StatementEntry, Trades};

/// A broker books a dividend or split within so many days of its ex-date.
pub(super) const BOOKING_DAYS: i64 = 10;

type Days = RangeInclusive<Date>;

pub struct LedgerAccount<'a> {
    pub name: &'a str,
    /// In the order in which they happened.
    pub(super) events: Vec<(Date, Time, AccountEvent<'a>)>,
    /// The days whose trades it has.
    periods: Vec<Days>,
    /// Those of them whose dividends and splits it has too, as a broker's statement does.
    spans: Vec<Days>,
    /// The last day up to which those leave no gap, from the newest list of holdings on.
    imported_through: Date,
    pub(super) names: HashMap<&'a Security, &'a str>,
    /// The dates of the dividends and splits that statements have, each with its statement's period.
    payouts: HashMap<&'a Security, Vec<(Date, Days)>>,
    /// The day of the last thing recorded, if that was a fill which gave way to imported rows.
    pub(super) superseded_last: Option<Date>,
    /// The fills that no earlier import can have, by their places before the events are sorted.
    pub(super) fills_after_imports: HashSet<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum AccountEvent<'a> {
    Imported(&'a StatementEntry),
    /// An imported row that follows a list of holdings, unless the list turns out to have it.
    Untimed(&'a StatementEntry),
    Recorded(&'a StatementEntry),
    Snapshot(&'a Snapshot),
    /// A statement's closing balance, and its first day.
    Balance(Money, Date),
    /// The owner's own figure.
    Cash(Money),
}

impl<'a> LedgerAccount<'a> {
    /// `statements` are in the order in which they were imported.
    pub fn new(name: &'a str, statements: impl IntoIterator<Item = &'a Statement>) -> Self {
        let (events, periods, spans, names, payouts, superseded_last) = Default::default();
        let imported_through = Date::MIN;
        let mut account = Self {
            name,
            events,
            periods,
            spans,
            imported_through,
            names,
            payouts,
            superseded_last,
            fills_after_imports: HashSet::new(),
        };
        statements.into_iter().for_each(|statement| account.add(statement));
        account.order_within_days();
        account.spans.sort_by_key(|span| (*span.start(), *span.end()));
        account.imported_through = account.end_of_unbroken_spans();
        account.events.sort_by_key(|&(date, time, event)| {
            // Holdings that were counted after the close have the day's fills, whenever those are recorded.
            let is_counted = time == Time::MAX && matches!(event, AccountEvent::Recorded(_));
            (date, time, !(is_counted || matches!(event, AccountEvent::Imported(_))))
        });
        account
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a StatementEntry> {
        self.events.iter().filter_map(|(.., event)| match *event {
            AccountEvent::Imported(entry)
            | AccountEvent::Untimed(entry)
            | AccountEvent::Recorded(entry) => Some(entry),
            _ => None,
        })
    }

    pub fn name_of(&self, security: &Security) -> &'a str {
        self.names.get(security).copied().unwrap_or_default()
    }

    /// The shares at the end of the history, before any dividend or split of the market's.
    pub fn holdings(&self) -> HashMap<&'a Security, Shares> {
        let mut book = AccountBook::new(self, &HashMap::new());
        book.advance_to(Date::MAX);
        book.open().map(|(security, position)| (security, position.shares)).collect()
    }

    /// What it held of `security` when a fill that is recorded at that instant was made.
    pub fn held_at(
        &self,
        security: &Security,
        date: Date,
        time: Time,
        market: &PriceTable,
    ) -> Shares {
        let mut book = AccountBook::new(self, market);
        book.advance_to_fill(date, time);
        book.positions.get(security).map(|position| position.shares).unwrap_or_default()
    }

    /// Whether a list of holdings of that day, taken after `ordered`, shows `trade`.
    pub fn has_counted(&self, trade: &StatementEntry, ordered: Time, market: &PriceTable) -> bool {
        let Some(security) = &trade.security else { return false };
        let shows = |snapshot: &Snapshot| {
            let listed = snapshot.positions.iter().find(|held| held.security == *security);
            let change = listed.map(|held| held.shares).unwrap_or_default()
                - self.held_at(security, snapshot.date, snapshot.time, market);
            (if trade.operation == Operation::Buy { change } else { -change }) >= trade.shares
        };
        let is_after = |it: &&Snapshot| it.date == trade.date && it.time >= ordered;
        self.snapshots().filter(is_after).any(shows)
    }

    pub(super) fn imported(&self) -> impl Iterator<Item = (usize, &'a StatementEntry)> + Clone {
        self.events.iter().enumerate().filter_map(|(at, (.., event))| match *event {
            AccountEvent::Imported(entry) | AccountEvent::Untimed(entry) => Some((at, entry)),
            _ => None,
        })
    }

    /// Whether a statement has what `security` paid on `day`, so that the market's record of it
    /// would count it twice.
    pub(super) fn has_booked(&self, security: &Security, day: Date) -> bool {
        let near = add_days(day, -BOOKING_DAYS)..=add_days(day, BOOKING_DAYS);
        let mut payouts = self.payouts.get(security).into_iter().flatten();
        self.speaks_for(security, day) || payouts.any(|(paid, _)| near.contains(paid))
    }

    /// Whether a statement of that day lists what `security` pays. A table of trades alone does not.
    pub(super) fn speaks_for(&self, security: &Security, day: Date) -> bool {
        let own = self.payouts.get(security).into_iter().flatten().map(|(_, period)| period);
        self.spans.iter().chain(own).any(|span| span.contains(&day))
    }

    fn end_of_unbroken_spans(&self) -> Date {
        let counted = self.snapshots().map(|snapshot| snapshot.counted_on).max();
        // With no list of holdings, a statement's count is good only if nothing was bought before it.
        let trades = self.entries().filter(|entry| entry.security.is_some());
        let began = trades.map(|entry| entry.date).min().unwrap_or(Date::MIN);
        let extend = |through: Date, span: &Days| match *span.start() <= add_days(through, 1) {
            true => through.max(*span.end()),
            false => through,
        };
        self.spans.iter().fold(counted.unwrap_or(began), extend)
    }

    /// The last day on which the broker counted the shares that were held on `day`.
    pub(super) fn counted_by(&self, day: Date) -> Date {
        let through = self.imported_through;
        if self.goes_beyond(day) { through.min(day) } else { through }
    }

    /// What was traded after the broker's last count, up to `day`.
    pub(super) fn traded_uncounted(&self, day: Date) -> HashSet<&'a Security> {
        let counted = self.counted_by(day);
        let later = self.entries().filter(|entry| counted < entry.date && entry.date <= day);
        later.filter_map(|entry| entry.security.as_ref()).collect()
    }

    pub fn goes_beyond(&self, day: Date) -> bool {
        self.events.last().is_some_and(|event| event.0 > day)
    }

    /// Whether what it held on `day` cannot be known: it opens later with a list of holdings, or the
    /// next such list shows trades that it lacks, which may have come before `day` or after.
    pub fn is_unknown_on(&self, day: Date) -> bool {
        let opens_later = matches!(self.events.first(), Some(&(began, _, AccountEvent::Snapshot(_) | AccountEvent::Cash(_))) if began > day);
        let is_surprising = |next: &Snapshot| {
            let mut book = AccountBook::new(self, &HashMap::new());
            book.advance_to(day);
            let before = book.surprises;
            book.advance_to(next.date);
            book.surprises > before
        };
        let next = self.snapshots().find(|snapshot| snapshot.date > day);
        let has_begun = self.events.first().is_some_and(|event| event.0 <= day);
        let has_trades = self.periods.iter().any(|period| period.contains(&day));
        opens_later || (has_begun && !has_trades && next.is_some_and(is_surprising))
    }

    /// The day of the newest list of holdings, if a fill was recorded for it that is taken to be in it.
    pub(super) fn fill_in_snapshot(&self) -> Option<Date> {
        let newest = self.snapshots().last().filter(|snapshot| snapshot.time == Time::MAX)?;
        let is_in_it = |&(date, time, event): &(Date, Time, AccountEvent<'_>)| {
            (date, time) == (newest.date, Time::MAX) && matches!(event, AccountEvent::Recorded(_))
        };
        self.events.iter().any(is_in_it).then_some(newest.date)
    }

    /// Whether the cash that its trades move stays in it, as at a broker and not at a fund seller.
    pub fn keeps_cash(&self) -> bool {
        self.events.iter().any(|(.., event)| match event {
            AccountEvent::Imported(entry)
            | AccountEvent::Untimed(entry)
            | AccountEvent::Recorded(entry) => entry.operation.is_transfer_of_cash(),
            AccountEvent::Snapshot(snapshot) => snapshot.cash.is_some(),
            AccountEvent::Balance(..) | AccountEvent::Cash(_) => true,
        })
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &'a Snapshot> {
        self.events.iter().filter_map(|(.., event)| match *event {
            AccountEvent::Snapshot(snapshot) => Some(snapshot),
            _ => None,
        })
    }

    fn add(&mut self, statement: &'a Statement) {
        self.superseded_last = None;
        match statement {
            Statement::Holdings(snapshot) => {
                let named = |held: &'a Held| (&held.security, held.name.as_str());
                self.learn_names(snapshot.positions.iter().map(named));
                self.events.push((snapshot.date, snapshot.time, AccountEvent::Snapshot(snapshot)));
                self.periods.push(snapshot.date..=snapshot.counted_on);
                self.spans.push(snapshot.date..=snapshot.counted_on);
            }
            Statement::Trades(trades) => self.add_trades(trades),
            Statement::Fill { entry, name, follows_imports } => {
                if *follows_imports {
                    self.fills_after_imports.insert(self.events.len());
                }
                self.learn_names(entry.security.iter().map(|of| (of, name.as_str())));
                self.events.push(at(entry, AccountEvent::Recorded(entry)));
                self.superseded_last = Some(entry.date);
            }
            Statement::Cash { date, time, amount } => {
                self.events.push((*date, *time, AccountEvent::Cash(*amount)));
            }
        }
    }

    fn add_trades(&mut self, trades: &'a Trades) {
        self.learn_names(trades.names.iter().map(|(of, name)| (of, name.as_str())));
        for (entry, corrected) in self.overlap(trades).changes {
            match corrected {
                Some(old) => self.events[old].2 = AccountEvent::Imported(entry),
                None => self.events.push(at(entry, AccountEvent::Imported(entry))),
            }
        }
        let Some((first, last)) = trades.entries.first().zip(trades.entries.last()) else { return };
        let period = first.date..=last.date;
        self.events
            .extend(trades.cash.map(|cash| at(last, AccountEvent::Balance(cash, first.date))));
        for entry in trades.entries.iter().filter(|entry| entry.operation.is_payout()) {
            if let Some(security) = &entry.security {
                self.payouts.entry(security).or_default().push((entry.date, period.clone()));
            }
        }
        if !trades.lists_flows_only() {
            self.spans.extend(trades.has_balances().then(|| period.clone()));
            self.periods.push(period);
        }
    }

    fn learn_names(&mut self, names: impl Iterator<Item = (&'a Security, &'a str)>) {
        for (security, name) in names {
            let known = self.names.entry(security).or_default();
            if !name.is_empty() {
                *known = name;
            }
        }
    }
}

fn at<'a>(entry: &StatementEntry, event: AccountEvent<'a>) -> (Date, Time, AccountEvent<'a>) {
    (entry.date, entry.time.unwrap_or_default(), event)
}
