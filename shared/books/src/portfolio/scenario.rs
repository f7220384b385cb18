//! What moving to given weights would take. It chooses no weights, and changes nothing.

use std::collections::BTreeMap;

use panqian_domain::amount::{Money, Shares, Weight};
use panqian_domain::money::Price;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::{self, Commission, Lot, Side};
use panqian_domain::text::{echo, fold};
use panqian_domain::time::Date;
use rust_decimal::{Decimal, dec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dca::purchase;
use super::{AllocationStrategy, Cash, Group, Holding, PortfolioReport, Security, Tag};

/// Targets that are rounded to four places may miss one by this much.
const SUM_SLACK: Decimal = dec!(0.0005);
/// A rate above this was meant as a percentage.
const RATE_MAX: Decimal = dec!(0.05);
/// An error names no more holdings than this.
const NAMED_MAX: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Hypothesis {
    pub report_id: Option<String>,
    pub evidence_version: Option<String>,
    pub content_hash: Option<String>,
    pub strategy_id: Option<String>,
    /// 每只持仓的代码和 cash 各一项，合计为 1
    pub targets: Option<BTreeMap<String, Weight>>,
    pub fees: Option<FeeRates>,
    /// 最多动用多少现有现金
    pub budget: Option<Money>,
    /// 卖出所得能否用于这次买入
    pub reuse_proceeds: Option<bool>,
}

/// 费率写成小数，0.005 即 0.5%。印花税和过户费按规则另计
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FeeRates {
    pub commission_rate: Option<Weight>,
    pub commission_min: Option<Money>,
    pub purchase_rate: Option<Weight>,
    pub redemption_rate: Option<Weight>,
    /// 按基金代码另定
    #[serde(default)]
    pub funds: BTreeMap<String, FundFees>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FundFees {
    pub purchase_rate: Option<Weight>,
    pub redemption_rate: Option<Weight>,
    /// 最早买入、已免赎回费的份额
    #[serde(default)]
    pub free_shares: Shares,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScenarioResult {
    pub legs: Vec<Leg>,
    pub fees: Money,
    pub cash_needed: Money,
    pub cash_available: Money,
    pub cash_gap: Money,
    pub cash_after: Money,
    pub total_after: Money,
    pub groups: Vec<Shift>,
    pub tags: Vec<Shift>,
    pub failed_constraints: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Leg {
    pub side: Side,
    pub symbol: Security,
    pub name: String,
    pub shares: Shares,
    pub gross: Money,
    pub fee: Money,
    pub cash: Money,
}

#[derive(Clone, Debug, Serialize)]
pub struct Shift {
    pub key: String,
    pub label: &'static str,
    pub before: Weight,
    pub after: Weight,
}

/// A report that is good enough for a scenario: actual, complete and current.
pub struct Basis<'a> {
    report: &'a PortfolioReport,
    strategy: &'a AllocationStrategy,
    cash: Cash,
}

impl Hypothesis {
    pub fn missing(&self) -> Vec<&'static str> {
        let given = [
            ("targets", self.targets.is_some()),
            ("fees", self.fees.is_some()),
            ("budget", self.budget.is_some()),
            ("reuseProceeds", self.reuse_proceeds.is_some()),
            ("reportId", self.report_id.is_some()),
            ("evidenceVersion", self.evidence_version.is_some()),
            ("contentHash", self.content_hash.is_some()),
            ("strategyId", self.strategy_id.is_some()),
        ];
        given.into_iter().filter(|(_, is_given)| !is_given).map(|(name, _)| name).collect()
    }
}

impl<'a> Basis<'a> {
    pub fn of(report: &'a PortfolioReport, today: Date) -> Result<Self> {
        let lacks = |what: String| Code::NoData.because(format!("无法计算调仓情景：{what}"));
        for holding in &report.holdings {
            let flaw = match holding {
                Holding { nav: None, .. } => "没有价格",
                Holding { estimated: true, .. } => "是估算的，请重新导入持仓",
                Holding { stale: true, .. } => "的价格滞后",
                _ => continue,
            };
            return Err(lacks(format!("{} {flaw}", holding.title())));
        }
        let cash = report
            .cash
            .filter(|_| !report.cash_incomplete)
            .ok_or_else(|| lacks("现金记录不全，请运行 panqian portfolio cash 金额".into()))?;
        if cash.is_stale(today) {
            return Err(Code::StaleData.because(format!(
                "无法计算调仓情景：现金余额停在 {}，请运行 panqian portfolio cash 金额 更新",
                cash.as_of
            )));
        }
        let strategy = report.strategy.as_ref();
        let strategy = strategy
            .ok_or_else(|| lacks("还没有确认策略，请运行 panqian portfolio strategy".into()))?;
        Ok(Self { report, strategy, cash })
    }

    /// `content_hash` is that of the report as it was read.
    pub fn run(&self, given: &Hypothesis, content_hash: &str) -> Result<ScenarioResult> {
        let (report, missing) = (self.report, given.missing());
        let (Some(targets), Some(fees), Some(budget), Some(reuses), []) =
            (&given.targets, &given.fees, given.budget, given.reuse_proceeds, &missing[..])
        else {
            return Err(invalid(format!(
                "scenario 还缺少 {}。请向用户问清，不要自行假设",
                missing.join("、")
            )));
        };
        let bound =
            [&given.report_id, &given.evidence_version, &given.content_hash, &given.strategy_id];
        let actual = [
            &*report.report_id,
            &report.evidence_version,
            content_hash,
            &self.strategy.strategy_id,
        ];
        if bound.map(Option::as_deref) != actual.map(Some) {
            return Err(Code::ReportChanged.because(
                "情景绑定的报告或策略不是当前的。请重新读取 portfolio.rebalance.context",
            ));
        }
        if budget < Money::ZERO {
            return Err(invalid("budget 不能是负数"));
        }
        let (total, own_fees) = (report.total(), self.by_holding(&fees.funds)?);
        let (targets, mut legs) = (self.targets(targets)?, Vec::new());
        for holding in &report.holdings {
            let own = own_fees.get(&holding.symbol).copied().unwrap_or_default();
            let dealer = Dealer { holding, fees, own, day: report.snapshot_date };
            let (target, value) = (targets[&holding.symbol], holding.value().unwrap_or_default());
            // A weight that is handed back as it was shown asks for no trade.
            if target.to_string() != Weight::of(value, total).to_string() || target.is_zero() {
                legs.extend(dealer.leg(target.share_of(total) - value)?);
            }
        }
        legs.sort_by_key(|leg| (leg.side == Side::Buy, std::cmp::Reverse(leg.gross)));
        Ok(self.outcome(legs, budget, reuses))
    }

    fn by_holding<T: Copy>(
        &self,
        typed: &BTreeMap<String, T>,
    ) -> Result<BTreeMap<&'a Security, T>> {
        let mut found = BTreeMap::new();
        for (code, &value) in typed.iter().filter(|(code, _)| !is_cash(code)) {
            let holding = self.report.holding(code).map_err(|why| match why.code {
                Code::NotFound => invalid(format!("{} 不在持仓里，情景不能加入新产品", echo(code))),
                _ => why,
            })?;
            if found.insert(&holding.symbol, value).is_some() {
                return Err(invalid(format!("{} 写了两次", holding.symbol)));
            }
        }
        Ok(found)
    }

    fn targets(&self, typed: &BTreeMap<String, Weight>) -> Result<BTreeMap<&'a Security, Weight>> {
        let targets = self.by_holding(typed)?;
        let left_out = self.report.holdings.iter().filter(|it| !targets.contains_key(&it.symbol));
        let left_out = left_out.map(|it| it.symbol.to_string());
        let cash = (!typed.keys().any(|code| is_cash(code))).then(|| "cash".to_owned());
        let left_out: Vec<_> = left_out.chain(cash).collect();
        match typed.values().copied().sum::<Weight>() {
            _ if !left_out.is_empty() => {
                let named = left_out[..left_out.len().min(NAMED_MAX)].join("、");
                Err(invalid(format!("targets 漏了 {named}，共漏 {} 项", left_out.len())))
            }
            _ if typed.values().any(|&weight| weight < Weight::ZERO) => {
                Err(invalid("targets 不能有负数"))
            }
            sum if (sum - Weight::ONE).abs().decimal() > SUM_SLACK => {
                Err(invalid(format!("targets 合计 {sum}，应为 100%（写成小数，0.1 即 10%）")))
            }
            _ => Ok(targets),
        }
    }

    fn outcome(&self, legs: Vec<Leg>, budget: Money, reuses: bool) -> ScenarioResult {
        let report = self.report;
        let cash_of =
            |side| legs.iter().filter(|it| it.side == side).map(|it| it.cash).sum::<Money>();
        let (proceeds, cash_needed) = (cash_of(Side::Sell), -cash_of(Side::Buy));
        let free = budget.min(report.investable_cash().unwrap_or_default());
        let cash_available = free + if reuses { proceeds } else { Money::ZERO };
        let cash_gap = (cash_needed - cash_available).max(Money::ZERO);

        let mut after = report.clone();
        let cash_after = self.cash.balance + proceeds - cash_needed;
        after.cash = Some(Cash { balance: cash_after, ..self.cash });
        let moved: BTreeMap<_, _> = legs.iter().map(|leg| (&leg.symbol, leg)).collect();
        for holding in &mut after.holdings {
            match moved.get(&holding.symbol) {
                Some(Leg { side: Side::Buy, shares, .. }) => holding.shares += *shares,
                Some(Leg { side: Side::Sell, shares, .. }) => holding.shares -= *shares,
                None => {}
            }
        }
        let shift = |key: String, label, value: &dyn Fn(&PortfolioReport) -> Money| {
            let [before, after] = [report, &after].map(|of| Weight::of(value(of), of.total()));
            (!(before + after).is_zero()).then_some(Shift { key, label, before, after })
        };
        let groups =
            Group::ALL.map(|it| shift(it.to_string(), it.label(), &|of| of.group_value(it)));
        let tags = Tag::ALL
            .map(|tag| shift(tag.to_string(), tag.label(), &|of| of.value_of(|it| it.has(tag))));

        let mut failed = Vec::from_iter(cash_gap.is_positive().then(|| {
            format!("买入需要 {cash_needed} 元，可用 {cash_available} 元，缺口 {cash_gap} 元")
        }));
        let reserve = self.strategy.cash_reserve;
        failed.extend(
            (cash_after < reserve)
                .then(|| format!("调整后现金 {cash_after} 元，低于留存的 {reserve} 元")),
        );
        for range in &self.strategy.ranges {
            let weight = Weight::of(after.group_value(range.group), after.total());
            if !(range.min..=range.max).contains(&weight) {
                let label = range.group.label();
                failed.push(format!(
                    "调整后{label}占 {weight}，不在策略的 {} 至 {} 之内",
                    range.min, range.max
                ));
            }
        }
        ScenarioResult {
            fees: legs.iter().map(|leg| leg.fee).sum(),
            cash_needed,
            cash_available,
            cash_gap,
            cash_after,
            total_after: after.total(),
            groups: groups.into_iter().flatten().collect(),
            tags: tags.into_iter().flatten().collect(),
            failed_constraints: failed,
            legs,
        }
    }
}

pub fn is_cash(code: &str) -> bool {
    ["CASH", "现金"].contains(&fold(code).as_str())
}

/// Turns a change of value in one holding into a trade that could be placed.
struct Dealer<'a> {
    holding: &'a Holding,
    fees: &'a FeeRates,
    own: FundFees,
    day: Date,
}

impl Dealer<'_> {
    fn leg(&self, change: Money) -> Result<Option<Leg>> {
        let Some(price) = self.holding.nav.filter(|_| !change.is_zero()) else { return Ok(None) };
        let side = if change.is_positive() { Side::Buy } else { Side::Sell };
        let wanted = match side {
            Side::Sell if Some(-change) == self.holding.value() => self.holding.shares.decimal(),
            _ => change.abs().decimal() / price.decimal(),
        };
        let (shares, gross, fee) = match (self.holding.symbol.is_open_fund(), side) {
            (true, Side::Buy) => {
                let rate =
                    self.rate("purchaseRate", self.own.purchase_rate.or(self.fees.purchase_rate))?;
                let (shares, fee) = purchase(change, rate, price);
                (shares, change - fee, fee)
            }
            (true, Side::Sell) => {
                let rate = self.own.redemption_rate.or(self.fees.redemption_rate);
                let shares = Shares::rounded_down(wanted, 2);
                let charged = (shares - self.own.free_shares.abs()).max(Shares::ZERO).at(price);
                (
                    shares,
                    shares.at(price),
                    Money::new(charged.decimal() * self.rate("redemptionRate", rate)?),
                )
            }
            (false, _) => self.on_exchange(side, wanted, price)?,
        };
        let cash = if side == Side::Buy { -gross - fee } else { gross - fee };
        let (symbol, name) = (self.holding.symbol.clone(), self.holding.name.clone());
        Ok(shares.is_positive().then_some(Leg { side, symbol, name, shares, gross, fee, cash }))
    }

    fn on_exchange(
        &self,
        side: Side,
        wanted: Decimal,
        price: Price,
    ) -> Result<(Shares, Money, Money)> {
        let rules =
            self.holding.symbol.symbol().and_then(|symbol| Some((symbol, Lot::of(symbol)?)));
        let (symbol, lot) = rules.ok_or_else(|| {
            invalid(format!("不知道 {} 的交易规则，请保持它现在的权重", self.holding.title()))
        })?;
        let shares = match (wanted / Decimal::from(lot.step)).floor() * Decimal::from(lot.step) {
            _ if side == Side::Sell && wanted == self.holding.shares.decimal() => {
                self.holding.shares
            }
            in_lots if in_lots >= lot.minimum.into() => Shares::new(in_lots),
            _ => return Ok(Default::default()),
        };
        let minimum = self.fees.commission_min.filter(|&it| it >= Money::ZERO);
        let broker = Commission {
            rate: self.rate("commissionRate", self.fees.commission_rate)?,
            minimum: minimum.ok_or_else(|| self.lacks("commissionMin"))?.decimal(),
        };
        let gross = shares.at(price);
        Ok((
            shares,
            gross,
            Money::new(rules::fees(symbol, side, gross.decimal(), self.day, broker).total()),
        ))
    }

    fn rate(&self, name: &str, given: Option<Weight>) -> Result<Decimal> {
        match given.ok_or_else(|| self.lacks(name))?.decimal() {
            rate if (Decimal::ZERO..=RATE_MAX).contains(&rate) => Ok(rate),
            _ => {
                Err(invalid(format!("{name} 应在 0 至 {RATE_MAX} 之间（写成小数，0.005 即 0.5%）")))
            }
        }
    }

    fn lacks(&self, name: &str) -> panqian_domain::refusal::Refusal {
        invalid(format!("买卖 {} 需要 fees.{name}", self.holding.title()))
    }
}
