//! The made-up market, apart from any provider's format.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use panqian_domain::calendar::{Calendar, is_weekend};
use panqian_domain::directory::Directory;
use panqian_domain::quote::Source;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};

use super::service::Throttle;
use super::{Mood, Service};

/// What the providers know, for a test to change.
#[derive(Default)]
pub struct Facts {
    pub moods: HashMap<Source, Mood>,
    pub service_moods: HashMap<Service, Mood>,
    pub latency: Duration,
    pub throttle: Option<Throttle>,
    pub closes: HashMap<(Symbol, Date), f64>,
    pub trades: HashMap<Symbol, BTreeMap<Moment, f64>>,
    /// Oldest first.
    pub payouts: HashMap<Symbol, Vec<Payout>>,
    pub names: HashMap<Symbol, String>,
    /// The last day of trading before a suspension.
    pub suspended_after: HashMap<Symbol, Date>,
    pub unknown: Vec<Symbol>,
    /// Bars end here, while quotes go on.
    pub bars_end: Option<Date>,
    pub lacks_quotes: bool,
    /// Days that only Tencent has wrong.
    pub tencent_slips: Vec<Date>,
    /// Each feeder fund's ETF.
    pub feeders: HashMap<Symbol, Symbol>,
    /// The mobile API then says that it is busy, inside an HTTP 200.
    pub is_mobile_busy: bool,
    pub calendar_end: Option<Date>,
    pub requests: Vec<String>,
    /// The requests that were refused for coming too fast.
    pub throttled: Vec<String>,
}

/// A dividend, bonus issue or split, for each share.
#[derive(Clone, Debug)]
pub struct Payout {
    /// The first day on which the price shows it.
    pub ex_date: Date,
    /// The day on which a fund's value shows it. Its page has it from 20:00 then.
    pub nav_date: Date,
    pub cash: f64,
    pub new_shares: f64,
    /// Tencent's words for a stock's plan, where they are not the usual ones.
    pub note: Option<&'static str>,
}

impl Payout {
    pub fn cash(ex_date: &str, cash: f64) -> Self {
        let ex_date = ex_date.parse().unwrap();
        Self { ex_date, nav_date: ex_date, cash, new_shares: 0.0, note: None }
    }

    /// One share becomes `into`. An ETF's value shows that the evening before its price does.
    pub fn split(ex_date: &str, into: f64) -> Self {
        let on_the_day = Self::cash(ex_date, 0.0);
        Self { nav_date: day_before(on_the_day.ex_date), new_shares: into - 1.0, ..on_the_day }
    }

    fn applied_to(&self, price: f64) -> f64 {
        (price - self.cash) / (1.0 + self.new_shares)
    }
}

/// A day's prices so far.
#[derive(Clone, Copy)]
pub(super) struct Day {
    pub date: Date,
    pub open: f64,
    pub high: f64,
    pub low: f64,
    pub close: f64,
    /// Whether the test gave it trades. A quote has a range only then.
    pub has_trades: bool,
}

impl Facts {
    pub(super) fn mood(&self, service: Service) -> Mood {
        let own = self.service_moods.get(&service);
        own.or(self.moods.get(&service.source())).copied().unwrap_or_default()
    }

    pub(super) fn name(&self, symbol: Symbol) -> String {
        match (self.names.get(&symbol), Directory::built_in().instrument(symbol).name) {
            (Some(name), _) => name.clone(),
            (None, built_in) if built_in.is_empty() => "示例股份".into(),
            (None, built_in) => built_in,
        }
    }

    pub(super) fn payouts(&self, symbol: Symbol) -> &[Payout] {
        self.payouts.get(&symbol).map_or(&[], Vec::as_slice)
    }

    /// The newest `count` days that have opened by `now`.
    pub(super) fn bars(
        &self,
        symbol: Symbol,
        now: Moment,
        end: Option<Date>,
        count: usize,
    ) -> Vec<Day> {
        let last =
            [end, self.bars_end, self.suspended_after.get(&symbol).copied()].into_iter().flatten();
        let last = last.fold(Calendar::default().last_traded(now).date(), Date::min);
        let days = std::iter::successors(Some(last), |day| {
            day.yesterday().ok().filter(|day| day.year() >= 2022)
        });
        let days = days.filter(|&day| is_open(day) && !self.unknown.contains(&symbol)).take(count);
        let mut bars: Vec<_> = days.map(|day| self.day(symbol, day, now)).collect();
        bars.reverse();
        bars
    }

    /// The last day of trading as it stands at `now`.
    pub(super) fn latest(&self, symbol: Symbol, now: Moment) -> Day {
        let traded = Calendar::default().last_traded(now).date();
        self.day(symbol, self.suspended_after.get(&symbol).copied().unwrap_or(traded), now)
    }

    /// The exchange's reference price: the close before `day`, less what goes ex on it.
    pub(super) fn reference(&self, symbol: Symbol, day: Date) -> f64 {
        let due = self.payouts(symbol).iter().filter(|payout| payout.ex_date == day);
        let before = self.close(symbol, day_before(day));
        due.fold(before, |price, payout| on_tick(symbol, payout.applied_to(price)))
    }

    /// Unless told, a price swings between 10 and 10.18, less what has gone ex.
    pub(super) fn close(&self, symbol: Symbol, day: Date) -> f64 {
        let usual = || {
            let swing = f64::from(1000 + 3 * (day.day_of_year() % 7)) / 100.0;
            let past = self.payouts(symbol).iter().filter(|payout| payout.ex_date <= day);
            on_tick(symbol, past.fold(swing, |price, payout| payout.applied_to(price)))
        };
        let last_trade = self.trades_on(symbol, day).last().map(|(_, price)| price);
        last_trade.or(self.closes.get(&(symbol, day)).copied()).unwrap_or_else(usual)
    }

    fn day(&self, symbol: Symbol, date: Date, now: Moment) -> Day {
        let so_far = self.trades_on(symbol, date).filter(|&(at, _)| at <= now);
        let prices: Vec<_> = so_far.map(|(_, price)| price).collect();
        let close = match prices.last() {
            Some(&last) => last,
            None if self.trades_on(symbol, date).next().is_some() => self.reference(symbol, date),
            None => self.close(symbol, date),
        };
        Day {
            date,
            open: prices.first().copied().unwrap_or(close),
            high: prices.iter().copied().fold(close, f64::max),
            low: prices.iter().copied().fold(close, f64::min),
            close,
            has_trades: !prices.is_empty(),
        }
    }

    fn trades_on(&self, symbol: Symbol, day: Date) -> impl Iterator<Item = (Moment, f64)> {
        let all = self.trades.get(&symbol).into_iter().flatten();
        all.filter(move |(at, _)| at.date() == day).map(|(&at, &price)| (at, price))
    }
}

pub(super) fn is_open(day: Date) -> bool {
    Calendar::default().is_open(day).unwrap_or(!is_weekend(day))
}

pub(super) fn day_before(day: Date) -> Date {
    Calendar::default().previous(day).unwrap_or(day)
}

pub(super) fn on_tick(symbol: Symbol, price: f64) -> f64 {
    let ticks = 10_f64.powi(symbol.tick_places().cast_signed());
    (price * ticks).round() / ticks
}
