//! Panqian's use cases, a struct for each subject, and the ports that they need.
//!
//! Lambda, the CLI, MCP and the console each build one [`App`], and call the same subjects on it.

pub mod access;
mod blocking;
pub mod briefing;
pub mod bus;
pub mod delivery;
mod drill;
pub mod job_id;
pub mod market_view;
pub mod operate;
pub mod orders;
pub mod outbox;
pub mod portfolio;
pub mod research;
pub mod schedule;
pub mod sender;
pub mod shutdown;

use std::sync::Arc;

use panqian_market::clock::Clock;
use panqian_market::{Market, Origin, Provider};
use panqian_store::vault::{Secrets, Vault};
use panqian_store::{Store, Table};
use tokio::sync::Semaphore;

use crate::access::Access;
use crate::access::calls::CallListener;
use crate::access::tokens::ToolScopes;
use crate::briefing::Briefings;
use crate::briefing::narration::Narrator;
use crate::bus::Bus;
use crate::delivery::Deliveries;
use crate::market_view::Markets;
use crate::operate::backup::Backups;
use crate::operate::doctor::Doctor;
use crate::operate::reconcile::Audits;
use crate::operate::refresh::Upkeep;
use crate::orders::Orders;
use crate::outbox::Outbox;
use crate::portfolio::Portfolios;
use crate::research::backtests::Backtests;
use crate::research::knowledge::Knowledge;
use crate::schedule::Scheduler;
use crate::sender::MessageSender;
use crate::shutdown::Shutdown;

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
    pub tool_scopes: ToolScopes,
    pub providers: Vec<Arc<dyn Provider>>,
    /// The user's own files or sample data, in place of the providers.
    pub offline_market: Option<Arc<dyn Market>>,
    pub clock: Clock,
}

/// The subjects, wired. Each holds only the ports that it uses, and the subjects before it.
pub struct App {
    pub clock: Clock,
    pub shutdown: Arc<Shutdown>,
    pub markets: Arc<Markets>,
    pub access: Arc<Access>,
    pub outbox: Arc<Outbox>,
    pub portfolios: Arc<Portfolios>,
    pub orders: Arc<Orders>,
    pub backtests: Arc<Backtests>,
    pub knowledge: Arc<Knowledge>,
    pub briefings: Arc<Briefings>,
    pub deliveries: Arc<Deliveries>,
    pub audits: Arc<Audits>,
    pub upkeep: Arc<Upkeep>,
    pub doctor: Arc<Doctor>,
    pub backups: Arc<Backups>,
    pub scheduler: Arc<Scheduler>,
}

impl App {
    pub fn new(ports: Ports) -> Self {
        let Ports {
            bus, sender, narrator, call_listener, tool_scopes, offline_market, clock, ..
        } = ports;
        let is_sample = offline_market.as_ref().is_some_and(|it| it.origin() == Origin::Sample);
        let store = Store::new(ports.table, clock.is_replay() || is_sample);
        let vault = Vault::new(ports.secrets);
        let shutdown = Arc::<Shutdown>::default();
        let markets =
            Arc::new(Markets::new(offline_market, ports.providers, store.clone(), clock.clone()));
        let access = Arc::new(Access {
            store: store.clone(),
            vault: vault.clone(),
            sender: sender.clone(),
            call_listener,
            tool_scopes,
            clock: clock.clone(),
            markets: markets.clone(),
        });
        let outbox = Arc::new(Outbox {
            store: store.clone(),
            bus: bus.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            access: access.clone(),
        });
        let portfolios = Arc::new(Portfolios {
            store: store.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            access: access.clone(),
            outbox: outbox.clone(),
            import_permits: Semaphore::new(IMPORTS_AT_ONCE),
        });
        let orders = Arc::new(Orders {
            store: store.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            access: access.clone(),
            outbox: outbox.clone(),
            portfolios: portfolios.clone(),
        });
        let backtests = Arc::new(Backtests {
            store: store.clone(),
            bus: bus.clone(),
            clock: clock.clone(),
            shutdown: shutdown.clone(),
            markets: markets.clone(),
            backtest_queue_lock: Default::default(),
        });
        let knowledge = Arc::new(Knowledge {
            store: store.clone(),
            clock: clock.clone(),
            library: Default::default(),
        });
        let briefings = Arc::new(Briefings {
            narrator,
            clock: clock.clone(),
            shutdown: shutdown.clone(),
            markets: markets.clone(),
            access: access.clone(),
            portfolios: portfolios.clone(),
        });
        let deliveries = Arc::new(Deliveries {
            store: store.clone(),
            vault: vault.clone(),
            sender: sender.clone(),
            clock: clock.clone(),
            shutdown: shutdown.clone(),
            markets: markets.clone(),
            access: access.clone(),
            outbox: outbox.clone(),
            portfolios: portfolios.clone(),
            backtests: backtests.clone(),
            briefings: briefings.clone(),
        });
        let audits = Arc::new(Audits {
            store: store.clone(),
            bus: bus.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            outbox: outbox.clone(),
            orders: orders.clone(),
        });
        let upkeep = Arc::new(Upkeep {
            store: store.clone(),
            bus: bus.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            outbox: outbox.clone(),
        });
        let doctor = Arc::new(Doctor {
            store: store.clone(),
            bus: bus.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            access: access.clone(),
        });
        let backups = Arc::new(Backups {
            store: store.clone(),
            vault: vault.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            access: access.clone(),
            orders: orders.clone(),
        });
        let scheduler = Arc::new(Scheduler {
            store: store.clone(),
            bus: bus.clone(),
            clock: clock.clone(),
            markets: markets.clone(),
            outbox: outbox.clone(),
            portfolios: portfolios.clone(),
            orders: orders.clone(),
            backtests: backtests.clone(),
            briefings: briefings.clone(),
            deliveries: deliveries.clone(),
            upkeep: upkeep.clone(),
            doctor: doctor.clone(),
        });
        Self {
            clock,
            shutdown,
            markets,
            access,
            outbox,
            portfolios,
            orders,
            backtests,
            knowledge,
            briefings,
            deliveries,
            audits,
            upkeep,
            doctor,
            backups,
            scheduler,
        }
    }
}
