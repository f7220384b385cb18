//! What a trade on an exchange costs. Each fee is rounded to the fen by itself.

use rust_decimal::{Decimal, dec};

use crate::money::round_half_up;
use crate::symbol::Symbol;
use crate::time::{Date, date};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Buy,
    Sell,
}

/// The broker's own charge, which includes the exchange's.
#[derive(Clone, Copy, Debug)]
pub struct Commission {
    pub rate: Decimal,
    pub minimum: Decimal,
}

impl Default for Commission {
    fn default() -> Self {
        Self { rate: dec!(0.00025), minimum: dec!(5) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fees {
    pub commission: Decimal,
    pub stamp_duty: Decimal,
    pub transfer: Decimal,
}

impl Fees {
    pub fn total(self) -> Decimal {
        self.commission + self.stamp_duty + self.transfer
    }
}

/// Trades before 2008-09-19 (stamp duty) and 2015-08-01 (transfer fee) pay the rates of those days.
pub fn fees(symbol: Symbol, side: Side, gross: Decimal, day: Date, broker: Commission) -> Fees {
    let stamp_rate = if day < date(2023, 8, 28) { dec!(0.001) } else { dec!(0.0005) };
    let transfer_rate = if day < date(2022, 4, 29) { dec!(0.00002) } else { dec!(0.00001) };
    let charge = |rate, due| if due { round_half_up(gross * rate, 2) } else { Decimal::ZERO };
    Fees {
        commission: charge(broker.rate, true).max(broker.minimum),
        stamp_duty: charge(stamp_rate, symbol.is_stock() && side == Side::Sell),
        transfer: charge(transfer_rate, symbol.is_stock()),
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
    }
}
