//! What the market stores. All of it can be fetched again.

use panqian_domain::calendar::Calendar;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::Quote;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{DAY, Moment};
use panqian_store::Holder::*;
use panqian_store::{ItemKey, Key, Partition, RecordKind, record_kinds};
use serde::de::IgnoredAny;

use crate::live::{Cached, DirectoryPage, Outages, SourcedSeries};
use crate::{Depth, Income, SymbolList};

record_kinds! {
    CALENDAR = RecordKind::of::<Calendar>("calendar", Nobody);
    DIRECTORY = RecordKind::of::<IgnoredAny>("directory", Nobody);
    CACHE = RecordKind::of::<IgnoredAny>("market", Nobody).expiring(a_month_after_its_fetch);
}

pub fn calendar() -> Key<Calendar> {
    CALENDAR.partition().key("calendar")
}

pub fn directory() -> Partition<DirectoryPage> {
    DIRECTORY.partition()
}

pub fn directory_page(list: SymbolList, page: usize) -> Key<DirectoryPage> {
    directory().key(format_args!("{list:?}#{page}"))
}

pub fn quote(symbol: Symbol) -> Key<Cached<Quote>> {
    CACHE.partition_of(symbol).key("quote")
}

pub fn history(symbol: Symbol, depth: Depth) -> Key<Cached<SourcedSeries>> {
    CACHE.partition_of(symbol).key(format_args!("bars#{depth:?}"))
}

pub fn fund_holdings(symbol: Symbol) -> Key<Cached<FundHoldings>> {
    CACHE.partition_of(symbol).key("holdings")
}

pub fn income(symbol: Symbol) -> Key<Cached<Income>> {
    CACHE.partition_of(symbol).key("income")
}

pub fn outages() -> Key<Outages> {
    CACHE.partition_of("providers").key("outages")
}

fn a_month_after_its_fetch(_: &ItemKey, json: &str) -> Option<Moment> {
    Some(serde_json::from_str::<Cached<IgnoredAny>>(json).ok()?.fetched.plus(30 * DAY))
}
