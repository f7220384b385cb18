//! What a trade on an exchange costs. Each fee is rounded to the fen by itself.

use std::fmt;

use rust_decimal::serde::float;
use rust_decimal::{Decimal, dec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::exact::{Fen, ONE, fen, times};
use crate::money::scaled;
use crate::symbol::{InstrumentKind, Symbol};
use crate::time::{Date, date};

/// From each day on, what a buyer and a seller of A-shares pay, in basis points. Newest first.
const STAMP_DUTY: [(Date, i64, i64); 9] = [
    (date(2023, 8, 28), 0, 5),
    (date(2008, 9, 19), 0, 10),
    (date(2008, 4, 24), 10, 10),
    (date(2007, 5, 30), 30, 30),
    (date(2005, 1, 24), 10, 10),
    (date(2001, 11, 16), 20, 20),
    (date(1998, 6, 12), 40, 40),
    (date(1997, 5, 12), 50, 50),
    (Date::MIN, 30, 30),
];
/// The rate before it dates from August 2015, and stands in for the earlier ones too.
const TRANSFER_FEE_HALVES: Date = date(2022, 4, 29);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Buy,
    Sell,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Buy => "买入",
            Self::Sell => "卖出",
        })
    }
}

/// The broker's own charge, which includes the exchange's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Commission {
    #[serde(with = "float")]
    #[schemars(with = "f64")]
    pub rate: Decimal,
    #[serde(with = "float")]
    #[schemars(with = "f64")]
    pub minimum: Decimal,
}

impl Default for Commission {
    fn default() -> Self {
        Self { rate: dec!(0.00025), minimum: dec!(5) }
    }
}

impl Commission {
    /// What a small account commonly pays: the default, or a coin exchange's 0.1%.
    pub fn usual_for(symbol: Symbol) -> Self {
        match symbol.kind() {
            InstrumentKind::Crypto => Self { rate: dec!(0.001), minimum: Decimal::ZERO },
            _ => Self::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fees {
    #[serde(with = "float")]
    #[schemars(with = "f64")]
    pub commission: Decimal,
    #[serde(with = "float")]
    #[schemars(with = "f64")]
    pub stamp_duty: Decimal,
    #[serde(with = "float")]
    #[schemars(with = "f64")]
    pub transfer: Decimal,
}

impl Fees {
    pub fn total(self) -> Decimal {
        self.commission + self.stamp_duty + self.transfer
    }

    pub(super) fn from_fen(charges: [Fen; 3]) -> Self {
        let [commission, stamp_duty, transfer] = charges.map(|fen| Decimal::new(fen, 2));
        Self { commission, stamp_duty, transfer }
    }
}

pub fn fees(symbol: Symbol, side: Side, gross: Decimal, day: Date, broker: Commission) -> Fees {
    Fees::from_fen(Tariff::new(symbol, broker).charges(side, fen(gross), day))
}

/// One instrument's fees at one broker.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tariff {
    rate: i64,
    minimum: Fen,
    taxed: bool,
}

impl Tariff {
    pub fn new(symbol: Symbol, broker: Commission) -> Self {
        let rate = scaled(broker.rate.clamp(Decimal::ZERO, Decimal::ONE), 8) as i64;
        Self { rate, minimum: fen(broker.minimum), taxed: symbol.is_stock() }
    }

    /// Commission, stamp duty and transfer fee.
    #[inline]
    pub fn charges(self, side: Side, gross: Fen, day: Date) -> [Fen; 3] {
        let [commission, stamp_duty, transfer] =
            self.rates(side, day).map(|rate| times::<ONE>(gross.into(), rate));
        [commission.max(self.minimum), stamp_duty, transfer]
    }

    /// The greatest purchase that `budget` pays for with its fees, to within their rounding.
    #[inline]
    pub fn gross_within(self, budget: Fen, day: Date) -> f64 {
        let [commission, stamp_duty, transfer] = self.rates(Side::Buy, day);
        let gross = |sum: Fen, rate: i64| sum as f64 / (1.0 + rate as f64 * 1e-8);
        let levies = stamp_duty + transfer;
        gross(budget, commission + levies).min(gross(budget - self.minimum, levies))
    }

    #[inline]
    fn rates(self, side: Side, day: Date) -> [i64; 3] {
        if !self.taxed {
            return [self.rate, 0, 0];
        }
        let in_force = STAMP_DUTY.iter().find(|&&(since, ..)| since <= day);
        let &(_, buyer, seller) = in_force.expect("the last row has no beginning");
        let stamp_duty = (if side == Side::Buy { buyer } else { seller }) * (ONE / 10_000);
        let transfer = if day < TRANSFER_FEE_HALVES { ONE / 50_000 } else { ONE / 100_000 };
        [self.rate, stamp_duty, transfer]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::symbol;

    fn total(code: &str, side: Side, gross: Decimal, day: &str) -> Decimal {
        fees(symbol(code), side, gross, day.parse().unwrap(), Commission::default()).total()
    }

    #[test]
    fn fees_follow_the_instrument_the_side_and_the_date() {
        assert_eq!(
            dec!(135060) - total("600519.SH", Side::Sell, dec!(135060), "2026-07-31"),
            dec!(134957.35)
        );
        assert_eq!(total("000001.SZ", Side::Buy, dec!(11400), "2026-10-19"), dec!(5.11));
        assert_eq!(total("513100.SH", Side::Sell, dec!(1520), "2026-10-19"), dec!(5));
        assert_eq!(total("600519.SH", Side::Sell, dec!(100000), "2022-04-28"), dec!(127));
        assert_eq!(total("600519.SH", Side::Sell, dec!(100000), "2023-08-25"), dec!(126));
        assert_eq!(total("600519.SH", Side::Sell, dec!(100000), "2023-08-28"), dec!(76));
    }

    #[test]
    fn both_sides_paid_stamp_duty_until_september_2008() {
        let check = |day: &str, expected: [i64; 2]| {
            let (stock, broker) = (symbol("600519.SH"), Commission::default());
            let duty = |side| fees(stock, side, dec!(100000), day.parse().unwrap(), broker);
            let paid = [Side::Buy, Side::Sell].map(|side| duty(side).stamp_duty);
            assert_eq!(paid, expected.map(Decimal::from), "{day}");
        };
        check("2001-11-15", [400, 400]);
        check("2005-01-21", [200, 200]);
        check("2007-05-29", [100, 100]);
        check("2007-05-30", [300, 300]);
        check("2008-09-18", [100, 100]);
        check("2008-09-19", [0, 100]);
    }
}
