//! The allocation, without the holdings.

use panqian_books::portfolio::Slice;
use panqian_books::portfolio::relations::{Relation, Relations};
use panqian_domain::amount::{Money, Weight};
use panqian_domain::refusal::Result;
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::relations::relation_line;
use super::{SnapshotDate, Sourced};
use crate::{Answered, Call, Request, UserId};

const CANDIDATES_MAX: usize = 3;

/// 组合概览：总额、各分组占比、风险标签和少量可能重复的基金。不含逐只持仓；问整体配置时先用它。
#[derive(Deserialize, JsonSchema)]
pub struct GetPortfolioOverview {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// 有价格的持仓加现金，是所有权重的分母
    total: Money,
    holdings_value: Money,
    cash: Option<CashRoles>,
    /// 已除息的分红，税前，计入总额
    dividends_due: Money,
    /// 八个分组和 unknown，互不重叠
    groups: Vec<Slice>,
    /// 彼此重叠，不能相加
    risk_tags: Vec<Slice>,
    relation_candidates: Vec<Relation>,
    holding_count: usize,
    unpriced_count: usize,
    /// 总额中估算的比例
    estimated_weight: Weight,
    caveats: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CashRoles {
    balance: Money,
    #[schemars(with = "String")]
    as_of: Date,
    stale: bool,
    /// 策略要求留存的部分
    reserve: Money,
    /// 余额过期时为 null
    pub investable: Option<Money>,
    lent: Money,
}

impl super::Read {
    pub(super) fn cash_roles(&self) -> Option<CashRoles> {
        let cash = self.report.cash?;
        let stale = cash.is_stale(self.today);
        Some(CashRoles {
            balance: cash.balance,
            as_of: cash.as_of,
            stale,
            reserve: self.report.strategy.as_ref().map(|it| it.cash_reserve).unwrap_or_default(),
            investable: self.report.investable_cash().filter(|_| !stale),
            lent: cash.lent,
        })
    }
}

pub(super) fn slice_line(slice: &Slice) -> String {
    format!("· {} {} 元，占 {}", slice.label, slice.value, slice.weight)
}

impl Request for GetPortfolioOverview {
    const NAME: &str = "get_portfolio_overview";
    type Answer = Sourced<Overview>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?;
        let (report, relations) = (&read.report, Relations::of(&read.report, &[]).relations);
        let overview = Overview {
            total: report.total(),
            holdings_value: report.holdings_value(),
            cash: read.cash_roles(),
            dividends_due: report.dividends_due,
            groups: report.groups(),
            risk_tags: report.tags(),
            relation_candidates: relations.iter().take(CANDIDATES_MAX).cloned().collect(),
            holding_count: report.holdings.len(),
            unpriced_count: report.unpriced().count(),
            estimated_weight: Weight::of(report.value_of(|it| it.estimated), report.total()),
            caveats: read.caveats(),
        };
        let mut lines = vec![format!(
            "组合总额 {} 元，其中持仓 {} 元",
            overview.total, overview.holdings_value
        )];
        lines.extend(overview.groups.iter().filter(|it| it.value.is_positive()).map(slice_line));
        let tags: Vec<_> =
            overview.risk_tags.iter().map(|it| format!("{} {}", it.label, it.weight)).collect();
        lines.extend(
            (!tags.is_empty())
                .then(|| format!("风险标签（彼此重叠，不能相加）：{}", tags.join("、"))),
        );
        lines.extend(
            overview
                .relation_candidates
                .iter()
                .map(|it| format!("值得留意：{}", relation_line(it))),
        );
        lines.extend((relations.len() > CANDIDATES_MAX).then(|| {
            format!("另有 {} 组没有列出，可以再查基金之间的关系", relations.len() - CANDIDATES_MAX)
        }));
        lines.extend(overview.caveats.iter().cloned());
        Ok(read.answer(overview, lines))
    }
}
