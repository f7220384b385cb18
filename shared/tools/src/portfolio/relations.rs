//! Whether funds hold the same things.

use panqian_books::portfolio::Slice;
use panqian_books::portfolio::relations::{Relation, RelationKind, Relations};
use panqian_domain::amount::{Money, Weight};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{Limit, List, Offset, Paged, Paging};
use super::{SnapshotDate, Sourced};
use crate::{Answered, Call, Request, SYMBOLS_MAX, UserId};

const PAGE_USUAL: usize = 10;

/// 基金之间是否重复：联接与目标 ETF、同一指数、重仓股重合，以及穿透后的持股。数字都是下限；没有披露的基金是“未知”，不是“不重叠”。
#[derive(Deserialize, JsonSchema)]
pub struct GetFundRelationships {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    /// 只看这几只持仓；不填为整个组合
    #[serde(default, rename = "fundCode")]
    fund_code: Vec<String>,
    limit: Option<Limit>,
    offset: Option<Offset>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    relations: Vec<Relation>,
    /// 直接持有加上通过基金持有，至少这么多
    exposures: Vec<Slice>,
    /// 没有持仓披露的基金
    unknown: Vec<String>,
    unknown_value: Money,
    unknown_weight: Weight,
    /// 范围内的持仓都有价格
    scope_complete: bool,
    /// 每只基金的披露都覆盖了它几乎全部的资产
    evidence_complete: bool,
    /// 最早和最晚的披露日期
    #[schemars(with = "Vec<String>")]
    disclosed_on: Vec<Date>,
}

pub(super) fn relation_line(
    Relation { kind, funds, overlap_at_least, evidence }: &Relation,
) -> String {
    let what = match kind {
        RelationKind::FeederTarget => "是联接基金与目标 ETF".to_owned(),
        RelationKind::SameIndex => "跟踪同一指数".to_owned(),
        RelationKind::Overlap => format!("的持股至少重合 {}", overlap_at_least.unwrap_or_default()),
    };
    format!("{} {what}（依据：{evidence}）", funds.join("、"))
}

impl Request for GetFundRelationships {
    const NAME: &str = "get_fund_relationships";
    type Answer = Sourced<Paged<Found>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        if self.fund_code.len() > SYMBOLS_MAX {
            return Err(invalid(format!("fundCode 最多 {SYMBOLS_MAX} 项")));
        }
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?.calculated();
        let report = &read.report;
        let mut chosen = Vec::new();
        for query in &self.fund_code {
            chosen.push(call.market_view.holding(report, query).await?);
        }
        let all = Relations::of(report, &chosen);
        let unknown_value = all.unknown.iter().filter_map(|fund| fund.value()).sum();
        let len = all.relations.len().max(all.exposures.len()).max(all.unknown.len());
        let label = "关系、穿透持股和没有披露的基金一起翻页，最长的一种";
        read.paged(paging, List { label, len, usual: PAGE_USUAL }, |page| {
            let found = Found {
                relations: page.of(&all.relations).to_vec(),
                exposures: page.of(&all.exposures).to_vec(),
                unknown: page.of(&all.unknown).iter().map(|it| it.symbol.to_string()).collect(),
                unknown_value,
                unknown_weight: Weight::of(unknown_value, report.total()),
                scope_complete: report
                    .unpriced()
                    .all(|it| !chosen.is_empty() && !chosen.contains(&it)),
                evidence_complete: all.is_evidence_complete,
                disclosed_on: all.disclosed_on.clone(),
            };
            let lines = found.lines(all.unknown.len());
            Answered::new(found, lines)
        })
    }
}

impl Found {
    fn lines(&self, unknown_count: usize) -> Vec<String> {
        let mut lines: Vec<_> = self.relations.iter().map(relation_line).collect();
        lines.extend(self.exposures.iter().map(|it| {
            format!("穿透后 {} {} 至少 {} 元，占 {}", it.label, it.key, it.value, it.weight)
        }));
        lines.extend((!self.unknown.is_empty()).then(|| {
            let (funds, value, weight) = (self.unknown.join("、"), self.unknown_value, self.unknown_weight);
            format!("{unknown_count} 只基金没有持仓披露（{funds}），共 {value} 元，占 {weight}，是否重叠未知")
        }));
        let dates: Vec<_> = self.disclosed_on.iter().map(Date::to_string).collect();
        lines.extend((!dates.is_empty()).then(|| format!("披露日期 {}", dates.join(" 至 "))));
        lines.extend(
            (!self.evidence_complete).then(|| "披露不完整：没有列出的关系不等于没有".to_owned()),
        );
        lines
    }
}
