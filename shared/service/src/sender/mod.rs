//! The port through which a message leaves.

use async_trait::async_trait;
pub use panqian_messages::channel::{Address, Message};
use panqian_messages::delivery::PostOutcome;

/// The longest that a sender may take over one message.
pub const POST_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub outcome: PostOutcome,
    /// What the channel said, with no credential in it.
    pub reply: String,
}

#[async_trait]
pub trait MessageSender: Send + Sync {
    /// Makes one request, and never a second.
    async fn post(&self, address: &Address, message: &Message) -> Receipt;
}
