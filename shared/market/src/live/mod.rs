//! Live data: a cache in memory and in the table, over providers that fail over to each other.

mod breaker;
mod cache;
mod cross_check;
mod datasets;
mod directory;
mod history;
mod payout_days;
mod quotes;
mod race;
mod uncached;

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::directory::Directory;
use panqian_domain::quote::Quote;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{HOUR, MINUTE, Moment};
use panqian_store::Store;

use self::cache::Cache;
use self::datasets::DatasetCaches;
pub use self::directory::replace_list;
use self::history::{SourcedSeries, Turns};
pub use self::race::Providers;
pub use self::uncached::Uncached;
use super::{Depth, History, Market, MarketContext, Origin};
use crate::clock::TtlCell;

const MIB: u64 = 1 << 20;
/// To the end of the next tick's minute.
const PREFETCH_LASTS: i64 = 2 * MINUTE;

pub struct LiveMarket {
    providers: Arc<Providers>,
    store: Store,
    quotes: Cache<Symbol, Quote>,
    recent: Cache<Symbol, SourcedSeries>,
    whole: Cache<Symbol, SourcedSeries>,
    datasets: DatasetCaches,
    directory: TtlCell<Arc<Directory>>,
    turns: Turns,
}

impl LiveMarket {
    pub fn new(providers: Arc<Providers>, store: Store) -> Self {
        Self {
            quotes: Cache::new(store.clone(), "quote", 8 * MIB, |_| 0),
            recent: Cache::new(store.clone(), "bars#Recent", 64 * MIB, SourcedSeries::bar_bytes),
            whole: Cache::new(store.clone(), "bars#Whole", 32 * MIB, SourcedSeries::bar_bytes),
            datasets: DatasetCaches::default(),
            directory: TtlCell::default(),
            turns: Turns::default(),
            providers,
            store,
        }
    }
}

#[async_trait]
impl Market for LiveMarket {
    fn origin(&self) -> Origin {
        Origin::Live
    }

    async fn quotes(&self, symbols: &[Symbol], context: &MarketContext) -> Vec<Result<Quote>> {
        self.cached_quotes(symbols, context).await
    }

    async fn history(
        &self,
        symbol: Symbol,
        depth: Depth,
        context: &MarketContext,
    ) -> Result<History> {
        self.cached_history(symbol, depth, context.now, context).await
    }

    async fn prefetch(&self, symbol: Symbol, context: &MarketContext) {
        self.cached_history(symbol, Depth::Recent, context.now.plus(PREFETCH_LASTS), context)
            .await
            .ok();
    }

    async fn directory(&self, now: Moment) -> Result<Arc<Directory>> {
        let keep = |loaded: &Arc<Directory>| if loaded.is_complete() { HOUR } else { MINUTE };
        self.directory.or_load(now, keep, directory::load(&self.store)).await
    }

    async fn forget_directory(&self) {
        self.directory.forget().await;
    }

    fn as_live(&self) -> Option<&LiveMarket> {
        Some(self)
    }
}
