//! What the nightly audits found.

use maud::{Markup, html};
use panqian_domain::refusal::Result;
use panqian_domain::time::{Date, weekday_name};
use panqian_messages::delivery::DeliveryKey;
use panqian_service::operate::reconcile::{Finding, Followup};

use super::deliveries;
use crate::console::Visit;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, named};

const DAYS: usize = 14;
const FINDINGS_MAX: usize = 50;

pub async fn show(visit: Visit) -> Result<Page> {
    let audits = visit.app.audits.followups_for(&visit.person, DAYS).await?;
    let body = html! {
        p.lead { "每晚 22:00 核对：该发的是否都发了一次，数字是否与依据相符。" }
        @for Followup { day, checked_at, open, handled } in &audits {
            section.card {
                div.row {
                    (named(html! { (day) " " (weekday_name(*day)) }, html! {
                        "核对于 " (checked_at.to_minute())
                    }))
                    @if !open.is_empty() {
                        (badge(Tone::Bad, format!("{} 个问题", open.len())))
                    } @else if !handled.is_empty() {
                        (badge(Tone::Good, "都已处理"))
                    } @else {
                        (badge(Tone::Good, "没有问题"))
                    }
                }
                @for finding in open.iter().take(FINDINGS_MAX) { (row(&visit, *day, finding, false)) }
                @for finding in handled.iter().take(FINDINGS_MAX) { (row(&visit, *day, finding, true)) }
                @if open.len() > FINDINGS_MAX {
                    p.muted { "其余请运行 " code { "panqian reconcile --date " (day) } }
                }
            }
        }
        @if audits.is_empty() { p.card.empty { "还没有对过账。" } }
    };
    Ok(Tab::More.page("对账", body))
}

fn row(visit: &Visit, day: Date, finding: &Finding, is_handled: bool) -> Markup {
    let text = html! {
        (named(finding.label(), &finding.detail))
        @if is_handled { (badge(Tone::Quiet, "已处理")) }
    };
    match finding.user.clone().zip(finding.kind.clone()) {
        Some((user, kind)) => {
            html! {
                a.row.link href=(deliveries::link(visit, &DeliveryKey { day, user, kind })) { (text) }
            }
        }
        None => html! { div.row { (text) } },
    }
}
