//! A market whose quotes come straight from the providers, since no order may fill at a kept price.

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::directory::Directory;
use panqian_domain::quote::Quote;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;

use super::{LiveMarket, Providers};
use crate::{DatasetRequest, Depth, History, Market, MarketContext, Origin};

pub struct Uncached<'a> {
    pub market: &'a dyn Market,
    pub providers: &'a Providers,
}

#[async_trait]
impl Market for Uncached<'_> {
    fn origin(&self) -> Origin {
        self.market.origin()
    }

    async fn quotes(&self, symbols: &[Symbol], context: &MarketContext) -> Vec<Result<Quote>> {
        match self.origin() {
            Origin::Live => self.providers.quotes(symbols, context).await,
            Origin::Folder | Origin::Sample => self.market.quotes(symbols, context).await,
        }
    }

    async fn history(
        &self,
        symbol: Symbol,
        depth: Depth,
        context: &MarketContext,
    ) -> Result<History> {
        self.market.history(symbol, depth, context).await
    }

    async fn directory(&self, now: Moment) -> Result<Arc<Directory>> {
        self.market.directory(now).await
    }

    fn as_live(&self) -> Option<&LiveMarket> {
        self.market.as_live()
    }

    fn provide(&self, request: &mut DatasetRequest<'_>) {
        self.market.provide(request);
    }
}
