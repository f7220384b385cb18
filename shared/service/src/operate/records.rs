//! What the audits and the upkeep store, and the list of every kind of record.

use panqian_domain::time::Date;
use panqian_store::Holder::*;
use panqian_store::{Key, Partition, RecordKind, record_kinds};
use serde::de::IgnoredAny;

use super::doctor::Checkup;
use super::reconcile::Reconciliation;
use super::refresh::Refreshes;
use crate::{access, delivery, orders, outbox, portfolio, research};

record_kinds! {
    RECONCILIATION = RecordKind::of::<Reconciliation>("reconcile", Nobody);
    // These are made again if they cannot be read.
    UPKEEP = RecordKind::of::<IgnoredAny>("upkeep", Nobody);
}

pub(crate) fn reconciliations() -> Partition<Reconciliation> {
    RECONCILIATION.partition()
}

pub(crate) fn reconciliation(day: Date) -> Key<Reconciliation> {
    reconciliations().key(day)
}

pub(crate) fn refreshes() -> Key<Refreshes> {
    UPKEEP.partition().key("refresh")
}

pub(crate) fn checkup() -> Key<Checkup> {
    UPKEEP.partition().key("doctor")
}

/// The first that describes a key is its kind.
pub fn all_kinds() -> impl Iterator<Item = &'static RecordKind> {
    let subjects = [
        panqian_market::records::KINDS,
        access::records::KINDS,
        outbox::records::KINDS,
        portfolio::records::KINDS,
        orders::records::KINDS,
        research::records::KINDS,
        delivery::records::KINDS,
        KINDS,
    ];
    subjects.into_iter().flatten().copied().chain([&panqian_store::INSTALLATION])
}
