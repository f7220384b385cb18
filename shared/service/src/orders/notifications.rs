//! Telling a user of a request or a ticket.
//!
//! A notification joins the book's outbox with the change that calls for it, and leaves once it is a
//! delivery. A delivery's key is fixed by the order, so any number of tries make one message.

use panqian_books::orders::{Order, OrderId, OrderNotification, TradingBook};
use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use panqian_messages::delivery::DeliveryKey;
use panqian_messages::profile::GRACE;
use panqian_messages::report::ReportKind;
use panqian_store::Transaction;

use super::Orders;
use super::book_transaction::{put_book, switches_in};
use crate::access::sessions::ConsoleUrl;
use crate::orders::records;
use crate::outbox::{Notification, Wording};

impl Orders {
    /// The change is stored by now, so a failure here is left to the next tick.
    pub(super) async fn send_notifications(&self, book: &TradingBook) {
        if !book.outbox.is_empty()
            && let Err(error) = self.try_to_notify(book).await
        {
            tracing::warn!(user = %book.user, %error, "order message will be tried again");
        }
    }

    async fn try_to_notify(&self, posted: &TradingBook) -> Result<()> {
        let (place, mut transaction) = (records::order_book(&posted.user), self.store.begin());
        let (profile, console, mut stored) = futures::try_join!(
            self.access.profile(&posted.user),
            self.access.console_url(),
            transaction.get(&place)
        )?;
        // With no channel there is nothing to queue, and the order says so.
        let notifications = if profile.channels.is_empty() { &[][..] } else { &posted.outbox };
        for (notification, id) in notifications {
            let Some(order) = posted.working().iter().find(|order| order.id == *id) else {
                continue;
            };
            let (key, deadline) = addressed(order, *notification);
            self.outbox
                .notify(key, &profile, notice(order, *notification, console.as_ref()), deadline)
                .await?;
        }
        // This moves no order, so it needs neither the switches nor the market.
        while let Some(mut book) = stored {
            let was_due = book.next_due();
            book.outbox.retain(|notification| !posted.outbox.contains(notification));
            put_book(&mut transaction, &book, was_due)?;
            if transaction.commit().await? {
                break;
            }
            stored = transaction.get(&place).await?;
        }
        Ok(())
    }
}

fn notice(
    order: &Order,
    notification: OrderNotification,
    console: Option<&ConsoleUrl>,
) -> Notification {
    let (subject, mut lines) = order.notification(notification);
    lines.push(match console {
        Some(url) => format!("查看并处理（须登录）：{}", url.order(&order.id)),
        None => format!("请在控制台的“委托”里处理，或运行 panqian order show {} 查看。", order.id),
    });
    let in_full = [order.particulars(notification), lines.clone()].concat();
    let with_amounts = Wording { subject: subject.clone(), lines: in_full };
    Notification { plain: Wording { subject, lines }, with_amounts: Some(with_amounts) }
}

/// The order whose ticket a delivery carries.
pub(crate) fn ticket_in(key: &DeliveryKey) -> Option<OrderId> {
    key.kind.order_of(OrderNotification::Ticket)
}

/// Disconnecting or cancelling after this makes the transaction fail.
pub(crate) async fn ticket_may_leave(transaction: &Transaction<'_>, id: &OrderId) -> Result<bool> {
    let key = records::order(id);
    let (switches, order) =
        futures::try_join!(switches_in(transaction, &id.user), transaction.get(&key))?;
    Ok(switches.disconnected.is_none() && order.is_some_and(|order| order.is_to_be_entered()))
}

/// The notification's key, and when it is too late to be of use.
pub(super) fn addressed(order: &Order, notification: OrderNotification) -> (DeliveryKey, Moment) {
    let decided = order.decision.as_ref().map(|decision| decision.at);
    let written = match notification {
        OrderNotification::Request => None,
        OrderNotification::Ticket => decided,
        OrderNotification::Recall => order.recalled_at,
    };
    let written = written.unwrap_or(order.requested_at);
    let kind = ReportKind::about_order(notification, &order.id);
    (DeliveryKey { day: written.date(), user: order.id.user.clone(), kind }, written.plus(GRACE))
}
