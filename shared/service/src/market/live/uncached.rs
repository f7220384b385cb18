//! A market whose quotes come straight from the providers, since no order may fill at a kept price.

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::directory::Directory;
use panqian_domain::quote::Quote;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;

use super::Feeds;
use crate::market::{Ask, Depth, History, Market, Origin};

pub struct Uncached<'a> {
    pub market: &'a dyn Market,
    pub feeds: &'a Feeds,
}

#[async_trait]
impl Market for Uncached<'_> {
    fn origin(&self) -> Origin {
        self.market.origin()
    }

    async fn quotes(&self, symbols: &[Symbol], ask: &Ask) -> Vec<Result<Quote>> {
        match self.origin() {
            Origin::Live => self.feeds.quotes(symbols, ask).await,
            Origin::Folder | Origin::Sample => self.market.quotes(symbols, ask).await,
        }
    }

    async fn history(&self, symbol: Symbol, depth: Depth, ask: &Ask) -> Result<History> {
        self.market.history(symbol, depth, ask).await
    }

    async fn directory(&self, now: Moment) -> Result<Arc<Directory>> {
        self.market.directory(now).await
    }
}
