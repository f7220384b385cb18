//! One order: its terms, its cost and the gate's reasons, and what a person decides about it.

use maud::{Markup, html};
use panqian_books::orders::{
    BrokerExecution, Choice, Order, OrderId, OrderStatus, Review, ReviewStage, Tier, count,
    exact_price,
};
use panqian_books::portfolio::Ledger;
use panqian_domain::amount::Money;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::{Fill, Side};
use panqian_domain::text::narrow;
use panqian_service::access::sessions::ConsoleUrl;
use panqian_service::orders::{Arrival, OrderMessage};

use super::{deliveries, switches, symbol};
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, confirmation, fact};
use crate::console::{Notice, Visit};

pub fn link(visit: &Visit, id: &OrderId) -> String {
    visit.to(&ConsoleUrl::order_page(id))
}

pub async fn show(visit: Visit) -> Result<Page> {
    let id = named_order(&visit)?;
    let app = &visit.app;
    let (order, state) =
        futures::try_join!(app.orders.order(&id), app.orders.switch_state(Some(&id.user)))?;
    let messages = app.orders.order_messages(&order).await?;
    let ledger =
        if order.is_ticket() { Some(app.portfolios.ledger(&id.user).await?) } else { None };
    let terms = order.terms;
    let limit = terms.limit_price.map(|limit| format!("限价 {}", exact_price(terms.symbol, limit)));
    let body = html! {
        @if order.is_working() { (switches::warnings(&state.on)) }
        section.card {
            div.heading {
                span.badge.bad[terms.account == Tier::Live] { (terms.account) }
                (status(&order))
            }
            p.hero.words { (side(terms.side)) " " (symbol::title(&order.name, terms.symbol)) }
            @if order.is_working() || !order.note.is_empty() { p.muted { (order.plain_status()) } }
            dl.facts {
                (fact("代码", html! { a href=(symbol::link(&visit, terms.symbol)) { (terms.symbol) } }))
                (fact("数量", count(terms.symbol, terms.quantity)))
                (fact("价格", limit.as_deref().unwrap_or("市价")))
                @if let Some(fill) = order.fill.or(order.estimate.filter(|_| order.is_working())) {
                    (cost(&order, fill))
                }
                (fact("来源", order.source.to_string()))
                @if id.user != *visit.person.user() { (fact("账户", id.user.to_string())) }
            }
        }
        section.card { @for review in order.reviews.iter().rev() { (gate(review)) } }
        @if order.status == OrderStatus::PendingApproval { (decide(&visit, &order)) }
        @if let Some(ledger) = &ledger { (ticket(&visit, &order, ledger)) }
        @if order.status == OrderStatus::Open && !order.is_ticket() {
            section.card {
                (visit.form("/orders/cancel", html! { button name="id" value=(id) { "撤单" } }))
            }
        }
        @if !messages.is_empty() {
            section.card { h2 { "消息" } @for sent in &messages { (message(&visit, sent)) } }
        }
        section.card {
            details {
                summary { "经过" }
                @for (at, stage) in order.history() { p.muted { (at.to_minute()) " " (stage) } }
            }
        }
        footer { "编号 " (id) }
    };
    Ok(Tab::Orders.page("委托详情", body))
}

pub async fn approve(visit: Visit) -> Result<Notice> {
    let order = visit.app.orders.approve(&visit.person.actor(), &named_order(&visit)?).await?;
    Ok(Notice::done(order.plain_status()))
}

pub async fn reject(visit: Visit) -> Result<Notice> {
    visit.app.orders.reject(&visit.person.actor(), &named_order(&visit)?).await?;
    Ok(Notice::done("已拒绝，不会执行"))
}

pub async fn cancel(visit: Visit) -> Result<Notice> {
    let order = visit.app.orders.cancel_order(&visit.person.actor(), &named_order(&visit)?).await?;
    Ok(Notice::done(order.plain_status()))
}

pub async fn record_fill(visit: Visit) -> Result<Notice> {
    let (id, form) = (named_order(&visit)?, &visit.fields);
    let execution = BrokerExecution {
        price: Price::parse(&narrow(form.text("price")))
            .ok_or_else(|| invalid("成交价应是大于 0 的数字"))?,
        shares: form.figure("shares", "成交数量")?,
        fees: form.figure("fees", "费用")?,
    };
    visit
        .app
        .orders
        .record_fill(&visit.person.actor(), &id, execution, form.text("account"))
        .await?;
    Ok(Notice::done("已登记成交，并记入账本"))
}

pub async fn close_ticket(visit: Visit) -> Result<Notice> {
    visit.fields.check_confirmed()?;
    visit.app.orders.close_ticket(&visit.person.actor(), &named_order(&visit)?).await?;
    Ok(Notice::done("工单已关闭"))
}

/// Another member's order is as unknown as one that does not exist.
fn named_order(visit: &Visit) -> Result<OrderId> {
    let id: OrderId = visit.fields.parse("id")?;
    if visit.person.may_see(&id.user) { Ok(id) } else { Err(id.unknown()) }
}

pub fn side(side: Side) -> Markup {
    html! { span.(if side == Side::Buy { "up" } else { "down" }) { (side) } }
}

pub fn status(order: &Order) -> Markup {
    match order.status {
        OrderStatus::Unknown => badge(Tone::Bad, "须再登记"),
        OrderStatus::Open if order.reopened_at.is_some() => badge(Tone::Bad, "须再登记"),
        OrderStatus::Open if order.recalled_at.is_some() => badge(Tone::Bad, "待撤回"),
        OrderStatus::Open if order.is_ticket() => badge(Tone::Warn, "待录入"),
        status @ (OrderStatus::PendingApproval | OrderStatus::Open) => {
            badge(Tone::Warn, status.to_string())
        }
        status @ OrderStatus::Filled => badge(Tone::Good, status.to_string()),
        status => badge(Tone::Quiet, status.to_string()),
    }
}

fn cost(order: &Order, fill: Fill) -> Markup {
    let (lead, currency) = (if order.fill.is_some() { "" } else { "预计" }, order.terms.currency());
    let symbol = order.terms.symbol;
    let (shares, price) = (count(symbol, fill.shares), exact_price(symbol, fill.price));
    let flow = if fill.side == Side::Buy { "支出" } else { "收入" };
    html! {
        (fact(&format!("{lead}成交"), format!("{shares} × {price}")))
        (fact(&format!("{lead}费用"), format!("{} {currency}", Money::new(fill.fees.total()))))
        (fact(&format!("{lead}{flow}"), html! { b { (fill.cash().abs()) " " (currency) } }))
    }
}

fn gate(review: &Review) -> Markup {
    let verdict = |choice: Choice| match choice {
        Choice::Allow => badge(Tone::Good, choice.to_string()),
        Choice::Caution => badge(Tone::Warn, choice.to_string()),
        Choice::Reject => badge(Tone::Bad, choice.to_string()),
    };
    html! {
        div.heading {
            h2 {
                @if review.stage == ReviewStage::Proposal { "风控" } @else { "执行前复核" }
                " " small { (review.at.to_minute()) }
            }
            (verdict(review.choice))
        }
        @if review.reasons.is_empty() { p.muted { "各项检查都已通过。" } }
        @else { ul.reasons { @for reason in &review.reasons { li { (reason.text) } } } }
    }
}

fn message(visit: &Visit, OrderMessage { kind, state, delivery }: &OrderMessage) -> Markup {
    let tone = match state {
        Arrival::Sent => Tone::Good,
        Arrival::NoChannel => Tone::Quiet,
        Arrival::Pending | Arrival::PartlySent => Tone::Warn,
        Arrival::NotSent | Arrival::Unknown => Tone::Bad,
    };
    let row = html! { div.name { b { (kind) } } (badge(tone, state.to_string())) };
    html! {
        @match delivery {
            Some(key) => a.row.link href=(deliveries::link(visit, key)) { (row) },
            None => div.row { (row) },
        }
    }
}

fn decide(visit: &Visit, order: &Order) -> Markup {
    html! {
        section.card {
            div.pair {
                (visit.form("/orders/reject", html! { button name="id" value=(order.id) { "拒绝" } }))
                (visit.form("/orders/approve", html! {
                    button.primary name="id" value=(order.id) { "批准" }
                }))
            }
            p.muted {
                "只批准以上条款，执行前会按最新行情再复核。"
                @if order.terms.account == Tier::Live { "批准后生成工单，仍须你本人在券商处录入。" }
            }
        }
    }
}

fn ticket(visit: &Visit, order: &Order, ledger: &Ledger) -> Markup {
    let accounts = ledger.account_names();
    let fill = html! {
        div.pair {
            label { span { "成交价" } input name="price" required inputmode="decimal"; }
            label {
                span { "成交数量" } input name="shares" inputmode="decimal" value=(order.terms.quantity);
            }
        }
        div.pair {
            label { span { "费用合计" } input name="fees" inputmode="decimal" placeholder="按规则估算"; }
            label {
                span { "账户" }
                select name="account" {
                    @if accounts.len() != 1 { option value="" { "持有它的账户" } }
                    @for account in accounts { option value=(account) { (account) } }
                }
            }
        }
        button.primary name="id" value=(order.id) { "登记成交" }
    };
    html! {
        section.card {
            h2 { "在券商处录入之后" }
            (visit.form("/orders/fill", fill))
            p.muted { "部分成交的，登记之前请先撤掉其余的部分。" }
        }
        section.card {
            (visit.form("/orders/close", html! {
                (confirmation("一股也没有成交，券商处也没有挂单"))
                button name="id" value=(order.id) { "关闭工单" }
            }))
        }
    }
}
