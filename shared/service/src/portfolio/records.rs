//! Where ledgers and their reports live.

use panqian_books::portfolio::Ledger;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_store::Holder::*;
use panqian_store::{Key, Partition, RecordKind, record_kinds};
use serde::de::IgnoredAny;

use super::{CurrentReport, NextRound, StoredPart, Valuation};

record_kinds! {
    LEDGER = RecordKind::of::<Ledger>("ledger", InSortKey);
    STATEMENT_PART = RecordKind::of::<StoredPart>("entries", InPartition);
    REPORT_PART = RecordKind::of::<StoredPart>("report", InPartition);
    CURRENT_REPORT = RecordKind::of::<CurrentReport>("portfolio", InSortKey);
    VALUATION = RecordKind::of::<Valuation>("snapshot", InPartition);
    // It is worked out again if it cannot be read.
    NEXT_ROUND = RecordKind::of::<IgnoredAny>("upkeep", Nobody).with_sort_prefix("portfolios");
}

pub(crate) fn ledger(user: &Handle) -> Key<Ledger> {
    LEDGER.partition().key(user)
}

pub(crate) fn statement_part(user: &Handle, digest: &str, at: usize) -> Key<StoredPart> {
    STATEMENT_PART.partition_of(user).key(format_args!("{digest}#{at:05}"))
}

pub(crate) fn report(user: &Handle, hash: &str) -> Partition<StoredPart> {
    REPORT_PART.partition_of(format_args!("{user}#{hash}"))
}

pub(crate) fn report_part(user: &Handle, hash: &str, at: usize) -> Key<StoredPart> {
    report(user, hash).key(format_args!("{at:05}"))
}

pub(crate) fn current_reports() -> Partition<CurrentReport> {
    CURRENT_REPORT.partition()
}

pub(crate) fn current_report(user: &Handle) -> Key<CurrentReport> {
    current_reports().key(user)
}

pub(crate) fn valuations(user: &Handle) -> Partition<Valuation> {
    VALUATION.partition_of(user)
}

pub(crate) fn valuation(user: &Handle, day: Date) -> Key<Valuation> {
    valuations(user).key(day)
}

/// Reports that were made elsewhere may share an id.
pub(crate) fn reports_named(user: &Handle, id: &str) -> Partition<Valuation> {
    VALUATION.partition_of(format_args!("{user}#{id}"))
}

pub(crate) fn report_name(user: &Handle, id: &str, hash: &str) -> Key<Valuation> {
    reports_named(user, id).key(hash)
}

pub(crate) fn next_round() -> Key<NextRound> {
    NEXT_ROUND.partition().key("portfolios")
}
