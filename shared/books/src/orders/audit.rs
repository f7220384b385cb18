//! Works a book's cash and holdings out again from its orders, and checks each fill's warrant.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::amount::{Money, Shares};
use panqian_domain::rules::{Fill, Side};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

use super::{Choice, Currency, Order, OrderStatus, Payout, ReviewStage, Tier, TradingBook};

#[derive(Debug, Default)]
pub struct OrderAudit {
    pub flows: Vec<SourceTotals>,
    /// Records that disagree, or a fill that nothing allowed.
    pub faults: Vec<String>,
    /// Tickets whose day has passed without a word from a person.
    pub overdue: Vec<String>,
}

/// What one source has done to one account, in one currency.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceTotals {
    pub user: Handle,
    pub account: Tier,
    pub source: String,
    pub currency: Currency,
    pub orders: usize,
    pub fills: usize,
    pub cash: Money,
}

/// `orders` are all of the user's, and `payouts` all since the paper account was opened.
pub fn audit(book: &TradingBook, orders: &[Order], payouts: &[Payout], now: Moment) -> OrderAudit {
    let mut faults = Vec::new();
    if orders.len() as u64 != book.numbered {
        faults.push(format!("应有 {} 笔委托记录，现有 {} 笔", book.numbered, orders.len()));
    }
    if !orders.iter().filter(|order| order.is_working()).eq(book.working()) {
        faults.push("账户里未了结的委托与委托记录不一致".to_owned());
    }
    faults.extend(orders.iter().filter_map(|order| {
        Some(format!("委托 {}（来源 {}）{}", order.id, order.source.kind(), flaw(order)?))
    }));
    let counts =
        |order: &&Order| order.terms.account == Tier::Live || order.id.number > book.opening.after;
    let current: Vec<_> = orders.iter().filter(counts).collect();
    faults.extend(imbalances(book, &current, payouts));
    let overdue = book.working().iter().filter(|order| order.is_ticket() && order.good_until < now);
    OrderAudit {
        flows: flows(&book.user, &current),
        faults,
        overdue: overdue.map(|ticket| format!("{}（{}）", ticket.id, ticket.day)).collect(),
    }
}

fn flaw(order: &Order) -> Option<&'static str> {
    let (terms, has_filled) =
        (order.terms, matches!(order.status, OrderStatus::Filled | OrderStatus::Unknown));
    if has_filled != order.fill.is_some() {
        return Some("的状态与成交记录不符");
    }
    if !has_filled && order.status != OrderStatus::Open {
        return None;
    }
    let is_timely = order.decision.as_ref().is_some_and(|made| {
        made.approved
            && made.at < order.approve_by
            && !(made.standing && terms.account == Tier::Live)
    });
    let is_cleared = (order.reviews.last())
        .is_some_and(|last| last.stage == ReviewStage::Execution && last.choice != Choice::Reject);
    let is_as_approved = |Fill { side, shares, price, .. }| {
        let is_within = |limit| if side == Side::Buy { price <= limit } else { price >= limit };
        let is_whole =
            shares == terms.quantity || (terms.account == Tier::Live && shares < terms.quantity);
        side == terms.side && is_whole && terms.limit_price.is_none_or(is_within)
    };
    match order.fill {
        _ if !is_timely => Some("没有有效的批准"),
        _ if !is_cleared => Some("执行前没有通过风控"),
        Some(fill) if !is_as_approved(fill) => Some("的成交与批准的条件不符"),
        Some(fill) if fill.gross != fill.shares.at(fill.price) => Some("的成交金额与量价不符"),
        _ => None,
    }
}

fn imbalances(book: &TradingBook, orders: &[&Order], payouts: &[Payout]) -> Vec<String> {
    let (mut cash, mut shares) = (book.opening.cash.clone(), BTreeMap::<Symbol, Shares>::new());
    let fills =
        orders.iter().filter(|order| order.terms.account == Tier::Paper).filter_map(|order| {
            let fill = order.fill?;
            Some((
                order.terms.symbol,
                if fill.side == Side::Buy { fill.shares } else { -fill.shares },
                fill.cash(),
            ))
        });
    for (symbol, added, paid) in
        fills.chain(payouts.iter().map(|due| (due.symbol, due.shares, due.cash)))
    {
        *cash.entry(Currency::of(symbol)).or_default() += paid;
        *shares.entry(symbol).or_default() += added;
    }
    let mut faults = Vec::new();
    for currency in Currency::ALL {
        let (has, due) =
            (book.paper.cash(currency), cash.get(&currency).copied().unwrap_or_default());
        if has != due {
            faults.push(format!("模拟盘现金为 {has} {currency}，按成交和分红应为 {due}"));
        } else if has < book.reserved_cash(Tier::Paper, currency, None) {
            faults.push(format!("模拟盘现金 {has} {currency}，少于委托所冻结的"));
        }
    }
    for &symbol in BTreeSet::from_iter(shares.keys().chain(book.paper.holdings.keys())) {
        let (has, due) =
            (book.paper.shares(symbol), shares.get(&symbol).copied().unwrap_or_default());
        if has != due || has < Shares::ZERO {
            faults.push(format!("模拟盘持有 {symbol} {has}，按成交和送转应为 {due}"));
        }
    }
    faults
}

fn flows(user: &Handle, orders: &[&Order]) -> Vec<SourceTotals> {
    let mut flows = BTreeMap::new();
    for order in orders {
        let key @ (account, source, currency) =
            (order.terms.account, order.source.kind(), order.terms.currency());
        let flow = flows.entry(key).or_insert_with(|| SourceTotals {
            user: user.clone(),
            account,
            source: source.to_owned(),
            currency,
            orders: 0,
            fills: 0,
            cash: Money::ZERO,
        });
        flow.orders += 1;
        flow.fills += usize::from(order.fill.is_some());
        flow.cash += order.fill.map(|fill| fill.cash()).unwrap_or_default();
    }
    flows.into_values().collect()
}
