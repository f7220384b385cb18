//! The portfolio's part of a daily report. It has no amounts until they are asked for.

use panqian_books::portfolio::{DailyChange, PortfolioSummary};

use super::heading::PORTFOLIO;
use super::{Block, Report};
use crate::evidence::Evidence;

/// Changes of days before these belong to prices that are marked as behind.
const DAYS_MAX: usize = 3;

impl Report {
    /// For the user's own eyes: never for a model, and for a channel only at their word.
    pub fn with_amounts(&self, evidence: &Evidence) -> Self {
        let mut report = self.clone();
        let heading = self.blocks.iter().position(|it| *it == Block::Heading(PORTFOLIO.into()));
        if let Some((at, standing)) = heading.zip(evidence.portfolio.as_ref()) {
            let changes = changes(standing, |it| Some(format!("盈亏 {} 元", it.amount.signed())));
            let total = format!("总资产 {} 元", standing.total);
            report
                .blocks
                .insert(at + 1, Block::Lines(std::iter::once(total).chain(changes).collect()));
        }
        report
    }
}

pub(super) fn blocks(standing: &PortfolioSummary) -> [Block; 2] {
    let changes = changes(standing, |it| Some(format!("涨跌 {}", it.percent?)));
    let groups = standing.groups.iter().map(|it| format!("· {} 占 {}", it.label, it.weight));
    let caveats = standing.caveats().chain([format!("组合截至 {}", standing.date)]);
    let caveats = caveats.collect::<Vec<_>>().join("；") + "。";
    [
        Block::Heading(PORTFOLIO.into()),
        Block::Lines(changes.chain(groups).chain([caveats]).collect()),
    ]
}

fn changes(
    standing: &PortfolioSummary,
    words: impl Fn(&DailyChange) -> Option<String>,
) -> impl Iterator<Item = String> {
    standing.changes.iter().take(DAYS_MAX).enumerate().filter_map(move |(at, change)| {
        let apart = format!("（{} 只的最新价格在这一天，另计）", change.holdings);
        Some(format!("{} {}{}", change.date, words(change)?, if at > 0 { &apart } else { "" }))
    })
}
