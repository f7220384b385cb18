//! The metrics of what was made: gains in yuan, and the two rates of return.

use std::cmp::Reverse;

use panqian_books::portfolio::PortfolioSummary;
use panqian_books::portfolio::returns::CashFlowHistory;
use panqian_books::portfolio::risk::percent;
use panqian_domain::amount::Money;
use panqian_domain::refusal::{Code, Refusal, Result};
use serde_json::json;

use super::Read;
use super::analysis::gain_line;
use super::metrics::{Asked, Figures, Measured};
use super::paging::{List, Reply};

const PAGE_USUAL: usize = 20;
/// Changes of days before these belong to prices that are behind.
const DAYS_MAX: usize = 5;
const GAPS_MAX: usize = 2;

pub(super) fn profit_and_loss(asked: &Asked) -> Result<Reply<Measured>> {
    let report = &asked.read.report;
    let mut gains: Vec<_> =
        report.holdings.iter().filter_map(|it| Some((it, it.gain()?))).collect();
    let unknown = report.holdings.len() - gains.len();
    let held = (unknown == 0 || !gains.is_empty())
        .then(|| gains.iter().map(|it| it.1.total).sum::<Money>());
    let all_changes = PortfolioSummary::of(report, asked.read.today).changes;
    let (changes, earlier) = all_changes.split_at(all_changes.len().min(DAYS_MAX));
    let result = json!({
        "heldGain": held,
        "closedGain": report.closed_gain,
        "closedGainIncomplete": report.closed_gain_incomplete,
        "dayChanges": changes,
        "holdingsWithoutGain": unknown,
    });
    let mut lines =
        Vec::from_iter(held.map(|held| format!("现有持仓累计盈亏 {} 元", held.signed())));
    lines.extend(
        (!report.closed_gain.is_zero())
            .then(|| format!("已清仓的累计盈亏 {} 元", report.closed_gain.signed())),
    );
    lines.extend(
        (report.closed_gain_incomplete)
            .then(|| "有已清仓的持仓缺少成本或卖出记录，其盈亏未知，没有计入".to_owned()),
    );
    lines.extend(
        changes.iter().map(|it| {
            format!("{} 的盈亏 {} 元（{} 只）", it.date, it.amount.signed(), it.holdings)
        }),
    );
    lines.extend((!earlier.is_empty()).then(|| {
        let count: usize = earlier.iter().map(|it| it.holdings).sum();
        format!("另有 {count} 只的价格更早，当日盈亏没有列出，请用 get_fund_analysis 逐只查")
    }));
    lines.extend((unknown > 0).then(|| format!("{unknown} 只没有成本或价格，没有计入")));
    lines.extend(report.gaps.iter().take(GAPS_MAX).cloned());
    lines.extend((report.gaps.len() > GAPS_MAX).then(|| {
        format!(
            "账本另有 {} 处不完整，请在控制台或用 panqian portfolio show 查看",
            report.gaps.len() - GAPS_MAX
        )
    }));
    if asked.dimension != "holding" {
        return asked.whole((result, lines));
    }
    gains.sort_by_key(|(_, gain)| Reverse(gain.total.abs()));
    asked.paged(List { label: "各只的盈亏", len: gains.len(), usual: PAGE_USUAL }, |page| {
        let (mut result, mut lines, gains) = (result.clone(), lines.clone(), page.of(&gains));
        lines.extend(gains.iter().map(|&(of, gain)| format!("{} {}", of.title(), gain_line(gain))));
        result["holdings"] =
            gains.iter().map(|(of, gain)| json!({"symbol": of.symbol, "gain": gain})).collect();
        (result, lines)
    })
}

fn unavailable(why: String) -> Refusal {
    Code::NoData.because(why)
}

/// What both returns say of the period.
fn period(life: &CashFlowHistory<'_>, read: &Read) -> Figures {
    let (CashFlowHistory { from, to, worth, .. }, put_in) = (life, life.net_inflow());
    let gain = *worth - put_in;
    let figures = json!({"from": from, "to": to, "days": life.days(), "netInflow": put_in, "endValue": worth, "gain": gain});
    let line =
        format!("{from} 至 {to}：净投入 {put_in} 元，期末 {worth} 元，盈亏 {} 元", gain.signed());
    let caveats = read
        .caveats()
        .into_iter()
        .filter(|_| read.report.holdings.iter().any(|it| it.stale || it.estimated));
    (figures, std::iter::once(line).chain(caveats).collect())
}

pub(super) fn xirr(asked: &Asked) -> Result<Reply<Measured>> {
    let read = &asked.read;
    let life = CashFlowHistory::of(&read.report).map_err(unavailable)?;
    let (rate, (mut result, mut lines)) = (life.xirr().map_err(unavailable)?, period(&life, read));
    result["annualRate"] = rounded(rate).into();
    let caution = if life.yearly(0.0).is_none() {
        "。不足一年，年化会放大短期涨跌"
    } else {
        ""
    };
    lines.extend(percent(rate).map(|rate| format!("资金加权年化收益（XIRR）{rate}{caution}")));
    asked.whole((result, lines))
}

pub(super) fn twr(asked: &Asked) -> Result<Reply<Measured>> {
    let read = &asked.read;
    let life = CashFlowHistory::of(&read.report).map_err(unavailable)?;
    let (whole, (mut result, mut lines)) = (life.twr().map_err(unavailable)?, period(&life, read));
    (result["totalReturn"], result["annualRate"]) =
        (rounded(whole).into(), life.yearly(whole).map(rounded).into());
    let yearly = life
        .yearly(whole)
        .and_then(percent)
        .map(|rate| format!("，年化 {rate}"))
        .unwrap_or_default();
    lines.extend(percent(whole).map(|whole| format!("时间加权收益（TWR）累计 {whole}{yearly}")));
    asked.whole((result, lines))
}

fn rounded(rate: f64) -> f64 {
    (rate * 1e8).round() / 1e8
}
