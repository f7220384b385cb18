//! Orders, approvals and switches.
//!
//! The rules are the domain's. Here a `visit` reads a user's book with the switches and the market,
//! and stores whatever happened to it in one transaction.

mod audit;
mod decide;
mod drill;
mod letters;
mod look;
mod messages;
mod place;
mod settings;
mod statement;
mod strategies;
mod switches;
mod tick;
mod tickets;
mod view;
mod visit;

pub use self::drill::{Drill, Exercise};
pub(crate) use self::letters::ticket_in;
pub use self::messages::{Arrival, OrderMessage};
pub use self::place::Placement;
pub use self::settings::{Act, LimitChange};
pub use self::statement::{Balance, Position, Statement};
pub use self::switches::{Cutoffs, SwitchState};
pub use self::tick::Due;
pub use self::tickets::Undone;
pub use self::view::{OrderRecord, OrderView};
pub use self::visit::Payouts;
