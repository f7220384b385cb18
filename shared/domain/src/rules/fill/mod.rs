//! The one fill function, for backtests, paper trading and the gate.

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fees::Tariff;
use super::{Commission, Fees, Lot, Side, sells_same_day};
use crate::amount::{Money, Shares};
use crate::exact::{Fen, ONE, Parts, fen, money, times};
use crate::limits::PriceLimits;
use crate::money::{Price, scaled};
use crate::refusal::{Result, invalid};
use crate::symbol::{InstrumentKind, Symbol};
use crate::time::Date;

const COIN_PLACES: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Costs {
    /// `None` is [`Commission::usual_for`] the instrument.
    pub commission: Option<Commission>,
    /// How far a fill is from the market's price, in basis points, rounded up to a tick.
    pub slippage_bps: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FillRequest<S = Shares> {
    pub side: Side,
    pub shares: S,
    /// `None` for a market order.
    pub limit: Option<Price>,
}

/// The market that an order meets.
#[derive(Clone, Copy, Debug)]
pub struct TradingSession {
    pub day: Date,
    /// `None` in a suspension.
    pub price: Option<Price>,
    pub limits: Option<PriceLimits>,
}

/// What an account has free for one order.
#[derive(Clone, Copy, Debug, Default)]
pub struct BuyingPower<M = Money, S = Shares> {
    pub cash: M,
    pub held: S,
    /// The part of `held` that T+1 may hold back.
    pub bought_today: S,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fill {
    pub side: Side,
    pub shares: Shares,
    pub price: Price,
    pub gross: Money,
    pub fees: Fees,
}

impl Fill {
    /// The change in the account's cash: negative for a purchase.
    pub fn cash(&self) -> Money {
        let gross = if self.side == Side::Buy { -self.gross } else { self.gross };
        gross - Money::new(self.fees.total())
    }
}

/// A fill in whole numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntegerFill {
    pub side: Side,
    pub parts: Parts,
    pub price: Price,
    pub gross: Fen,
    pub charges: [Fen; 3],
}

impl IntegerFill {
    #[inline]
    pub fn fees(&self) -> Fen {
        self.charges.iter().sum()
    }

    #[inline]
    pub fn cash(&self) -> Fen {
        (if self.side == Side::Buy { -self.gross } else { self.gross }) - self.fees()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfilled {
    #[error("数量应大于 0")]
    NoShares,
    #[error("数量不合交易单位：至少 {} 股，按 {} 股递增；零股须一次卖出", .0.minimum, .0.step)]
    OddLot(Lot),
    #[error("价格应为最小变动单位 {tick} 的整数倍")]
    OffTick { tick: Decimal },
    #[error("价格超出涨跌停范围 {} 至 {}", .0.down, .0.up)]
    OutsideLimits(PriceLimits),
    #[error("资金不足：含费用需要 {needed}，可用 {cash}")]
    NotEnoughCash { needed: Money, cash: Money },
    #[error("持仓 {held}，少于委托的 {wanted}")]
    NotHeld { wanted: Shares, held: Shares },
    #[error("持仓 {held} 股，今日可卖 {sellable} 股：当日买入的须到下一交易日才能卖出（T+1）")]
    NotYetSellable { held: Shares, sellable: Shares },
    #[error("停牌，无法成交")]
    Suspended,
    #[error("涨停，买不到")]
    LimitUp,
    #[error("跌停，卖不出")]
    LimitDown,
    #[error("现价 {price} 未达到委托价")]
    NotReached { price: Price },
}

impl Unfilled {
    /// Whether the order is sound, and only the market stands in its way.
    pub fn may_wait(self) -> bool {
        matches!(self, Self::Suspended | Self::LimitUp | Self::LimitDown | Self::NotReached { .. })
    }
}

/// The rules and costs of trading one instrument.
#[derive(Clone, Copy, Debug)]
pub struct Rulebook {
    /// `None` for a coin, which trades in fractions.
    lot: Option<Lot>,
    tick: i64,
    sells_same_day: bool,
    tariff: Tariff,
    slippage: i64,
}

impl Rulebook {
    pub fn new(symbol: Symbol, name: &str, costs: Costs) -> Result<Self> {
        let untraded = |what| Err(invalid(format!("{symbol} 是{what}，可改用对应的 ETF")));
        match symbol.kind() {
            InstrumentKind::Index => untraded("指数，不能买卖"),
            InstrumentKind::OpenFund => untraded("场外基金，不在交易所买卖"),
            InstrumentKind::Stock(_) | InstrumentKind::ListedFund | InstrumentKind::Crypto => {
                Ok(Self {
                    lot: Lot::of(symbol),
                    tick: ONE / 10_i64.pow(symbol.tick_places()),
                    sells_same_day: sells_same_day(symbol, name),
                    tariff: Tariff::new(
                        symbol,
                        costs.commission.unwrap_or_else(|| Commission::usual_for(symbol)),
                    ),
                    slippage: i64::from(costs.slippage_bps) * (ONE / 10_000),
                })
            }
        }
    }

    /// Fills the whole order at the session's price, or says why not.
    pub fn fill(
        &self,
        order: FillRequest,
        session: TradingSession,
        buying_power: BuyingPower,
    ) -> Result<Fill, Unfilled> {
        let deal =
            self.deal(self.exact_order(order)?, session, self.exact_buying_power(buying_power))?;
        Ok(self.written(deal))
    }

    /// Whether the order may be placed, though it may have to wait. Gives the fill at its limit
    /// price, or for a market order at the session's, which is what to reserve for it.
    pub fn admit(
        &self,
        order: FillRequest,
        session: TradingSession,
        buying_power: BuyingPower,
    ) -> Result<Fill, Unfilled> {
        let (order, buying_power) =
            (self.exact_order(order)?, self.exact_buying_power(buying_power));
        self.check_terms(order, session, buying_power)?;
        let market = session.price.ok_or(Unfilled::Suspended)?;
        let price = order.limit.unwrap_or_else(|| self.slipped(order.side, market, session));
        Ok(self.written(self.paid_for(order, price, session.day, buying_power.cash)?))
    }

    /// The most that `budget` buys at the session's price, with slippage and fees. May be none.
    pub fn affordable(&self, budget: Money, session: TradingSession) -> Shares {
        self.shares(self.parts_within(fen(budget.decimal()), session))
    }

    /// How much of a position may be sold today.
    pub fn sellable(&self, buying_power: BuyingPower) -> Shares {
        self.shares(self.free_parts(self.exact_buying_power(buying_power)))
    }

    #[inline]
    pub fn deal(
        &self,
        order: FillRequest<Parts>,
        session: TradingSession,
        buying_power: BuyingPower<Fen, Parts>,
    ) -> Result<IntegerFill, Unfilled> {
        self.check_terms(order, session, buying_power)?;
        let market = session.price.ok_or(Unfilled::Suspended)?;
        // At a limit the queue is long, and an order that joins it now is at the back.
        match (order.side, session.limits) {
            (Side::Buy, Some(limits)) if market >= limits.up => return Err(Unfilled::LimitUp),
            (Side::Sell, Some(limits)) if market <= limits.down => return Err(Unfilled::LimitDown),
            _ => {}
        }
        let slipped = self.slipped(order.side, market, session);
        let price = match (order.side, order.limit) {
            (_, None) => slipped,
            (Side::Buy, Some(limit)) if market <= limit => slipped.min(limit),
            (Side::Sell, Some(limit)) if market >= limit => slipped.max(limit),
            _ => return Err(Unfilled::NotReached { price: market }),
        };
        self.paid_for(order, price, session.day, buying_power.cash)
    }

    #[inline]
    fn check_terms(
        &self,
        FillRequest { side, shares: parts, limit }: FillRequest<Parts>,
        session: TradingSession,
        buying_power: BuyingPower<Fen, Parts>,
    ) -> Result<(), Unfilled> {
        if parts <= 0 {
            return Err(Unfilled::NoShares);
        }
        if side == Side::Sell && parts > self.free_parts(buying_power) {
            let held = self.shares(buying_power.held);
            return Err(if parts > buying_power.held {
                Unfilled::NotHeld { wanted: self.shares(parts), held }
            } else {
                Unfilled::NotYetSellable {
                    held,
                    sellable: self.shares(self.free_parts(buying_power)),
                }
            });
        }
        if let Some(lot) = self.lot {
            let whole_lots = match side {
                Side::Buy => lot.can_buy(parts as u64),
                Side::Sell => lot.can_sell(parts as u64, self.free_parts(buying_power) as u64),
            };
            if !whole_lots {
                return Err(Unfilled::OddLot(lot));
            }
        }
        match (limit, session.limits) {
            (Some(limit), _) if limit.units() % self.tick != 0 => {
                Err(Unfilled::OffTick { tick: Decimal::new(self.tick, 8).normalize() })
            }
            (Some(limit), Some(limits)) if !limits.admit(limit) => {
                Err(Unfilled::OutsideLimits(limits))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn free_parts(&self, buying_power: BuyingPower<Fen, Parts>) -> Parts {
        if self.sells_same_day {
            buying_power.held
        } else {
            (buying_power.held - buying_power.bought_today).max(0)
        }
    }

    #[inline]
    fn slipped(&self, side: Side, market: Price, session: TradingSession) -> Price {
        if self.slippage == 0 {
            return market;
        }
        let by = times::<ONE>(market.units().into(), self.slippage).unsigned_abs();
        let by = by.next_multiple_of(self.tick.unsigned_abs()).cast_signed();
        let moved = Price::from_units(market.units() + if side == Side::Buy { by } else { -by });
        let moved = moved.unwrap_or(market);
        let limits = session.limits.filter(|limits| limits.admit(market));
        limits.map_or(moved, |limits| moved.clamp(limits.down, limits.up))
    }

    #[inline]
    fn paid_for(
        &self,
        order: FillRequest<Parts>,
        price: Price,
        day: Date,
        cash: Fen,
    ) -> Result<IntegerFill, Unfilled> {
        let deal = self.priced(order.side, order.shares, price, day);
        if deal.cash() < 0 && cash + deal.cash() < 0 {
            return Err(Unfilled::NotEnoughCash { needed: money(-deal.cash()), cash: money(cash) });
        }
        Ok(deal)
    }

    #[inline]
    fn priced(&self, side: Side, parts: Parts, price: Price, day: Date) -> IntegerFill {
        let gross = self.worth(parts, price);
        IntegerFill { side, parts, price, gross, charges: self.tariff.charges(side, gross, day) }
    }

    #[inline]
    pub fn worth(&self, parts: Parts, price: Price) -> Fen {
        match self.lot {
            Some(_) => times::<{ ONE / 100 }>(parts, price.units()),
            None => times::<{ ONE / 100 * ONE }>(parts, price.units()),
        }
    }

    /// What one part is worth, in fen, for statistics.
    pub fn mark(&self, price: Price) -> f64 {
        price.units() as f64 / if self.lot.is_some() { 1e6 } else { 1e14 }
    }

    pub fn parts_within(&self, budget: Fen, session: TradingSession) -> Parts {
        let Some(market) = session.price else { return 0 };
        let price = self.slipped(Side::Buy, market, session);
        // Rounding moves the cost by under two fen, so this starts just above the answer.
        let mut gross = self.tariff.gross_within(budget, session.day) as Fen + 2;
        loop {
            let parts = self.parts_worth(gross, price);
            let deal = self.priced(Side::Buy, parts, price, session.day);
            if parts == 0 || -deal.cash() <= budget {
                return parts;
            }
            gross = deal.gross.min(gross) - 1;
        }
    }

    /// The whole lots that are worth `sum` or less at `price`.
    #[inline]
    pub fn parts_worth(&self, sum: Fen, price: Price) -> Parts {
        let sum = Parts::from(sum.max(0)) * Parts::from(ONE / 100);
        match self.lot {
            None => sum * Parts::from(ONE) / Parts::from(price.units()),
            Some(Lot { minimum, step }) => {
                let step = Parts::from(step);
                let parts = sum / (Parts::from(price.units()) * step) * step;
                if parts < minimum.into() { 0 } else { parts }
            }
        }
    }

    pub fn shares(&self, parts: Parts) -> Shares {
        let places = if self.lot.is_some() { 0 } else { COIN_PLACES };
        Shares::new(Decimal::try_from_i128_with_scale(parts, places).unwrap_or(Decimal::MAX))
    }

    pub fn parts(&self, shares: Shares) -> Parts {
        match self.lot {
            Some(_) => scaled(shares.decimal().trunc(), 0),
            None => scaled(shares.decimal(), COIN_PLACES),
        }
    }

    pub(crate) fn written(&self, deal: IntegerFill) -> Fill {
        Fill {
            side: deal.side,
            shares: self.shares(deal.parts),
            price: deal.price,
            gross: money(deal.gross),
            fees: Fees::from_fen(deal.charges),
        }
    }

    fn exact_order(&self, order: FillRequest) -> Result<FillRequest<Parts>, Unfilled> {
        match self.lot {
            Some(lot) if order.shares.is_positive() && order.shares.whole().is_none() => {
                Err(Unfilled::OddLot(lot))
            }
            _ => Ok(FillRequest {
                side: order.side,
                shares: self.parts(order.shares),
                limit: order.limit,
            }),
        }
    }

    pub fn exact_buying_power(&self, buying_power: BuyingPower) -> BuyingPower<Fen, Parts> {
        BuyingPower {
            cash: fen(buying_power.cash.decimal()),
            held: self.parts(buying_power.held),
            bought_today: self.parts(buying_power.bought_today),
        }
    }
}

#[cfg(test)]
mod tests;
