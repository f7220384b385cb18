//! The pieces that providers' replies have in common.

use std::collections::BTreeMap;

use panqian_domain::instrument::{Instrument, tidy_name};
use panqian_domain::money::{Price, Traded};
use panqian_domain::quote::{Quote, Source};
use panqian_domain::series::{Action, Bar, Series};
use panqian_domain::symbol::{Symbol, Venue};
use panqian_domain::time::{Date, parse_date};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use crate::fetch::malformed;
use crate::{History, ProviderError, ProviderResult};

pub fn wrong_instrument() -> ProviderError {
    ProviderError::broken("答复的不是所问的标的")
}

/// The JSON value that a script assigns to `name`. The script is never run.
pub fn variable<T: DeserializeOwned>(script: &str, name: &str) -> ProviderResult<T> {
    let assigned = script
        .split("var ")
        .find_map(|rest| rest.strip_prefix(name)?.trim_start().strip_prefix('='));
    let mut json = serde_json::Deserializer::from_str(assigned.ok_or_else(malformed)?);
    T::deserialize(&mut json).map_err(|_| malformed())
}

/// A JSON string or number as text. Anything else is empty.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

pub fn date(text: &str) -> ProviderResult<Date> {
    parse_date(text).map_err(|_| malformed())
}

pub fn price(text: &str) -> ProviderResult<Price> {
    Price::parse(text).ok_or_else(|| ProviderError::broken("答复里的价格无效"))
}

/// `prices` are open, high, low and close, whatever order the feed has them in.
pub fn bar(
    day: &str,
    prices: [&str; 4],
    volume: Option<Traded>,
    amount: Option<Traded>,
) -> ProviderResult<Bar> {
    let [open, high, low, close] = prices.map(price);
    Ok(Bar { date: date(day)?, open: open?, high: high?, low: low?, close: close?, volume, amount })
}

pub fn history(
    symbol: Symbol,
    name: &str,
    bars: Vec<Bar>,
    actions: Option<Vec<Action>>,
    source: Source,
) -> ProviderResult<History> {
    let series = Series::new(symbol, bars)?;
    series.last().check_units(symbol)?;
    let series = actions.into_iter().fold(series, Series::with_actions);
    Ok(History { series, name: tidy_name(name), source })
}

/// `sh600519`, as Tencent and Sina write it.
pub fn prefixed(symbol: Symbol, for_funds: &str) -> String {
    let prefix = match symbol.venue() {
        Venue::Shanghai => "sh",
        Venue::Shenzhen => "sz",
        Venue::Beijing => "bj",
        Venue::OffExchange | Venue::Crypto => for_funds,
    };
    format!("{prefix}{}", symbol.code())
}

/// Reads a script of `<prefix><key>="…";` lines, for the keys in `asked`.
/// A bad line loses only its own symbol. If every line is bad, so is the reply.
pub fn quote_lines(
    script: &str,
    prefix: &str,
    asked: &BTreeMap<String, Symbol>,
    read: impl Fn(Symbol, &str) -> ProviderResult<Quote>,
) -> ProviderResult<Vec<Quote>> {
    let (mut quotes, mut flaw) = (Vec::new(), None);
    for line in script.trim().strip_suffix("\";").ok_or_else(malformed)?.split("\";") {
        let line = line.trim_start().strip_prefix(prefix).and_then(|line| line.split_once("=\""));
        let (key, fields) = line.ok_or_else(malformed)?;
        let Some(&symbol) = asked.get(key).filter(|_| !fields.is_empty()) else { continue };
        match read(symbol, fields).and_then(|quote| Ok(quote.check().map(|()| quote)?)) {
            Ok(quote) => quotes.push(quote),
            Err(ProviderError::Unknown) => {}
            Err(miss) => flaw = Some(miss),
        }
    }
    flaw.filter(|_| quotes.is_empty()).map_or(Ok(quotes), Err)
}

/// A list's codes and names.
pub type Rows = Vec<(String, String)>;

/// `symbol` is `None` for a kind that we skip.
pub fn instruments(
    rows: impl IntoIterator<Item = (String, String)>,
    symbol: impl Fn(&str) -> Option<Symbol>,
) -> Vec<Instrument> {
    rows.into_iter()
        .filter_map(|(code, name)| Some(Instrument::new(symbol(&code)?, &name)))
        .collect()
}

/// Gathers a list that comes in pages, and refuses one that ends short of the total that it claims.
/// A page gives that total and its rows.
pub async fn paged_list<Page>(
    page: impl Fn(usize) -> Page,
    symbol: impl Fn(&str) -> Option<Symbol>,
) -> ProviderResult<Vec<Instrument>>
where
    Page: Future<Output = ProviderResult<(usize, Rows)>>,
{
    const PAGES_MAX: usize = 300;
    let mut names = BTreeMap::new();
    for number in 1..=PAGES_MAX {
        let (before, (total, rows)) = (names.len(), page(number).await?);
        names.extend(rows);
        if names.len() >= total {
            return Ok(instruments(names, symbol));
        }
        if names.len() == before {
            break;
        }
    }
    Err(ProviderError::broken(format!("名录不完整，只取到 {} 条", names.len())))
}

/// A delimited line, of which a missing field reads as empty.
pub struct ReplyFields<'a>(Vec<&'a str>);

impl<'a> ReplyFields<'a> {
    pub fn split(line: &'a str, separator: char, at_least: usize) -> ProviderResult<Self> {
        let fields: Vec<_> = line.split(separator).collect();
        if fields.len() < at_least { Err(malformed()) } else { Ok(Self(fields)) }
    }

    pub fn at(&self, index: usize) -> &'a str {
        self.0.get(index).copied().unwrap_or_default()
    }

    pub fn price(&self, index: usize) -> Option<Price> {
        Price::parse(self.at(index))
    }
}
