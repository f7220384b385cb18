//! Writing a message down before anything is sent. Any subject may, and only delivery sends.

mod draft;
mod notice;
mod prepare;
pub(crate) mod records;

use std::sync::Arc;

use panqian_market::clock::Clock;
use panqian_store::Store;

pub use self::draft::{Draft, Narration};
pub(crate) use self::notice::{Notification, Wording};
pub(crate) use self::prepare::Timing;
pub use self::prepare::{MessageRecord, Text};
use crate::access::Access;
use crate::bus::Bus;
use crate::market_view::Markets;

pub struct Outbox {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
}
