//! The order of one day's records. A file's rows replace the fills that were recorded by hand, and
//! may have no time, while holdings or cash were counted in the middle of that day.
//!
//! Here the events are still in the order in which they were imported, and are named by their place.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::Duration;

use panqian_domain::amount::Shares;
use panqian_domain::calendar::CLOSE;
use panqian_domain::time::{Date, Time};

use super::account::{AccountEvent, LedgerAccount};
use super::{Operation, Security, StatementEntry};

/// The broker may split a fill or charge a fen more, so the day and the side have to do.
type Group<'a> = (Date, Operation, &'a Option<Security>);

fn group(entry: &StatementEntry) -> Group<'_> {
    (entry.date, entry.operation, &entry.security)
}

/// Holdings or cash, as they stood before a day's close.
struct Count {
    at: usize,
    time: Time,
    has_holdings: bool,
}

impl<'a> LedgerAccount<'a> {
    pub(super) fn order_within_days(&mut self) {
        let superseded = self.superseded_fills();
        self.place_untimed_rows(&superseded);
        if superseded.last().is_none_or(|&at| at + 1 < self.events.len()) {
            self.superseded_last = None;
        }
        let events = std::mem::take(&mut self.events).into_iter().enumerate();
        self.events = events.filter(|(at, _)| !superseded.contains(at)).map(|(_, it)| it).collect();
    }

    fn recorded(&self) -> impl Iterator<Item = (usize, &'a StatementEntry)> {
        self.events.iter().enumerate().filter_map(|(at, (.., event))| match *event {
            AccountEvent::Recorded(fill) => Some((at, fill)),
            _ => None,
        })
    }

    fn superseded_fills(&self) -> BTreeSet<usize> {
        if self.recorded().next().is_none() {
            return BTreeSet::new();
        }
        let last_rows: HashMap<_, _> = self.imported().map(|(at, row)| (group(row), at)).collect();
        let is_superseded =
            |&(at, fill): &(usize, &StatementEntry)| match last_rows.get(&group(fill)) {
                Some(&row) => row > at || !self.fills_after_imports.contains(&at),
                None => false,
            };
        self.recorded().filter(is_superseded).map(|(at, _)| at).collect()
    }

    /// A row that was imported after a count may have traded after it too. It takes the time of the
    /// fill that it replaces, or else is left for the holdings to show.
    fn place_untimed_rows(&mut self, superseded: &BTreeSet<usize>) {
        let counts = self.counts_before_the_close();
        let mut fills = HashMap::<_, Vec<_>>::new();
        for (at, fill) in self.recorded().filter(|(at, _)| superseded.contains(at)) {
            fills.entry(group(fill)).or_default().push((self.events[at].1, fill.shares));
        }
        for (group @ (date, _, security), mut rows) in self.untimed_rows_after(&counts) {
            let counts = &counts[&date];
            for &(filled, shares) in fills.get(&group).into_iter().flatten() {
                for (at, _) in rows.drain(run_of(&rows, shares).unwrap_or_default()) {
                    // Of one instant a row comes before a count, where the fill came after it.
                    let filled = filled.saturating_add(Duration::from_nanos(1));
                    let next_count = counts.iter().find(|count| count.at > at);
                    self.events[at].1 = next_count.map_or(filled, |count| count.time.min(filled));
                }
            }
            // A fund's units are confirmed overnight.
            if security.as_ref().is_some_and(Security::is_open_fund) {
                continue;
            }
            for (at, row) in rows {
                if let Some(count) = counts.iter().rfind(|it| it.has_holdings && it.at < at) {
                    self.events[at] = (date, count.time, AccountEvent::Untimed(row));
                }
            }
        }
        self.keep_balances_after_their_rows(&counts);
    }

    fn counts_before_the_close(&self) -> HashMap<Date, Vec<Count>> {
        let mut counts = HashMap::<_, Vec<_>>::new();
        for (at, &(date, time, event)) in self.events.iter().enumerate() {
            if time < CLOSE && matches!(event, AccountEvent::Snapshot(_) | AccountEvent::Cash(_)) {
                let has_holdings = matches!(event, AccountEvent::Snapshot(_));
                counts.entry(date).or_default().push(Count { at, time, has_holdings });
            }
        }
        counts
    }

    fn untimed_rows_after(
        &self,
        counts: &HashMap<Date, Vec<Count>>,
    ) -> HashMap<Group<'a>, Vec<(usize, &'a StatementEntry)>> {
        let mut rows = HashMap::<_, Vec<_>>::new();
        for (at, row) in self.imported() {
            // A time after the close is that of the settlement.
            let time = self.events[at].1;
            let is_untimed = time == Time::MIN || time > CLOSE;
            let follows_a_count = counts.get(&row.date).is_some_and(|counts| counts[0].at < at);
            if is_untimed && follows_a_count && row.security.is_some() {
                rows.entry(group(row)).or_default().push((at, row));
            }
        }
        rows
    }

    fn keep_balances_after_their_rows(&mut self, counts: &HashMap<Date, Vec<Count>>) {
        let mut latest_rows = HashMap::<Date, Time>::new();
        for (date, time, event) in self.events.iter_mut().filter(|it| counts.contains_key(&it.0)) {
            let latest = latest_rows.entry(*date).or_default();
            match event {
                AccountEvent::Imported(_) | AccountEvent::Untimed(_) => {
                    *latest = (*latest).max(*time)
                }
                AccountEvent::Balance(..) => *time = (*latest).max(*time),
                _ => {}
            }
        }
    }
}

/// The first neighbouring rows that come to `shares`.
fn run_of(rows: &[(usize, &StatementEntry)], shares: Shares) -> Option<Range<usize>> {
    let (mut start, mut sum) = (0, Shares::ZERO);
    for (end, (_, row)) in rows.iter().enumerate() {
        sum += row.shares;
        while sum > shares {
            sum -= rows[start].1.shares;
            start += 1;
        }
        if sum == shares {
            return Some(start..end + 1);
        }
    }
    None
}
