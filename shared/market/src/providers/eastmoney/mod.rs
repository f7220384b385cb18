//! Eastmoney: first for funds, and a last resort for the exchanges, since it bans callers readily.

pub mod funds;
pub mod holdings;
pub mod listed;

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::instrument::Instrument;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::series::Action;
use panqian_domain::symbol::{InstrumentKind, Symbol};

use crate::fetch::{Fetcher, ProviderSite};
use crate::{BarSpan, History, Provider, ProviderError, ProviderResult, SymbolList};

/// It quotes one symbol a call and takes one call a second, so no more fit in a deadline.
const QUOTES_MAX: usize = 4;

/// The boards of each list.
const STOCKS: &str = "m:0+t:6,m:0+t:80,m:1+t:2,m:1+t:23,m:0+t:81+s:2048";
const LISTED_FUNDS: &str =
    "b:MK0021,b:MK0022,b:MK0023,b:MK0024,b:MK0827,b:MK0404,b:MK0405,b:MK0406,b:MK0407";

const fn site(origin: &'static str) -> ProviderSite {
    ProviderSite {
        referer: Some("https://fundf10.eastmoney.com/"),
        ..ProviderSite::new(origin, 1_000, 1)
    }
}

pub struct Eastmoney(pub Arc<Fetcher>);

#[async_trait]
impl Provider for Eastmoney {
    fn source(&self) -> Source {
        Source::Eastmoney
    }

    fn fetcher(&self) -> &Fetcher {
        &self.0
    }

    async fn quotes(&self, symbols: &[Symbol]) -> ProviderResult<Vec<Quote>> {
        let mut quotes = Vec::new();
        for &symbol in symbols.iter().take(QUOTES_MAX) {
            let quote = match symbol.kind() {
                InstrumentKind::OpenFund => funds::nav(&self.0, symbol).await,
                _ => listed::quote(&self.0, symbol).await,
            };
            match quote {
                Ok(quote) => quotes.push(quote),
                Err(ProviderError::Unknown) => {}
                Err(miss) if quotes.is_empty() => return Err(miss),
                Err(_) => break,
            }
        }
        Ok(quotes)
    }

    async fn bars(&self, symbol: Symbol, span: BarSpan) -> ProviderResult<History> {
        match symbol.kind() {
            InstrumentKind::OpenFund => funds::history(&self.0, symbol, span).await,
            _ => listed::bars(&self.0, symbol, span).await,
        }
    }

    async fn actions(&self, symbol: Symbol) -> ProviderResult<Vec<Action>> {
        match symbol.is_stock() {
            true => listed::dividends(&self.0, symbol).await,
            false => funds::actions(&self.0, symbol).await,
        }
    }

    async fn list(&self, list: SymbolList) -> ProviderResult<Vec<Instrument>> {
        match list {
            SymbolList::Stocks => listed::list(&self.0, STOCKS).await,
            SymbolList::ListedFunds => listed::list(&self.0, LISTED_FUNDS).await,
            SymbolList::OpenFunds => funds::list(&self.0).await,
        }
    }

    async fn list_start(&self, list: SymbolList) -> ProviderResult<Vec<Instrument>> {
        match list {
            SymbolList::Stocks => listed::list_start(&self.0, STOCKS).await,
            SymbolList::ListedFunds => listed::list_start(&self.0, LISTED_FUNDS).await,
            SymbolList::OpenFunds => funds::list(&self.0).await,
        }
    }
}
