//! Exact prices and percentages.

use std::fmt;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

const PLACES: u32 = 8;
const UNIT: i64 = 10_i64.pow(PLACES);
/// Keeps a price within the 15 digits that a JSON number carries exactly.
const UNITS_MAX: i64 = 10_i64.pow(15);

/// A price or a fund's unit value, to eight places. Always positive and below ten million.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "f64", try_from = "f64")]
pub struct Price(i64);

impl Price {
    pub const ONE: Self = Self(UNIT);

    pub fn new(value: Decimal) -> Option<Self> {
        Self::from_units(scaled(value, PLACES).try_into().ok()?)
    }

    /// `None` for what is no price, such as the `0.00`, `-1` and `-` that feeds use for "none".
    pub fn parse(text: &str) -> Option<Self> {
        Self::new(parse_decimal(text)?)
    }

    pub fn decimal(self) -> Decimal {
        Decimal::new(self.0, PLACES).normalize()
    }

    pub fn change_from(self, base: Self) -> Percent {
        Percent::new((self.decimal() / base.decimal() - Decimal::ONE) * Decimal::ONE_HUNDRED)
    }

    /// In hundred-millionths.
    pub fn units(self) -> i64 {
        self.0
    }

    pub(crate) fn from_units(units: i64) -> Option<Self> {
        (1..UNITS_MAX).contains(&units).then_some(Self(units))
    }
}

impl From<Price> for f64 {
    fn from(price: Price) -> Self {
        price.0 as f64 / UNIT as f64
    }
}

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        Self::from_units((value * UNIT as f64).round() as i64).ok_or("价格应大于 0 且小于一千万")
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.decimal().fmt(f)
    }
}

crate::described_as!(Price, "number");

/// A signed percentage, to two places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Percent(#[serde(with = "rust_decimal::serde::float")] Decimal);

impl Percent {
    pub fn new(percent: Decimal) -> Self {
        Self(round_half_up(percent, 2).normalize())
    }

    pub fn parse(text: &str) -> Option<Self> {
        parse_decimal(text).map(Self::new)
    }

    pub fn decimal(self) -> Decimal {
        self.0
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 > Decimal::ZERO { "+" } else { "" };
        write!(f, "{sign}{:.2}%", self.0)
    }
}

crate::described_as!(Percent, "number");

/// A count of shares or a sum of money that changed hands. Never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Traded(#[serde(with = "rust_decimal::serde::float")] Decimal);

impl Traded {
    /// From a figure in `unit`s, such as lots of 100 shares.
    pub fn new(figure: Decimal, unit: u32) -> Option<Self> {
        let value = figure.checked_mul(unit.into())?;
        (value >= Decimal::ZERO).then(|| Self(value.normalize()))
    }

    pub fn parse(text: &str, unit: u32) -> Option<Self> {
        Self::new(parse_decimal(text)?, unit)
    }

    pub fn is_zero(self) -> bool {
        self.0.is_zero()
    }
}

impl From<u64> for Traded {
    fn from(count: u64) -> Self {
        Self(count.into())
    }
}

impl From<Traded> for f64 {
    fn from(traded: Traded) -> Self {
        traded.0.as_f64()
    }
}

impl Serialize for Traded {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0.to_u64().filter(|_| self.0.is_integer()) {
            Some(whole) => to.serialize_u64(whole),
            None => to.serialize_f64(self.0.as_f64()),
        }
    }
}

crate::described_as!(Traded, "number");

/// Rounds as the exchanges do. `round_dp` rounds half to even, and would put the limit after a
/// 10.35 close at 11.38, where the market trades at 11.39.
pub fn round_half_up(value: Decimal, places: u32) -> Decimal {
    value.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero)
}

pub fn parse_decimal(text: &str) -> Option<Decimal> {
    text.trim().parse().ok()
}

/// `value` as a count of its last decimal place, rounded half up.
#[inline]
pub fn scaled(value: Decimal, places: u32) -> i128 {
    let rounded = if value.scale() > places { round_half_up(value, places) } else { value };
    rounded.mantissa() * i128::from(10_i64.pow(places - rounded.scale()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{price, seeded};

    #[test]
    fn a_feeds_placeholders_are_not_prices() {
        for text in ["0.00", "-1", "-", "", "10000000", "99999999999999999999999999"] {
            assert_eq!(Price::parse(text), None, "{text}");
        }
    }

    #[test]
    fn changes_are_signed_and_rounded_half_up() {
        let change = |to, from| price(to).change_from(price(from)).to_string();
        assert_eq!(change("1442", "1435"), "+0.49%");
        assert_eq!(change("1442", "1400"), "+3.00%");
        assert_eq!(change("199.99", "200"), "-0.01%");
        assert_eq!(change("999.99", "1000"), "0.00%");
    }

    #[test]
    fn every_price_survives_json() {
        proptest!(seeded(), |(units in 1..UNITS_MAX)| {
            let json = serde_json::to_string(&Price(units)).unwrap();
            prop_assert_eq!(serde_json::from_str::<Price>(&json).unwrap(), Price(units));
            prop_assert_eq!(Price::parse(&json), Some(Price(units)));
        });
    }
}
