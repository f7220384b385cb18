//! Eastmoney: first for funds, and a last resort for the exchanges, since it bans callers readily.

mod funds;
mod holdings;
mod listed;

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::directory::Instrument;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::series::Action;
use panqian_domain::symbol::{Kind, Symbol};
use panqian_service::market::{History, Income, List, Miss, Provider, Reply, Span};

use super::fetch::{Fetcher, Site};

/// It quotes one symbol a call and takes one call a second, so no more fit in a deadline.
const QUOTES_MAX: usize = 4;

/// The boards of each list.
const STOCKS: &str = "m:0+t:6,m:0+t:80,m:1+t:2,m:1+t:23,m:0+t:81+s:2048";
const LISTED_FUNDS: &str =
    "b:MK0021,b:MK0022,b:MK0023,b:MK0024,b:MK0827,b:MK0404,b:MK0405,b:MK0406,b:MK0407";

const fn site(origin: &'static str) -> Site {
    Site { referer: Some("https://fundf10.eastmoney.com/"), ..Site::new(origin, 1_000, 1) }
}

pub struct Eastmoney(pub Arc<Fetcher>);

#[async_trait]
impl Provider for Eastmoney {
    fn source(&self) -> Source {
        Source::Eastmoney
    }

    async fn quotes(&self, symbols: &[Symbol]) -> Reply<Vec<Quote>> {
        let mut quotes = Vec::new();
        for &symbol in symbols.iter().take(QUOTES_MAX) {
            let quote = match symbol.kind() {
                Kind::OpenFund => funds::nav(&self.0, symbol).await,
                _ => listed::quote(&self.0, symbol).await,
            };
            match quote {
                Ok(quote) => quotes.push(quote),
                Err(Miss::Unknown) => {}
                Err(miss) if quotes.is_empty() => return Err(miss),
                Err(_) => break,
            }
        }
        Ok(quotes)
    }

    async fn bars(&self, symbol: Symbol, span: Span) -> Reply<History> {
        match symbol.kind() {
            Kind::OpenFund => funds::history(&self.0, symbol, span).await,
            _ => listed::bars(&self.0, symbol, span).await,
        }
    }

    async fn actions(&self, symbol: Symbol) -> Reply<Vec<Action>> {
        match symbol.is_stock() {
            true => listed::dividends(&self.0, symbol).await,
            false => funds::actions(&self.0, symbol).await,
        }
    }

    async fn fund_holdings(&self, fund: Symbol) -> Reply<FundHoldings> {
        holdings::latest(&self.0, fund).await
    }

    async fn income(&self, fund: Symbol) -> Reply<Income> {
        funds::income(&self.0, fund).await
    }

    async fn list(&self, list: List) -> Reply<Vec<Instrument>> {
        match list {
            List::Stocks => listed::list(&self.0, STOCKS).await,
            List::ListedFunds => listed::list(&self.0, LISTED_FUNDS).await,
            List::OpenFunds => funds::list(&self.0).await,
        }
    }

    async fn list_start(&self, list: List) -> Reply<Vec<Instrument>> {
        match list {
            List::Stocks => listed::list_start(&self.0, STOCKS).await,
            List::ListedFunds => listed::list_start(&self.0, LISTED_FUNDS).await,
            List::OpenFunds => funds::list(&self.0).await,
        }
    }
}
