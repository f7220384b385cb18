//! The holdings one by one, largest first.

use panqian_books::portfolio::{Group, Holding, Security};
use panqian_domain::amount::{Money, Shares, UnitCost, Weight};
use panqian_domain::money::Price;
use panqian_domain::refusal::Result;
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{Limit, List, Offset, Paged, Paging};
use super::{SnapshotDate, Sourced};
use crate::{Answered, Call, Request, UserId};

const PAGE_USUAL: usize = 15;

/// 逐只持仓：份额、净值、市值、权重和成本，从大到小。权重的分母是整个组合。只问整体配置时请用 get_portfolio_overview。
#[derive(Deserialize, JsonSchema)]
pub struct GetPortfolioHoldings {
    user_id: Option<UserId>,
    date: Option<SnapshotDate>,
    /// 只看一个分组：stock 个股、broad 宽基、sector 行业与主动、nasdaq 纳斯达克、overseas 其他海外、bond 债券、commodity 商品、cash 货币、unknown 未分类
    group: Option<Group>,
    limit: Option<Limit>,
    offset: Option<Offset>,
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
    caveats: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Position {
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
    /// 每份成本：有 dilutedCost 时是平均成本，否则是持仓表里的成本价，按此后的交易摊薄
    pub cost: Option<UnitCost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diluted_cost: Option<UnitCost>,
    /// 没有价格、价格滞后或属于估算的说明
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Position {
    pub fn of(holding: &Holding, total: Money) -> Self {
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

    pub fn line(&self) -> String {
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
    type Answer = Sourced<Paged<Holdings>>;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Self::Answer>> {
        let paging = Paging::new(self.limit, self.offset)?;
        let read = call.read_report(&self.user_id, &self.date).await?.with_holdings()?;
        let (mut chosen, total) = (read.report.ranked(), read.report.total());
        chosen.retain(|holding| self.group.is_none_or(|group| holding.category == group));
        let (count, label) = (chosen.len(), self.group.map_or("持仓", Group::label));
        let value: Money = chosen.iter().filter_map(|holding| holding.value()).sum();
        read.paged(paging, List { label, len: count, usual: PAGE_USUAL }, |page| {
            let holdings: Vec<_> =
                page.of(&chosen).iter().map(|it| Position::of(it, total)).collect();
            let mut lines =
                vec![format!("{label}共 {count} 只，市值 {value} 元；组合总额 {total} 元")];
            lines.extend(holdings.iter().map(Position::line).chain(read.caveats()));
            Answered::new(
                Holdings { holdings, count, value, total, caveats: read.caveats() },
                lines,
            )
        })
    }
}
