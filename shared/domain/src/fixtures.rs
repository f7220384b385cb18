//! Short spellings for the values that tests need.

use proptest::test_runner::{Config, RngSeed};

use crate::calendar::Calendar;
use crate::money::Price;
use crate::series::{Action, Bar, Effect, Series};
use crate::symbol::Symbol;
use crate::time::{Moment, date};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(920), failure_persistence: None, ..Config::default() }
}

pub fn price(text: &str) -> Price {
    Price::parse(text).unwrap()
}

pub fn symbol(text: &str) -> Symbol {
    text.parse().unwrap()
}

/// `2026-08-03 09:20`, in Beijing.
pub fn moment(text: &str) -> Moment {
    format!("{text}+08:00").parse().unwrap()
}

/// One bar a trading day from 2026-10-09, with no actions.
pub fn series(code: &str, closes: &[f64]) -> Series {
    let days = std::iter::successors(Some(date(2026, 10, 9)), |&day| Calendar::default().next(day));
    let bars = days.zip(closes).map(|(day, &close)| Bar::of_nav(day, close.try_into().unwrap()));
    Series::new(symbol(code), bars.collect()).unwrap().with_actions(Vec::new())
}

pub fn payout(series: Series, at: usize, cash: &str, new_shares: &str) -> Series {
    let effect =
        Effect::Payout { cash: cash.parse().unwrap(), new_shares: new_shares.parse().unwrap() };
    let ex_date = series.bars()[at].date;
    series.with_actions(vec![Action { ex_date, effect }])
}
