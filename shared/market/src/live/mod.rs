//! Live data: a cache in memory and in the table, over providers that fail over to each other.

mod breaker;
mod cache;
mod cross_check;
mod directory;
mod ex_dates;
mod history;
mod quotes;
mod race;
mod uncached;

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::directory::Directory;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::Quote;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{DAY, HOUR, MINUTE, Moment};
use panqian_store::Store;

pub use self::breaker::Outages;
use self::cache::Cache;
pub use self::cache::Cached;
pub use self::directory::{DirectoryPage, replace_list};
pub use self::history::SourcedSeries;
use self::history::Turns;
pub use self::race::Providers;
pub use self::uncached::Uncached;
use super::{DataKind, Depth, History, Income, Market, MarketContext, Origin};
use crate::clock::TtlCell;
use crate::records;

const MIB: u64 = 1 << 20;
/// To the end of the next tick's minute.
const PREFETCH_LASTS: i64 = 2 * MINUTE;

pub struct LiveMarket {
    providers: Arc<Providers>,
    store: Store,
    quotes: Cache<Quote>,
    recent: Cache<SourcedSeries>,
    whole: Cache<SourcedSeries>,
    holdings: Cache<FundHoldings>,
    income: Cache<Income>,
    directory: TtlCell<Arc<Directory>>,
    turns: Turns,
}

impl LiveMarket {
    pub fn new(providers: Arc<Providers>, store: Store) -> Self {
        let recent = |symbol| records::history(symbol, Depth::Recent);
        let whole = |symbol| records::history(symbol, Depth::Whole);
        Self {
            quotes: Cache::new(store.clone(), records::quote, 8 * MIB, |_| 0),
            recent: Cache::new(store.clone(), recent, 64 * MIB, SourcedSeries::bar_bytes),
            whole: Cache::new(store.clone(), whole, 32 * MIB, SourcedSeries::bar_bytes),
            holdings: Cache::new(store.clone(), records::fund_holdings, 2 * MIB, |it| {
                size_of_val(&*it.stocks)
            }),
            income: Cache::new(store.clone(), records::income, 8 * MIB, |days| {
                size_of_val(&**days)
            }),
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

    async fn fund_holdings(&self, fund: Symbol, context: &MarketContext) -> Result<FundHoldings> {
        let mut entry =
            self.holdings.open(fund, context, |kept| context.now.since(kept.fetched) < DAY).await?;
        if entry.is_wanted() {
            let race = self.providers.race(DataKind::FundHoldings, context.deadline).await;
            entry.settle(race.first(|provider| provider.fund_holdings(fund)).await).await;
        }
        entry.answer()
    }

    async fn income(&self, fund: Symbol, context: &MarketContext) -> Result<Income> {
        let is_fresh = |kept: &Cached<Income>| context.now.since(kept.fetched) < HOUR;
        let mut entry = self.income.open(fund, context, is_fresh).await?;
        if entry.is_wanted() {
            let race = self.providers.race(DataKind::NavHistory, context.deadline).await;
            entry.settle(race.first(|provider| provider.income(fund)).await).await;
        }
        entry.answer()
    }
}
