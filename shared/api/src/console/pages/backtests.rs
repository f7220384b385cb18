//! The backtests that agents and the CLI have run, and their reports.

use maud::{Markup, html};
use panqian_domain::refusal::Result;
use panqian_messages::report::DISCLAIMER;
use panqian_service::job_id::Owner;
use panqian_service::research::backtests::{Job, JobStatus};

use crate::backtest_page;
use crate::console::Visit;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, change, named};

const LISTED: usize = 50;

pub async fn list(visit: Visit) -> Result<Page> {
    let jobs = visit.app.backtests.backtests(&Owner::from(&visit.user), LISTED).await?;
    let body = html! {
        section.card {
            @for job in &jobs { (row(&visit, job)) }
            @if jobs.is_empty() {
                p.empty { "还没有回测。让智能体跑一个，或者运行 " code { "panqian backtest" } "，报告就会出现在这里。" }
            }
            @if jobs.len() == LISTED { p.muted { "只列出最近的 " (LISTED) " 个。" } }
        }
    };
    Ok(Tab::Backtests.page("回测", body))
}

pub async fn show(visit: Visit) -> Result<Page> {
    let report = visit
        .app
        .backtests
        .backtest_report(&Owner::from(&visit.user), &visit.fields.parse("id")?)
        .await?;
    let body = html! {
        p.lead { (report.summary.title) } (backtest_page::body(&report)) footer { (DISCLAIMER) }
    };
    Ok(Tab::Backtests.page("回测报告", body))
}

fn row(visit: &Visit, job: &Job) -> Markup {
    let (at, strategy) =
        (job.created_at.to_minute().to_string(), job.experiment.strategy.plan.name());
    match &job.status {
        JobStatus::Succeeded { summary, .. } => html! {
            a.row.link href=(visit.to(&format!("/backtests/{}", job.id))) {
                (named(&summary.title, html! { (summary.from) " 至 " (summary.to) br; "运行于 " (at) }))
                div.figures {
                    b { (change(Some(summary.return_pct))) }
                    small { "回撤 " (summary.metrics.max_drawdown_pct.decimal().abs()) "%" }
                }
            }
        },
        JobStatus::Failed { why } => {
            html! {
                div.row { (named(strategy, html! { (at) br; (why.message) })) (badge(Tone::Bad, "失败")) }
            }
        }
        JobStatus::Queued { .. } => {
            html! { div.row { (named(strategy, at)) (badge(Tone::Warn, "排队中")) } }
        }
        JobStatus::Running { .. } => {
            html! { div.row { (named(strategy, at)) (badge(Tone::Warn, "运行中")) } }
        }
    }
}
