//! What a person sees of orders, and decides about them.

use panqian_books::orders::{
    Actor, ApprovalStatistics, MarketSnapshot, Order, OrderId, OrderStatus, TradingBook, statistics,
};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::user::Handle;

use super::Orders;
use super::book_transaction::BookTransaction;
use super::snapshot_request::SnapshotRequest;
use crate::orders::records;

/// Statistics are over this many of a user's latest orders.
const COUNTED_MAX: usize = 1_000;

impl Orders {
    /// As it stands now: an expiry shows without waiting for a tick.
    pub async fn order(&self, id: &OrderId) -> Result<Order> {
        let stored = self.store.get(&records::order(id)).await?;
        stored
            .filter(|order| order.id == *id)
            .map(|order| self.aged(order))
            .ok_or_else(|| id.unknown())
    }

    /// Newest first.
    pub async fn orders(&self, user: &Handle, limit: usize) -> Result<Vec<Order>> {
        let stored = self.store.newest(&records::orders(user), limit).await?;
        stored.into_iter().map(|order| Ok(self.aged(order?))).collect()
    }

    /// The pending and open orders of one user or of all, oldest first.
    pub async fn working_orders(&self, user: Option<&Handle>) -> Result<Vec<Order>> {
        let mut orders = Vec::new();
        for book in self.books(user).await? {
            orders.extend(book?.working().iter().map(|order| self.aged(order.clone())));
        }
        orders.retain(Order::is_working);
        orders.sort_by_key(|order| order.requested_at);
        Ok(orders)
    }

    pub async fn pending_orders(&self, user: Option<&Handle>) -> Result<Vec<Order>> {
        let mut orders = self.working_orders(user).await?;
        orders.retain(|order| order.status == OrderStatus::PendingApproval);
        Ok(orders)
    }

    /// Approves an order and executes it. A second approval changes nothing, and says how it stands.
    pub async fn approve(&self, by: &Actor, id: &OrderId) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        let snapshot_request = |book: &TradingBook, _: &MarketSnapshot| {
            let own = book.working().iter().filter(|order| order.id == *id);
            SnapshotRequest::for_orders(book, own.map(|order| order.terms))
        };
        let approve = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.approve(id, by, &book_transaction.switches, &book_transaction.snapshot)
        };
        let approved = self.change_book(&id.user, snapshot_request, approve).await;
        let stands =
            |order: &Order| order.is_approved() && (order.is_working() || order.fill.is_some());
        match self.or_already(approved, id, stands).await? {
            order if order.status == OrderStatus::Rejected => {
                Err(Code::OrderRejected.because(format!("执行前复核未通过：{order}")))
            }
            order => Ok(order),
        }
    }

    pub async fn reject(&self, by: &Actor, id: &OrderId) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        let decline = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.decline(id, by, book_transaction.snapshot.now)
        };
        let declined = self.change_book(&id.user, SnapshotRequest::nowhere, decline).await;
        self.or_already(declined, id, |order| order.status == OrderStatus::Rejected).await
    }

    /// By source, and by token or strategy.
    pub async fn order_statistics(&self, user: &Handle) -> Result<Vec<ApprovalStatistics>> {
        Ok(statistics(&self.orders(user, COUNTED_MAX).await?))
    }

    /// A member acts on their own orders. Everything else, and `None`, is for the owner.
    pub(crate) async fn check_may_act(&self, by: &Actor, user: Option<&Handle>) -> Result<()> {
        if user == Some(&by.user) || self.is_owner(by).await? {
            return Ok(());
        }
        Err(Code::Forbidden.because("只有管理员可以这样做"))
    }

    pub(super) async fn is_owner(&self, actor: &Actor) -> Result<bool> {
        Ok(self.access.owner().await?.as_ref() == Some(&actor.user))
    }

    /// For an order that the book had moved past: tells a harmless repeat from one that came too late.
    pub(super) async fn or_already(
        &self,
        changed: Result<Order>,
        id: &OrderId,
        is_done: impl Fn(&Order) -> bool,
    ) -> Result<Order> {
        if !changed.as_ref().is_err_and(|refusal| refusal.code == Code::NotFound) {
            return changed;
        }
        match self.order(id).await? {
            order if is_done(&order) => Ok(order),
            order if order.status == OrderStatus::Expired => {
                Err(Code::Expired.because(format!("须重新下单：{order}")))
            }
            order => Err(Code::Conflict.because(format!("这笔委托已有结果：{order}"))),
        }
    }

    /// Of one user, or of all who have one.
    pub(crate) async fn books(&self, user: Option<&Handle>) -> Result<Vec<Result<TradingBook>>> {
        match user {
            Some(user) => Ok(vec![Ok(self.stored_book(user).await?)]),
            None => self.store.list(&records::order_books()).await,
        }
    }

    fn aged(&self, mut order: Order) -> Order {
        order.age(self.clock.now());
        order
    }
}
