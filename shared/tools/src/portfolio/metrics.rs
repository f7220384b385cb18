//! The registered metrics. A model can choose one, and cannot make one up.

use panqian_books::portfolio::scenario::Hypothesis;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::text::echo;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::overview::slice_line;
use super::paging::{Limit, List, Offset, Page, Paged, Paging, Reply};
use super::risk::concentration_line;
use super::{Read, SnapshotDate, Sourced, rebalance, returns};
use crate::{Answered, Call, Object, Request, UserId, arguments};

const ANY_SNAPSHOT: &str = "任何快照";

/// A metric's figures, and the same in words.
pub(super) type Figures = (Value, Vec<String>);

/// One metric, as a call asks for it.
pub(super) struct Asked {
    pub read: Read,
    pub dimension: &'static str,
    pub given: Hypothesis,
    metric: &'static Metric,
    paging: Paging,
}

impl Asked {
    pub fn paged(&self, list: List, figures: impl Fn(Page) -> Figures) -> Result<Reply<Measured>> {
        self.read.paged(self.paging, list, |page| {
            let ((result, mut lines), metric) = (figures(page), self.metric);
            lines.push(format!("公式 {}", metric.formula_version));
            Answered::new(Measured { status: "available", metric, result }, lines)
        })
    }

    pub fn whole(&self, figures: Figures) -> Result<Reply<Measured>> {
        self.paged(List { label: "结果", len: 1, usual: 1 }, |_| figures.clone())
    }
}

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
    compute: fn(&Asked) -> Result<Reply<Measured>>,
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
        compute: concentration,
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
        compute: returns::profit_and_loss,
    },
    Metric {
        id: "portfolio.xirr",
        formula_version: "xirr-act365@1",
        source_fields: &["flows.amount", "holdings.shares", "holdings.nav", "cash"],
        dimensions: &["total"],
        freshness_rule: "资金进出完整，每只持仓都有价格",
        compute: returns::xirr,
    },
    Metric {
        id: "portfolio.twr",
        formula_version: "twr-close@1",
        source_fields: &[
            "flows.amount",
            "flows.worth",
            "flows.before",
            "holdings.shares",
            "holdings.nav",
            "cash",
        ],
        dimensions: &["total"],
        freshness_rule: "资金进出完整，每个进出日都有当天的估值",
        compute: returns::twr,
    },
    Metric {
        id: "portfolio.rebalance.context",
        formula_version: "rebalance-context@1",
        source_fields: &["holdings.shares", "holdings.nav", "cash", "strategy"],
        dimensions: &["total"],
        freshness_rule: ANY_SNAPSHOT,
        compute: rebalance::context,
    },
    Metric {
        id: "portfolio.rebalance.scenario",
        formula_version: "rebalance@1",
        source_fields: &["holdings.shares", "holdings.nav", "cash", "strategy"],
        dimensions: &["total"],
        freshness_rule: "最新且未过期的报告，持仓都是实际值，现金不早于 7 天前",
        compute: rebalance::scenario,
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
    limit: Option<Limit>,
    offset: Option<Offset>,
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
    type Answer = Sourced<Paged<Measured>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?.calculated();
        let typed = self.metric.to_lowercase();
        let is_meant =
            |metric: &&Metric| [metric.id, &metric.id["portfolio.".len()..]].contains(&&*typed);
        let metric = METRICS.iter().find(is_meant).ok_or_else(|| {
            let known: Vec<_> = METRICS.iter().map(|metric| metric.id).collect();
            invalid(format!("没有登记“{}”这个指标，可选 {}", echo(&self.metric), known.join("、")))
        })?;
        let is_chosen = |known: &&str| self.dimension.as_deref().is_none_or(|it| it == *known);
        let dimension = metric.dimensions.iter().copied().find(is_chosen).ok_or_else(|| {
            invalid(format!("{} 的 dimension 只能是 {}", metric.id, metric.dimensions.join("、")))
        })?;
        if self.date.is_some() && metric.id.ends_with("scenario") {
            return Err(invalid("调仓情景只能基于最新的报告，请不要填 date"));
        }
        let given = serde_json::from_str(self.scenario.as_deref().unwrap_or("{}"))
            .map_err(|error| invalid(format!("参数 scenario 不是 JSON 对象：{error}")))?;
        let given =
            rebalance::with_codes(&call.market_view, &read.report, arguments::read(given)?).await?;
        let asked = Asked { read, dimension, given, metric, paging };
        Ok((metric.compute)(&asked).unwrap_or_else(|why| {
            let measured = Measured { status: "unavailable", metric, result: Value::Null };
            let answered = asked.read.answer(Paged::whole(measured), [why.to_string()]);
            Answered { refusal: Some(why), ..answered }
        }))
    }
}

fn allocation(asked: &Asked) -> Result<Reply<Measured>> {
    let (report, is_by_tag) = (&asked.read.report, asked.dimension == "tag");
    let slices = if is_by_tag { report.tags() } else { report.groups() };
    let mut lines: Vec<_> =
        slices.iter().filter(|it| it.value.is_positive()).map(slice_line).collect();
    lines.extend(is_by_tag.then(|| "标签彼此重叠，不能相加".to_owned()));
    lines.extend(asked.read.caveats());
    asked.whole((json!({"total": report.total(), "slices": slices, "additive": !is_by_tag}), lines))
}

fn concentration(asked: &Asked) -> Result<Reply<Measured>> {
    let concentration = asked.read.report.concentration();
    let lines = [vec![concentration_line(concentration)], asked.read.caveats()].concat();
    asked.whole((json!(concentration), lines))
}
