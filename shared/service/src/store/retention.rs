//! When each kind of record expires. What is not named here stays.
//!
//! The time follows from the record itself, so it holds for what any release stored. DynamoDB
//! deletes by it as a time to live, and a home by [`App::prune`](crate::App::prune).

use panqian_domain::time::{DAY, Date, Moment, Time};
use serde::Deserialize;

use super::{Item, ItemKey};

pub const CALL_DAYS: i64 = 90;
const CACHE_DAYS: i64 = 30;
const BACKTEST_DAYS: i64 = 365;
const GUEST_BACKTEST_DAYS: i64 = 30;
/// DynamoDB deletes late and in no order, and a job that is listed must still have its result.
const RESULT_EXTRA_DAYS: i64 = 7;
const GUEST_DAYS: i64 = 365;
/// No channel's quota looks back further than a day.
const PACE_DAYS: i64 = 2;

/// The fields by which records are dated. Each kind has at most one.
#[derive(Deserialize)]
struct Dates {
    fetched: Option<Moment>,
    seen_on: Option<Date>,
    sent: Option<Vec<Moment>>,
}

/// `None` for a record that stays, or whose date cannot be read.
pub fn expiry(item_key: &ItemKey, item: &Item) -> Option<Moment> {
    let dates = || serde_json::from_str::<Dates>(&item.json).ok();
    let mut segments = item_key.partition.split('#');
    let (since, days) = match segments.next()? {
        "call" => (item_key.sort.split('#').next()?.parse().ok()?, CALL_DAYS),
        "market" => (dates()?.fetched?, CACHE_DAYS),
        "pace" => (dates()?.sent?.pop()?, PACE_DAYS),
        "guest" => (Moment::at(dates()?.seen_on?, Time::MIN), GUEST_DAYS),
        "backtest" => (day_of_job(&item_key.sort)?, backtest_days(segments.next()?)),
        "backtest-result" => {
            let (owner, job) = (segments.next()?, segments.next()?);
            (day_of_job(job)?, backtest_days(owner) + RESULT_EXTRA_DAYS)
        }
        _ => return None,
    };
    Some(since.plus(days * DAY))
}

fn backtest_days(owner: &str) -> i64 {
    if owner.starts_with("guest:") { GUEST_BACKTEST_DAYS } else { BACKTEST_DAYS }
}

/// Of an id such as `bt-20260803-100000-ad38521e`.
fn day_of_job(id: &str) -> Option<Moment> {
    let day = Date::strptime("%Y%m%d", id.split('-').nth(1)?).ok()?;
    Some(Moment::at(day, Time::MIN))
}
