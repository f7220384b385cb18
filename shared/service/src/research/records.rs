//! Where backtests, pushed calls and the owner's documents live.

use panqian_domain::time::{DAY, Date, Moment, Time};
use panqian_domain::user::Handle;
use panqian_messages::delivery::DeliveryKey;
use panqian_store::Holder::*;
use panqian_store::{ItemKey, Key, Partition, RecordKind, record_kinds};

use super::backtests::{BacktestQueue, Details, Job, PushedCalls, TradePage};
use super::knowledge::Document;
use crate::job_id::{JobId, Owner};

record_kinds! {
    JOB = RecordKind::of::<Job>("backtest", InPartition).expiring(when_the_job_is_old);
    DETAILS = RecordKind::of::<Details>("backtest-result", InPartition)
    .with_sort_prefix("details").expiring(after_its_job);
    TRADES = RecordKind::of::<TradePage>("backtest-result", InPartition)
    .with_sort_prefix("trades").expiring(after_its_job);
    // Work that was under way must not be done again after a restore.
    QUEUE = RecordKind::of::<BacktestQueue>("backtest-queue", Nobody).not_backed_up();
    PUSHED_CALLS = RecordKind::of::<PushedCalls>("pushed", InPartition);
    DOCUMENT = RecordKind::of::<Document>("knowledge", Nobody);
}

pub(crate) fn backtests(owner: &Owner) -> Partition<Job> {
    JOB.partition_of(owner)
}

pub(crate) fn backtest(owner: &Owner, id: &JobId) -> Key<Job> {
    backtests(owner).key(id)
}

pub(crate) fn backtest_details(owner: &Owner, id: &JobId) -> Key<Details> {
    DETAILS.partition_of(format_args!("{owner}#{id}")).key("details")
}

pub(crate) fn backtest_trades(owner: &Owner, id: &JobId, page: usize) -> Key<TradePage> {
    TRADES.partition_of(format_args!("{owner}#{id}")).key(format_args!("trades#{page}"))
}

pub(crate) fn backtest_queue() -> Key<BacktestQueue> {
    QUEUE.partition().key("queue")
}

pub(crate) fn all_pushed_calls(user: &Handle) -> Partition<PushedCalls> {
    PUSHED_CALLS.partition_of(user)
}

pub(crate) fn pushed_calls(of: &DeliveryKey) -> Key<PushedCalls> {
    all_pushed_calls(&of.user).key(format_args!("{}#{}", of.day, of.kind))
}

pub(crate) fn documents() -> Partition<Document> {
    DOCUMENT.partition()
}

pub(crate) fn document(name: &str) -> Key<Document> {
    documents().key(name)
}

fn when_the_job_is_old(key: &ItemKey, _: &str) -> Option<Moment> {
    job_expiry(key.partition.split('#').nth(1)?, &key.sort)
}

/// DynamoDB deletes late and in no order, and a job that is listed must still have its result.
fn after_its_job(key: &ItemKey, _: &str) -> Option<Moment> {
    let mut segments = key.partition.split('#').skip(1);
    Some(job_expiry(segments.next()?, segments.next()?)?.plus(7 * DAY))
}

/// An id is like `bt-20260803-100000-ad38521e`.
fn job_expiry(owner: &str, id: &str) -> Option<Moment> {
    let day = Date::strptime("%Y%m%d", id.split('-').nth(1)?).ok()?;
    let days = if owner.starts_with("guest:") { 30 } else { 365 };
    Some(Moment::at(day, Time::MIN).plus(days * DAY))
}
