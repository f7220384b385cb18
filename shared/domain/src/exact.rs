//! The whole numbers that the rules reckon in. A sweep makes millions of fills, and decimal
//! arithmetic would cost more than all the rest of it.

use rust_decimal::Decimal;

use crate::amount::Money;
use crate::money::scaled;

pub type Fen = i64;
/// A count of an instrument's smallest part: a share, or a hundred-millionth of a coin.
pub type Parts = i128;

/// Prices and rates are counted in hundred-millionths.
pub const ONE: i64 = 100_000_000;

/// `count × each ÷ PER`, rounded half up, for figures that are not negative.
#[inline]
pub fn times<const PER: i64>(count: i128, each: i64) -> i64 {
    let narrow = i64::try_from(count).ok().and_then(|count| count.checked_mul(each));
    match narrow.and_then(|product| product.checked_add(PER / 2)) {
        Some(product) => product / PER,
        None => {
            let product = count.saturating_mul(each.into()).saturating_add((PER / 2).into());
            // Far more than any account holds, and still safe to add fees to.
            (product / i128::from(PER)).min((i64::MAX / 1024).into()) as i64
        }
    }
}

pub fn fen(sum: Decimal) -> Fen {
    scaled(sum, 2).clamp((i64::MIN / 1024).into(), (i64::MAX / 1024).into()) as Fen
}

pub fn money(fen: Fen) -> Money {
    Money::new(Decimal::new(fen, 2))
}
