//! Orders: agents propose, people decide, and one gate judges them all.
//!
//! A user's [`Book`] is the state machine. It is stored whole, so each change to it is atomic.

mod account;
mod audit;
mod book;
mod flatten;
mod gate;
mod lifecycle;
mod limits;
mod means;
mod order;
mod review;
mod runner;
mod sight;
mod statistics;
mod switch;
mod terms;
mod ticket;
mod wording;

pub use self::account::{Account, Holding, Payout};
pub use self::audit::{Audit, Flow, audit};
pub use self::book::{Book, Letter, Opening};
pub use self::lifecycle::{Proposal, Standing};
pub use self::limits::Limits;
pub use self::order::{Actor, Decision, Order, OrderId, Source, Status, Via};
pub use self::review::{Check, Choice, Reason, Review, Seen, Stage};
pub use self::runner::Runner;
pub use self::sight::{Ledger, Sight};
pub use self::statistics::{Record, statistics};
pub use self::switch::{Leftover, Outcome, Switch, Switches, Thrown, Unsold};
pub use self::terms::{Currency, Terms, Tier};
pub use self::ticket::Execution;
pub use self::wording::{count, exact_price};
