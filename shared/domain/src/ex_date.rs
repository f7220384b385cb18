//! A stock's dividend or bonus issue, once its date is set.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::time::Date;

/// At least one of `cash` and `new_shares` is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExDate {
    /// The first session in which a buyer no longer gets the payout.
    pub date: Date,
    /// The date of the notice that set `date`, where the source gives it.
    pub announced: Option<Date>,
    /// Yuan for each share held, before tax.
    pub cash: Decimal,
    /// Bonus and transferred shares for each share held.
    pub new_shares: Decimal,
}
