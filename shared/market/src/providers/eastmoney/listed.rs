//! Eastmoney's services for what trades on an exchange.

use panqian_domain::instrument::Instrument;
use panqian_domain::money::{Price, Traded, parse_decimal};
use panqian_domain::quote::{Quote, Source};
use panqian_domain::series::{Action, Effect};
use panqian_domain::symbol::{Symbol, Venue};
use panqian_domain::time::Moment;
use rust_decimal::Decimal;
use serde_json::Value;

use super::site;
use crate::fetch::{Fetcher, ProviderSite};
use crate::providers::read::{self, ReplyFields, Rows, malformed, wrong_instrument};
use crate::{BarSpan, History, ProviderError, ProviderResult};

static QUOTES: ProviderSite = site("https://push2.eastmoney.com");
static BARS: ProviderSite = site("https://push2his.eastmoney.com");
static LISTS: ProviderSite = site("https://push2delay.eastmoney.com");
static REPORTS: ProviderSite = site("https://datacenter-web.eastmoney.com");

/// What the data centre answers when a query matches nothing.
const NO_ROWS: i64 = 9201;

fn market(symbol: Symbol) -> u8 {
    (symbol.venue() == Venue::Shanghai).into()
}

/// The reply's `data`, once it is known to be about `symbol`.
fn data<'a>(
    reply: &'a Value,
    symbol: Symbol,
    code_key: &str,
    market_key: &str,
) -> ProviderResult<&'a Value> {
    match reply.get("data").ok_or_else(malformed)? {
        Value::Null => Err(ProviderError::Unknown),
        data if data[code_key] != symbol.code() => Err(wrong_instrument()),
        data if data.get(market_key).is_some_and(|stated| *stated != market(symbol)) => {
            Err(wrong_instrument())
        }
        data => Ok(data),
    }
}

pub async fn quote(fetcher: &Fetcher, symbol: Symbol) -> ProviderResult<Quote> {
    let fields = "f43,f44,f45,f46,f47,f48,f51,f52,f57,f58,f59,f60,f86,f107";
    let path =
        format!("/api/qt/stock/get?secid={}.{}&fields={fields}", market(symbol), symbol.code());
    let reply = fetcher.json(&QUOTES, &path).await?;
    let data = data(&reply, symbol, "f57", "f107")?;
    // Prices are whole numbers of ticks, and f59 says how many places a tick has.
    let places = data["f59"]
        .as_u64()
        .map_or(Ok(symbol.tick_places()), u32::try_from)
        .map_err(|_| malformed())?;
    let price = |key: &str| Price::new(Decimal::try_new(data[key].as_i64()?, places).ok()?);
    let stamped = data["f86"].as_i64().and_then(Moment::from_unix).ok_or_else(malformed)?;
    let last = price("f43").ok_or(ProviderError::Unknown)?;
    let quote = Quote::new(symbol, &read::text(&data["f58"]), last, stamped, Source::Eastmoney)
        .moved_from(price("f60"));
    let quote = Quote {
        open: price("f46"),
        high: price("f44"),
        low: price("f45"),
        volume: Traded::parse(&read::text(&data["f47"]), 100),
        amount: Traded::parse(&read::text(&data["f48"]), 1),
        limit_up: price("f51").or(quote.limit_up),
        limit_down: price("f52").or(quote.limit_down),
        ..quote
    };
    Ok(quote.check().map(|()| quote)?)
}

pub async fn bars(fetcher: &Fetcher, symbol: Symbol, span: BarSpan) -> ProviderResult<History> {
    let path = format!(
        "/api/qt/stock/kline/get?secid={}.{}&klt=101&fqt=0&beg={}&end=20500101\
         &fields1=f1,f2,f3,f4,f5,f6&fields2=f51,f52,f53,f54,f55,f56,f57",
        market(symbol),
        symbol.code(),
        span.since.strftime("%Y%m%d"),
    );
    let reply = fetcher.json(&BARS, &path).await?;
    let data = data(&reply, symbol, "code", "market")?;
    let bar = |row: &Value| {
        let row = ReplyFields::split(row.as_str().unwrap_or_default(), ',', 7)?;
        let prices = [1, 3, 4, 2].map(|at| row.at(at));
        read::bar(row.at(0), prices, Traded::parse(row.at(5), 100), Traded::parse(row.at(6), 1))
    };
    let bars = data["klines"]
        .as_array()
        .ok_or_else(malformed)?
        .iter()
        .map(bar)
        .collect::<ProviderResult<_>>()?;
    read::history(symbol, &read::text(&data["name"]), bars, None, Source::Eastmoney)
}

/// A stock's rows in a report of the data centre. One page holds a century of quarters, so a reply
/// with more pages is not whole.
pub async fn report(fetcher: &Fetcher, name: &str, stock: Symbol) -> ProviderResult<Vec<Value>> {
    let path = format!(
        "/api/data/v1/get?reportName={name}&columns=ALL\
         &filter=(SECURITY_CODE=\"{}\")&pageNumber=1&pageSize=400",
        stock.code()
    );
    let reply: Value = fetcher.json(&REPORTS, &path).await?;
    if reply["code"] == NO_ROWS {
        return Ok(Vec::new());
    }
    let rows = reply["result"]["data"].as_array().filter(|_| reply["result"]["pages"] == 1);
    let rows = rows.ok_or_else(malformed)?;
    match rows.iter().all(|row| row["SECURITY_CODE"] == stock.code()) {
        true => Ok(rows.clone()),
        false => Err(wrong_instrument()),
    }
}

pub async fn dividends(fetcher: &Fetcher, symbol: Symbol) -> ProviderResult<Vec<Action>> {
    let rows = report(fetcher, "RPT_SHAREBONUS_DET", symbol).await?;
    let action = |row: &Value| {
        let per_share =
            |key: &str| parse_decimal(&read::text(&row[key])).unwrap_or_default() / Decimal::TEN;
        let effect = Effect::Payout {
            cash: per_share("PRETAX_BONUS_RMB"),
            new_shares: per_share("BONUS_RATIO") + per_share("IT_RATIO"),
        };
        Ok(Action { ex_date: read::date(&read::text(&row["EX_DIVIDEND_DATE"]))?, effect })
    };
    // A plan without an ex-date has not been carried out.
    rows.iter().filter(|row| !row["EX_DIVIDEND_DATE"].is_null()).map(action).collect()
}

pub async fn list(fetcher: &Fetcher, filter: &str) -> ProviderResult<Vec<Instrument>> {
    read::paged_list(|number| list_page(fetcher, filter, number), Symbol::listed).await
}

pub async fn list_start(fetcher: &Fetcher, filter: &str) -> ProviderResult<Vec<Instrument>> {
    Ok(read::instruments(list_page(fetcher, filter, 1).await?.1, Symbol::listed))
}

async fn list_page(
    fetcher: &Fetcher,
    filter: &str,
    number: usize,
) -> ProviderResult<(usize, Rows)> {
    // Sorted by code, since pages in any other order overlap as prices move.
    let path = format!(
        "/api/qt/clist/get?pn={number}&pz=100&np=1&fltt=2&fid=f12&fs={filter}&fields=f12,f14"
    );
    let reply: Value = fetcher.json(&LISTS, &path).await?;
    let (total, rows) = reply["data"]["total"]
        .as_u64()
        .zip(reply["data"]["diff"].as_array())
        .ok_or_else(malformed)?;
    let row = |row: &Value| (read::text(&row["f12"]), read::text(&row["f14"]));
    Ok((total as usize, rows.iter().map(row).collect()))
}
