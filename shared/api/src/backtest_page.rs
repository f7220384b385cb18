//! A backtest's report as HTML. It has no script, and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use panqian_messages::report::DISCLAIMER;
use panqian_quant::backtest::{
    BacktestReport, FinalHolding, Point, Trade, TradingPlan, Trial, UnfilledOrder,
};

use crate::STYLESHEET;
use crate::chart::{self, Line, LineStyle, Unit};

/// More would make a page that a phone cannot scroll.
const ROWS_MAX: usize = 1_000;

/// A file that stands by itself.
pub fn standalone(report: &BacktestReport) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="zh-CN" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (report.summary.title) " · 盘前回测" }
                style { (PreEscaped(STYLESHEET)) }
            }
            body {
                main { h1 { (report.summary.title) } (body(report)) }
                footer { (DISCLAIMER) }
            }
        }
    };
    page.into_string()
}

/// The cards, without a heading, for a page that has [`STYLESHEET`].
pub fn body(report: &BacktestReport) -> Markup {
    let BacktestReport { summary, strategy, holdings, trades, unfilled, .. } = report;
    html! {
        @for warning in &summary.warnings { p.notice.warn { (warning) } }
        section.card {
            p.muted { (summary.period()) }
            dl.stats {
                @for (label, figure) in summary.figures() {
                    div { dt { (label) } dd class=[tone(&figure)] { (figure) } }
                }
            }
            ul { @for remark in summary.remarks() { li { (remark) } } }
        }
        (charts(report))
        section.card {
            h2 { "策略" }
            dl.facts {
                @for (label, term) in strategy.plan.terms() { div { dt { (label) } dd { (term) } } }
            }
        }
        @if let Some(sweep) = &summary.sweep {
            section.card {
                h2 { "参数扫描" }
                p { (sweep) }
                h3 { "样本内最好的几组" }
                (table(Trial::HEADINGS, sweep.best.iter().map(Trial::cells)))
                h3 { "第一组的相邻参数" }
                (table(Trial::HEADINGS, sweep.neighbours.iter().map(Trial::cells)))
            }
        }
        section.card {
            h2 { "假设" }
            ul { @for assumption in &summary.assumptions { li { (assumption) } } }
        }
        (list("期末持仓", holdings.len(), FinalHolding::HEADINGS, holdings.iter().map(FinalHolding::cells)))
        (list("未成交的委托", summary.unfilled_count, UnfilledOrder::HEADINGS, unfilled.iter().map(UnfilledOrder::cells)))
        (list("成交", summary.trade_count, Trade::HEADINGS, trades.iter().map(Trade::cells)))
    }
}

fn charts(report: &BacktestReport) -> Markup {
    let line = |name: &str, look, of: fn(&Point) -> f64| Line {
        name: name.to_owned(),
        look,
        points: report.curve.iter().map(|point| (point.date, of(point))).collect(),
    };
    let baseline = match report.strategy.plan {
        TradingPlan::Dca { .. } => "累计投入",
        _ => "买入持有",
    };
    let equity = [
        line("策略", LineStyle::Plain, |point| point.equity),
        line(baseline, LineStyle::Reference, |point| point.baseline),
    ];
    let drawdown = [line("回撤", LineStyle::Loss, |point| -point.drawdown_pct)];
    html! {
        section.card { h2 { "资产" } (chart::lines("资产曲线", Unit::Yuan, &equity)) }
        section.card { h2 { "回撤" } (chart::lines("回撤曲线", Unit::Percent, &drawdown)) }
    }
}

fn list<const N: usize>(
    title: &str,
    total: usize,
    headings: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> Markup {
    let shown = rows.len().min(ROWS_MAX);
    html! {
        @if total > 0 {
            section.card {
                h2 {
                    (title) " "
                    small { "共 " (total) " 条" @if shown < total { "，这里是前 " (shown) " 条" } }
                }
                (table(headings, rows.take(shown)))
            }
        }
    }
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for heading in headings { th { (heading) } } } }
                tbody {
                    @for cells in rows { tr { @for cell in cells { td class=[tone(&cell)] { (cell) } } } }
                }
            }
        }
    }
}

/// Only a gain or a loss is written with a sign.
fn tone(figure: &str) -> Option<&'static str> {
    match figure.chars().next()? {
        '+' => Some("up"),
        '-' => Some("down"),
        _ => None,
    }
}
