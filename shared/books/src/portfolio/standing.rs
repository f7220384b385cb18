//! What a briefing says of the portfolio.

use panqian_domain::amount::Money;
use panqian_domain::money::Percent;
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use super::{PortfolioReport, Slice};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PortfolioSummary {
    pub report_id: String,
    pub date: Date,
    pub total: Money,
    /// Newest first. A QDII's, or a fund's that has not published, belongs to an earlier day.
    pub changes: Vec<DailyChange>,
    pub groups: Vec<Slice>,
    pub unpriced: usize,
    /// Priced, but with no change that is known.
    pub unmoved: usize,
    pub estimated: usize,
    pub stale_cash: Option<Date>,
    pub lacks_cash: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DailyChange {
    pub date: Date,
    pub amount: Money,
    /// Of the whole portfolio.
    pub percent: Option<Percent>,
    pub holdings: usize,
}

impl PortfolioSummary {
    /// What its total and its changes leave out, for wherever they are shown.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let counted = |count, what| (count > 0).then(|| format!("{count} 只{what}"));
        let caveats = [
            counted(self.unpriced, "没有价格，未计入"),
            counted(self.unmoved, "的涨跌未知，未计入涨跌"),
            counted(self.estimated, "为估算"),
            self.stale_cash.map(|date| format!("现金余额停在 {date}")),
            self.lacks_cash.then(|| "有账户的现金余额未知，未计入".to_owned()),
        ];
        caveats.into_iter().flatten()
    }

    pub fn of(report: &PortfolioReport, today: Date) -> Self {
        let total = report.total();
        let mut by_date = std::collections::BTreeMap::<_, (Money, usize)>::new();
        for (date, amount) in report.holdings.iter().filter_map(|it| it.nav_date.zip(it.day_change))
        {
            let (sum, count) = by_date.entry(date).or_default();
            (*sum, *count) = (*sum + amount, *count + 1);
        }
        if !report.closed_day_change.is_zero() {
            by_date.entry(report.snapshot_date).or_default().0 += report.closed_day_change;
        }
        let change = |(date, (amount, holdings)): (Date, (Money, usize))| DailyChange {
            date,
            amount,
            percent: amount.percent_of(total - amount),
            holdings,
        };
        let count = |is: fn(&&super::Holding) -> bool| report.holdings.iter().filter(is).count();
        Self {
            report_id: report.report_id.clone(),
            date: report.snapshot_date,
            total,
            changes: by_date.into_iter().rev().map(change).collect(),
            groups: report.groups().into_iter().filter(|it| it.value.is_positive()).collect(),
            unpriced: report.unpriced().count(),
            unmoved: count(|it| it.nav.is_some() && it.day_change.is_none()),
            estimated: count(|it| it.estimated),
            lacks_cash: report.cash_incomplete,
            stale_cash: report.cash.filter(|cash| cash.is_stale(today)).map(|cash| cash.as_of),
        }
    }
}
