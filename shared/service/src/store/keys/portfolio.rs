//! Where ledgers and their reports live.

use panqian_books::portfolio::Ledger;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;

use super::{Key, Partition, key, keys};
use crate::portfolio::{CurrentReport, NextRound, StoredPart, Valuation};

impl Partition<StoredPart> {
    pub fn statements(user: &Handle) -> Self {
        Self::named(format_args!("entries#{user}"))
    }

    pub fn report(user: &Handle, hash: &str) -> Self {
        Self::named(format_args!("report#{user}#{hash}"))
    }
}

impl Partition<CurrentReport> {
    pub fn current_reports() -> Self {
        Self::named("portfolio")
    }
}

impl Partition<Valuation> {
    pub fn valuations(user: &Handle) -> Self {
        Self::named(format_args!("snapshot#{user}"))
    }

    /// Reports that were made elsewhere may share an id.
    pub fn reports_named(user: &Handle, id: &str) -> Self {
        Self::named(format_args!("snapshot#{user}#{id}"))
    }
}

keys! {
    ledger(user: &Handle) -> Ledger = key("ledger", user);
    statement_part(user: &Handle, digest: &str, at: usize) -> StoredPart =
        Partition::statements(user).key(format_args!("{digest}#{at:05}"));
    report_part(user: &Handle, hash: &str, at: usize) -> StoredPart =
        Partition::report(user, hash).key(format_args!("{at:05}"));
    current_report(user: &Handle) -> CurrentReport = Partition::current_reports().key(user);
    valuation(user: &Handle, day: Date) -> Valuation = Partition::valuations(user).key(day);
    report_name(user: &Handle, id: &str, hash: &str) -> Valuation =
        Partition::reports_named(user, id).key(hash);
    next_round() -> NextRound = key("upkeep", "portfolios");
}
