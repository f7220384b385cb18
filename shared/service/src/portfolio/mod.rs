//! The ledger, which only its owner writes, and the reports that are published from it.

mod books;
mod decide;
mod export;
mod import;
mod incoming;
mod naming;
mod parts;
mod publish;
mod record;
pub(crate) mod records;
mod reports;
mod rounds;

use std::sync::Arc;

pub use panqian_books::portfolio::RecordedTrade;
pub use panqian_importer::sheet::FILE_BYTES_MAX;
use panqian_market::clock::Clock;
use panqian_store::Store;
use tokio::sync::Semaphore;

pub use self::decide::DCA_LINES_MAX;
pub use self::export::LedgerExport;
pub use self::import::{Imported, Upload};
pub use self::parts::StoredPart;
pub use self::publish::CurrentReport;
pub(crate) use self::record::undo_import_in;
pub use self::reports::{Published, Valuation, report_schema};
pub use self::rounds::NextRound;
use crate::access::Access;
use crate::market_view::Markets;
use crate::outbox::Outbox;

pub struct Portfolios {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) import_permits: Semaphore,
}
