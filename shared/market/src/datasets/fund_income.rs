use futures::FutureExt;
use panqian_domain::calendar::NAV_PUBLISHED;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, HOUR, Moment};
use rust_decimal::Decimal;

use crate::dataset::{Dataset, Parser};
use crate::providers::eastmoney::funds;

/// A money fund's income for 10,000 units on each day, oldest first.
pub struct FundIncome;

impl Dataset for FundIncome {
    type Key = Symbol;
    type Item = (Date, Decimal);

    const NAME: &str = "fund_income";
    const TITLE: &str = "每万份收益";
    const SOURCES: &[(Source, Parser<Self>)] =
        &[(Source::Eastmoney, |fetcher, fund, _| funds::income(fetcher, fund).boxed())];
    const FRESH_FOR: i64 = HOUR;
    const PROBE_KEY: &str = "000198.OF";

    fn check(fund: Symbol) -> Result<()> {
        match fund.kind() {
            InstrumentKind::OpenFund => Ok(()),
            _ => Err(invalid(format!("{fund} 不是场外基金"))),
        }
    }

    fn known_from(&(day, _): &(Date, Decimal)) -> Moment {
        Moment::at(day, NAV_PUBLISHED)
    }
}
