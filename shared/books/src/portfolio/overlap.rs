//! How a new statement compares with what an account has: the same rows, corrected ones, or another's.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use panqian_domain::amount::{Money, Shares};
use panqian_domain::calendar::CLOSE;
use panqian_domain::time::{Date, add_days};
use rust_decimal::dec;

use super::{LedgerAccount, Operation, Security, Statement, StatementEntry, Trades};

/// What two exports of one row agree on. One of them may lack the time.
type Row<'a> = (Date, Operation, &'a Option<Security>, Shares, Money);

fn row(entry: &StatementEntry) -> Row<'_> {
    (entry.date, entry.operation, &entry.security, entry.shares, entry.cash)
}

pub(super) struct Overlap<'known, 'new> {
    /// The file's rows that the account lacks, each with the event that it corrects, if any.
    pub changes: Vec<(&'new StatementEntry, Option<usize>)>,
    /// The account's rows that the file lacks.
    unmatched: Vec<&'known StatementEntry>,
}

impl Overlap<'_, '_> {
    fn added(&self) -> impl Iterator<Item = &StatementEntry> {
        self.changes.iter().filter(|(_, old)| old.is_none()).map(|&(entry, _)| entry)
    }
}

/// A time after the close is that of the settlement, and tells two trades from each other no better than none.
fn differ_in_time(a: &StatementEntry, b: &StatementEntry) -> bool {
    a.time.zip(b.time).is_some_and(|(a, b)| a != b && a.max(b) <= CLOSE)
}

impl<'a> LedgerAccount<'a> {
    /// Whether it has each row of `trades` already.
    pub fn has_all(&self, trades: &Trades) -> bool {
        self.overlap(trades).changes.is_empty()
    }

    /// Each known row answers for one row of the file, so two equal fills stay two. A trade that
    /// differs by no more than its fees is the same trade.
    pub(super) fn overlap<'t>(&self, trades: &'t Trades) -> Overlap<'a, 't> {
        let mut known = BTreeMap::<Row<'_>, Vec<_>>::new();
        for (at, entry) in self.imported() {
            known.entry(row(entry)).or_default().push((at, entry));
        }
        let is_new =
            |entry: &&'t StatementEntry| known.get_mut(&row(entry)).and_then(Vec::pop).is_none();
        let new: Vec<_> = trades.entries.iter().filter(is_new).collect();
        known.retain(|_, unmatched| !unmatched.is_empty());
        let correction = |entry: &'t StatementEntry| {
            let fees = Money::new(entry.cash.abs().decimal() * dec!(0.002) + dec!(6));
            let with = |cash| (entry.date, entry.operation, &entry.security, entry.shares, cash);
            let near = known.range_mut(with(entry.cash - fees)..=with(entry.cash + fees));
            let same = near.filter(|_| entry.shares.is_positive()).find_map(|(_, rows)| {
                let at = rows.iter().rposition(|(_, old)| !differ_in_time(old, entry))?;
                Some(rows.swap_remove(at).0)
            });
            (entry, same)
        };
        let changes = new.into_iter().map(correction).collect();
        Overlap { changes, unmatched: known.into_values().flatten().map(|(_, it)| it).collect() }
    }

    /// A known trade that the file has put another in place of, as a table does once a slip in it is
    /// mended. Taking both would count it twice.
    pub fn rewritten_by(&self, trades: &Trades) -> Option<&'a StatementEntry> {
        let overlap = self.overlap(trades);
        // The last row may be the one whose date was moved.
        let period = trades.entries.first()?.date..=add_days(trades.entries.last()?.date, 7);
        let is_a_revision = overlap.added().count() < trades.entries.len();
        let added = || overlap.added().filter(|it| is_a_revision && it.operation.is_trade());
        let repriced: HashSet<_> = added().map(|it| (it.date, &it.security)).collect();
        let recoded: HashSet<_> = added().map(|it| (it.date, it.shares, it.cash)).collect();
        let redated: HashSet<_> = added().map(|it| (&it.security, it.shares, it.cash)).collect();
        let is_replaced =
            |&&StatementEntry { date, ref security, shares, cash, .. }: &&StatementEntry| {
                repriced.contains(&(date, security))
                    || recoded.contains(&(date, shares, cash))
                    || (period.contains(&date) && redated.contains(&(security, shares, cash)))
            };
        overlap.unmatched.iter().copied().filter(|it| it.operation.is_trade()).find(is_replaced)
    }

    fn known_rows(&self, trades: &Trades) -> usize {
        trades.entries.len() - self.overlap(trades).added().count()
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
                let span = self.imported().map(|(_, entry)| entry.date);
                let meets = span.clone().min() < Some(last.date) && span.max() > Some(first.date);
                let shares_no_row = self.known_rows(trades) == 0;
                let bought = LedgerAccount::new("", [statement]).holdings();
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
        let (held, listed) = (self.holdings(), LedgerAccount::new("", [statement]).holdings());
        let same = listed.iter().filter(|&(security, shares)| held.get(security) == Some(shares));
        let repeats_rows = matches!(statement, Statement::Trades(trades)
            if self.known_rows(trades) * 2 > trades.entries.len());
        repeats_rows || same.count() * 2 > listed.len().min(held.len())
    }

    pub fn shares_a_fund_with(&self, statement: &Statement) -> bool {
        let (held, listed) = (self.holdings(), LedgerAccount::new("", [statement]).holdings());
        listed.keys().any(|security| security.is_open_fund() && held.contains_key(security))
    }
}
