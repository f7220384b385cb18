//! What a person records of a ticket.

use std::fmt;

use panqian_books::orders::{Actor, BrokerExecution, Order, OrderId, OrderStatus, TradingBook};
use panqian_books::portfolio::Import;
use panqian_domain::amount::Money;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::text::echo;
use panqian_domain::user::Handle;
use panqian_store::internal;

use super::Orders;
use super::book_transaction::BookTransaction;
use super::snapshot_request::SnapshotRequest;
use crate::orders::records;
use crate::portfolio;
use crate::portfolio::undo_import_in;

/// What a ticket's fill is known by in the ledger begins so.
const FILL_KEY: &str = "ticket ";

/// What was taken back out of the ledger.
#[derive(Debug)]
pub struct Undone {
    pub number: usize,
    /// The ticket whose fill it was.
    pub reopened: Option<OrderId>,
}

impl Orders {
    /// Marks the fill, writes it to the ledger, then confirms it. Cut off half way, the ticket is
    /// `unknown` and keeps its reservation, and recording the same fill again completes it.
    ///
    /// `account` is one that the ledger has. Empty means the one that holds the instrument, or the only one.
    pub async fn record_fill(
        &self,
        by: &Actor,
        id: &OrderId,
        execution: BrokerExecution,
        account: &str,
    ) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        self.check_account_exists(&id.user, account.trim()).await?;
        let is_recorded =
            |order: &Order| order.status == OrderStatus::Filled && execution.matches(order);
        let mark = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.mark_fill(id, execution, book_transaction.snapshot.now)
        };
        let marked = self.change_book(&id.user, SnapshotRequest::nowhere, mark).await;
        let order = self.or_already(marked, id, is_recorded).await?;
        if order.status == OrderStatus::Filled {
            return Ok(order);
        }
        match self.post_to_ledger(&order, account).await {
            // After a failure, unlike a refusal, the ledger may have it.
            Err(refusal) if !refusal.code.is_transient() && refusal.code != Code::Internal => {
                self.change_book(&id.user, SnapshotRequest::nowhere, |book, _| {
                    book.unmark_fill(id)
                })
                .await?;
                return Err(refusal);
            }
            posted => posted?,
        }
        let confirm = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.confirm_fill(id, by, book_transaction.snapshot.now)
        };
        let confirmed = self.change_book(&id.user, SnapshotRequest::nowhere, confirm).await;
        self.or_already(confirmed, id, is_recorded).await
    }

    /// A person says that nothing of a ticket filled, and that it is not at the broker.
    pub async fn close_ticket(&self, by: &Actor, id: &OrderId) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        let close = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.close_ticket(id, by, book_transaction.snapshot.now)
        };
        let closed = self.change_book(&id.user, SnapshotRequest::nowhere, close).await;
        self.or_already(closed, id, |order| order.status == OrderStatus::Cancelled).await
    }

    /// Takes back the ledger's record `number`, or else its last. Where that is a ticket's fill, the
    /// ticket reopens in the same transaction.
    pub async fn undo_record(
        &self,
        by: &Actor,
        user: &Handle,
        number: Option<usize>,
    ) -> Result<Undone> {
        self.check_may_act(by, Some(user)).await?;
        self.access.profile(user).await?;
        let mut book_transaction = self.book_transaction(user).await?;
        loop {
            let (number, import) =
                undo_import_in(&mut book_transaction.transaction, user, number).await?;
            let reopened = ticket_of(&import);
            let is_stored = match &reopened {
                Some(id) => {
                    let mut book = book_transaction.open(SnapshotRequest::nowhere).await?;
                    let ticket = book_transaction.transaction.get(&records::order(id)).await?;
                    book.reopen_ticket(
                        ticket.ok_or_else(|| id.unknown())?,
                        by,
                        book_transaction.snapshot.now,
                    )?;
                    book_transaction.close(&book).await?
                }
                None => book_transaction.transaction.commit().await?,
            };
            if is_stored {
                self.portfolios.publish_report(user, None).await?;
                return Ok(Undone { number, reopened });
            }
        }
    }

    /// The gate judged the ticket by the ledger's accounts, so its fill opens no new one.
    async fn check_account_exists(&self, user: &Handle, account: &str) -> Result<()> {
        if account.is_empty() {
            return Ok(());
        }
        let ledger = self.portfolios.ledger(user).await?;
        let names = Vec::from_iter(ledger.account_names());
        if names.contains(&account) {
            return Ok(());
        }
        Err(invalid(format!("没有账户“{}”。现有的账户：{}", echo(account), names.join("、"))))
    }

    async fn post_to_ledger(&self, order: &Order, account: &str) -> Result<()> {
        let fill = order.fill.ok_or_else(|| internal("工单没有成交记录"))?;
        let trade = portfolio::RecordedTrade {
            id: format!("{FILL_KEY}{}", order.id),
            account: account.to_owned(),
            symbol: order.terms.symbol,
            name: order.name.clone(),
            date: order.day,
            ordered_at: order.decision.as_ref().map(|approval| approval.at),
            side: fill.side,
            shares: fill.shares,
            price: fill.price,
            fees: Money::new(fill.fees.total()),
        };
        self.portfolios.record_trade(&order.id.user, trade).await.map(drop)
    }
}

fn ticket_of(import: &Import) -> Option<OrderId> {
    import.key.as_ref()?.strip_prefix(FILL_KEY)?.parse().ok()
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reopened {
            Some(id) => write!(f, "已撤销这笔成交。工单 {id} 已重新打开，请重新登记或关闭。"),
            None => write!(f, "已撤销第 {} 次导入。", self.number),
        }
    }
}
