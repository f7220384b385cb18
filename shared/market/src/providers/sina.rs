//! Sina: quotes, raw bars, adjustment factors, fund values and the exchanges' lists.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::calendar::CLOSE;
use panqian_domain::instrument::Instrument;
use panqian_domain::money::{Price, Traded, parse_decimal};
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::series::{Action, Bar, Effect};
use panqian_domain::symbol::{InstrumentKind, Symbol, Venue};
use panqian_domain::time::Moment;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;

use super::read::{self, ReplyFields, Rows, malformed};
use crate::fetch::{Fetcher, ProviderSite};
use crate::{BarSpan, History, Provider, ProviderError, ProviderResult, SymbolList};

const fn site(origin: &'static str, every_ms: u64, burst: u32) -> ProviderSite {
    ProviderSite {
        referer: Some("https://finance.sina.com.cn/"),
        ..ProviderSite::new(origin, every_ms, burst)
    }
}

static QUOTES: ProviderSite =
    ProviderSite { encoding: encoding_rs::GBK, ..site("https://hq.sinajs.cn", 200, 5) };
/// After about ten quick calls it answers empty, until they are seven seconds apart.
static BARS: ProviderSite = site("https://money.finance.sina.com.cn", 7_000, 9);
static FACTORS: ProviderSite = site("https://finance.sina.com.cn", 200, 10);
static NAVS: ProviderSite = site("https://stock.finance.sina.com.cn", 300, 5);
static LISTS: ProviderSite = site("https://vip.stock.finance.sina.com.cn", 500, 5);

const MARKET_CENTER: &str = "/quotes_service/api/json_v2.php/Market_Center";
const STOCKS: &str = "hs_a";
const ETFS: &str = "etf_hq_fund";
const LOFS: &str = "lof_hq_fund";

/// Keeps the request line well under the 8 KB that it accepts.
const SYMBOLS_A_CALL: usize = 400;
const ROWS_MAX: usize = 5_000;

pub struct Sina(pub Arc<Fetcher>);

#[async_trait]
impl Provider for Sina {
    fn source(&self) -> Source {
        Source::Sina
    }

    fn fetcher(&self) -> &Fetcher {
        &self.0
    }

    async fn quotes(&self, symbols: &[Symbol]) -> ProviderResult<Vec<Quote>> {
        let mut quotes = Vec::new();
        for batch in symbols.chunks(SYMBOLS_A_CALL) {
            let asked: BTreeMap<_, _> = batch.iter().map(|&symbol| (key(symbol), symbol)).collect();
            let keys: Vec<_> = asked.keys().map(String::as_str).collect();
            let script = self.0.text(&QUOTES, &format!("/list={}", keys.join(","))).await?;
            quotes.extend(read::quote_lines(&script, "var hq_str_", &asked, |symbol, line| {
                match symbol.kind() {
                    InstrumentKind::OpenFund => nav(symbol, line),
                    _ => quote(symbol, line),
                }
            })?);
        }
        Ok(quotes)
    }

    async fn bars(&self, symbol: Symbol, span: BarSpan) -> ProviderResult<History> {
        if symbol.kind() == InstrumentKind::OpenFund {
            return self.nav_history(symbol, span).await;
        }
        let (key, rows) = (key(symbol), span.rows.min(ROWS_MAX));
        let path = format!(
            "/quotes_service/api/json_v2.php/CN_MarketData.getKLineData?symbol={key}&scale=240&ma=no&datalen={rows}"
        );
        let rows: Option<Vec<Value>> = self.0.json(&BARS, &path).await?;
        let bar = |row: &Value| {
            let [day, open, high, low, close, shares] =
                ["day", "open", "high", "low", "close", "volume"].map(|key| read::text(&row[key]));
            read::bar(&day, [&open, &high, &low, &close], Traded::parse(&shares, 1), None)
        };
        let bars = rows.iter().flatten().map(bar).collect::<ProviderResult<_>>()?;
        read::history(symbol, "", bars, None, Source::Sina)
    }

    async fn actions(&self, symbol: Symbol) -> ProviderResult<Vec<Action>> {
        let file = match symbol.kind() {
            InstrumentKind::Stock(_) => "qfq",
            InstrumentKind::ListedFund => "hfq",
            _ => return Err(ProviderError::NotOffered),
        };
        let key = key(symbol);
        let script = self.0.text(&FACTORS, &format!("/realstock/company/{key}/{file}.js")).await?;
        actions(symbol, read::variable(&script, &format!("{key}{file}"))?)
    }

    async fn list(&self, list: SymbolList) -> ProviderResult<Vec<Instrument>> {
        match list {
            SymbolList::Stocks => self.node(STOCKS).await,
            SymbolList::ListedFunds => {
                Ok([self.node(ETFS).await?, self.node(LOFS).await?].concat())
            }
            SymbolList::OpenFunds => Err(ProviderError::NotOffered),
        }
    }

    async fn list_start(&self, list: SymbolList) -> ProviderResult<Vec<Instrument>> {
        let node = match list {
            SymbolList::Stocks => STOCKS,
            SymbolList::ListedFunds => ETFS,
            SymbolList::OpenFunds => return Err(ProviderError::NotOffered),
        };
        Ok(read::instruments(self.node_page(node, 1).await?, |code| code.parse().ok()))
    }
}

impl Sina {
    async fn node(&self, node: &str) -> ProviderResult<Vec<Instrument>> {
        let path = format!("{MARKET_CENTER}.getHQNodeStockCount?node={node}");
        let total = read::text(&self.0.json(&LISTS, &path).await?);
        let total = total.parse().map_err(|_| malformed())?;
        let page = |number| async move { Ok((total, self.node_page(node, number).await?)) };
        read::paged_list(page, |code| code.parse().ok()).await
    }

    async fn node_page(&self, node: &str, number: usize) -> ProviderResult<Rows> {
        let path = format!(
            "{MARKET_CENTER}.getHQNodeData?page={number}&num=100&sort=symbol&asc=1&node={node}"
        );
        let rows: Vec<Value> = self.0.json(&LISTS, &path).await?;
        Ok(rows.iter().map(|row| (read::text(&row["symbol"]), read::text(&row["name"]))).collect())
    }

    async fn nav_history(&self, fund: Symbol, span: BarSpan) -> ProviderResult<History> {
        let (code, since) = (fund.code(), span.since);
        let path = format!(
            "/fundInfo/api/openapi.php/CaihuiFundInfoService.getNav?symbol={code}&datefrom={since}&dateto=&page=1&num=10000"
        );
        let reply: Value = self.0.json(&NAVS, &path).await?;
        let data = &reply["result"]["data"];
        let rows = data["data"].as_array().ok_or_else(malformed)?;
        if read::text(&data["total_num"]) != rows.len().to_string() {
            return Err(malformed());
        }
        let (mut bars, mut paid_out) = (Vec::new(), Vec::new());
        for row in rows.iter().rev() {
            let nav = read::price(&read::text(&row["jjjz"]))?;
            bars.push(Bar::of_nav(read::date(&read::text(&row["fbrq"]))?, nav));
            paid_out.push(
                Price::parse(&read::text(&row["ljjz"]))
                    .map(|accumulated| accumulated.decimal() - nav.decimal()),
            );
        }
        // While the accumulated value keeps its distance, nothing was paid out or split.
        let is_plain = paid_out.iter().all(|gap| gap.is_some() && *gap == paid_out[0]);
        read::history(fund, "", bars, is_plain.then(Vec::new), Source::Sina)
    }
}

fn key(symbol: Symbol) -> String {
    read::prefixed(symbol, "f_")
}

fn quote(symbol: Symbol, line: &str) -> ProviderResult<Quote> {
    let fields = ReplyFields::split(line, ',', 33)?;
    let stamped =
        Moment::at(read::date(fields.at(30))?, fields.at(31).parse().map_err(|_| malformed())?);
    // The last price is 0 until something trades.
    let price = fields.price(3).or(fields.price(2)).ok_or(ProviderError::Unknown)?;
    let quote = Quote::new(symbol, fields.at(0), price, stamped, Source::Sina);
    let is_in_lots = (symbol.kind(), symbol.venue()) == (InstrumentKind::Index, Venue::Shanghai);
    Ok(Quote {
        state: match fields.at(32) {
            "03" => TradingState::Suspended,
            "-2" | "-3" => TradingState::NotListed,
            _ => quote.state,
        },
        open: fields.price(1),
        high: fields.price(4),
        low: fields.price(5),
        volume: Traded::parse(fields.at(8), if is_in_lots { 100 } else { 1 }),
        amount: Traded::parse(fields.at(9), 1),
        ..quote.moved_from(fields.price(2))
    })
}

/// No change is given: the previous value here is from before any payout, which would look like a loss.
fn nav(symbol: Symbol, line: &str) -> ProviderResult<Quote> {
    let fields = ReplyFields::split(line, ',', 5)?;
    let dated = Moment::at(read::date(fields.at(4))?, CLOSE);
    if fields.at(1).is_empty() {
        return Err(ProviderError::Unknown);
    }
    // A money fund has no previous value, and puts its income where the price would be.
    if fields.at(3).is_empty() {
        return Ok(Quote::of_money_fund(
            symbol,
            fields.at(0),
            [fields.at(1), fields.at(2)],
            dated,
            Source::Sina,
        ));
    }
    Ok(Quote::new(symbol, fields.at(0), read::price(fields.at(1))?, dated, Source::Sina))
}

#[derive(Deserialize)]
struct Factors {
    total: usize,
    /// Newest first, and ending with a row dated 1900.
    data: Vec<Factor>,
}

#[derive(Deserialize)]
struct Factor {
    d: String,
    /// A stock's adjusted price is its raw price over this.
    f: String,
    /// A fund's units per original unit, and the cash that it has paid so far.
    s: Option<String>,
    u: Option<String>,
}

fn actions(symbol: Symbol, factors: Factors) -> ProviderResult<Vec<Action>> {
    if factors.total != factors.data.len() || factors.data.is_empty() {
        return Err(malformed());
    }
    let number =
        |text: Option<&String>| text.and_then(|text| parse_decimal(text)).ok_or_else(malformed);
    let effect = |newer: &Factor, older: &Factor| {
        if symbol.is_stock() {
            let ratio = number(Some(&newer.f))?.checked_div(number(Some(&older.f))?);
            return ratio.map(Effect::Ratio).ok_or_else(malformed);
        }
        if [number(newer.s.as_ref())?, number(older.s.as_ref())?] != [Decimal::ONE; 2] {
            return Err(ProviderError::Unknown); // How it counts cash across a split is not known.
        }
        let cash = number(newer.u.as_ref())?.checked_sub(number(older.u.as_ref())?);
        Ok(Effect::Payout {
            cash: cash.filter(|cash| *cash >= Decimal::ZERO).ok_or_else(malformed)?,
            new_shares: Decimal::ZERO,
        })
    };
    let action = |pair: &[Factor]| {
        Ok(Action { ex_date: read::date(&pair[0].d)?, effect: effect(&pair[0], &pair[1])? })
    };
    factors.data.windows(2).map(action).collect()
}
