//! Today's briefing, from the same evidence as the message.

use std::cmp::Reverse;

use maud::{Markup, html};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::weekday_name;
use panqian_messages::evidence::{Evidence, SignalReading};
use panqian_messages::report::heading::{MARKET, PORTFOLIO, SIGNALS};
use panqian_messages::report::{Block, DISCLAIMER, DailyReport, Report};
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
                (market(&visit, &draft.evidence))
                (holdings(&visit, &draft.evidence))
                (signals(&visit, &draft.evidence))
                (prose(&draft.report))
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
    let Evidence { overview, signals: found, .. } = evidence;
    html! {
        @if !overview.indices.is_empty() { (market(visit, evidence)) }
        (holdings(visit, evidence))
        @if !found.signals.is_empty() || !found.unavailable.is_empty() { (signals(visit, evidence)) }
    }
}

fn market(visit: &Visit, evidence: &Evidence) -> Markup {
    let overview = &evidence.overview;
    let missing = overview.unavailable.iter().filter(|index| index.refusal.code != Code::NoData);
    html! {
        section.card {
            div.heading {
                h2 { (MARKET) }
                @if let Some(trend) = overview.trend.as_ref().filter(|trend| !trend.stale) {
                    small { "大盘评分 " (trend.signal.score) }
                }
            }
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
            @for index in missing { p.muted { (index.name) " 暂无数据" } }
        }
    }
}

fn holdings(visit: &Visit, evidence: &Evidence) -> Markup {
    html! {
        @if let Some(standing) = &evidence.portfolio {
            section.card {
                div.heading { h2 { (PORTFOLIO) } a href=(visit.to("/portfolio")) { "详情" } }
                (portfolio::worth(standing, html! {
                    @for group in &standing.groups { (fact(&group.label, group.weight.to_string())) }
                }))
            }
        }
    }
}

fn signals(visit: &Visit, evidence: &Evidence) -> Markup {
    let found = &evidence.signals;
    let mut ranked: Vec<_> = found.signals.iter().collect();
    ranked.sort_by_key(|reading| Reverse((reading.has_turned(), reading.signal.score)));
    html! {
        section.card {
            div.heading { h2 { (SIGNALS) } a href=(visit.to("/preferences")) { "管理" } }
            @for reading in ranked { (scored(visit, reading, evidence)) }
            @for item in &found.unavailable {
                a.row href=(symbol::link(visit, &item.symbol)) {
                    (named(symbol::title(&item.name, &item.symbol), &item.refusal.message))
                    (badge(Tone::Quiet, "暂无评分"))
                }
            }
            @if found.signals.is_empty() && found.unavailable.is_empty() {
                p.empty { "还没有持仓或自选。在上面搜一只加入自选，或者" a href=(visit.to("/upload")) { "导入持仓" } "。" }
            }
        }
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

/// The sections that are not laid out from the evidence, as they are written.
fn prose(report: &Report) -> Markup {
    let sections = report.blocks.chunk_by(|_, next| !matches!(next, Block::Heading(_)));
    let is_laid_out = |section: &&[Block]| {
        [MARKET, PORTFOLIO, SIGNALS].iter().any(|name| section[0] == Block::Heading((*name).into()))
    };
    html! {
        @for section in sections.filter(|section| !is_laid_out(section)) {
            section.card.prose {
                @for block in section {
                    @match block {
                        Block::Heading(text) => h2 { (text) },
                        Block::Label(text) => h3 { (text) },
                        // The small print is set apart by a blank line.
                        Block::Lines(lines) => @for line in lines.iter().filter(|line| !line.is_empty()) {
                            @match line.strip_prefix("· ") {
                                Some(item) => ul.reasons { li { (item) } },
                                None => p.muted[lines[0].is_empty()] { (line) },
                            }
                        },
                    }
                }
            }
        }
    }
}
