//! An install as a whole: its backup and restore, its keys, what has expired, and all that it
//! holds about one user.
//!
//! Each goes through the table a page at a time, so its memory does not grow with the history.

mod copy;
mod halt;
mod hold_back;
mod holder;
mod keys;
mod personal;
mod prune;
mod record;
mod restore;
mod revocations;
mod scan;

use std::sync::Arc;

use panqian_domain::time::Moment;
use panqian_market::clock::Clock;
use panqian_store::Store;
use panqian_store::vault::Vault;
use serde::{Deserialize, Serialize};

pub use self::copy::Copied;
use self::keys::Keys;
pub use self::personal::UserExport;
pub use self::record::RawRecord;
pub use self::restore::{Checked, Contents, Occupied, Restored};
pub use self::revocations::Withheld;
pub use self::scan::{Progress, Stage};
use crate::access::Access;
use crate::market_view::Markets;
use crate::orders::Orders;

/// The version of the backup's own layout. Each record carries its format besides.
const FORMAT: u32 = 1;

/// No work starts and nobody is let in without these, so they are the first to go and the last to
/// arrive. Each is one partition.
const LIVE: [&str; 6] = ["profile", "portfolio", "order-due", "token", "link", "session#all"];

/// What a backup holds beside its records. Without the keys no token and no channel would work.
#[derive(Serialize, Deserialize)]
pub struct Header {
    panqian_backup: u32,
    pub made_at: Moment,
    secrets: Keys,
}

pub struct Backups {
    pub(crate) store: Store,
    pub(crate) vault: Vault,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
    pub(crate) orders: Arc<Orders>,
}
