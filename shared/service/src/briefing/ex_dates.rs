//! Gathers the ex-dates of the next few trading days.

use futures::StreamExt;
use panqian_domain::calendar::{days_after, is_weekend};
use panqian_domain::refusal::Code;
use panqian_domain::time::add_days;
use panqian_market::datasets::ExDates;
use panqian_market::{Dataset, Dated};
use panqian_messages::evidence::{ComingExDate, Evidence, ExDateOutlook};
use panqian_messages::report::DailyReport;

use super::Coverage;
use crate::market_view::MarketView;

const TRADING_DAYS: usize = 5;
const AT_ONCE: usize = 32;

pub(super) async fn gather(
    market_view: &MarketView<'_>,
    of: Coverage<'_>,
    evidence: &mut Evidence,
) {
    // A stock goes ex at the open, so today's date is still to come only in the morning.
    let eve = if of.session == DailyReport::Morning { add_days(of.day, -1) } else { of.day };
    let is_open = |&day: &_| market_view.calendar().is_open(day).unwrap_or(!is_weekend(day));
    let days: Vec<_> = days_after(eve).filter(is_open).take(TRADING_DAYS).collect();

    let stocks: Vec<_> = of.symbols.iter().copied().filter(|&it| ExDates::covers(it)).collect();
    let asked: Vec<_> = stocks.iter().map(|&stock| market_view.get::<ExDates>(stock)).collect();
    let answers: Vec<_> = futures::stream::iter(asked).buffered(AT_ONCE).collect().await;

    let (mut coming, mut unchecked) = (Vec::new(), 0);
    for (symbol, answer) in stocks.into_iter().zip(answers) {
        let Dated { value: plans, source, stale, .. } = match answer {
            Ok(dated) => dated,
            // This market has no such data at all, which is no news.
            Err(refusal) if refusal.code == Code::NoData => continue,
            Err(_) => {
                unchecked += 1;
                continue;
            }
        };
        let soon: Vec<_> = plans.into_iter().filter(|plan| days.contains(&plan.date)).collect();
        // An old answer does not show that nothing has been announced since.
        if stale && soon.is_empty() {
            unchecked += 1;
        }
        let name = evidence.name(symbol);
        coming.extend(soon.into_iter().map(|plan| ComingExDate {
            symbol,
            name: name.into(),
            plan,
            source,
            stale,
        }));
    }
    coming.sort_by_key(|it| it.plan.date);
    // Silence has to mean that there are none, and not that they could not be had.
    if !coming.is_empty() || unchecked > 0 {
        evidence.ex_dates = Some(ExDateOutlook { coming, unchecked });
    }
}
