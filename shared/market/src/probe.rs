//! Asks each provider for each kind of data, past the cache and the breaker.

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use panqian_domain::quote::Source;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, add_days};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use crate::live::Providers;
use crate::{
    BarSpan, DataKind, MarketContext, Provider, ProviderError, ProviderResult, SymbolList, datasets,
};

/// Each kind, and an instrument that every provider of it should know.
const KINDS: [(DataKind, &str); 11] = [
    (DataKind::Quotes, "600519.SH"),
    (DataKind::Bars, "600519.SH"),
    (DataKind::StockActions, "600519.SH"),
    (DataKind::Navs, "110022.OF"),
    (DataKind::NavHistory, "110022.OF"),
    (DataKind::FundActions, "510300.SH"),
    (DataKind::CryptoQuotes, "BTC-USDT"),
    (DataKind::CryptoBars, "BTC-USDT"),
    (DataKind::ExchangeList, "600519.SH"),
    (DataKind::FundList, "110022.OF"),
    (DataKind::Calendar, "000001.SH"),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    /// The name of a [`DataKind`] or of a dataset.
    pub need: String,
    pub source: Source,
    pub ms: u128,
    pub error: Option<String>,
}

/// Those for one need stand together. A provider that is not set up is left out.
pub async fn probe_all(providers: &Providers, context: &MarketContext) -> Vec<Probe> {
    let mut probes = Vec::new();
    for (kind, code) in KINDS {
        let (name, sources) = kind.name_and_sources();
        for provider in providers.serving(sources) {
            let reply = try_kind(provider, kind, code, context).boxed();
            probes.push(timed(name, provider.source(), reply, context.deadline));
        }
    }
    for dataset in datasets::ALL {
        for provider in providers.serving(&(dataset.sources)()) {
            let reply = (dataset.probe)(provider, context.now.date());
            probes.push(timed(dataset.name, provider.source(), reply, context.deadline));
        }
    }
    join_all(probes).await.into_iter().flatten().collect()
}

async fn timed(
    need: &'static str,
    source: Source,
    reply: BoxFuture<'_, ProviderResult<()>>,
    deadline: Instant,
) -> Option<Probe> {
    let started = Instant::now();
    let error = match timeout_at(deadline, reply).await {
        Ok(Ok(())) => None,
        Ok(Err(ProviderError::NotOffered)) => return None,
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some("超时".to_owned()),
    };
    Some(Probe { need: need.to_owned(), source, ms: started.elapsed().as_millis(), error })
}

async fn try_kind(
    provider: &dyn Provider,
    kind: DataKind,
    code: &str,
    MarketContext { now, calendar, .. }: &MarketContext,
) -> ProviderResult<()> {
    let symbol: Symbol = code.parse().map_err(ProviderError::broken)?;
    let stale = |is_behind, day: Date| match is_behind {
        true => Err(ProviderError::broken(format!("数据停在 {day}"))),
        false => Ok(()),
    };
    match kind {
        DataKind::Quotes | DataKind::Nav | DataKind::Navs | DataKind::CryptoQuotes => {
            let quote = provider.quotes(&[symbol]).await?.pop().ok_or(ProviderError::Unknown)?;
            stale(quote.is_behind(calendar, *now), quote.as_of.date())
        }
        DataKind::Bars | DataKind::NavHistory | DataKind::CryptoBars => {
            let span = BarSpan { rows: 20, since: add_days(now.date(), -30) };
            let last = provider.bars(symbol, span).await?.series.last().date;
            stale(calendar.days_behind(symbol, last, *now) > 0, last)
        }
        DataKind::StockActions | DataKind::FundActions => provider.actions(symbol).await.map(drop),
        DataKind::ExchangeList => try_list(provider, SymbolList::Stocks).await,
        DataKind::FundList => try_list(provider, SymbolList::OpenFunds).await,
        DataKind::Calendar => provider.month(now.date()).await.map(drop),
    }
}

/// A whole list takes a minute. A provider that shuts a caller out often answers with an empty one.
async fn try_list(provider: &dyn Provider, list: SymbolList) -> ProviderResult<()> {
    match provider.list_start(list).await?.is_empty() {
        true => Err(ProviderError::broken("名录是空的")),
        false => Ok(()),
    }
}
