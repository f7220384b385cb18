use futures::FutureExt;
use panqian_domain::ex_date::ExDate;
use panqian_domain::money::parse_decimal;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::symbol::{Board, InstrumentKind, Symbol};
use panqian_domain::time::{Date, HOUR, Moment, Time, add_days};
use rust_decimal::Decimal;
use serde_json::Value;

use crate::ProviderResult;
use crate::dataset::{Dataset, Parser};
use crate::fetch::{Fetcher, malformed};
use crate::providers::{eastmoney, read};

/// An A share's announced ex-dates from today on, soonest first.
pub struct ExDates;

impl Dataset for ExDates {
    type Key = Symbol;
    type Item = ExDate;

    const NAME: &str = "ex_dates";
    const TITLE: &str = "除权除息安排";
    const SOURCES: &[(Source, Parser<Self>)] = &[(Source::Eastmoney, |fetcher, stock, today| {
        from_eastmoney(fetcher, stock, today).boxed()
    })];
    /// Notices come out in the evening, about a week ahead.
    const FRESH_FOR: i64 = 6 * HOUR;
    const PROBE_KEY: &str = "600519.SH";

    /// Eastmoney is asked by the six digits, which an index or a fund may share with a stock.
    fn check(stock: Symbol) -> Result<()> {
        match stock.kind() {
            InstrumentKind::Stock(board) if board != Board::BShare => Ok(()),
            _ => Err(invalid(format!("{stock} 不是 A 股，没有除权除息安排可查"))),
        }
    }

    /// A notice may appear at any hour of its date, so only the next day is sure to know of it.
    fn known_from(plan: &ExDate) -> Moment {
        let day = plan.announced.map_or(plan.date, |notice| add_days(notice, 1).min(plan.date));
        Moment::at(day, Time::MIN)
    }

    fn has_lapsed(plan: &ExDate, now: Moment) -> bool {
        plan.date < now.date()
    }
}

async fn from_eastmoney(
    fetcher: &Fetcher,
    stock: Symbol,
    today: Date,
) -> ProviderResult<Vec<ExDate>> {
    let mut coming = Vec::new();
    for row in eastmoney::listed::report(fetcher, "RPT_SHAREBONUS_DET", stock).await? {
        // A proposal has no ex-date yet.
        let Some(date) = cell(&row, "EX_DIVIDEND_DATE", read::date)? else { continue };
        if date < today {
            continue;
        }
        let per_share = |column| {
            let per_ten = cell(&row, column, |text| parse_decimal(text).ok_or_else(malformed))?;
            ProviderResult::Ok((per_ten.unwrap_or_default() / Decimal::TEN).normalize())
        };
        let cash = per_share("PRETAX_BONUS_RMB")?;
        let new_shares = (per_share("BONUS_RATIO")? + per_share("IT_RATIO")?).normalize();
        if cash.min(new_shares) < Decimal::ZERO || cash.max(new_shares).is_zero() {
            return Err(malformed());
        }
        let announced = cell(&row, "NOTICE_DATE", read::date)?;
        coming.push(ExDate { date, announced, cash, new_shares });
    }
    coming.sort_by_key(|plan| plan.date);
    Ok(coming)
}

/// `None` for a null. Columns get renamed, so a missing one is an error and never "no plan".
fn cell<T>(
    row: &Value,
    column: &str,
    parse: impl FnOnce(&str) -> ProviderResult<T>,
) -> ProviderResult<Option<T>> {
    match row.get(column).ok_or_else(malformed)? {
        Value::Null => Ok(None),
        value => parse(&read::text(value)).map(Some),
    }
}
