//! The holdings that are asked for, each with its cost and its gain.

use panqian_books::portfolio::{Gain, Holding};
use panqian_domain::amount::Money;
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::text::echo;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::holdings::Position;
use super::paging::{Limit, List, Offset, Paged, Paging};
use super::{Read, SnapshotDate, Sourced};
use crate::{Answered, Call, Request, SYMBOLS_MAX, UserId};

/// 一只或几只持仓（基金或股票）的份额、净值、市值、占整个组合的权重、成本和盈亏。名称有歧义时返回候选，不会代为选择。
#[derive(Deserialize, JsonSchema)]
pub struct GetFundAnalysis {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    /// 代码或名称；多只用逗号分隔
    #[serde(rename = "fundCode")]
    fund_code: Vec<String>,
    limit: Option<Limit>,
    offset: Option<Offset>,
}

#[derive(Serialize, JsonSchema)]
pub struct Analyses {
    /// available、partial、ambiguous 或 unavailable
    status: &'static str,
    /// 只问一只时的结果
    analysis: Option<Analysis>,
    /// 问多只时各自的结果
    results: Vec<Outcome>,
    caveats: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Outcome {
    query: String,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    analysis: Option<Analysis>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<Instrument>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Analysis {
    fund_code: String,
    #[serde(flatten)]
    position: Position,
    nav_source: String,
    /// navDate 那一天的盈亏
    day_change: Option<Money>,
    gain: Option<Gain>,
    #[schemars(with = "serde_json::Map<String, Value>")]
    view: Value,
}

impl Analysis {
    fn of(holding: &Holding, read: &Read) -> Self {
        Self {
            fund_code: holding.symbol.code().to_owned(),
            position: Position::of(holding, read.report.total()),
            nav_source: holding.nav_source.clone(),
            day_change: holding.day_change,
            gain: holding.gain(),
            view: json!({
                "query": {"kind": "fund", "fundCode": holding.symbol.code()},
                "snapshot": {"asOf": read.report.snapshot_date, "freshness": read.provenance.freshness},
            }),
        }
    }

    fn lines(&self) -> Vec<String> {
        let costs = match (self.position.cost, self.position.diluted_cost) {
            (Some(average), Some(diluted)) => {
                Some(format!("　平均成本 {average}，摊薄成本 {diluted}"))
            }
            (stated, _) => {
                stated.map(|cost| format!("　成本价 {cost}（来自持仓表，此后若有交易已摊入）"))
            }
        };
        let gain = self.gain.map(|gain| format!("　{}", gain_line(gain)));
        [Some(self.position.line()), costs, gain].into_iter().flatten().collect()
    }
}

pub(super) fn gain_line(gain: Gain) -> String {
    let percent = gain.total_pct.map(|percent| format!("（{percent}）")).unwrap_or_default();
    let parts =
        [("已实现", gain.realised), ("浮动", gain.unrealised), ("税后分红", gain.dividends)];
    let parts = parts
        .map(|(name, part)| part.map(|it| format!("，{name} {}", it.signed())).unwrap_or_default());
    format!("累计盈亏 {} 元{percent}{}", gain.total.signed(), parts.concat())
}

impl Request for GetFundAnalysis {
    const NAME: &str = "get_fund_analysis";
    type Answer = Sourced<Paged<Analyses>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        if self.fund_code.len() > SYMBOLS_MAX {
            return Err(invalid(format!("fundCode 最多 {SYMBOLS_MAX} 项")));
        }
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &self.date).await?;
        let mut found = Vec::new();
        for query in &self.fund_code {
            found.push((query, call.market_view.holding(&read.report, query).await));
        }
        let failures: Vec<_> = found.iter().filter_map(|(_, it)| it.as_ref().err()).collect();
        let refusal = failures.first().copied().filter(|_| failures.len() == found.len());
        let status = match found.first() {
            Some((_, first)) if refusal.is_some() || failures.is_empty() => status(first),
            _ => "partial",
        };
        let list = List { label: "所问的持仓", len: found.len(), usual: SYMBOLS_MAX };
        read.paged(paging, list, |page| {
            let (mut results, lines): (Vec<_>, Vec<_>) =
                page.of(&found).iter().map(|(query, found)| outcome(query, found, &read)).unzip();
            let analysis = (found.len() == 1).then(|| results.pop()?.analysis).flatten();
            let analyses = Analyses { status, analysis, results, caveats: read.caveats() };
            let lines = lines.into_iter().flatten().chain(read.caveats());
            Answered { refusal: refusal.cloned(), ..Answered::new(analyses, lines) }
        })
    }
}

fn status(found: &Result<&Holding>) -> &'static str {
    match found {
        Ok(_) => "available",
        Err(why) if why.code == Code::AmbiguousSymbol => "ambiguous",
        Err(_) => "unavailable",
    }
}

fn outcome(query: &str, found: &Result<&Holding>, read: &Read) -> (Outcome, Vec<String>) {
    let (analysis, candidates, lines) = match found {
        Ok(holding) => {
            let analysis = Analysis::of(holding, read);
            let lines = analysis.lines();
            (Some(analysis), Vec::new(), lines)
        }
        Err(why) => (None, why.candidates.clone(), vec![why.to_string()]),
    };
    (Outcome { query: echo(query), status: status(found), analysis, candidates }, lines)
}
