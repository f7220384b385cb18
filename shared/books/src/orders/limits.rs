//! How much the gate lets through.

use std::fmt;

use panqian_domain::amount::Money;
use panqian_domain::refusal::{Result, invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Currency;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TradingLimits {
    /// 单笔金额上限（元）
    pub order_max: Money,
    pub order_max_usdt: Money,
    /// 单一标的占账户的上限（%）
    pub position_pct: u8,
    /// 当日亏损达到账户的这个比例（%）后不再买入
    pub daily_loss_pct: u8,
    pub orders_a_day: u32,
}

impl TradingLimits {
    pub fn paper() -> Self {
        Self {
            order_max: 500_000.into(),
            order_max_usdt: 50_000.into(),
            position_pct: 50,
            daily_loss_pct: 5,
            orders_a_day: 50,
        }
    }

    /// Real money has no default size: the owner names it.
    pub fn live(order_max: Money) -> Self {
        Self {
            order_max,
            order_max_usdt: Money::ZERO,
            position_pct: 30,
            daily_loss_pct: 3,
            orders_a_day: 10,
        }
    }

    pub fn checked(self) -> Result<Self> {
        if !self.order_max.is_positive() || self.order_max_usdt < Money::ZERO {
            return Err(invalid("单笔金额上限应大于 0"));
        }
        match [self.position_pct, self.daily_loss_pct].iter().all(|pct| (1..=100).contains(pct)) {
            true if self.orders_a_day > 0 => Ok(self),
            true => Err(invalid("每日委托笔数至少为 1")),
            false => Err(invalid("仓位和亏损上限是百分数，应在 1 至 100 之间")),
        }
    }

    pub(super) fn order_max(&self, currency: Currency) -> Money {
        match currency {
            Currency::Cny => self.order_max,
            Currency::Usdt => self.order_max_usdt,
        }
    }
}

impl fmt::Display for TradingLimits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "单笔不超过 {} 元", self.order_max)?;
        if self.order_max_usdt.is_positive() {
            write!(f, "或 {} USDT", self.order_max_usdt)?;
        }
        write!(
            f,
            "，单一标的不超过 {}%，当日亏损 {}% 后不再买入，每日最多 {} 笔",
            self.position_pct, self.daily_loss_pct, self.orders_a_day
        )
    }
}
