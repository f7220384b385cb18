//! The emergency switches. Halting takes one tap; what cannot be undone asks first.

use futures::FutureExt;
use maud::{Markup, html};
use panqian_books::orders::{Leftover, Order, Switch, Switches, Unsold};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::user::Handle;
use serde_json::json;

use super::order;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{confirmation, named};
use crate::console::{Notice, Visit};

const ACTS: usize = 10;
/// Each with what it does, and what a person has to agree to.
const SWITCHES: [(Switch, &str, Option<&str>); 4] = [
    (Switch::Halt, "不再接受和批准任何新委托，直到恢复。已批准的委托不受影响。", None),
    (Switch::Disconnect, "智能体的令牌全部停用，也不再发出实盘工单，直到恢复。", None),
    (
        Switch::Cancel,
        "撤销等待批准和尚未成交的委托。实盘工单须你本人到券商处撤单。",
        Some("撤销后不能恢复"),
    ),
    (
        Switch::Flatten,
        "先全部撤单，再卖出模拟盘里能卖的持仓。实盘只列出要卖什么。",
        Some("卖出后不能恢复"),
    ),
];

pub async fn show(visit: Visit) -> Result<Page> {
    // The switches have to be at hand even where an account cannot be read.
    let (state, acts, working, unsold) = futures::try_join!(
        visit.app.orders.switch_state(visit.scope()),
        visit.app.orders.acts(&visit.user, ACTS),
        visit.app.orders.working_orders(visit.scope()).map(Ok),
        visit.app.orders.unsold(visit.scope()).map(Ok)
    )?;
    let body = html! {
        p.lead {
            @if visit.scope().is_none() { "对所有人生效。" } @else { "对 " (visit.user) " 生效。" }
            "开关不依赖模型，智能体也不能解除。"
        }
        (warnings(&state.on))
        (ways_to_resume(&visit, &state.on))
        @for (switch, effect, warning) in SWITCHES {
            section.card {
                p { (effect) }
                (visit.form("/switches", html! {
                    @if let Some(warning) = warning { (confirmation(warning)) }
                    (button(switch, &switch.to_string()))
                }))
            }
        }
        @match working {
            Ok(orders) => (open_orders(&visit, orders)),
            Err(refusal) => p.notice.bad { "无法列出未了结的委托：" (refusal.message) },
        }
        @match unsold {
            Ok(lists) => @for list in &lists { (unsold_holdings(list)) },
            Err(refusal) => p.notice.bad { "无法列出上次清仓没有卖出的持仓：" (refusal.message) },
        }
        @if !acts.is_empty() {
            section.card {
                h2 { "最近的操作" }
                @for act in &acts {
                    div.row {
                        (named(&act.what, html! {
                            (act.at.to_minute()) " · " (act.by)
                            @if !act.why.is_empty() { " · " (act.why) }
                        }))
                    }
                }
            }
        }
    };
    Ok(Tab::Orders.page("紧急开关", body))
}

pub async fn throw(visit: Visit) -> Result<Notice> {
    let switch: Switch = serde_json::from_value(json!(visit.fields.text("switch")))
        .map_err(|_| invalid("没有这个开关"))?;
    if SWITCHES.iter().any(|(listed, _, warning)| *listed == switch && warning.is_some()) {
        visit.fields.check_confirmed()?;
    }
    let (app, by) = (&visit.app, &visit.person.actor());
    let member: Option<Handle> = visit.fields.given("member").map(str::parse).transpose()?;
    let whom = member.as_ref().or(visit.scope());
    // The owner's page stands for everyone and for the owner, so its one button lifts both.
    if switch == Switch::Resume && whom.is_none() {
        let own = Some(&visit.user);
        if app.orders.switch_state(own).await?.on.iter().any(|on| on.user.is_some()) {
            app.orders.throw(by, switch, own, "").await?;
        }
    }
    let outcome = app.orders.throw(by, switch, whom, "").await?;
    let mut lines = vec![outcome.headline(switch)];
    // The page lists orders and holdings, for which a notice has no room.
    let is_unlisted = |left: &&Leftover| switch == Switch::Resume || left.is_failure;
    lines.extend(outcome.left.iter().filter(is_unlisted).map(ToString::to_string));
    if !outcome.left.is_empty() {
        lines[0] += &format!("共有 {} 项未了结，见下方。", outcome.left.len());
    }
    Ok(Notice::new(!outcome.failed, lines.join("\n")))
}

fn button(switch: Switch, label: &str) -> Markup {
    let class = if switch == Switch::Resume { "primary" } else { "danger" };
    html! { button.(class) name="switch" value=[json!(switch).as_str()] { (label) } }
}

/// One button for the page's own switches, and for the owner one for each member's.
fn ways_to_resume(visit: &Visit, on: &[Switches]) -> Markup {
    let (person, mut members, mut has_own) = (&visit.person, Vec::new(), false);
    for on in on.iter().filter(|on| on.may_be_lifted_by(person.user(), person.is_owner())) {
        match &on.user {
            Some(member) if *member != visit.user => members.push(member),
            Some(_) => has_own = true,
            None => has_own |= visit.scope().is_none(),
        }
    }
    html! {
        @if has_own { section.card { (visit.form("/switches", button(Switch::Resume, "恢复"))) } }
        @for member in members {
            section.card {
                (visit.form("/switches", html! {
                    input type="hidden" name="member" value=(member);
                    (button(Switch::Resume, &format!("恢复 {member}")))
                }))
            }
        }
    }
}

fn open_orders(visit: &Visit, mut orders: Vec<Order>) -> Markup {
    orders.retain(Order::is_reserved);
    orders.sort_by(|a, b| a.id.cmp(&b.id));
    html! {
        @for own in orders.chunk_by(|a, b| a.id.user == b.id.user) {
            section.card {
                h2 { (own[0].id.user) " 未了结的委托" }
                @for order in own {
                    a.row.link href=(order::link(visit, &order.id)) { (leftover(&Leftover::open(order))) }
                }
            }
        }
    }
}

fn unsold_holdings(Unsold { user, at, holdings }: &Unsold) -> Markup {
    html! {
        section.card {
            h2 { (user) " 上次清仓没有卖出的" }
            p.muted { "共 " (holdings.len()) " 项，是 " (at.to_minute()) " 的情况，不随之后的成交更新。" }
            @for holding in holdings { div.row { (leftover(holding)) } }
        }
    }
}

fn leftover(left: &Leftover) -> Markup {
    named(&left.what, &left.why)
}

/// A line for each switch that is on.
pub fn warnings(on: &[Switches]) -> Markup {
    html! {
        @for Switches { user, halted, disconnected } in on {
            @for (state, thrown) in [("新委托已暂停", halted), ("智能体已断开", disconnected)] {
                @if let Some(thrown) = thrown {
                    p.notice.warn {
                        b { (state) } "（" @match user { Some(user) => (user), None => "所有人" } "）" br;
                        small {
                            (thrown.at.to_minute()) " · " (thrown.by)
                            @if !thrown.why.is_empty() { " · " (thrown.why) }
                        }
                    }
                }
            }
        }
    }
}
