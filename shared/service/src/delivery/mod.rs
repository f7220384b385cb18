//! Getting reports to people: at most once, and never missing in silence.
//!
//! `send` confirms that a message is owed, the outbox stores its text and evidence, and `post`
//! marks, sends and confirms each part. `review` and `resend` are for a person.

mod alerts;
mod post;
pub(crate) mod records;
mod resend;
mod review;
mod send;

use std::sync::Arc;

use panqian_market::clock::Clock;
use panqian_store::Store;
use panqian_store::vault::Vault;

pub use self::alerts::AlertsFired;
pub use self::resend::Resends;
pub use self::review::Remedy;
pub use self::send::{Dispatch, SendOptions};
use crate::access::Access;
use crate::briefing::Briefings;
use crate::market_view::Markets;
use crate::outbox::Outbox;
use crate::portfolio::Portfolios;
use crate::research::backtests::Backtests;
use crate::sender::MessageSender;
use crate::shutdown::Shutdown;

pub struct Deliveries {
    pub(crate) store: Store,
    pub(crate) vault: Vault,
    pub(crate) sender: Arc<dyn MessageSender>,
    pub(crate) clock: Clock,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) portfolios: Arc<Portfolios>,
    pub(crate) backtests: Arc<Backtests>,
    pub(crate) briefings: Arc<Briefings>,
}
