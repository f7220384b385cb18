//! The ledger, which only its owner writes, and the reports that are published from it.

mod books;
mod decide;
mod export;
mod import;
mod parts;
mod publish;
mod read;
mod reports;

pub use panqian_domain::portfolio::Fill;

pub use self::export::Export;
pub use self::import::{Imported, Upload};
pub use self::parts::Part;
pub use self::publish::{Current, Round};
pub use self::reports::{Published, Valuation, report_schema};
pub use crate::sheet::FILE_BYTES_MAX;
