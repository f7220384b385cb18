//! Orders, approvals and switches.
//!
//! The rules are the domain's. Here a `book_transaction` reads a user's book with the switches and the market,
//! and stores whatever happened to it in one transaction.

mod audit;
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

pub use self::book_transaction::Payouts;
pub use self::drill::{Drill, Exercise};
pub use self::messages::{Arrival, OrderMessage};
pub(crate) use self::notifications::{ticket_in, ticket_may_leave};
pub use self::place::Placement;
pub use self::settings::{LimitChange, OrderLogEntry};
pub use self::statement::{AccountStatement, CurrencyBalance, StatementPosition};
pub use self::switches::{Cutoffs, SwitchState};
pub use self::tick::Due;
pub use self::tickets::Undone;
pub use self::view::{OrderRecord, OrderView};
