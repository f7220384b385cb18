//! What waits for a person, the accounts, and the latest orders.

use futures::FutureExt;
use maud::{Markup, html};
use panqian_books::orders::{Order, OrderStatus, Tier, count};
use panqian_domain::amount::Money;
use panqian_domain::refusal::Result;
use panqian_service::orders::AccountStatement;

use super::{order, switches, symbol};
use crate::console::Visit;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{fact, gain, named, or_unknown};

const ROWS_MAX: usize = 100;
const RECENT: usize = 30;

pub async fn show(visit: Visit) -> Result<Page> {
    let app = &visit.app;
    let (working, recent, state, paper) = futures::try_join!(
        app.orders.working_orders(visit.scope()),
        app.orders.orders(&visit.user, RECENT),
        app.orders.switch_state(visit.scope()),
        app.orders.statement(&visit.user, Tier::Paper).map(Ok)
    )?;
    let (pending, open): (Vec<_>, Vec<_>) =
        working.iter().partition(|order| order.status == OrderStatus::PendingApproval);
    let closed: Vec<_> = recent.iter().filter(|order| !order.is_working()).collect();
    let body = html! {
        (switches::warnings(&state.on))
        section.card {
            div.heading { h2 { "等待批准" } a href=(visit.to("/switches")) { "紧急开关" } }
            (rows(&visit, &pending))
            @if pending.is_empty() { p.empty { "没有等待批准的委托。" } }
        }
        @if !open.is_empty() { section.card { h2 { "已批准，尚未了结" } (rows(&visit, &open)) } }
        section.card {
            h2 { "模拟盘" }
            @match &paper {
                Ok(statement) => (account(&visit, statement)),
                Err(refusal) => p.empty { (refusal.message) },
            }
        }
        @if !closed.is_empty() { section.card { h2 { "最近的委托" } (rows(&visit, &closed)) } }
    };
    Ok(Tab::Orders.page("委托", body))
}

fn rows(visit: &Visit, orders: &[&Order]) -> Markup {
    html! {
        @for order @ Order { id, terms, .. } in orders.iter().take(ROWS_MAX) {
            a.row.link href=(order::link(visit, id)) {
                (named(
                    html! {
                        (order::side(terms.side)) " " (symbol::title(&order.name, terms.symbol)) " "
                        (count(terms.symbol, terms.quantity))
                    },
                    html! {
                        @if id.user != visit.user { (id.user) " · " }
                        (terms.account) " · " (order.requested_at.to_minute())
                    },
                ))
                (order::status(order))
            }
        }
        @if orders.len() > ROWS_MAX { p.muted { "共 " (orders.len()) " 笔，只列出最早的 " (ROWS_MAX) " 笔。" } }
    }
}

fn account(visit: &Visit, statement: &AccountStatement) -> Markup {
    html! {
        @for balance in statement.balances.iter().filter(|balance| balance.total != Some(Money::ZERO)) {
            dl.stats {
                (fact(&format!("总资产（{}）", balance.currency), or_unknown(balance.total)))
                (fact("可用", balance.available.to_string()))
                (fact("累计盈亏", gain(balance.gain)))
            }
        }
        @for held in &statement.holdings {
            a.row href=(symbol::link(visit, held.symbol)) {
                (named(symbol::title(&held.name, held.symbol), html! {
                    (count(held.symbol, held.shares)) "，今日可卖 " (held.sellable)
                    @if let Some(note) = &held.note { br; (note) }
                }))
                div.figures {
                    b { (or_unknown(held.value)) }
                    small { (or_unknown(held.as_of.map(|at| at.to_minute()))) }
                }
            }
        }
    }
}
