//! The registered metrics. A model can choose one, and cannot make one up.

use panqian_domain::amount::Money;
use panqian_domain::portfolio::Standing;
use panqian_domain::portfolio::returns::Life;
use panqian_domain::portfolio::risk::percent;
use panqian_domain::portfolio::scenario::Hypothesis;
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::text::echo;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::holdings::gain_line;
use super::overview::slice_line;
use super::risk::concentration_line;
use super::{Read, SnapshotDate, Sourced, rebalance};
use crate::tools::{Answered, Call, Object, Request, UserId, arguments};

const ANY_SNAPSHOT: &str = "任何快照";
const LISTED_MAX: usize = 20;

/// A metric's figures, and the same in words.
pub(super) type Figures = (Value, Vec<String>);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Metric {
    id: &'static str,
    formula_version: &'static str,
    source_fields: &'static [&'static str],
    /// 第一个是默认的
    dimensions: &'static [&'static str],
    freshness_rule: &'static str,
    #[serde(skip)]
    compute: fn(&Read, &str, &Hypothesis) -> Result<Figures>,
}

static METRICS: [Metric; 7] = [
    Metric {
        id: "portfolio.allocation",
        formula_version: "allocation@1",
        source_fields: &["holdings.shares", "holdings.nav", "holdings.category", "cash"],
        dimensions: &["group", "tag"],
        freshness_rule: ANY_SNAPSHOT,
        compute: allocation,
    },
    Metric {
        id: "portfolio.concentration",
        formula_version: "concentration@1",
        source_fields: &["holdings.shares", "holdings.nav", "cash"],
        dimensions: &["total"],
        freshness_rule: ANY_SNAPSHOT,
        compute: |read, _, _| {
            let concentration = read.report.concentration();
            Ok((
                json!(concentration),
                [vec![concentration_line(concentration)], read.caveats()].concat(),
            ))
        },
    },
    Metric {
        id: "portfolio.pnl",
        formula_version: "pnl@1",
        source_fields: &[
            "holdings.cost",
            "holdings.costHistory",
            "holdings.dayChange",
            "closedGain",
        ],
        dimensions: &["total", "holding"],
        freshness_rule: ANY_SNAPSHOT,
        compute: profit_and_loss,
    },
    Metric {
        id: "portfolio.xirr",
        formula_version: "xirr-act365@1",
        source_fields: &["flows.amount", "holdings.shares", "holdings.nav", "cash"],
        dimensions: &["total"],
        freshness_rule: "资金进出完整，每只持仓都有价格",
        compute: xirr,
    },
    Metric {
        id: "portfolio.twr",
        formula_version: "twr-close@1",
        source_fields: &["flows.amount", "flows.worth", "holdings.shares", "holdings.nav", "cash"],
        dimensions: &["total"],
        freshness_rule: "资金进出完整，每个进出日都有当天的估值",
        compute: twr,
    },
    Metric {
        id: "portfolio.rebalance.context",
        formula_version: "rebalance-context@1",
        source_fields: &["holdings.shares", "holdings.nav", "cash", "strategy"],
        dimensions: &["total"],
        freshness_rule: ANY_SNAPSHOT,
        compute: |read, _, given| Ok(rebalance::context(read, given)),
    },
    Metric {
        id: "portfolio.rebalance.scenario",
        formula_version: "rebalance@1",
        source_fields: &["holdings.shares", "holdings.nav", "cash", "strategy"],
        dimensions: &["total"],
        freshness_rule: "最新且未过期的报告，持仓都是实际值，现金不早于 7 天前",
        compute: |read, _, given| rebalance::scenario(read, given),
    },
];

/// 查询登记过的组合指标。问“调一下仓会怎样”时，先查 portfolio.rebalance.context，向用户问清所缺的条件，再查 portfolio.rebalance.scenario；结果只是假设，不会下单。
#[derive(Deserialize, JsonSchema)]
pub struct QueryPortfolioMetric {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    /// portfolio. 加上 allocation、concentration、pnl、xirr、twr、rebalance.context 或 rebalance.scenario
    metric: String,
    /// allocation 可选 group、tag；pnl 可选 total、holding
    dimension: Option<String>,
    /// 调仓情景的假设（JSON），照 rebalance.context 返回的 template 填写
    #[schemars(extend("contentMediaType" = "application/json"))]
    scenario: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Measured {
    /// available 或 unavailable
    status: &'static str,
    metric: &'static Metric,
    #[schemars(with = "Option<Object>")]
    result: Value,
}

impl Request for QueryPortfolioMetric {
    const NAME: &str = "query_portfolio_metric";
    type Answer = Sourced<Measured>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?.calculated();
        let typed = self.metric.to_lowercase();
        let is_meant =
            |metric: &&Metric| [metric.id, &metric.id["portfolio.".len()..]].contains(&&*typed);
        let metric = METRICS.iter().find(is_meant).ok_or_else(|| {
            let known: Vec<_> = METRICS.iter().map(|metric| metric.id).collect();
            invalid(format!("没有登记“{}”这个指标，可选 {}", echo(&self.metric), known.join("、")))
        })?;
        let dimension = self.dimension.as_deref().unwrap_or(metric.dimensions[0]);
        if !metric.dimensions.contains(&dimension) {
            return Err(invalid(format!(
                "{} 的 dimension 只能是 {}",
                metric.id,
                metric.dimensions.join("、")
            )));
        }

        if self.date.is_some() && metric.id.ends_with("scenario") {
            return Err(invalid("调仓情景只能基于最新的报告，请不要填 date"));
        }
        let given = serde_json::from_str(self.scenario.as_deref().unwrap_or("{}"))
            .map_err(|error| invalid(format!("参数 scenario 不是 JSON 对象：{error}")))?;
        Ok(match (metric.compute)(&read, dimension, &arguments::read(given)?) {
            Ok((result, mut lines)) => {
                lines.push(format!("公式 {}", metric.formula_version));
                read.answer(Measured { status: "available", metric, result }, lines)
            }
            Err(why) => {
                let measured = Measured { status: "unavailable", metric, result: Value::Null };
                Answered { refusal: Some(why.clone()), ..read.answer(measured, [why.message]) }
            }
        })
    }
}

fn allocation(read: &Read, dimension: &str, _: &Hypothesis) -> Result<Figures> {
    let (report, is_by_tag) = (&read.report, dimension == "tag");
    let slices = if is_by_tag { report.tags() } else { report.groups() };
    let mut lines: Vec<_> =
        slices.iter().filter(|it| it.value.is_positive()).map(slice_line).collect();
    lines.extend(is_by_tag.then(|| "标签彼此重叠，不能相加".to_owned()));
    lines.extend(read.caveats());
    Ok((json!({"total": report.total(), "slices": slices, "additive": !is_by_tag}), lines))
}

fn profit_and_loss(read: &Read, dimension: &str, _: &Hypothesis) -> Result<Figures> {
    let report = &read.report;
    let mut gains: Vec<_> =
        report.holdings.iter().filter_map(|it| Some((it, it.gain()?))).collect();
    let unknown = report.holdings.len() - gains.len();
    let held = (unknown == 0 || !gains.is_empty())
        .then(|| gains.iter().map(|it| it.1.total).sum::<Money>());
    let changes = Standing::of(report, read.today).changes;
    let mut result = json!({
        "heldGain": held,
        "closedGain": report.closed_gain,
        "dayChanges": changes.iter().take(LISTED_MAX).collect::<Vec<_>>(),
        "holdingsWithoutGain": unknown,
    });
    let mut lines =
        Vec::from_iter(held.map(|held| format!("现有持仓累计盈亏 {} 元", held.signed())));
    lines.extend(
        (!report.closed_gain.is_zero())
            .then(|| format!("已清仓的累计盈亏 {} 元", report.closed_gain.signed())),
    );
    lines.extend(
        changes.iter().take(LISTED_MAX).map(|it| {
            format!("{} 的盈亏 {} 元（{} 只）", it.date, it.amount.signed(), it.holdings)
        }),
    );
    lines.extend((unknown > 0).then(|| format!("{unknown} 只没有成本或价格，没有计入")));
    lines.extend(report.gaps.iter().cloned());
    if dimension == "holding" {
        gains.sort_by_key(|(_, gain)| std::cmp::Reverse(gain.total.abs()));
        lines.extend(
            (gains.len() > LISTED_MAX).then(|| format!("只列出盈亏最大的 {LISTED_MAX} 只")),
        );
        gains.truncate(LISTED_MAX);
        lines.extend(gains.iter().map(|&(of, gain)| format!("{} {}", of.title(), gain_line(gain))));
        result["holdings"] =
            gains.iter().map(|(of, gain)| json!({"symbol": of.symbol, "gain": gain})).collect();
    }
    Ok((result, lines))
}

fn unavailable(why: String) -> Refusal {
    Code::NoData.because(why)
}

/// What both returns say of the period.
fn period(life: &Life<'_>, read: &Read) -> Figures {
    let (Life { from, to, worth, .. }, put_in) = (life, life.net_inflow());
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

fn xirr(read: &Read, _: &str, _: &Hypothesis) -> Result<Figures> {
    let life = Life::of(&read.report).map_err(unavailable)?;
    let (rate, (mut result, mut lines)) = (life.xirr().map_err(unavailable)?, period(&life, read));
    result["annualRate"] = rounded(rate).into();
    let caution = if life.yearly(0.0).is_none() {
        "。不足一年，年化会放大短期涨跌"
    } else {
        ""
    };
    lines.extend(percent(rate).map(|rate| format!("资金加权年化收益（XIRR）{rate}{caution}")));
    Ok((result, lines))
}

fn twr(read: &Read, _: &str, _: &Hypothesis) -> Result<Figures> {
    let life = Life::of(&read.report).map_err(unavailable)?;
    let (whole, (mut result, mut lines)) = (life.twr().map_err(unavailable)?, period(&life, read));
    (result["totalReturn"], result["annualRate"]) =
        (rounded(whole).into(), life.yearly(whole).map(rounded).into());
    let yearly = life
        .yearly(whole)
        .and_then(percent)
        .map(|rate| format!("，年化 {rate}"))
        .unwrap_or_default();
    lines.extend(percent(whole).map(|whole| format!("时间加权收益（TWR）累计 {whole}{yearly}")));
    Ok((result, lines))
}

fn rounded(rate: f64) -> f64 {
    (rate * 1e8).round() / 1e8
}
