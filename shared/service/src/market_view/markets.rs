//! This install's market and calendar.

use std::sync::Arc;
use std::time::Duration;

use panqian_domain::calendar::Calendar;
use panqian_domain::refusal::Result;
use panqian_domain::time::MINUTE;
use panqian_market::clock::{Clock, TtlCell};
use panqian_market::live::{LiveMarket, Providers};
use panqian_market::{Market, MarketContext, Origin, Provider, records};
use panqian_store::Store;
use tokio::time::Instant;

use super::MarketView;

/// How long one call may wait for market data. Dify gives up on a tool after ten seconds.
pub const MARKET_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Markets {
    pub(crate) market: Arc<dyn Market>,
    pub(crate) providers: Arc<Providers>,
    calendar: TtlCell<Arc<Calendar>>,
    store: Store,
    clock: Clock,
}

impl Markets {
    /// `offline` takes the place of the providers.
    pub(crate) fn new(
        offline: Option<Arc<dyn Market>>,
        providers: Vec<Arc<dyn Provider>>,
        store: Store,
        clock: Clock,
    ) -> Self {
        let providers = Arc::new(Providers::new(providers, clock.clone()));
        let live =
            || Arc::new(LiveMarket::new(providers.clone(), store.clone())) as Arc<dyn Market>;
        let market = offline.unwrap_or_else(live);
        Self { market, providers, calendar: TtlCell::default(), store, clock }
    }

    pub fn origin(&self) -> Origin {
        self.market.origin()
    }

    /// The market as of now, for one piece of work that may wait so long for it.
    pub async fn view(&self, timeout: Duration) -> Result<MarketView<'_>> {
        Ok(MarketView::new(&*self.market, self.context(timeout).await?))
    }

    pub(crate) async fn context(&self, timeout: Duration) -> Result<MarketContext> {
        let (now, deadline) = (self.clock.now(), Instant::now() + timeout);
        Ok(MarketContext { now, calendar: self.calendar().await?, deadline })
    }

    pub(crate) async fn calendar(&self) -> Result<Arc<Calendar>> {
        let load =
            async { Ok(Arc::new(self.store.get(&records::calendar()).await?.unwrap_or_default())) };
        self.calendar.or_load(self.clock.now(), |_| 10 * MINUTE, load).await
    }

    /// After the stored one has changed.
    pub(crate) async fn forget_calendar(&self) {
        self.calendar.forget().await;
    }
}
