//! The latest report: what it is worth, how it is spread, and each holding.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use panqian_books::portfolio::{Holding, PortfolioReport, PortfolioSummary};
use panqian_domain::amount::{Money, Weight};
use panqian_domain::refusal::{Code, Result};
use panqian_service::market_view::MARKET_TIMEOUT;
use panqian_service::portfolio::{LedgerExport, Published, Valuation};

use super::symbol;
use crate::chart::{self, AllocationSlice, Line, LineStyle, Unit};
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, change, fact, gain, named, or_unknown};
use crate::console::{Notice, Visit};

const ROWS_MAX: usize = 200;
const EXPORTS: [(&str, &str, LedgerExport); 2] = [
    ("holdings.csv", "导出持仓", LedgerExport::HoldingsCsv),
    ("trades.csv", "导出交易", LedgerExport::TradesCsv(None)),
];

pub async fn show(visit: Visit) -> Result<Page> {
    let (app, user) = (&visit.app, &visit.user);
    let (latest, history, market_view) = futures::try_join!(
        app.portfolios.latest_report(user),
        app.portfolios.portfolio_history(user),
        app.markets.view(MARKET_TIMEOUT)
    )?;
    let Some(Published { report, .. }) = latest else {
        let body = html! {
            section.card {
                p.empty { "还没有持仓记录。上传券商或基金平台导出的文件，就能看到资产配置和每天的盈亏。" }
                a.button.primary href=(visit.to("/upload")) { "导入持仓" }
            }
        };
        return Ok(Tab::Portfolio.page("组合", body));
    };
    let standing = PortfolioSummary::of(&report, app.clock.now().date());
    let slices = standing
        .groups
        .iter()
        .map(|group| AllocationSlice { name: group.label.clone(), value: group.value.into() });
    let body = html! {
        @if !report.is_fresh(market_view.calendar(), app.clock.now()) {
            p.notice.warn { "这份估值停在 " (report.snapshot_date) "，不是最新的。" }
        }
        section.card {
            (worth(&standing, gain_and_cash(&report))) (course(&history, standing.unpriced))
        }
        section.card { h2 { "资产配置" } (chart::allocation("资产配置", slices.collect())) }
        section.card {
            div.heading {
                h2 { "持仓 " small { (report.holdings.len()) " 只" } }
                a href=(visit.to("/upload")) { "导入持仓" }
            }
            div.heading.muted { span { "名称 · 数量 · 占比" } span { "市值 / 持仓盈亏" } }
            @for holding in report.ranked().into_iter().take(ROWS_MAX) {
                (row(&visit, holding, &report, standing.total))
            }
            @if report.holdings.len() > ROWS_MAX { p.muted { "只列出市值最大的 " (ROWS_MAX) " 只，全部持仓请导出。" } }
        }
        @if !report.gaps.is_empty() {
            section.card { h2 { "账本里不完整的地方" } ul.reasons { @for gap in &report.gaps { li { (gap) } } } }
        }
        div.card.pair {
            (visit.form("/portfolio", html! { button { "重新估值" } }))
            @for (file, label, _) in EXPORTS {
                a.button download href=(visit.to(&format!("/export/{file}"))) { (label) }
            }
        }
        footer {
            "报告 " (report.report_id) "，生成于 " (report.generated_at.to_minute()) br;
            "微信里不能下载文件，导出请在浏览器里登录。"
        }
    };
    Ok(Tab::Portfolio.page("组合", body))
}

pub async fn revalue(visit: Visit) -> Result<Notice> {
    let published = visit.app.portfolios.publish_report(&visit.user, None).await?;
    Ok(Notice::done(format!("已按 {} 的价格估值", published.report.snapshot_date)))
}

pub async fn export(visit: Visit) -> Result<Response> {
    let asked = EXPORTS.into_iter().find(|(file, ..)| *file == visit.fields.text("file"));
    let (file, _, what) = asked.ok_or_else(|| Code::NotFound.because("没有这个文件"))?;
    let headers = [
        // As `text/csv`, Lambda's runtime would decode it and drop the mark by which Excel knows UTF-8.
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file}\"")),
    ];
    Ok((headers, visit.app.portfolios.export_portfolio(&visit.user, what, None).await?)
        .into_response())
}

/// The total and the latest change, with `more` figures beside them.
pub fn worth(standing: &PortfolioSummary, more: Markup) -> Markup {
    html! {
        p.muted { "总资产（元）· 截至 " (standing.date) }
        p.hero { (standing.total) }
        dl.stats {
            // Prices of different days are never added up into one day's change.
            @for day in standing.changes.iter().take(2) {
                (fact(&format!("{} 盈亏", day.date.strftime("%m-%d")), html! {
                    (gain(Some(day.amount))) small { (change(day.percent)) }
                }))
            }
            (more)
        }
        @for caveat in standing.caveats() { p.muted { (caveat) } }
    }
}

fn gain_and_cash(report: &PortfolioReport) -> Markup {
    let gains = report.holdings.iter().map(|holding| holding.gain().map(|gain| gain.total));
    html! {
        (fact("持仓盈亏", gain(gains.sum::<Option<Money>>())))
        (fact("现金", report.cash.map_or("没有记录".to_owned(), |cash| cash.total().to_string())))
        @if report.dividends_due.is_positive() { (fact("应收分红", report.dividends_due.to_string())) }
    }
}

/// A day that lacks more prices than today would look like a loss, and is left out.
fn course(history: &[Valuation], unpriced_now: usize) -> Markup {
    let whole = history.iter().filter(|day| day.unpriced <= unpriced_now);
    let points: Vec<_> = whole.map(|day| (day.date, day.total.into())).collect();
    html! {
        @if points.len() < 2 {
            p.muted { "每个交易日收盘后估值一次，走势图从第二次起显示。" }
        } @else {
            (chart::lines("总资产", Unit::Yuan, &[Line { name: "总资产".into(), look: LineStyle::Area, points }]))
            p.muted { "总资产的走势含转入和转出，不是收益率。" }
        }
    }
}

fn row(visit: &Visit, holding: &Holding, report: &PortfolioReport, total: Money) -> Markup {
    let detail = html! {
        (holding.symbol) " · " (shares(holding))
        @if let Some(value) = holding.value() { " · " (Weight::of(value, total)) }
        @if let Some(date) = holding.nav_date.filter(|date| *date != report.snapshot_date) {
            br; "价格截至 " (date) " "
        }
        @if holding.stale { (badge(Tone::Warn, "数据滞后")) }
        @if !holding.note.is_empty() { br; (holding.note) }
    };
    html! {
        a.row href=[holding.symbol.symbol().map(|symbol| symbol::link(visit, symbol))] {
            (named(html! {
                (symbol::title(&holding.name, &holding.symbol))
                @if holding.estimated { " " (badge(Tone::Warn, "估算")) }
            }, detail))
            div.figures {
                b { (or_unknown(holding.value())) } (gain(holding.gain().map(|gain| gain.total)))
            }
        }
    }
}

pub fn shares(holding: &Holding) -> String {
    let is_stock = holding.symbol.symbol().is_some_and(|symbol| symbol.is_stock());
    let unit = if is_stock {
        " 股"
    } else if holding.symbol.is_fund() {
        " 份"
    } else {
        ""
    };
    format!("{}{unit}", holding.shares)
}
