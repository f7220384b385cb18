//! Orders, approvals and switches.
//!
//! The rules are the domain's. Here a `book_transaction` reads a user's book with the switches and the market,
//! and stores whatever happened to it in one transaction.

mod book_transaction;
mod decide;
mod drill;
mod messages;
mod notifications;
mod place;
pub(crate) mod records;
mod settings;
mod snapshot_request;
mod statement;
mod strategies;
mod switches;
mod tick;
mod tickets;
mod view;

use std::sync::Arc;

use panqian_market::clock::Clock;
use panqian_store::Store;

pub use self::book_transaction::Payouts;
pub use self::drill::{Drill, Exercise};
pub use self::messages::{Arrival, OrderMessage};
pub(crate) use self::notifications::{ticket_in, ticket_may_leave};
pub use self::place::Placement;
pub use self::settings::{LimitChange, OrderLogEntry};
pub use self::statement::{AccountStatement, CurrencyBalance, StatementPosition};
pub use self::switches::SwitchState;
pub use self::tick::Due;
pub use self::tickets::Undone;
pub use self::view::{OrderRecord, OrderView};
use crate::access::Access;
use crate::market_view::Markets;
use crate::outbox::Outbox;
use crate::portfolio::Portfolios;

pub struct Orders {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) portfolios: Arc<Portfolios>,
}
