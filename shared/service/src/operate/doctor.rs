//! What this install can reach, and how fast.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, add_days};
use panqian_market::clock::Clock;
use panqian_market::{
    BarSpan, DataKind, Origin, Provider, ProviderError, ProviderResult, SymbolList,
};
use panqian_store::Store;
use panqian_store::ids::random_id;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use crate::access::Access;
use crate::bus::{Bus, Event};
use crate::market_view::{MARKET_TIMEOUT, Markets};
use crate::operate::records;

const ANSWER_WITHIN: Duration = Duration::from_secs(45);

/// Each need, and an instrument that every provider of it should know.
const PROBES: [(DataKind, &str); 12] = [
    (DataKind::Quotes, "600519.SH"),
    (DataKind::Bars, "600519.SH"),
    (DataKind::StockActions, "600519.SH"),
    (DataKind::Navs, "110022.OF"),
    (DataKind::NavHistory, "110022.OF"),
    (DataKind::FundActions, "510300.SH"),
    (DataKind::FundHoldings, "110022.OF"),
    (DataKind::CryptoQuotes, "BTC-USDT"),
    (DataKind::CryptoBars, "BTC-USDT"),
    (DataKind::ExchangeList, "600519.SH"),
    (DataKind::FundList, "110022.OF"),
    (DataKind::Calendar, "000001.SH"),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkup {
    id: String,
    pub store_ms: u128,
    pub calendar_through: Date,
    pub directory_entries: usize,
    pub directory_complete: bool,
    /// Empty unless the market is live.
    pub probes: Vec<Probe>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub need: DataKind,
    pub source: Source,
    pub ms: u128,
    pub error: Option<String>,
}

impl Checkup {
    /// The needs for which no provider works.
    pub fn unmet(&self) -> Vec<DataKind> {
        let is_met =
            |need| self.probes.iter().any(|probe| probe.need == need && probe.error.is_none());
        let mut unmet: Vec<_> =
            self.probes.iter().map(|probe| probe.need).filter(|&need| !is_met(need)).collect();
        unmet.dedup();
        unmet
    }
}

pub struct Doctor {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
}

impl Doctor {
    /// Asks each provider directly, past the cache and the circuit breaker.
    pub async fn checkup(&self) -> Result<Checkup> {
        let started = Instant::now();
        self.access.owner().await?;
        let store_ms = started.elapsed().as_millis();
        let directory = self.markets.market.directory(self.clock.now()).await?;
        let mut probes = Vec::new();
        for (need, code) in PROBES.into_iter().filter(|_| self.markets.origin() == Origin::Live) {
            let symbol = code.parse()?;
            probes.extend(
                self.markets
                    .providers
                    .serving(need)
                    .map(|provider| self.probe(provider, need, symbol)),
            );
        }
        Ok(Checkup {
            id: String::new(),
            store_ms,
            calendar_through: self.markets.calendar().await?.known_through(),
            directory_entries: directory.symbols().count(),
            directory_complete: directory.is_complete(),
            probes: join_all(probes).await.into_iter().flatten().collect(),
        })
    }

    /// The checkup as whatever listens on the bus sees it: on a stack, the calendar function.
    pub async fn remote_checkup(&self) -> Result<Checkup> {
        let (id, deadline) = (random_id(), Instant::now() + ANSWER_WITHIN);
        self.bus.publish(&[Event::CheckupWanted { id: id.clone() }]).await?;
        while Instant::now() < deadline {
            sleep(Duration::from_millis(500)).await;
            if let Some(checkup) =
                self.store.get(&records::checkup()).await?.filter(|done| done.id == id)
            {
                return Ok(checkup);
            }
        }
        Err(Code::Internal.because("calendar 函数没有应答，请查看它的日志"))
    }

    pub(crate) async fn answer_checkup(&self, id: String) -> Result<()> {
        self.store.put(&records::checkup(), &Checkup { id, ..self.checkup().await? }).await
    }

    /// `None` for a provider that is not set up.
    async fn probe(
        &self,
        provider: &dyn Provider,
        need: DataKind,
        symbol: Symbol,
    ) -> Option<Probe> {
        let started = Instant::now();
        let reply = timeout(MARKET_TIMEOUT, self.try_provider(provider, need, symbol)).await;
        let error = match reply.unwrap_or_else(|_| Err(ProviderError::broken("超时"))) {
            Err(ProviderError::NotOffered) => return None,
            reply => reply.err().map(|miss| miss.to_string()),
        };
        Some(Probe { need, source: provider.source(), ms: started.elapsed().as_millis(), error })
    }

    async fn try_provider(
        &self,
        provider: &dyn Provider,
        need: DataKind,
        symbol: Symbol,
    ) -> ProviderResult<()> {
        let (now, calendar) =
            (self.clock.now(), self.markets.calendar().await.map_err(ProviderError::Settled)?);
        let stale = |is_behind, day: Date| match is_behind {
            true => Err(ProviderError::broken(format!("数据停在 {day}"))),
            false => Ok(()),
        };
        match need {
            DataKind::Quotes | DataKind::Navs | DataKind::CryptoQuotes => {
                let quote =
                    provider.quotes(&[symbol]).await?.pop().ok_or(ProviderError::Unknown)?;
                stale(quote.is_behind(&calendar, now), quote.as_of.date())
            }
            DataKind::Bars | DataKind::NavHistory | DataKind::CryptoBars => {
                let span = BarSpan { rows: 20, since: add_days(now.date(), -30) };
                let last = provider.bars(symbol, span).await?.series.last().date;
                stale(calendar.days_behind(symbol, last, now) > 0, last)
            }
            DataKind::StockActions | DataKind::FundActions => {
                provider.actions(symbol).await.map(drop)
            }
            DataKind::FundHoldings => provider.fund_holdings(symbol).await.map(drop),
            DataKind::ExchangeList => try_list(provider, SymbolList::Stocks).await,
            DataKind::FundList => try_list(provider, SymbolList::OpenFunds).await,
            _ => provider.month(now.date()).await.map(drop),
        }
    }
}

/// A whole list takes a minute. A provider that shuts a caller out often answers with an empty one.
async fn try_list(provider: &dyn Provider, list: SymbolList) -> ProviderResult<()> {
    match provider.list_start(list).await?.is_empty() {
        true => Err(ProviderError::broken("名录是空的")),
        false => Ok(()),
    }
}
