//! What to trade and when, as a user states it and as it is stored.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::amount::{Money, Shares};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::{Costs, Lot, Rulebook};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use rust_decimal::{Decimal, dec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::Program;
use super::sweep::ParameterGrid;

const SYMBOLS_MAX: usize = 1000;
const SLIPPAGE_BPS_MAX: u16 = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Strategy {
    /// They share one pool of cash, and claim it in this order.
    pub symbols: Vec<Symbol>,
    pub plan: TradingPlan,
    pub costs: Costs,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TradingPlan {
    Rules(Rules),
    /// Equal parts, bought at the first chance and kept.
    Hold,
    /// `amount` each period, in equal parts.
    Dca {
        amount: Money,
        every: Period,
    },
    /// Back to these percentages of equity each period. None given means equal parts.
    Rebalance {
        weights: Vec<f64>,
        every: Period,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// Read while nothing is held.
    pub entry: String,
    /// Read while something is.
    pub exit: Option<String>,
    pub parameters: BTreeMap<String, f64>,
    pub sizing: Sizing,
    /// A close this many percent below the purchase price is an exit.
    pub stop_loss_pct: Option<f64>,
    pub take_profit_pct: Option<f64>,
}

/// How much an entry buys. None buys more than the cash allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sizing {
    /// Spends equity ÷ the number of symbols, fees included.
    #[default]
    Equal,
    /// The lots that this percentage of equity is worth at the deciding close.
    Percent(f64),
    /// Spends this much, fees included.
    Amount(Money),
    Shares(Shares),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Week,
    #[default]
    Month,
    Quarter,
    Year,
}

impl Period {
    /// The same for all days of one period.
    pub(super) fn of(self, day: Date) -> (i16, i8) {
        match self {
            Self::Week => (day.iso_week_date().year(), day.iso_week_date().week()),
            Self::Month => (day.year(), day.month()),
            Self::Quarter => (day.year(), (day.month() - 1) / 3),
            Self::Year => (day.year(), 0),
        }
    }
}

impl Strategy {
    /// Refuses one that could not run.
    pub fn check(&self) -> Result<()> {
        let grid = ParameterGrid::new(self, &[])?;
        Program::new(self, &grid.names())?.check(&grid.values(0))
    }

    pub fn currency(&self) -> &'static str {
        self.symbols.first().map_or("CNY", |symbol| symbol.currency())
    }

    /// What its first purchase of one symbol may come to, where that does not depend on a price.
    pub fn largest_purchase(&self, cash: Money) -> Option<Money> {
        let (cash, count) = (cash.decimal(), Decimal::from(self.symbols.len()));
        let of_cash =
            |percent| Some(cash * Decimal::try_from(percent).ok()? / Decimal::ONE_HUNDRED);
        let sum = match &self.plan {
            TradingPlan::Rules(Rules { sizing: Sizing::Shares(_), .. }) => return None,
            TradingPlan::Rules(Rules { sizing: Sizing::Amount(amount), .. }) => amount.decimal(),
            TradingPlan::Rules(Rules { sizing: Sizing::Percent(percent), .. }) => {
                of_cash(*percent)?
            }
            TradingPlan::Dca { amount, .. } => amount.decimal() / count,
            TradingPlan::Rebalance { weights, .. } if !weights.is_empty() => {
                of_cash(weights.iter().copied().fold(0.0, f64::max))?
            }
            _ => cash / count,
        };
        Some(Money::new(sum.min(cash)))
    }

    pub(super) fn rules(&self) -> Option<&Rules> {
        match &self.plan {
            TradingPlan::Rules(rules) => Some(rules),
            _ => None,
        }
    }

    pub(super) fn with_parameters(&self, parameters: BTreeMap<String, f64>) -> Self {
        let mut bound = self.clone();
        if let TradingPlan::Rules(rules) = &mut bound.plan {
            rules.parameters = parameters;
        }
        bound
    }

    /// Everything but the formulas.
    pub(super) fn check_terms(&self) -> Result<()> {
        let Self { symbols, plan, costs } = self;
        require((1..=SYMBOLS_MAX).contains(&symbols.len()), "标的应有 1 至 1000 个")?;
        require(BTreeSet::from_iter(symbols).len() == symbols.len(), "标的不能重复")?;
        for &symbol in symbols {
            Rulebook::new(symbol, "", *costs)?;
            require(symbol.currency() == self.currency(), "不同币种的标的不能共用一笔资金")?;
        }
        require(costs.slippage_bps <= SLIPPAGE_BPS_MAX, "滑点应为 0 至 500 个基点")?;
        if let Some(commission) = costs.commission {
            let within = |most, value| (Decimal::ZERO..=most).contains(&value);
            require(
                within(dec!(0.01), commission.rate),
                "佣金率应为 0 至 0.01，万 2.5 写作 0.00025",
            )?;
            require(within(dec!(1000), commission.minimum), "最低佣金应为 0 至 1000")?;
        }
        match plan {
            TradingPlan::Rules(rules) => rules.check_terms(symbols),
            TradingPlan::Hold => Ok(()),
            TradingPlan::Dca { amount, .. } => require(amount.is_positive(), "每期金额应大于 0"),
            TradingPlan::Rebalance { weights, .. } if weights.is_empty() => Ok(()),
            TradingPlan::Rebalance { weights, .. } => {
                require(weights.len() == symbols.len(), "权重的个数应与标的相同")?;
                let total: f64 = weights.iter().sum();
                let is_sound = weights.iter().all(|&weight| weight > 0.0) && total < 100.001;
                // 6,4 and 1,1 are ratios, and would leave nearly all the money idle.
                require(
                    is_sound && total > 10.001,
                    "权重是百分数，如 60,40：各大于 0，合计大于 10、不超过 100",
                )
            }
        }
    }
}

impl Rules {
    fn check_terms(&self, symbols: &[Symbol]) -> Result<()> {
        // Below 1, a figure such as 0.2 far more likely means 20% than what it says.
        let within = |most: f64, percent: Option<f64>| {
            percent.is_none_or(|percent| (1.0..=most).contains(&percent))
        };
        require(within(99.0, self.stop_loss_pct), "止损是百分数，应为 1 至 99，8 表示 8%")?;
        require(within(1e4, self.take_profit_pct), "止盈是百分数，应为 1 至 10000，20 表示 20%")?;
        match self.sizing {
            Sizing::Equal => Ok(()),
            Sizing::Percent(percent) => {
                require(within(100.0, Some(percent)), "仓位是百分数，应为 1 至 100，50 表示 50%")
            }
            Sizing::Amount(amount) => require(amount.is_positive(), "每次买入的金额应大于 0"),
            Sizing::Shares(shares) => {
                let fits = |lot: Lot| shares.whole().is_some_and(|shares| lot.can_buy(shares));
                let all_fit = symbols.iter().all(|&symbol| Lot::of(symbol).is_none_or(fits));
                require(shares.is_positive() && all_fit, "每次买入的股数应大于 0，且符合交易单位")
            }
        }
    }
}

pub(super) fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid(otherwise)) }
}
