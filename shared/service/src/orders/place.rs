//! Placing and cancelling orders, for agents and for people.

use futures::future::OptionFuture;
use panqian_books::orders::{
    Actor, Order, OrderId, OrderSource, OrderStatus, OrderTerms, Proposal, StandingApproval, Tier,
    TradingBook,
};
use panqian_domain::amount::Shares;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use panqian_domain::text::{echo, one_line};
use panqian_domain::user::Handle;
use panqian_store::ids::random_bytes;

use super::Orders;
use super::book_transaction::BookTransaction;
use super::snapshot_request::SnapshotRequest;
use crate::access::tokens::Caller;
use crate::market_view::MARKET_TIMEOUT;
use crate::orders::records;

const CLIENT_ID_CHARS_MAX: usize = 64;

/// An order as it was typed.
#[derive(Clone, Debug)]
pub struct Placement {
    pub account: Tier,
    pub symbol: String,
    pub side: Side,
    pub quantity: Shares,
    pub limit_price: Option<Price>,
    pub client_order_id: Option<String>,
}

/// Whose word an order has when it is placed.
#[derive(Clone, Copy)]
enum PlacedBy<'a> {
    Nobodys,
    Standing(&'a StandingApproval),
    Own(&'a Actor),
}

impl Orders {
    /// An agent's request. It waits for a person, unless a standing approval covers it.
    pub async fn propose_order(
        &self,
        caller: &Caller,
        user: &Handle,
        placement: Placement,
    ) -> Result<Order> {
        let placed_by = caller.standing().map_or(PlacedBy::Nobodys, PlacedBy::Standing);
        self.place(user, placement, source_of(caller), placed_by).await
    }

    /// A person's own order, which needs no second word but passes the same gate.
    pub async fn place_order(
        &self,
        by: &Actor,
        user: &Handle,
        placement: Placement,
    ) -> Result<Order> {
        self.check_may_act(by, Some(user)).await?;
        self.place(user, placement, OrderSource::Owner, PlacedBy::Own(by)).await
    }

    /// An agent takes back an agent's order. It can undo neither a person's nor a strategy's.
    pub async fn withdraw_order(&self, caller: &Caller, order: Order) -> Result<Order> {
        if !matches!(order.source, OrderSource::Mcp(_)) {
            return Err(
                Code::Forbidden.because(format!("这笔委托来自{}，智能体不能撤销", order.source))
            );
        }
        self.cancel(order, format!("{}撤单", source_of(caller)), caller.grant().is_some()).await
    }

    pub async fn cancel_order(&self, by: &Actor, id: &OrderId) -> Result<Order> {
        self.check_may_act(by, Some(&id.user)).await?;
        self.cancel(self.order(id).await?, format!("{by}撤单"), false).await
    }

    async fn place(
        &self,
        user: &Handle,
        placement: Placement,
        source: OrderSource,
        placed_by: PlacedBy<'_>,
    ) -> Result<Order> {
        let Placement { account, symbol, side, quantity, limit_price, client_order_id } = placement;
        let is_plain = |id: &str| id.chars().count() <= CLIENT_ID_CHARS_MAX && one_line(id) == id;
        if !client_order_id.as_deref().is_none_or(is_plain) {
            return Err(invalid(format!(
                "client_order_id 应为不超过 {CLIENT_ID_CHARS_MAX} 个字符的一行文字"
            )));
        }
        let symbol = self.resolve_exactly(&symbol).await?;
        let terms = OrderTerms { account, symbol, side, quantity, limit_price };
        terms.check()?;
        let key = client_order_id.as_deref().map(|id| records::client_order(user, id));
        let mut book_transaction = self.book_transaction(user).await?;
        loop {
            let earlier =
                OptionFuture::from(key.as_ref().map(|key| book_transaction.transaction.get(key)));
            let (stored, earlier) = futures::join!(book_transaction.read(), earlier);
            if let Some(id) = earlier.transpose()?.flatten() {
                return same_again(self.order(&id).await?, terms, &source);
            }
            let mut book = book_transaction
                .take_up(stored?, |book, _| SnapshotRequest::for_orders(book, [terms]))
                .await?;
            let (source, client_order_id) = (source.clone(), client_order_id.clone());
            let proposal = Proposal { terms, source, client_order_id, salt: salt() };
            let BookTransaction { switches, snapshot, .. } = &book_transaction;
            let order = match (book.propose(proposal, switches, snapshot)?, placed_by) {
                (order, PlacedBy::Standing(standing)) => {
                    book.approve_under(standing, order, snapshot)
                }
                (order, PlacedBy::Own(by)) if order.status == OrderStatus::PendingApproval => {
                    book.approve(&order.id, by, switches, snapshot)?
                }
                (order, _) => order,
            };
            key.iter().try_for_each(|key| book_transaction.transaction.put(key, &order.id))?;
            if book_transaction.close(&book).await? {
                self.send_notifications(&book).await;
                return Ok(order);
            }
        }
    }

    async fn cancel(&self, order: Order, why: String, by_token: bool) -> Result<Order> {
        let id = &order.id;
        let cancel = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            if by_token {
                book_transaction.switches.admit_agent()?;
            }
            book.cancel(id, &why, book_transaction.snapshot.now)
        };
        let cancelled = self.change_book(&id.user, SnapshotRequest::nowhere, cancel).await;
        self.or_already(cancelled, id, |order| order.status == OrderStatus::Cancelled).await
    }

    /// An order never guesses: a code with another reading is refused with the candidates.
    async fn resolve_exactly(&self, typed: &str) -> Result<Symbol> {
        let found = self.markets.view(MARKET_TIMEOUT).await?.resolve(typed).await?;
        if found.others.is_empty() && !found.is_provisional {
            return Ok(found.instrument.symbol);
        }
        let message =
            format!("“{}”不止一种读法，下单请用完整代码，如 {}", echo(typed), found.instrument);
        let candidates = [vec![found.instrument], found.others].concat();
        Err(Refusal { candidates, ..Code::AmbiguousSymbol.because(message) })
    }
}

pub(super) fn salt() -> u16 {
    u16::from_le_bytes(random_bytes())
}

fn source_of(caller: &Caller) -> OrderSource {
    OrderSource::Mcp(caller.grant().map(|grant| grant.name.clone()))
}

fn same_again(first: Order, terms: OrderTerms, source: &OrderSource) -> Result<Order> {
    if first.terms == terms && first.source.kind() == source.kind() {
        return Ok(first);
    }
    Err(Code::Conflict.because(format!(
        "这个 client_order_id 已用于另一笔委托（{}：{}），新的委托请换一个",
        first.id,
        first.plain_terms()
    )))
}
