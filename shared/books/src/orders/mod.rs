//! Orders: agents propose, people decide, and one gate judges them all.
//!
//! A user's [`TradingBook`] is the state machine. It is stored whole, so each change to it is atomic.

mod account;
mod audit;
mod book;
mod buying_power;
mod flatten;
mod gate;
mod lifecycle;
mod limits;
mod order;
mod review;
mod runner;
mod snapshot;
mod statistics;
mod switch;
mod terms;
mod ticket;
mod wording;

pub use self::account::{PaperAccount, PaperHolding, Payout};
pub use self::audit::{OrderAudit, SourceTotals, audit};
pub use self::book::{Opening, OrderNotification, TradingBook};
pub use self::lifecycle::{Proposal, StandingApproval};
pub use self::limits::TradingLimits;
pub use self::order::{Actor, Decision, Order, OrderId, OrderSource, OrderStatus, Via};
pub use self::review::{Check, Choice, GateReason, Review, ReviewStage, ReviewedQuote};
pub use self::runner::Runner;
pub use self::snapshot::{LiveAccount, MarketSnapshot};
pub use self::statistics::{ApprovalStatistics, statistics};
pub use self::switch::{ActiveSwitch, Leftover, Switch, SwitchResult, Switches, Unsold};
pub use self::terms::{Currency, OrderTerms, Tier};
pub use self::ticket::BrokerExecution;
pub use self::wording::{count, exact_price};
