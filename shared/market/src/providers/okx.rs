//! OKX: spot prices and UTC-day candles of coins against USDT.

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::money::{Price, Traded};
use panqian_domain::quote::{Quote, Source};
use panqian_domain::series::Bar;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{DAY, Moment, time};
use serde_json::Value;

use super::read::{self, malformed, wrong_instrument};
use crate::fetch::{Fetcher, ProviderSite};
use crate::{BarSpan, History, Provider, ProviderError, ProviderResult};

static API: ProviderSite = ProviderSite::new("https://www.okx.com", 120, 10);

const ROWS_A_CALL: usize = 300;
const NO_SUCH_INSTRUMENT: &str = "51001";

pub struct Okx(pub Arc<Fetcher>);

#[async_trait]
impl Provider for Okx {
    fn source(&self) -> Source {
        Source::Okx
    }

    fn fetcher(&self) -> &Fetcher {
        &self.0
    }

    async fn quotes(&self, symbols: &[Symbol]) -> ProviderResult<Vec<Quote>> {
        let quotes =
            futures::future::join_all(symbols.iter().map(|&symbol| self.ticker(symbol))).await;
        quotes.into_iter().filter(|quote| *quote != Err(ProviderError::Unknown)).collect()
    }

    async fn bars(&self, symbol: Symbol, span: BarSpan) -> ProviderResult<History> {
        let mut bars: Vec<Bar> = Vec::new();
        loop {
            let query = format!("instId={symbol}&bar=1Dutc&limit={ROWS_A_CALL}");
            let oldest = bars.last().map(|bar| bar.date);
            let rows = match oldest.map(|day| Moment::at(day, time(8, 0, 0, 0)).unix()) {
                Some(start) => {
                    self.rows(&format!("history-candles?{query}&after={start}000")).await?
                }
                None => self.rows(&format!("candles?{query}")).await?,
            };
            let finished = rows
                .iter()
                .filter(|row| row[8] == "1")
                .map(candle)
                .collect::<ProviderResult<Vec<_>>>()?;
            let before = bars.len();
            bars.extend(
                finished.into_iter().filter(|bar| oldest.is_none_or(|oldest| bar.date < oldest)),
            );
            if bars.len() == before || bars.len() + 1 >= span.rows {
                break;
            }
        }
        bars.reverse();
        read::history(symbol, "", bars, None, Source::Okx)
    }
}

impl Okx {
    async fn rows(&self, call: &str) -> ProviderResult<Vec<Value>> {
        let mut reply: Value = self.0.json(&API, &format!("/api/v5/market/{call}")).await?;
        match (read::text(&reply["code"]).as_str(), reply.get_mut("data").map(Value::take)) {
            ("0", Some(Value::Array(rows))) => Ok(rows),
            (NO_SUCH_INSTRUMENT, _) => Err(ProviderError::Unknown),
            _ => Err(malformed()),
        }
    }

    async fn ticker(&self, symbol: Symbol) -> ProviderResult<Quote> {
        let row = self
            .rows(&format!("ticker?instId={symbol}"))
            .await?
            .pop()
            .ok_or(ProviderError::Unknown)?;
        let [id, last, day_open, millis] =
            ["instId", "last", "sodUtc0", "ts"].map(|key| read::text(&row[key]));
        if id != symbol.to_string() {
            return Err(wrong_instrument());
        }
        Ok(Quote::new(symbol, "", read::price(&last)?, instant(&millis)?, Source::Okx)
            .moved_from(Price::parse(&day_open)))
    }
}

fn instant(millis: &str) -> ProviderResult<Moment> {
    millis
        .parse()
        .ok()
        .and_then(|millis: i64| Moment::from_unix(millis / 1000))
        .ok_or_else(malformed)
}

fn candle(row: &Value) -> ProviderResult<Bar> {
    let [millis, open, high, low, close, coins, _, usdt] =
        std::array::from_fn(|at| read::text(&row[at]));
    let start = instant(&millis)?;
    if start.unix() % DAY != 0 {
        return Err(ProviderError::broken("答复的不是 UTC 日线"));
    }
    read::bar(
        &start.date().to_string(),
        [&open, &high, &low, &close],
        Traded::parse(&coins, 1),
        Traded::parse(&usdt, 1),
    )
}
