//! The ledger, its reports, and what is computed from them.
//!
//! Statements are replayed into books, and the books are valued into one [`PortfolioReport`].
//! Every answer is then derived from that report alone.

mod account;
mod book;
pub mod dca;
mod flows;
mod gaps;
mod groups;
mod ledger;
mod overlap;
mod position;
mod prices;
mod produce;
pub mod relations;
mod replay;
mod report;
pub mod returns;
pub mod risk;
mod same_day;
pub mod scenario;
mod security;
mod standing;
mod statement;

pub use self::account::LedgerAccount;
pub use self::groups::{Group, Tag, looks_like_fund};
pub use self::ledger::{AllocationStrategy, Import, Ledger, Range};
pub use self::position::CostHistory;
pub use self::prices::{HoldingPrices, Listing, PriceTable};
pub use self::produce::{Outline, Producer};
pub use self::replay::Replay;
pub use self::report::{
    Cash, CashFlow, Concentration, Disclosed, Disclosure, Gain, Holding, PortfolioReport, Slice,
};
pub use self::security::Security;
pub use self::standing::{DailyChange, PortfolioSummary};
pub use self::statement::{
    Held, Operation, RecordedTrade, Snapshot, Statement, StatementEntry, Trades,
};

#[cfg(test)]
mod laws;
