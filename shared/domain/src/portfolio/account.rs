//! All that is known of one account, with overlapping statements made into one history.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::book::Book;
use super::{Entry, Held, Operation, Security, Snapshot, Statement, Trades};
use crate::amount::{Money, Shares};
use crate::time::{Date, Time};

pub struct Account<'a> {
    pub name: &'a str,
    /// In the order in which they happened.
    pub(super) events: Vec<(Date, Time, Event<'a>)>,
    /// The market's dividends and splits apply only after this day, since the broker's word has them.
    pub(super) imported_through: Date,
    pub(super) names: HashMap<&'a Security, &'a str>,
    imported: HashMap<Row<'a>, usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Event<'a> {
    Imported(&'a Entry),
    Recorded(&'a Entry),
    Snapshot(&'a Snapshot),
    /// A statement's closing balance.
    Balance(Money),
    /// The owner's own figure.
    Cash(Money),
}

/// What two exports of one row agree on. One of them may lack the time.
type Row<'a> = (Date, Operation, &'a Option<Security>, Shares, Money);

fn row(entry: &Entry) -> Row<'_> {
    (entry.date, entry.operation, &entry.security, entry.shares, entry.cash)
}

impl<'a> Account<'a> {
    /// `statements` are in the order in which they were imported.
    pub fn new(name: &'a str, statements: impl IntoIterator<Item = &'a Statement>) -> Self {
        let (events, names, imported) = Default::default();
        let mut account = Self { name, events, imported_through: Date::MIN, names, imported };
        statements.into_iter().for_each(|statement| account.add(statement));
        account.drop_superseded_fills();
        account.events.sort_by_key(|&(date, time, event)| {
            // Holdings that were counted after the close have the day's fills, whenever those are recorded.
            let is_counted = time == Time::MAX && matches!(event, Event::Recorded(_));
            (date, time, !(is_counted || matches!(event, Event::Imported(_))))
        });
        account
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.events.iter().filter_map(|(.., event)| match *event {
            Event::Imported(entry) | Event::Recorded(entry) => Some(entry),
            _ => None,
        })
    }

    pub fn name_of(&self, security: &Security) -> &'a str {
        self.names.get(security).copied().unwrap_or_default()
    }

    /// The shares at the end of the history, before any dividend or split of the market's.
    pub fn holdings(&self) -> HashMap<&'a Security, Shares> {
        let mut book = Book::new(self, &HashMap::new());
        book.advance_to(Date::MAX);
        book.open().map(|(security, position)| (security, position.shares)).collect()
    }

    /// The rows of `trades` that the account lacks. Two equal fills are two rows, so a row is new
    /// only where the file has it more often than any file before.
    pub fn new_rows<'t>(&self, trades: &'t Trades) -> Vec<&'t Entry> {
        let mut seen = HashMap::<_, usize>::new();
        let is_new = |entry: &&'t Entry| {
            self.imported.get(&row(entry)).is_none_or(|&known| {
                *seen.entry(row(entry)).and_modify(|count| *count += 1).or_insert(1) > known
            })
        };
        trades.entries.iter().filter(is_new).collect()
    }

    /// Whether `statement` reads like another account's than this one's.
    pub fn is_stranger_to(&self, statement: &Statement) -> bool {
        let held = self.holdings();
        let is_mostly_unlike = |listed: &BTreeSet<&Security>| {
            let shared = listed.iter().filter(|&security| held.contains_key(security)).count();
            !held.is_empty() && (shared * 2 <= held.len() || shared * 2 < listed.len())
        };
        match statement {
            Statement::Holdings(snapshot) => {
                is_mostly_unlike(&snapshot.positions.iter().map(|held| &held.security).collect())
            }
            Statement::Trades(trades) => {
                let (Some(first), Some(last)) = (trades.entries.first(), trades.entries.last())
                else {
                    return false;
                };
                // One account's statements agree wherever their periods meet.
                let span = self.imported.keys().map(|row| row.0);
                let meets = span.clone().min() < Some(last.date) && span.max() > Some(first.date);
                let shares_no_row = self.new_rows(trades).len() == trades.entries.len();
                let bought = Account::new("", [statement]).holdings();
                let is_before_snapshot = self.snapshots().any(|known| known.date >= last.date);
                let ends_elsewhere = !bought.is_empty()
                    && !held.is_empty()
                    && bought.keys().all(|&security| !self.names.contains_key(security));
                (meets && shares_no_row) || (is_before_snapshot && ends_elsewhere)
            }
            Statement::Fill { .. } | Statement::Cash { .. } => false,
        }
    }

    /// Whether `statement` reads like this account again, as another program exports it.
    pub fn is_twin_of(&self, statement: &Statement) -> bool {
        let (held, listed) = (self.holdings(), Account::new("", [statement]).holdings());
        let same = listed.iter().filter(|&(security, shares)| held.get(security) == Some(shares));
        let repeats_rows = matches!(statement, Statement::Trades(trades)
            if self.new_rows(trades).len() * 2 < trades.entries.len());
        repeats_rows || same.count() * 2 > listed.len().max(held.len())
    }

    /// The last day on which the broker counted the shares that were held on `day`.
    pub(super) fn counted_by(&self, day: Date) -> Date {
        if self.goes_beyond(day) { self.imported_through.min(day) } else { self.imported_through }
    }

    pub fn goes_beyond(&self, day: Date) -> bool {
        self.events.last().is_some_and(|event| event.0 > day)
    }

    /// Whether what it held on `day` cannot be known, since it opens later with a list of holdings.
    pub fn is_unknown_on(&self, day: Date) -> bool {
        matches!(self.events.first(), Some(&(began, _, Event::Snapshot(_) | Event::Cash(_))) if began > day)
    }

    /// The day of the newest list of holdings, if a fill was recorded for it that is taken to be in it.
    pub(super) fn fill_in_snapshot(&self) -> Option<Date> {
        let newest = self.snapshots().last().filter(|snapshot| snapshot.time == Time::MAX)?;
        let is_in_it = |&(date, time, event): &(Date, Time, Event<'_>)| {
            (date, time) == (newest.date, Time::MAX) && matches!(event, Event::Recorded(_))
        };
        self.events.iter().any(is_in_it).then_some(newest.date)
    }

    /// Whether the cash that its trades move stays in it, as at a broker and not at a fund seller.
    pub(super) fn keeps_cash(&self) -> bool {
        self.events.iter().any(|(.., event)| match event {
            Event::Imported(entry) | Event::Recorded(entry) => {
                entry.operation.is_transfer_of_cash()
            }
            Event::Snapshot(snapshot) => snapshot.cash.is_some(),
            Event::Balance(_) | Event::Cash(_) => true,
        })
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &'a Snapshot> {
        self.events.iter().filter_map(|(.., event)| match *event {
            Event::Snapshot(snapshot) => Some(snapshot),
            _ => None,
        })
    }

    fn add(&mut self, statement: &'a Statement) {
        let at = |entry: &Entry, event| (entry.date, entry.time.unwrap_or_default(), event);
        match statement {
            Statement::Holdings(snapshot) => {
                let named = |held: &'a Held| (&held.security, held.name.as_str());
                self.learn_names(snapshot.positions.iter().map(named));
                self.events.push((snapshot.date, snapshot.time, Event::Snapshot(snapshot)));
                self.imported_through = self.imported_through.max(snapshot.counted_on);
            }
            Statement::Trades(trades) => {
                self.learn_names(trades.names.iter().map(|(of, name)| (of, name.as_str())));
                let new = self.new_rows(trades);
                self.imported.reserve(new.len());
                for entry in new {
                    *self.imported.entry(row(entry)).or_default() += 1;
                    self.events.push(at(entry, Event::Imported(entry)));
                }
                if let Some(last) = trades.entries.last() {
                    self.events.extend(trades.cash.map(|cash| at(last, Event::Balance(cash))));
                    self.imported_through = self.imported_through.max(last.date);
                }
            }
            Statement::Fill { entry, name } => {
                self.learn_names(entry.security.iter().map(|of| (of, name.as_str())));
                self.events.push(at(entry, Event::Recorded(entry)));
            }
            Statement::Cash { date, time, amount } => {
                self.events.push((*date, *time, Event::Cash(*amount)));
            }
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

    /// The broker may split a fill or charge a fen more, so the day and the side have to do.
    fn drop_superseded_fills(&mut self) {
        if self.events.iter().any(|(.., event)| matches!(event, Event::Recorded(_))) {
            let stated: HashSet<_> =
                self.imported.keys().map(|row| (row.0, row.1, row.2)).collect();
            self.events.retain(|(.., event)| {
                !matches!(event, Event::Recorded(fill)
                    if stated.contains(&(fill.date, fill.operation, &fill.security)))
            });
        }
    }
}
