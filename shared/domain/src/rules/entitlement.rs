//! What a dividend, bonus issue or split does to a position.

use rust_decimal::Decimal;

use crate::amount::{Money, Shares};
use crate::money::Price;
use crate::series::Effect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entitlement {
    /// The whole position from the ex-date on.
    pub shares: Shares,
    /// Paid on the ex-date, before tax.
    pub cash: Money,
}

/// What `held` shares become, where `close` is the last before the ex-date. Their worth is kept:
/// a fraction of a share is paid in cash, and an action known only by its ratio is reinvested.
///
/// `None` for an action that would leave the shares worth nothing, which is bad data.
pub fn entitlement(held: Shares, close: Price, effect: Effect) -> Option<Entitlement> {
    let reference = effect.applied_to(close.decimal()).and_then(Price::new)?.decimal();
    let held = held.decimal();
    let (exact, paid) = match effect {
        Effect::Payout { cash, new_shares } => {
            (held.checked_mul(Decimal::ONE + new_shares)?, held.checked_mul(cash)?)
        }
        Effect::Ratio(ratio) => (held.checked_div(ratio)?, Decimal::ZERO),
    };
    Some(Entitlement {
        shares: Shares::checked(exact.floor())?,
        cash: Money::checked(paid.checked_add(exact.fract() * reference)?)?,
    })
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;
    use crate::fixtures::price;

    #[track_caller]
    fn check(held: i64, close: &str, effect: Effect, expected: &str) {
        let due = entitlement(held.into(), price(close), effect).unwrap();
        assert_eq!(format!("{} and {}", due.shares, due.cash), expected);
    }

    #[test]
    fn a_position_keeps_its_worth() {
        let payout = |cash, new_shares| Effect::Payout { cash, new_shares };
        check(100, "385.90", payout(dec!(2.52), dec!(0.8)), "180 and 252.00");
        check(10_000, "1.2", payout(dec!(0), dec!(1)), "20000 and 0.00");
        check(101, "15", payout(dec!(0), dec!(0.5)), "151 and 5.00");
        check(1_000, "1", payout(dec!(0), dec!(-0.75)), "250 and 0.00");
        check(100, "20", Effect::Ratio(dec!(0.9)), "111 and 2.00");
        assert_eq!(entitlement(100.into(), price("1"), payout(dec!(1), dec!(0))), None);
    }
}
