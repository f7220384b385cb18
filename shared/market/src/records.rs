//! What the market stores. All of it can be fetched again.

use std::fmt::Display;

use panqian_domain::calendar::Calendar;
use panqian_domain::time::{DAY, Moment};
use panqian_store::Holder::*;
use panqian_store::{ItemKey, Key, Partition, RecordKind, record_kinds};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

record_kinds! {
    CALENDAR = RecordKind::of::<Calendar>("calendar", Nobody);
    DIRECTORY = RecordKind::of::<IgnoredAny>("directory", Nobody);
    CACHE = RecordKind::of::<IgnoredAny>("market", Nobody).expiring(a_month_after_its_fetch);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cached<T> {
    pub fetched: Moment,
    pub value: T,
}

pub fn calendar() -> Key<Calendar> {
    CALENDAR.partition().key("calendar")
}

pub(crate) fn directory<Page>() -> Partition<Page> {
    DIRECTORY.partition()
}

pub(crate) fn cached<T>(key: impl Display, name: &str) -> Key<Cached<T>> {
    CACHE.partition_of(key).key(name)
}

fn a_month_after_its_fetch(_: &ItemKey, json: &str) -> Option<Moment> {
    Some(serde_json::from_str::<Cached<IgnoredAny>>(json).ok()?.fetched.plus(30 * DAY))
}
