use futures::{FutureExt, TryFutureExt};
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{DAY, Moment, Time};

use crate::dataset::{Dataset, Parser};
use crate::providers::eastmoney::holdings;

/// What a fund has disclosed that it holds, oldest first. A provider gives only the newest.
pub struct FundDisclosures;

impl Dataset for FundDisclosures {
    type Key = Symbol;
    type Item = FundHoldings;

    const NAME: &str = "fund_holdings";
    const TITLE: &str = "持仓披露";
    const SOURCES: &[(Source, Parser<Self>)] = &[(Source::Eastmoney, |fetcher, fund, _| {
        holdings::latest(fetcher, fund).map_ok(|newest| vec![newest]).boxed()
    })];
    const FRESH_FOR: i64 = DAY;
    const PROBE_KEY: &str = "110022.OF";

    fn check(fund: Symbol) -> Result<()> {
        match fund.kind() {
            InstrumentKind::OpenFund | InstrumentKind::ListedFund => Ok(()),
            _ => Err(invalid(format!("{fund} 不是基金"))),
        }
    }

    /// A folder gives the quarter's end, and not the day of the report.
    fn known_from(holdings: &FundHoldings) -> Moment {
        Moment::at(holdings.as_of, Time::MIN)
    }
}
