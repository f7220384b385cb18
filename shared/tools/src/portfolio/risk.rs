//! The portfolio's risk, beside the user's own risk level.

use panqian_books::portfolio::risk::Risk;
use panqian_books::portfolio::{Concentration, Group};
use panqian_domain::amount::Weight;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::user::RiskLevel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{Limit, List, Offset, Paged, Paging};
use super::{SnapshotDate, Sourced};
use crate::{Answered, Call, Request, UserId};

const PAGE_USUAL: usize = 10;
/// Below this percentage, the part that is measured says too little of the whole.
const COVERAGE_MIN: i64 = 80;

/// 组合的波动率、最大回撤、VaR、beta、集中度，以及是否符合用户的风险等级。用当前权重回看近一年行情，是估算，不是账户的实际记录。
#[derive(Deserialize, JsonSchema)]
pub struct GetPortfolioRisk {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    limit: Option<Limit>,
    offset: Option<Offset>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    /// 比例都是小数。没有足够的行情时不给
    estimate: Option<Risk>,
    concentration: Concentration,
    risk_level: RiskLevel,
    /// within、above，或覆盖不足时的 unknown
    fit: &'static str,
    /// 没有足够行情的持仓
    uncovered: Vec<String>,
}

pub(super) fn concentration_line(of: Concentration) -> String {
    format!("最大的一只占 {}，前五只占 {}", of.largest, of.top_five)
}

impl Request for GetPortfolioRisk {
    const NAME: &str = "get_portfolio_risk";
    type Answer = Sourced<Paged<Assessment>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?.calculated();
        let (report, subject) = (&read.report, call.subject(&self.user_id).await?);
        let held = report.holdings.iter().filter(|it| it.category != Group::Cash);
        let symbols = [Symbol::CSI_300].into_iter().chain(held.filter_map(|it| it.symbol.symbol()));
        let history = call.market_view.recent_series(symbols.collect(), report.snapshot_date).await;
        let (estimate, uncovered) = Risk::of(report, &history);
        let risk_level = call.reader.profile_of(&subject).await?.risk_level;
        let is_covered = |risk: &&Risk| {
            risk.coverage >= Weight::of_percent(COVERAGE_MIN.into())
                && report.unpriced().next().is_none()
        };
        let (fit, verdict) = match estimate.as_ref().filter(is_covered).map(Risk::level) {
            Some(level) if u8::from(level) <= risk_level.into() => {
                ("within", format!("波动相当于等级 {level}，没有超出"))
            }
            Some(level) => ("above", format!("波动相当于等级 {level}，已经超出")),
            None => ("unknown", "有行情的部分太少，无法判断是否超出".to_owned()),
        };
        let mut lines = Vec::new();
        if let Some(risk) = &estimate {
            lines.push(format!(
                "按当前权重回看 {} 至 {}（估算，覆盖组合的 {}）：",
                risk.from, risk.to, risk.coverage
            ));
            lines.push(format!(
                "年化波动率 {}，最大回撤 {}，单日 95% VaR {}",
                risk.volatility, risk.max_drawdown, risk.value_at_risk
            ));
            lines.extend(risk.beta.map(|beta| format!("相对沪深300 的 beta 为 {beta:.2}")));
        }
        let (concentration, len) = (report.concentration(), uncovered.len());
        lines.extend([
            concentration_line(concentration),
            format!("你的风险等级是 {risk_level}，{verdict}"),
        ]);
        read.paged(
            paging,
            List { label: "没有足够行情的持仓", len, usual: PAGE_USUAL },
            |page| {
                let (estimate, uncovered) = (estimate.clone(), page.of(&uncovered).to_vec());
                let named =
                    (len > 0).then(|| format!("{len} 只没有足够的行情：{}", uncovered.join("、")));
                let lines = lines.iter().cloned().chain(named).chain(read.caveats());
                Answered::new(
                    Assessment { estimate, concentration, risk_level, fit, uncovered },
                    lines,
                )
            },
        )
    }
}
