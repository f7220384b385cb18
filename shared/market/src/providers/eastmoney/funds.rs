//! Eastmoney's fund pages: values, distributions and the list of all funds.

use std::sync::LazyLock;

use panqian_domain::calendar::{CLOSE, Calendar};
use panqian_domain::instrument::Instrument;
use panqian_domain::money::{Percent, Price, parse_decimal};
use panqian_domain::quote::{Quote, Source};
use panqian_domain::rules::money_fund_refusal;
use panqian_domain::series::{Action, Bar, Effect};
use panqian_domain::symbol::{InstrumentKind, Symbol, Venue};
use panqian_domain::text::echo;
use panqian_domain::time::{Date, Moment, add_days};
use regex_lite::Regex;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;

use super::site;
use crate::fetch::{Fetcher, ProviderSite};
use crate::providers::read::{self, malformed, wrong_instrument};
use crate::{BarSpan, History, ProviderError, ProviderResult, pays_a_session_late};

static PAGES: ProviderSite = site("https://fund.eastmoney.com");
static VALUES: ProviderSite = site("https://api.fund.eastmoney.com");

const MONEY_FUND: &str = "005";

pub async fn nav(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<Quote> {
    let path =
        format!("/f10/lsjz?fundCode={}&pageIndex=1&pageSize=1&startDate=&endDate=", fund.code());
    let reply: Value = fetcher.json(&VALUES, &path).await?;
    let rows = reply["Data"]["LSJZList"]
        .as_array()
        .filter(|_| reply["ErrCode"] == 0)
        .ok_or_else(malformed)?;
    let row = rows.first().ok_or(ProviderError::Unknown)?;
    let [day, value, accumulated, change, status] =
        ["FSRQ", "DWJZ", "LJJZ", "JZZZL", "SGZT"].map(|key| read::text(&row[key]));
    let dated = Moment::at(read::date(&day)?, CLOSE);
    let quote = match reply["Data"]["FundType"] == MONEY_FUND || reply["Data"]["SYType"].is_string()
    {
        true => Quote::of_money_fund(fund, "", [&value, &accumulated], dated, Source::Eastmoney),
        false => Quote {
            change_pct: Percent::parse(&change),
            ..Quote::new(fund, "", read::price(&value)?, dated, Source::Eastmoney)
        },
    };
    Ok(Quote { purchase_status: Some(echo(&status)).filter(|status| !status.is_empty()), ..quote })
}

#[derive(Deserialize)]
struct Point {
    /// Beijing midnight in milliseconds, which in UTC is the day before.
    x: i64,
    y: Option<f64>,
    #[serde(rename = "unitMoney")]
    event: String,
}

impl Point {
    fn date(&self) -> ProviderResult<Date> {
        Moment::from_unix(self.x / 1000).map(Moment::date).ok_or_else(malformed)
    }
}

async fn script(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<String> {
    let script = fetcher.text(&PAGES, &format!("/pingzhongdata/{}.js", fund.code())).await?;
    match read::variable::<String>(&script, "fS_code")? == fund.code() {
        true => Ok(script),
        false => Err(wrong_instrument()),
    }
}

pub async fn income(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<Vec<(Date, Decimal)>> {
    let script = script(fetcher, fund).await?;
    if !read::variable::<bool>(&script, "ishb")? {
        return Err(ProviderError::Unknown);
    }
    let days: Vec<(i64, f64)> = read::variable(&script, "Data_millionCopiesIncome")?;
    let day = |(midnight, per_10k): (i64, f64)| {
        let income = parse_decimal(&per_10k.to_string()).filter(|_| per_10k.abs() < 1e3);
        Moment::from_unix(midnight / 1000).map(Moment::date).zip(income).ok_or_else(malformed)
    };
    let days: Vec<_> = days.into_iter().map(day).collect::<ProviderResult<_>>()?;
    days.is_sorted_by(|a, b| a.0 < b.0).then_some(days).ok_or_else(malformed)
}

/// The fund's name and its every value.
async fn page(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<(String, Vec<Point>)> {
    let script = script(fetcher, fund).await?;
    match read::variable(&script, "ishb")? {
        // On an exchange it has prices all the same, and its income never moves them.
        true if fund.kind() == InstrumentKind::ListedFund => Ok(Default::default()),
        true => Err(ProviderError::Settled(money_fund_refusal())),
        false => Ok((
            read::variable(&script, "fS_name")?,
            read::variable(&script, "Data_netWorthTrend")?,
        )),
    }
}

pub async fn history(fetcher: &Fetcher, fund: Symbol, span: BarSpan) -> ProviderResult<History> {
    let (name, points) = page(fetcher, fund).await?;
    let points = &points[points.len().saturating_sub(span.rows)..];
    let values = points.iter().filter_map(|point| Some((point, point.y?)));
    let bar = |(point, nav): (&Point, f64)| {
        Ok(Bar::of_nav(point.date()?, Price::try_from(nav).map_err(ProviderError::broken)?))
    };
    read::history(
        fund,
        &name,
        values.map(bar).collect::<ProviderResult<_>>()?,
        events(fund, points).ok(),
        Source::Eastmoney,
    )
}

pub async fn actions(fetcher: &Fetcher, fund: Symbol) -> ProviderResult<Vec<Action>> {
    events(fund, &page(fetcher, fund).await?.1)
}

fn events(fund: Symbol, points: &[Point]) -> ProviderResult<Vec<Action>> {
    static EVENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(?:分红：每(10)?份派现金([\d.]+)元|拆分：每份基金份额(?:折算|分拆)([\d.]+)份)$",
        )
        .expect("a valid pattern")
    });
    let action = |point: &Point| {
        let unread = || ProviderError::broken(format!("看不懂分红记录“{}”", echo(&point.event)));
        let parts = EVENT.captures(&point.event).ok_or_else(unread)?;
        let number = |group| parts.get(group).and_then(|found| parse_decimal(found.as_str()));
        let (cash, new_shares) = match (number(2), number(3)) {
            (Some(cash), _) => (cash / number(1).unwrap_or(Decimal::ONE), Decimal::ZERO),
            (_, units) => (Decimal::ZERO, units.ok_or_else(unread)? - Decimal::ONE),
        };
        // A split shows in the value that evening, and in the exchange's price the session after.
        let is_split = fund.kind() == InstrumentKind::ListedFund && !new_shares.is_zero();
        let (day, is_delayed) = (point.date()?, is_split || pays_a_session_late(fund));
        let next = || Calendar::default().next(day).unwrap_or(add_days(day, 1));
        let ex_date = if is_delayed { next() } else { day };
        Ok(Action { ex_date, effect: Effect::Payout { cash, new_shares } })
    };
    points.iter().filter(|point| !point.event.is_empty()).map(action).collect()
}

pub async fn list(fetcher: &Fetcher) -> ProviderResult<Vec<Instrument>> {
    let rows: Vec<Vec<String>> =
        read::variable(&fetcher.text(&PAGES, "/js/fundcode_search.js").await?, "r")?;
    let fund = |row: &Vec<String>| {
        Some(Instrument::new(Symbol::new(Venue::OffExchange, row.first()?)?, row.get(2)?))
    };
    Ok(rows.iter().filter_map(fund).collect())
}
