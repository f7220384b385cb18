//! Live data: a cache in memory and in the table, over providers that fail over to each other.

mod breaker;
mod cache;
mod directory;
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
use tokio::sync::Semaphore;

pub use self::breaker::Outages;
use self::cache::Cache;
pub use self::cache::Kept;
pub use self::directory::{Page, replace_list};
pub use self::history::Sourced;
pub use self::race::Feeds;
pub use self::uncached::Uncached;
use super::{Ask, Depth, History, Income, Market, Need, Origin};
use crate::clock::Remembered;
use crate::store::{Key, Store};

/// Histories come one symbol a request, so a long list waits its turn and floods nobody.
const HISTORIES_AT_ONCE: usize = 8;

pub struct LiveMarket {
    feeds: Arc<Feeds>,
    store: Store,
    quotes: Cache<Quote>,
    recent: Cache<Sourced>,
    whole: Cache<Sourced>,
    holdings: Cache<FundHoldings>,
    income: Cache<Income>,
    directory: Remembered<Arc<Directory>>,
    turns: Semaphore,
}

impl LiveMarket {
    pub fn new(feeds: Arc<Feeds>, store: Store) -> Self {
        Self {
            quotes: Cache::new(store.clone(), Key::quote, 20_000),
            recent: Cache::new(store.clone(), |symbol| Key::history(symbol, Depth::Recent), 4_000),
            whole: Cache::new(store.clone(), |symbol| Key::history(symbol, Depth::Whole), 50),
            holdings: Cache::new(store.clone(), Key::fund_holdings, 1_000),
            income: Cache::new(store.clone(), Key::income, 100),
            directory: Remembered::default(),
            turns: Semaphore::new(HISTORIES_AT_ONCE),
            feeds,
            store,
        }
    }
}

#[async_trait]
impl Market for LiveMarket {
    fn origin(&self) -> Origin {
        Origin::Live
    }

    async fn quotes(&self, symbols: &[Symbol], ask: &Ask) -> Vec<Result<Quote>> {
        self.cached_quotes(symbols, ask).await
    }

    async fn history(&self, symbol: Symbol, depth: Depth, ask: &Ask) -> Result<History> {
        self.cached_history(symbol, depth, ask).await
    }

    async fn directory(&self, now: Moment) -> Result<Arc<Directory>> {
        let keep = |loaded: &Arc<Directory>| if loaded.is_complete() { HOUR } else { MINUTE };
        self.directory.or_load(now, keep, directory::load(&self.store)).await
    }

    async fn forget_directory(&self) {
        self.directory.forget().await;
    }

    async fn fund_holdings(&self, fund: Symbol, ask: &Ask) -> Result<FundHoldings> {
        let mut entry =
            self.holdings.open(fund, ask, |kept| ask.now.since(kept.fetched) < DAY).await?;
        if entry.is_wanted() {
            let race = self.feeds.race(Need::FundHoldings, ask.deadline).await;
            entry.settle(race.first(|provider| provider.fund_holdings(fund)).await).await;
        }
        entry.answer()
    }

    async fn income(&self, fund: Symbol, ask: &Ask) -> Result<Income> {
        let is_fresh = |kept: &Kept<Income>| ask.now.since(kept.fetched) < HOUR;
        let mut entry = self.income.open(fund, ask, is_fresh).await?;
        if entry.is_wanted() {
            let race = self.feeds.race(Need::NavHistory, ask.deadline).await;
            entry.settle(race.first(|provider| provider.income(fund)).await).await;
        }
        entry.answer()
    }
}
