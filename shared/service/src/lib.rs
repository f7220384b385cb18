//! Panqian's use cases, the ports that they need, and the tool table.
//!
//! Lambda, the CLI and MCP each build one [`App`] and call the same methods on it.

pub mod access;
mod blocking;
pub mod briefing;
pub mod bus;
pub mod delivery;
pub mod market_view;
pub mod operate;
pub mod orders;
pub mod outbox;
pub mod portfolio;
pub mod research;
mod shutdown;
pub mod tools;

use std::sync::Arc;
use std::time::Duration;

use panqian_domain::calendar::Calendar;
use panqian_domain::refusal::Result;
use panqian_domain::time::{MINUTE, Moment};
use panqian_market::clock::{Clock, TtlCell};
use panqian_market::live::{LiveMarket, Providers};
use panqian_market::{Market, MarketContext, Origin, Provider};
use panqian_store::vault::{Secrets, Vault};
use panqian_store::{Store, Table};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;

use crate::access::calls::CallListener;
use crate::briefing::narration::Narrator;
use crate::bus::Bus;
use crate::delivery::MessageSender;
use crate::market_view::MarketView;
use crate::shutdown::Shutdown;

/// How long one call may wait for market data. Dify gives up on a tool after ten seconds.
pub const MARKET_TIMEOUT: Duration = Duration::from_secs(8);

/// Reading one file can take a core, and a few hundred megabytes.
const IMPORTS_AT_ONCE: usize = 2;

/// Everything outside, as an entry point wires it.
pub struct Ports {
    pub table: Arc<dyn Table>,
    pub secrets: Arc<dyn Secrets>,
    pub bus: Arc<dyn Bus>,
    pub sender: Arc<dyn MessageSender>,
    pub narrator: Arc<dyn Narrator>,
    pub call_listener: Option<CallListener>,
    pub providers: Vec<Arc<dyn Provider>>,
    /// The user's own files or sample data, in place of the providers.
    pub offline_market: Option<Arc<dyn Market>>,
    pub clock: Clock,
}

pub struct App {
    store: Store,
    vault: Vault,
    bus: Arc<dyn Bus>,
    sender: Arc<dyn MessageSender>,
    narrator: Arc<dyn Narrator>,
    call_listener: Option<CallListener>,
    providers: Arc<Providers>,
    market: Arc<dyn Market>,
    clock: Clock,
    calendar: TtlCell<Arc<Calendar>>,
    knowledge: TtlCell<Arc<research::knowledge::Library>>,
    backtest_queue_lock: Mutex<()>,
    import_permits: Semaphore,
    shutdown: Shutdown,
}

impl App {
    pub fn new(ports: Ports) -> Self {
        let origin = ports.offline_market.as_ref().map_or(Origin::Live, |market| market.origin());
        let store = Store::new(ports.table, ports.clock.is_replay() || origin == Origin::Sample);
        let providers =
            Arc::new(Providers::new(ports.providers, store.clone(), ports.clock.clone()));
        let live =
            || Arc::new(LiveMarket::new(providers.clone(), store.clone())) as Arc<dyn Market>;
        Self {
            market: ports.offline_market.unwrap_or_else(live),
            vault: Vault::new(ports.secrets),
            bus: ports.bus,
            sender: ports.sender,
            clock: ports.clock,
            narrator: ports.narrator,
            call_listener: ports.call_listener,
            calendar: TtlCell::default(),
            knowledge: TtlCell::default(),
            backtest_queue_lock: Mutex::default(),
            import_permits: Semaphore::new(IMPORTS_AT_ONCE),
            shutdown: Shutdown::default(),
            providers,
            store,
        }
    }

    pub fn now(&self) -> Moment {
        self.clock.now()
    }

    pub fn origin(&self) -> Origin {
        self.market.origin()
    }

    /// The market as of now, for one piece of work that may wait so long for it.
    pub async fn market_view(&self, timeout: Duration) -> Result<MarketView<'_>> {
        let deadline = Instant::now() + timeout;
        Ok(MarketView::new(
            &*self.market,
            MarketContext { now: self.now(), calendar: self.calendar().await?, deadline },
        ))
    }

    async fn calendar(&self) -> Result<Arc<Calendar>> {
        let load = async {
            Ok(Arc::new(
                self.store.get(&panqian_market::records::calendar()).await?.unwrap_or_default(),
            ))
        };
        self.calendar.or_load(self.now(), |_| 10 * MINUTE, load).await
    }
}
