//! Today's briefing, from the same rows as the message.

use maud::{Markup, html};
use panqian_domain::refusal::Result;
use panqian_domain::time::weekday_name;
use panqian_messages::evidence::{Evidence, MarketOverview, SignalReading};
use panqian_messages::report::row::{Row, RowKind};
use panqian_messages::report::{Briefing, DISCLAIMER, DailyReport, Section};
use panqian_service::access::subject::Subject;
use panqian_service::briefing::Preview;

use super::{portfolio, symbol};
use crate::console::Visit;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, change, direction, fact, named};

pub async fn show(visit: Visit) -> Result<Page> {
    let subject = Subject::User(visit.user.clone());
    let (preview, pending) = futures::join!(
        visit.app.briefings.preview(DailyReport::Morning, Some(&subject), &[]),
        visit.app.orders.pending_orders(Some(&visit.user))
    );
    let pending = pending?.len();
    let body = html! {
        @if let Ok(Preview { draft, day, is_trading_day, .. }) = &preview {
            p.lead {
                (day) " " (weekday_name(*day)) @if !is_trading_day { "（休市）" } " · "
                (draft.report.subtitle)
            }
        }
        @if pending > 0 { a.notice.warn href=(visit.to("/orders")) { (pending) " 笔委托等你批准 ›" } }
        (symbol::search_box(&visit))
        @match &preview {
            Ok(Preview { draft, .. }) => {
                @for section in Briefing::new(DailyReport::Morning, &draft.evidence).sections() {
                    (card(&visit, &section, &draft.evidence))
                }
                footer { (DISCLAIMER) }
            }
            // The way to everything else stays open while the market is down.
            Err(refusal) => p.notice.bad { "暂时写不出早报：" (refusal.message) },
        }
    };
    Ok(Tab::Briefing.page(DailyReport::Morning.title(), body))
}

/// The values that a report was written from.
pub fn evidence(visit: &Visit, evidence: &Evidence) -> Markup {
    let has_values = |row: &Row| match row.kind {
        RowKind::Market(overview) => !overview.indices.is_empty(),
        RowKind::Prose | RowKind::SmallPrint | RowKind::Label | RowKind::NoHoldings => false,
        _ => true,
    };
    html! {
        @for section in Briefing::new(DailyReport::Morning, evidence).sections() {
            @if section.rows.iter().any(has_values) { (card(visit, &section, evidence)) }
        }
    }
}

fn card(visit: &Visit, Section { heading, rows }: &Section, evidence: &Evidence) -> Markup {
    // A section whose rows have a layout of their own shows those alone.
    let drawn: Vec<_> = rows.iter().filter_map(|row| draw(visit, row, evidence)).collect();
    html! {
        @if let Some(Drawn { aside, .. }) = drawn.first() {
            section.card {
                div.heading { h2 { (heading) } (aside) }
                @for row in &drawn { (row.body) }
            }
        } @else {
            section.card.prose { h2 { (heading) } @for row in rows { (written(visit, row)) } }
        }
    }
}

fn written(visit: &Visit, row: &Row) -> Markup {
    html! {
        @for (at, line) in row.lines.iter().enumerate() {
            @match row.kind {
                RowKind::Label => h3 { (line) },
                RowKind::SmallPrint => p.muted { (line) },
                RowKind::Instrument(symbol) if at == 0 => p { a href=(symbol::link(visit, symbol)) { (line) } },
                _ => p { (line) },
            }
        }
    }
}

struct Drawn {
    /// Goes beside the section's heading.
    aside: Markup,
    body: Markup,
}

fn draw(visit: &Visit, row: &Row, evidence: &Evidence) -> Option<Drawn> {
    let manage = || html! { a href=(visit.to("/preferences")) { "管理" } };
    let (aside, body) = match row.kind {
        RowKind::Market(overview) => (
            html! { @if let Some(trend) = overview.fresh_trend() { small { "大盘评分 " (trend.score) } } },
            market(visit, overview, evidence),
        ),
        RowKind::Portfolio(summary) => {
            let groups =
                html! { @for it in &summary.groups { (fact(&it.label, it.weight.to_string())) } };
            (
                html! { a href=(visit.to("/portfolio")) { "详情" } },
                portfolio::worth(summary, groups),
            )
        }
        RowKind::Signal(reading) => (manage(), scored(visit, reading, evidence)),
        RowKind::Unscored(item) => (
            manage(),
            html! {
                a.row href=(symbol::link(visit, &item.symbol)) {
                    (named(symbol::title(&item.name, &item.symbol), &item.refusal.message))
                    (badge(Tone::Quiet, "暂无评分"))
                }
            },
        ),
        RowKind::NoHoldings => (
            manage(),
            html! {
                p.empty { "还没有持仓或自选。在上面搜一只加入自选，或者" a href=(visit.to("/upload")) { "导入持仓" } "。" }
            },
        ),
        _ => return None,
    };
    Some(Drawn { aside, body })
}

fn market(visit: &Visit, overview: &MarketOverview, evidence: &Evidence) -> Markup {
    html! {
        div.tiles {
            @for index in &overview.indices {
                a href=(symbol::link(visit, index.symbol)) {
                    small { (index.name) }
                    b { (index.symbol.show(index.price)) } (change(index.change_pct))
                    @if index.stale || index.as_of.date() != evidence.as_of {
                        small { (index.as_of.date()) @if index.stale { " 数据滞后" } }
                    }
                }
            }
        }
        @if overview.indices.is_empty() { p.empty { "暂无指数数据" } }
        @for index in overview.missing() { p.muted { (index.name) " 暂无数据" } }
    }
}

fn scored(visit: &Visit, reading: &SignalReading, evidence: &Evidence) -> Markup {
    let SignalReading { symbol, name, signal, close, change_pct, as_of, previous, stale, .. } =
        reading;
    let detail = html! {
        (symbol)
        @if *stale || *as_of != evidence.as_of { " · " (as_of) }
        @if *stale { " " (badge(Tone::Warn, "数据滞后")) }
        @if let Some(was) = previous.filter(|_| reading.has_turned()) {
            " " (badge(Tone::Warn, format!("{}转{}", was.direction, signal.direction)))
        }
    };
    html! {
        a.row href=(symbol::link(visit, symbol)) {
            (named(symbol::title(name, symbol), detail))
            div.figures { b { (symbol.show(*close)) } (change(*change_pct)) }
            div.score { b { (signal.score) } (direction(signal.direction)) }
        }
    }
}
