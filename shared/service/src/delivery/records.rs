//! What delivery keeps beside the messages themselves.

use panqian_domain::user::Handle;
use panqian_store::Holder::*;
use panqian_store::{Key, RecordKind, record_kinds};

use super::alerts::AlertsFired;
use super::resend::Resends;

record_kinds! {
    ALERTS_FIRED = RecordKind::of::<AlertsFired>("alerts", InSortKey);
    // Work that was under way must not be done again after a restore.
    RESENDS = RecordKind::of::<Resends>("resend", Nobody).not_backed_up();
}

pub(crate) fn alerts_fired(user: &Handle) -> Key<AlertsFired> {
    ALERTS_FIRED.partition().key(user)
}

pub(crate) fn resends() -> Key<Resends> {
    RESENDS.partition().key("days")
}
