//! What an order asks for, which is exactly what an approval covers.

use std::fmt;

use panqian_domain::amount::Shares;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::{self, Costs, Rulebook, Side};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderTerms {
    pub account: Tier,
    pub symbol: Symbol,
    pub side: Side,
    pub quantity: Shares,
    /// `None` for a market order.
    pub limit_price: Option<Price>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Paper,
    Live,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Currency {
    Cny,
    Usdt,
}

impl OrderTerms {
    /// Refuses what could be no order in any market, so that it leaves no record.
    pub fn check(&self) -> Result<()> {
        let Self { symbol, quantity, .. } = *self;
        Rulebook::new(symbol, "", Costs::default())?;
        match (self.account, self.currency()) {
            _ if !quantity.is_positive() => Err(invalid("数量应大于 0")),
            (_, Currency::Cny) if symbol.currency() != "CNY" => {
                Err(invalid(format!("{symbol} 以 {} 交易，账户没有这种货币", symbol.currency())))
            }
            (Tier::Live, Currency::Usdt) => Err(invalid("实盘只支持沪深北交易所的股票和基金")),
            (Tier::Live, _) if self.limit_price.is_none() => {
                Err(invalid("实盘委托须给出限价：工单由人稍后录入，届时的市价无法预知"))
            }
            _ => Ok(()),
        }
    }

    pub fn currency(&self) -> Currency {
        Currency::of(self.symbol)
    }

    pub(super) fn for_the_rules(&self) -> rules::FillRequest {
        rules::FillRequest { side: self.side, shares: self.quantity, limit: self.limit_price }
    }
}

impl Currency {
    pub const ALL: [Self; 2] = [Self::Cny, Self::Usdt];

    pub fn of(symbol: Symbol) -> Self {
        if symbol.kind() == InstrumentKind::Crypto { Self::Usdt } else { Self::Cny }
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cny => "元",
            Self::Usdt => "USDT",
        })
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Paper => "模拟盘",
            Self::Live => "实盘",
        })
    }
}
