//! What a person records of a ticket.

use std::fmt;

use panqian_domain::amount::Money;
use panqian_domain::orders::{Actor, Book, Execution, Order, OrderId, Status};
use panqian_domain::portfolio::Import;
use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::text::echo;

use super::look::Look;
use super::visit::Visit;
use crate::store::{Key, internal};
use crate::{App, portfolio};

/// What a ticket's fill is known by in the ledger begins so.
const FILL_KEY: &str = "ticket ";

/// What was taken back out of the ledger.
#[derive(Debug)]
pub struct Undone {
    pub number: usize,
    /// The ticket whose fill it was.
    pub reopened: Option<OrderId>,
}

impl App {
    /// Marks the fill, writes it to the ledger, then confirms it. Cut off half way, the ticket is
    /// `unknown` and keeps its reservation, and recording the same fill again completes it.
    ///
    /// `account` is one that the ledger has. Empty means the one that holds the instrument, or the only one.
    pub async fn record_fill(
        &self,
        by: &Actor,
        id: &OrderId,
        execution: Execution,
        account: &str,
    ) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        self.check_account_exists(&id.user, account.trim()).await?;
        let is_recorded =
            |order: &Order| order.status == Status::Filled && execution.matches(order);
        let mark =
            |book: &mut Book, visit: &mut Visit<'_>| book.mark_fill(id, execution, visit.sight.now);
        let marked = self.change_book(&id.user, Look::nowhere, mark).await;
        let order = self.or_already(marked, id, is_recorded).await?;
        if order.status == Status::Filled {
            return Ok(order);
        }
        match self.post_to_ledger(&order, account).await {
            // After a failure, unlike a refusal, the ledger may have it.
            Err(refusal) if !refusal.code.is_passing() && refusal.code != Code::Internal => {
                self.change_book(&id.user, Look::nowhere, |book, _| book.unmark_fill(id)).await?;
                return Err(refusal);
            }
            posted => posted?,
        }
        let confirm =
            |book: &mut Book, visit: &mut Visit<'_>| book.confirm_fill(id, by, visit.sight.now);
        let confirmed = self.change_book(&id.user, Look::nowhere, confirm).await;
        self.or_already(confirmed, id, is_recorded).await
    }

    /// A person says that nothing of a ticket filled, and that it is not at the broker.
    pub async fn close_ticket(&self, by: &Actor, id: &OrderId) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        let close =
            |book: &mut Book, visit: &mut Visit<'_>| book.close_ticket(id, by, visit.sight.now);
        let closed = self.change_book(&id.user, Look::nowhere, close).await;
        self.or_already(closed, id, |order| order.status == Status::Cancelled).await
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
        self.profile(user).await?;
        let mut visit = self.visit(user).await?;
        loop {
            let (number, import) = visit.transaction.undo_import(user, number).await?;
            let reopened = ticket_of(&import);
            let is_stored = match &reopened {
                Some(id) => {
                    let mut book = visit.open(Look::nowhere).await?;
                    let ticket = visit.transaction.get(&Key::order(id)).await?;
                    book.reopen_ticket(ticket.ok_or_else(|| id.unknown())?, by, visit.sight.now)?;
                    visit.close(&book).await?
                }
                None => visit.transaction.commit().await?,
            };
            if is_stored {
                self.publish_report(user, None).await?;
                return Ok(Undone { number, reopened });
            }
        }
    }

    /// The gate judged the ticket by the ledger's accounts, so its fill opens no new one.
    async fn check_account_exists(&self, user: &Handle, account: &str) -> Result<()> {
        if account.is_empty() {
            return Ok(());
        }
        let ledger = self.ledger(user).await?;
        let names = Vec::from_iter(ledger.account_names());
        if names.contains(&account) {
            return Ok(());
        }
        Err(invalid(format!("没有账户“{}”。现有的账户：{}", echo(account), names.join("、"))))
    }

    async fn post_to_ledger(&self, order: &Order, account: &str) -> Result<()> {
        let fill = order.fill.ok_or_else(|| internal("工单没有成交记录"))?;
        let trade = portfolio::Fill {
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
        self.record_trade(&order.id.user, trade).await.map(drop)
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
