//! Holdings one by one: a page of them, or those that are asked for.

use panqian_domain::amount::{Money, Shares, UnitCost, Weight};
use panqian_domain::directory::Instrument;
use panqian_domain::money::Price;
use panqian_domain::portfolio::{Gain, Group, Holding, Security};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::text::echo;
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{SnapshotDate, Sourced};
use crate::tools::{Answered, Call, Request, SYMBOLS_MAX, UserId};

const PAGE_DEFAULT: usize = 15;
const PAGE_MAX: usize = 500;

/// 逐只持仓：份额、净值、市值、权重和成本，从大到小。权重的分母是整个组合。只问整体配置时请用 get_portfolio_overview。
#[derive(Deserialize, JsonSchema)]
pub struct GetPortfolioHoldings {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    /// 只看一个分组：stock 个股、broad 宽基、sector 行业与主动、nasdaq 纳斯达克、overseas 其他海外、bond 债券、commodity 商品、cash 货币、unknown 未分类
    group: Option<Group>,
    /// 默认 15，最多 500
    limit: Option<usize>,
    /// 上一页的 nextOffset
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Holdings {
    holdings: Vec<Position>,
    /// 所选范围内的只数
    count: usize,
    /// 所选范围内的市值
    value: Money,
    total: Money,
    next_offset: Option<usize>,
    caveats: Vec<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Position {
    symbol: Security,
    name: String,
    category: Group,
    shares: Shares,
    /// 没有价格时，nav、value 和 weight 都是 null
    nav: Option<Price>,
    #[schemars(with = "Option<String>")]
    nav_date: Option<Date>,
    value: Option<Money>,
    /// 0.12 即 12%
    weight: Option<Weight>,
    /// 每份成本：有 dilutedCost 时是平均成本，否则是券商给出的成本价
    cost: Option<UnitCost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diluted_cost: Option<UnitCost>,
    /// 没有价格、价格滞后或属于估算的说明
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Position {
    fn of(holding: &Holding, total: Money) -> Self {
        let note = match holding {
            Holding { nav: None, note, .. } => Some(format!("没有价格：{note}")),
            Holding { estimated: true, note, .. } => Some(format!("估算：{note}")),
            Holding { stale, .. } => stale.then(|| "价格滞后".to_owned()),
        };
        Self {
            symbol: holding.symbol.clone(),
            name: holding.name.clone(),
            category: holding.category,
            shares: holding.shares,
            nav: holding.nav,
            nav_date: holding.nav_date,
            value: holding.value(),
            weight: holding.value().map(|value| Weight::of(value, total)),
            cost: holding.cost.map(UnitCost::shown),
            diluted_cost: holding.diluted_cost().map(UnitCost::shown),
            note: note.map(|note| note.trim_end_matches('：').to_owned()),
        }
    }

    fn line(&self) -> String {
        let Self { symbol, name, shares, .. } = self;
        let unit = if symbol.symbol().is_some_and(|it| it.is_stock()) { "股" } else { "份" };
        let mut line = format!("{name} {symbol} {shares} {unit}");
        if let Self {
            nav: Some(nav),
            nav_date: Some(date),
            value: Some(value),
            weight: Some(weight),
            ..
        } = self
        {
            line += &format!(" × {nav}（{date}）= {value} 元，占 {weight}");
        }
        line + &self.note.as_ref().map(|note| format!("，{note}")).unwrap_or_default()
    }
}

impl Request for GetPortfolioHoldings {
    const NAME: &str = "get_portfolio_holdings";
    type Answer = Sourced<Holdings>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let (limit, offset) = (self.limit.unwrap_or(PAGE_DEFAULT), self.offset.unwrap_or_default());
        if !(1..=PAGE_MAX).contains(&limit) {
            return Err(invalid(format!("limit 应为 1 至 {PAGE_MAX}")));
        }
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?;
        let (mut chosen, total) = (read.report.ranked(), read.report.total());
        chosen.retain(|holding| self.group.is_none_or(|group| holding.category == group));
        let page = Holdings {
            holdings: chosen
                .iter()
                .skip(offset)
                .take(limit)
                .map(|it| Position::of(it, total))
                .collect(),
            count: chosen.len(),
            value: chosen.iter().filter_map(|holding| holding.value()).sum(),
            total,
            next_offset: Some(offset.saturating_add(limit)).filter(|&next| next < chosen.len()),
            caveats: read.caveats(),
        };
        let scope = self.group.map_or("持仓", Group::label);
        let mut lines = vec![format!(
            "{scope}共 {} 只，市值 {} 元；组合总额 {total} 元",
            page.count, page.value
        )];
        lines.extend(page.holdings.iter().map(Position::line));
        lines.extend(
            page.next_offset
                .map(|next| format!("还有 {} 只，请用 offset={next} 继续", page.count - next)),
        );
        lines.extend(page.caveats.iter().cloned());
        Ok(read.answer(page, lines))
    }
}

/// 一只或几只持仓（基金或股票）的份额、净值、市值、占整个组合的权重、成本和盈亏。名称有歧义时返回候选，不会代为选择。
#[derive(Deserialize, JsonSchema)]
pub struct GetFundAnalysis {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    /// 代码或名称；多只用逗号分隔
    #[serde(rename = "fundCode")]
    fund_code: Vec<String>,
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

#[derive(Clone, Serialize, JsonSchema)]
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
    fn lines(&self) -> Vec<String> {
        let costs = match (self.position.cost, self.position.diluted_cost) {
            (Some(average), Some(diluted)) => {
                Some(format!("　平均成本 {average}，摊薄成本 {diluted}"))
            }
            (stated, _) => stated.map(|cost| format!("　券商给出的成本价 {cost}")),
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
    type Answer = Sourced<Analyses>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        if self.fund_code.len() > SYMBOLS_MAX {
            return Err(invalid(format!("fundCode 最多 {SYMBOLS_MAX} 项")));
        }
        let read = call.read_report(&self.user_id, &self.date).await?;
        let (report, total) = (&read.report, read.report.total());
        let analyse = |holding: &Holding| Analysis {
            fund_code: holding.symbol.code().to_owned(),
            position: Position::of(holding, total),
            nav_source: holding.nav_source.clone(),
            day_change: holding.day_change,
            gain: holding.gain(),
            view: json!({
                "query": {"kind": "fund", "fundCode": holding.symbol.code()},
                "snapshot": {"asOf": report.snapshot_date, "freshness": read.provenance.freshness},
            }),
        };
        let (mut results, mut lines, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        for query in &self.fund_code {
            let found = report.holding(query).map(analyse);
            lines.extend(found.as_ref().map_or_else(|why| vec![why.to_string()], Analysis::lines));
            let (status, candidates) = match &found {
                Ok(_) => ("available", Vec::new()),
                Err(why) if why.code == Code::AmbiguousSymbol => {
                    ("ambiguous", why.candidates.clone())
                }
                Err(_) => ("unavailable", Vec::new()),
            };
            let analysis = found.map_err(|why| refusals.push(why)).ok();
            results.push(Outcome { query: echo(query), status, analysis, candidates });
        }
        let has_failed = refusals.len() == results.len();
        let status = match results.first() {
            Some(first) if has_failed || refusals.is_empty() => first.status,
            _ => "partial",
        };
        let analysis = (results.len() == 1).then(|| results.pop()?.analysis).flatten();
        let caveats = read.caveats();
        lines.extend(caveats.iter().cloned());
        let refusal = refusals.into_iter().next().filter(|_| has_failed);
        Ok(Answered {
            refusal,
            ..read.answer(Analyses { status, analysis, results, caveats }, lines)
        })
    }
}
