//! A price, with when it held and where it came from.

use std::fmt;

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::{CLOSE, Calendar, OPEN, Phase};
use crate::limits::{PriceLimits, price_limits};
use crate::money::{Percent, Price, Traded, parse_decimal};
use crate::series::{Bar, Flaw};
use crate::symbol::{InstrumentKind, Symbol};
use crate::time::{Date, MINUTE, Moment};

/// In session, a price older than this is stale. It covers a feed's delay and the cache's.
const AGE_MAX: i64 = 10 * MINUTE;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Tencent,
    Sina,
    Eastmoney,
    Tushare,
    Okx,
    Szse,
    Folder,
    Sample,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tencent => "腾讯",
            Self::Sina => "新浪",
            Self::Eastmoney => "东方财富",
            Self::Tushare => "Tushare",
            Self::Okx => "OKX",
            Self::Szse => "深交所",
            Self::Folder => "本地文件",
            Self::Sample => "示例数据（非真实行情）",
        })
    }
}

// Plain comments, since documented variants would make the schema a `oneOf`, which Dify cannot read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TradingState {
    // Nothing has traded today, and the price is the previous close.
    PreOpen,
    Trading,
    Closed,
    Suspended,
    // Delisted, or not yet listed: the price is a leftover.
    NotListed,
    // A fund's published value.
    Nav,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub symbol: Symbol,
    pub name: String,
    pub price: Price,
    pub currency: String,
    /// 昨收；除权除息日为除权参考价
    pub prev_close: Option<Price>,
    pub change_pct: Option<Percent>,
    pub open: Option<Price>,
    pub high: Option<Price>,
    pub low: Option<Price>,
    /// 成交量（股或份）
    pub volume: Option<Traded>,
    pub amount: Option<Traded>,
    /// 没有涨跌停限制或无法确定时为 null
    pub limit_up: Option<Price>,
    pub limit_down: Option<Price>,
    pub state: TradingState,
    /// 价格对应的时间
    pub as_of: Moment,
    /// true 表示这不是最新价格
    pub stale: bool,
    pub source: Source,
    /// ETF 溢价率（%）
    #[serde(skip_serializing_if = "Option::is_none")]
    pub premium_pct: Option<Percent>,
    /// 场外基金的申购状态
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purchase_status: Option<String>,
    /// 货币基金的每万份收益（元），不是价格
    #[serde(skip_serializing_if = "Option::is_none")]
    pub income_per_10k: Option<f64>,
    /// 货币基金的七日年化收益率（%）
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yield_7d_pct: Option<f64>,
}

impl Quote {
    /// The state follows from `stamped`. A feed's stamp runs on past the close; the price does not.
    pub fn new(symbol: Symbol, name: &str, price: Price, stamped: Moment, source: Source) -> Self {
        let close = Moment::at(stamped.date(), CLOSE);
        let (state, as_of) = match symbol.kind() {
            InstrumentKind::Crypto => (TradingState::Trading, stamped),
            InstrumentKind::OpenFund => (TradingState::Nav, close),
            _ if stamped >= close => (TradingState::Closed, close),
            _ if stamped.time() < OPEN => (TradingState::PreOpen, stamped),
            _ => (TradingState::Trading, stamped),
        };
        Self {
            symbol,
            name: crate::instrument::tidy_name(name),
            price,
            currency: symbol.currency().to_owned(),
            prev_close: None,
            change_pct: None,
            open: None,
            high: None,
            low: None,
            volume: None,
            amount: None,
            limit_up: None,
            limit_down: None,
            state,
            as_of,
            stale: false,
            source,
            premium_pct: None,
            purchase_status: None,
            income_per_10k: None,
            yield_7d_pct: None,
        }
    }

    /// A money fund's unit stays at 1. Its figures are income per 10,000 units and the 7-day yield.
    pub fn of_money_fund(
        symbol: Symbol,
        name: &str,
        figures: [&str; 2],
        dated: Moment,
        source: Source,
    ) -> Self {
        let [income_per_10k, yield_7d_pct] =
            figures.map(|text| Some(parse_decimal(text)?.as_f64()));
        Self { income_per_10k, yield_7d_pct, ..Self::new(symbol, name, Price::ONE, dated, source) }
    }

    /// Sets the previous close, and the change and the rule book's limits that follow from it.
    /// A price beyond those limits shows that they are not the day's.
    pub fn moved_from(self, prev_close: Option<Price>) -> Self {
        let traded = [Some(self.price), self.high, self.low];
        let limits = prev_close
            .and_then(|close| price_limits(self.symbol, &self.name, self.as_of.date(), close))
            .filter(|limits| traded.into_iter().flatten().all(|price| limits.admit(price)));
        Self {
            prev_close,
            change_pct: prev_close.map(|close| self.price.change_from(close)),
            limit_up: limits.map(|limits| limits.up),
            limit_down: limits.map(|limits| limits.down),
            ..self
        }
    }

    pub fn without_limits(self) -> Self {
        Self { limit_up: None, limit_down: None, ..self }
    }

    pub fn limits(&self) -> Option<PriceLimits> {
        Some(PriceLimits { up: self.limit_up?, down: self.limit_down? })
    }

    /// The limits of a later `day`. A stock that had none may be a new listing that still has none.
    pub fn limits_on(&self, day: Date, reference: Price) -> Option<PriceLimits> {
        if self.symbol.is_stock() && self.limits().is_none() {
            return None;
        }
        price_limits(self.symbol, &self.name, day, reference)
    }

    /// The reference price over the close of `eve`, where that is the trading day before and
    /// something has gone ex since. No list of actions is as prompt.
    pub fn ex_ratio(&self, eve: &Bar, calendar: &Calendar) -> Option<Decimal> {
        let reference = self.prev_close?;
        let follows = calendar.previous(self.as_of.date()) == Some(eve.date);
        let has_gone_ex = self.symbol.is_on_exchange() && follows && reference != eve.close;
        has_gone_ex.then(|| reference.decimal() / eve.close.decimal())
    }

    /// Holds the day so far to the same checks as a bar.
    pub fn check(&self) -> Result<(), Flaw> {
        let (Some(open), Some(high), Some(low)) = (self.open, self.high, self.low) else {
            return Ok(());
        };
        let (date, close, volume, amount) =
            (self.as_of.date(), self.price, self.volume, self.amount);
        let bar = Bar { date, open, high, low, close, volume, amount };
        bar.check().and_then(|()| bar.check_units(self.symbol))
    }

    /// Whether the market has moved on since this price.
    pub fn is_behind(&self, calendar: &Calendar, now: Moment) -> bool {
        let traded = calendar.last_traded(now);
        match self.state {
            _ if self.symbol.kind() == InstrumentKind::Crypto => now.since(self.as_of) > AGE_MAX,
            TradingState::Nav => calendar.days_behind(self.symbol, self.as_of.date(), now) > 0,
            TradingState::Suspended | TradingState::NotListed => self.as_of.date() < traded.date(),
            _ if matches!(calendar.phase(now), Phase::Trading | Phase::Lunch) => {
                // The clock of trading stops over lunch, so 11:30 is still fresh at 13:01.
                let earlier = calendar.last_traded(traded.plus(-AGE_MAX));
                self.as_of.date() < now.date() || self.as_of < earlier
            }
            _ => self.as_of < traded,
        }
    }

    /// What the price is, in a word.
    pub fn label(&self) -> &'static str {
        match self.state {
            TradingState::PreOpen => "开盘前",
            TradingState::Trading => "现价",
            TradingState::Closed => "收盘",
            TradingState::Suspended | TradingState::NotListed => "停牌前",
            TradingState::Nav => "净值",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{moment, price, symbol};

    fn is_behind(stamped: &str, now: &str) -> bool {
        let at = |time| moment(&format!("2026-10-{time}"));
        Quote::new(symbol("600519.SH"), "", price("10"), at(stamped), Source::Tencent)
            .is_behind(&Calendar::default(), at(now))
    }

    #[test]
    fn a_price_is_fresh_until_the_market_moves_on() {
        assert!(!is_behind("16 16:14", "19 09:20"), "Friday's close, on Monday before the open");
        assert!(is_behind("16 16:14", "19 09:31"));
        assert!(!is_behind("19 10:00", "19 10:09") && is_behind("19 10:00", "19 10:11"));
        assert!(!is_behind("19 11:30", "19 13:01"));
        assert!(is_behind("19 14:59", "19 15:00"), "a price before the close is not the close");
    }
}
