//! The ledger, which only its owner writes, and the reports that are published from it.

mod books;
mod decide;
mod export;
mod import;
mod incoming;
mod naming;
mod parts;
mod publish;
mod read;
mod record;
mod reports;
mod rounds;

pub use panqian_books::portfolio::RecordedTrade;

pub use self::decide::DCA_LINES_MAX;
pub use self::export::LedgerExport;
pub use self::import::{Imported, Upload};
pub use self::parts::StoredPart;
pub use self::publish::CurrentReport;
pub use self::reports::{Published, Valuation, report_schema};
pub use self::rounds::NextRound;
pub use crate::sheet::FILE_BYTES_MAX;
