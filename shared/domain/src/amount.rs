//! Exact sums of money and counts of shares.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use crate::money::{Percent, Price, round_half_up};

/// Keeps a figure within the digits that a JSON number carries, and products far from overflow.
const FIGURE_MAX: i64 = 10_i64.pow(13);

macro_rules! amount {
    ($(#[$doc:meta])* $name:ident, $places:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Decimal);

        impl $name {
            pub const ZERO: Self = Self(Decimal::ZERO);

            /// Rounds half up.
            pub fn new(value: Decimal) -> Self {
                Self(round_half_up(value, $places))
            }

            /// For a figure from outside. `None` at ten trillion or beyond.
            pub fn checked(value: Decimal) -> Option<Self> {
                (value.abs() < FIGURE_MAX.into()).then(|| Self::new(value))
            }

            pub fn decimal(self) -> Decimal {
                self.0
            }

            pub fn abs(self) -> Self {
                Self(self.0.abs())
            }

            pub fn is_zero(self) -> bool {
                self.0.is_zero()
            }

            pub fn is_positive(self) -> bool {
                self > Self::ZERO
            }
        }

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
        }

        impl Neg for $name {
            type Output = Self;
            fn neg(self) -> Self {
                Self::ZERO - self
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                self.0 += other.0;
            }
        }

        impl SubAssign for $name {
            fn sub_assign(&mut self, other: Self) {
                self.0 -= other.0;
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self::ZERO, Add::add)
            }
        }

        impl From<i64> for $name {
            fn from(whole: i64) -> Self {
                Self(whole.into())
            }
        }

        impl From<$name> for f64 {
            fn from(amount: $name) -> Self {
                // Both are exact as floats, so their quotient is the float nearest to the figure.
                amount.0.mantissa() as f64 / 10_f64.powi(amount.0.scale() as i32)
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let value = crate::money::parse_decimal(&text.replace(',', "")).ok_or("应为数字")?;
                Self::checked(value).ok_or("数字过大")
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                match self.0.to_i64().filter(|_| self.0.is_integer()) {
                    Some(whole) => to.serialize_i64(whole),
                    None => to.serialize_f64((*self).into()),
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let value = rust_decimal::serde::float::deserialize(from)?;
                Self::checked(value).ok_or_else(|| serde::de::Error::custom("数字过大"))
            }
        }

        crate::described_as!($name, "number");
    };
}

amount! {
    /// A signed sum of money, to the fen.
    Money, 2
}

amount! {
    /// A signed count of shares, fund units or coins, to eight places.
    Shares, 8
}

amount! {
    /// What one share cost, which after sales and dividends can be negative.
    UnitCost, 8
}

amount! {
    /// A share of a whole, such as 0.12. It is written as a percentage.
    Weight, 6
}

impl Money {
    /// `None` on a base of zero or less, where a percentage means nothing.
    pub fn percent_of(self, base: Self) -> Option<Percent> {
        base.is_positive().then(|| Percent::new(self.0 / base.0 * Decimal::ONE_HUNDRED))
    }

    /// With its sign, as a change is written.
    pub fn signed(self) -> String {
        if self.is_positive() { format!("+{self}") } else { self.to_string() }
    }
}

/// With two places and thousands separators.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{:.2}", self.0.abs());
        for at in (1..text.len() - 3).rev().skip(2).step_by(3) {
            text.insert(at, ',');
        }
        write!(f, "{}{text}", if *self < Self::ZERO { "-" } else { "" })
    }
}

impl Shares {
    pub fn at(self, price: Price) -> Money {
        Money::new(self.0 * price.decimal())
    }

    pub fn rounded_down(value: Decimal, places: u32) -> Self {
        Self(value.round_dp_with_strategy(places, RoundingStrategy::ToZero))
    }

    /// `None` for a fraction or a negative count.
    pub fn whole(self) -> Option<u64> {
        self.0.to_u64().filter(|_| self.0.is_integer())
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.normalize().fmt(f)
    }
}

impl UnitCost {
    pub fn of(total: Decimal, shares: Shares) -> Option<Self> {
        Self::checked(total.checked_div(shares.0)?)
    }

    /// To the four places that brokers show.
    pub fn shown(self) -> Self {
        Self(round_half_up(self.0, 4))
    }
}

impl fmt::Display for UnitCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.4}", self.shown().0)
    }
}

impl Weight {
    pub const ONE: Self = Self(Decimal::ONE);

    /// Zero of a whole that is nothing.
    pub fn of(part: Money, whole: Money) -> Self {
        Self::new(part.0.checked_div(whole.0).unwrap_or_default())
    }

    pub fn of_percent(percent: Decimal) -> Self {
        Self::new(percent / Decimal::ONE_HUNDRED)
    }

    pub fn share_of(self, whole: Money) -> Money {
        Money::new(self.0 * whole.0)
    }
}

impl fmt::Display for Weight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}%", round_half_up(self.0 * Decimal::ONE_HUNDRED, 2))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    #[test]
    fn money_is_written_as_on_a_statement() {
        let written = |text: &str| text.parse::<Money>().unwrap().to_string();
        assert_eq!(written("-1234567.895"), "-1,234,567.90");
        assert_eq!(written("100000"), "100,000.00");
        assert_eq!(written("999.5"), "999.50");
        assert_eq!(written("-0.001"), "0.00");
    }

    #[test]
    fn every_sum_survives_json() {
        proptest!(seeded(), |(fen in -10_i64.pow(15) + 1..10_i64.pow(15))| {
            let money = Money::new(Decimal::new(fen, 2));
            let json = serde_json::to_string(&money).unwrap();
            prop_assert_eq!(serde_json::from_str::<Money>(&json).unwrap(), money);
        });
    }
}
