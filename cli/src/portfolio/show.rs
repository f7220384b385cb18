//! A report as text.

use panqian_books::portfolio::{Holding, PortfolioReport};
use panqian_domain::amount::Weight;

use crate::output::table;

/// An import lists no more holdings than this. `portfolio show` lists all.
const LISTED_MAX: usize = 100;

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("--".to_owned(), |value| value.to_string())
}

pub fn shares_and_costs(holdings: &[Holding]) -> String {
    let row = |it: &Holding| {
        [
            it.symbol.to_string(),
            it.name.clone(),
            it.shares.to_string(),
            cell(it.cost),
            cell(it.diluted_cost()),
        ]
    };
    let cost = if holdings.iter().any(|it| it.cost_history.is_some()) {
        "平均成本"
    } else {
        "成本价"
    };
    let listed = table(
        ["代码", "名称", "数量", cost, "摊薄成本"],
        holdings.iter().take(LISTED_MAX).map(row),
    );
    match holdings.len() {
        0 => "没有持仓".to_owned(),
        1..=LISTED_MAX => listed,
        count => format!("{listed}\n……共 {count} 只"),
    }
}

pub fn total(report: &PortfolioReport) -> String {
    let unpriced = match report.unpriced().count() {
        0 => String::new(),
        count => format!("，另有 {count} 只没有价格"),
    };
    format!(
        "组合总额 {} 元{unpriced}（{} 的快照，报告 {}）",
        report.total(),
        report.snapshot_date,
        report.report_id
    )
}

pub fn whole(report: &PortfolioReport) -> String {
    let sum = report.total();
    let row = |it: &Holding| {
        [
            it.symbol.to_string(),
            it.name.clone(),
            it.category.to_string(),
            it.shares.to_string(),
            cell(it.nav),
            cell(it.nav_date) + if it.stale { " 滞后" } else { "" },
            cell(it.value()),
            cell(it.value().map(|value| Weight::of(value, sum))),
            cell(it.cost),
            cell(it.gain().map(|gain| gain.total.signed())),
        ]
    };
    let header =
        ["代码", "名称", "分组", "数量", "价格", "价格日期", "市值", "权重", "成本", "累计盈亏"];
    let mut lines = vec![table(header, report.ranked().into_iter().map(row))];
    lines.extend(report.cash.map(|cash| {
        format!("现金 {} 元（余额核对于 {}，此后记录的成交已计入）", cash.total(), cash.as_of)
    }));
    lines.extend(
        (report.dividends_due.is_positive())
            .then(|| format!("应收分红 {} 元（税前）", report.dividends_due)),
    );
    let noted = report.holdings.iter().filter(|holding| !holding.note.is_empty());
    lines.extend(noted.map(|holding| format!("{}：{}", holding.title(), holding.note)));
    lines.extend(report.gaps.iter().cloned().chain([total(report)]));
    lines.join("\n")
}
