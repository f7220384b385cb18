//! Whether the messages about an order arrived.

use std::fmt;

use futures::future::try_join_all;
use panqian_books::orders::{Order, OrderNotification};
use panqian_domain::refusal::Result;
use panqian_messages::delivery::{Delivery, DeliveryKey, DeliveryState, Recipient};
use schemars::JsonSchema;
use serde::Serialize;

use super::Orders;
use super::notifications::addressed;
use crate::outbox;

#[derive(Debug, Serialize, JsonSchema)]
pub struct OrderMessage {
    pub kind: OrderNotification,
    /// 只有 sent 和 partly_sent 表示已送到本人的渠道
    pub state: Arrival,
    /// `None` where nothing was queued.
    #[serde(skip)]
    pub delivery: Option<DeliveryKey>,
}

// In rising order of the chance that it arrived. Plain comments, since documented variants would
// make the schema a `oneOf`, which Dify cannot read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    NoChannel,
    NotSent,
    Pending,
    Unknown,
    // On some of the user's channels, and not on all.
    PartlySent,
    Sent,
}

impl Orders {
    /// Each message that the order has called for, oldest first.
    pub async fn order_messages(&self, order: &Order) -> Result<Vec<OrderMessage>> {
        try_join_all(order.notifications().into_iter().map(|kind| self.order_message(order, kind)))
            .await
    }

    async fn order_message(&self, order: &Order, kind: OrderNotification) -> Result<OrderMessage> {
        let (user, (key, _)) = (&order.id.user, addressed(order, kind));
        // In this order, since a notification leaves the outbox after it has become a delivery.
        let is_queued = self.stored_book(user).await?.outbox.contains(&(kind, order.id.clone()));
        if let Some(mut delivery) = self.store.get(&outbox::records::delivery(&key)).await? {
            delivery.age(self.clock.now(), |_| true);
            return Ok(OrderMessage { kind, state: Arrival::of(&delivery), delivery: Some(key) });
        }
        let state = if self.access.profile(user).await?.channels.is_empty() {
            Arrival::NoChannel
        } else if is_queued {
            Arrival::Pending
        } else {
            Arrival::NotSent
        };
        Ok(OrderMessage { kind, state, delivery: None })
    }
}

impl Arrival {
    fn of(delivery: &Delivery) -> Self {
        let recipients: Vec<_> = delivery.recipients.iter().map(Self::on_channel).collect();
        match recipients.iter().copied().max() {
            Some(Self::Sent) if recipients.iter().any(|&recipient| recipient != Self::Sent) => {
                Self::PartlySent
            }
            Some(best) => best,
            None => Self::NotSent,
        }
    }

    fn on_channel(recipient: &Recipient) -> Self {
        let parts = recipient.parts.iter().map(|part| match part.state {
            DeliveryState::Sent => Self::Sent,
            DeliveryState::Pending | DeliveryState::Sending => Self::Pending,
            // Settling says that a person has looked, and not what they found.
            DeliveryState::Unknown | DeliveryState::Settled => Self::Unknown,
            DeliveryState::Cancelled | DeliveryState::Expired | DeliveryState::Failed => {
                Self::NotSent
            }
        });
        parts.min().unwrap_or(Self::NotSent)
    }
}

impl fmt::Display for OrderMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}：{}", self.kind, self.state)
    }
}

impl fmt::Display for Arrival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoChannel => "没有推送渠道，未发送",
            Self::NotSent => "没有送达",
            Self::Pending => "等待发送",
            Self::Unknown => "不确定是否送达",
            Self::PartlySent => "只送达了部分渠道",
            Self::Sent => "已送达",
        })
    }
}
