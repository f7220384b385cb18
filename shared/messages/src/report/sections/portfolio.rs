//! How the portfolio moved, and what it is made of.

use panqian_books::portfolio::{DailyChange, PortfolioSummary};

use super::{Briefing, Section};
use crate::report::row::{Figure, Line, Row, RowKind, cells};

/// Changes of days before these belong to prices that are marked as behind.
const DAYS_MAX: usize = 3;

pub fn section<'a>(briefing: &Briefing<'a>) -> Section<'a> {
    let rows = briefing.evidence.portfolio.iter().flat_map(|it| [amounts(it), shares(it)]);
    Section { heading: "我的组合", rows: rows.collect() }
}

fn amounts(summary: &PortfolioSummary) -> Row<'_> {
    let total = cells!["总资产 ", ("总资产", Figure::Money(summary.total)), " 元"];
    let gains = changes(summary, |day| {
        Some(cells!["盈亏 ", ("组合盈亏", Figure::Gain(day.amount)), " 元"])
    });
    Row::new(RowKind::Amounts, std::iter::once(total).chain(gains))
}

fn shares(summary: &PortfolioSummary) -> Row<'_> {
    let changes =
        changes(summary, |day| Some(cells!["涨跌 ", ("组合涨跌", Figure::Change(day.percent?))]));
    let groups = summary.groups.iter().map(|group| {
        cells![format!("· {} 占 ", group.label), ("分组权重", Figure::Weight(group.weight))]
    });
    let caveats: String = summary.caveats().map(|caveat| caveat + "；").collect();
    let caveats = cells![caveats, "组合截至 ", ("组合日期", Figure::Date(summary.date)), "。"];
    Row::new(RowKind::Portfolio(summary), changes.chain(groups).chain([caveats]))
}

fn changes(
    summary: &PortfolioSummary,
    words: impl Fn(&DailyChange) -> Option<Line>,
) -> impl Iterator<Item = Line> {
    summary.changes.iter().take(DAYS_MAX).enumerate().filter_map(move |(at, day)| {
        let count = ("只数", Figure::number(day.holdings));
        let apart = (at > 0).then(|| cells!["（", count, " 只的最新价格在这一天，另计）"]);
        Some(cells![("涨跌日期", Figure::Date(day.date)), " ", words(day)?, apart])
    })
}
