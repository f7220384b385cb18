//! Trading days and hours, and from them what data should exist at a given instant.

mod holidays;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::refusal::{Code, Result};
use crate::symbol::{InstrumentKind, Symbol};
use crate::time::{Date, HOUR, Moment, Time, add_days, time};

pub const AUCTION: Time = time(9, 15, 0, 0);
pub const OPEN: Time = time(9, 30, 0, 0);
pub const LUNCH: Time = time(11, 30, 0, 0);
pub const AFTERNOON: Time = time(13, 0, 0, 0);
pub const CLOSE: Time = time(15, 0, 0, 0);
/// After-hours trades add to a day's volume until then.
pub const BAR_FINAL: Time = time(15, 30, 0, 0);
/// By then most funds have published the day's value.
pub const NAV_PUBLISHED: Time = time(22, 0, 0, 0);

/// The built-in years, overlaid with the days that the exchange has published since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    published: BTreeMap<Date, bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Auction,
    Trading,
    Lunch,
    Closed,
}

impl Calendar {
    pub fn publish(&mut self, days: impl IntoIterator<Item = (Date, bool)>) {
        self.published.extend(days);
    }

    pub fn is_open(&self, day: Date) -> Result<bool> {
        self.lookup(day).ok_or_else(|| {
            Code::CalendarUnknown.because(format!(
                "交易日历只涵盖 2005-01-01 至 {}，无法确定 {day} 是否开市",
                self.known_through()
            ))
        })
    }

    pub fn known_through(&self) -> Date {
        let known = days_after(holidays::LAST_DAY).take_while(|&day| self.lookup(day).is_some());
        known.last().unwrap_or(holidays::LAST_DAY)
    }

    /// The first trading day after `day`, if the calendar reaches that far.
    pub fn next(&self, day: Date) -> Option<Date> {
        self.first_open(days_after(day))
    }

    /// The last trading day before `day`, if the calendar reaches that far.
    pub fn previous(&self, day: Date) -> Option<Date> {
        self.first_open(days_before(day))
    }

    pub fn phase(&self, now: Moment) -> Phase {
        match now.time() {
            _ if !self.may_be_open(now.date()) => Phase::Closed,
            time if time < AUCTION || time >= CLOSE => Phase::Closed,
            time if time < OPEN => Phase::Auction,
            time if time >= LUNCH && time < AFTERNOON => Phase::Lunch,
            _ => Phase::Trading,
        }
    }

    /// The latest instant, up to `now`, at which the exchanges were trading.
    pub fn last_traded(&self, now: Moment) -> Moment {
        match self.phase(now) {
            Phase::Trading => now,
            Phase::Lunch => Moment::at(now.date(), LUNCH),
            Phase::Auction | Phase::Closed => Moment::at(self.last_day_past(CLOSE, now), CLOSE),
        }
    }

    /// The date of the newest daily bar or NAV that is final at `now`.
    pub fn last_final(&self, symbol: Symbol, now: Moment) -> Date {
        match symbol.kind() {
            // A crypto day is a UTC day, and ends at 08:00 here.
            InstrumentKind::Crypto => add_days(now.plus(-8 * HOUR).date(), -1),
            InstrumentKind::OpenFund => self.last_day_past(NAV_PUBLISHED, now),
            _ => self.last_day_past(BAR_FINAL, now),
        }
    }

    /// How many trading days are missing from data that ends on `last`.
    pub fn days_behind(&self, symbol: Symbol, last: Date, now: Moment) -> usize {
        let expected = self.last_final(symbol, now);
        let missing = days_after(last).take_while(|&day| day <= expected);
        match symbol.kind() {
            InstrumentKind::Crypto => missing.count(),
            // Funds that invest abroad publish a trading day late, and a code does not tell which.
            InstrumentKind::OpenFund => {
                missing.filter(|&day| self.may_be_open(day)).skip(1).count()
            }
            _ => missing.filter(|&day| self.may_be_open(day)).count(),
        }
    }

    /// For judging freshness only: an unknown weekday counts, so that doubt marks data as stale.
    fn may_be_open(&self, day: Date) -> bool {
        self.lookup(day).unwrap_or_else(|| !is_weekend(day))
    }

    fn last_day_past(&self, time: Time, now: Moment) -> Date {
        let tomorrow = add_days(now.date(), i64::from(now.time() >= time));
        days_before(tomorrow).find(|&day| self.may_be_open(day)).unwrap_or(Date::MIN)
    }

    fn first_open(&self, days: impl Iterator<Item = Date>) -> Option<Date> {
        let mut known = days.map_while(|day| Some((day, self.lookup(day)?)));
        known.find_map(|(day, open)| open.then_some(day))
    }

    fn lookup(&self, day: Date) -> Option<bool> {
        let built_in = || Some(!holidays::is_holiday(day)? && !is_weekend(day));
        self.published.get(&day).copied().or_else(built_in)
    }
}

/// The exchanges stay shut on a weekend, even one that the state makes a working day.
pub fn is_weekend(day: Date) -> bool {
    day.weekday().to_monday_one_offset() > 5
}

pub fn days_after(day: Date) -> impl Iterator<Item = Date> {
    std::iter::successors(day.tomorrow().ok(), |day| day.tomorrow().ok())
}

fn days_before(day: Date) -> impl Iterator<Item = Date> {
    std::iter::successors(day.yesterday().ok(), |day| day.yesterday().ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{moment, symbol};
    use crate::time::date;

    #[test]
    fn holidays_and_make_up_working_days_are_closed() {
        let calendar = Calendar::default();
        assert_eq!(calendar.is_open(date(2026, 10, 7)), Ok(false));
        assert_eq!(calendar.is_open(date(2026, 10, 8)), Ok(true));
        assert_eq!(calendar.is_open(date(2026, 10, 10)), Ok(false));
        assert_eq!(calendar.is_open(date(2024, 2, 9)), Ok(false));
        assert_eq!(calendar.previous(date(2026, 10, 8)), Some(date(2026, 9, 30)));
    }

    #[test]
    fn a_day_past_the_end_is_unknown_until_the_exchange_publishes_it() {
        let mut calendar = Calendar::default();
        assert_eq!(calendar.is_open(date(2028, 1, 3)).unwrap_err().code, Code::CalendarUnknown);
        assert_eq!(calendar.next(date(2027, 12, 31)), None);

        calendar.publish((1..=4).map(|day| (date(2028, 1, day), day == 4)));
        assert_eq!(calendar.next(date(2027, 12, 31)), Some(date(2028, 1, 4)));
        assert_eq!(calendar.known_through(), date(2028, 1, 4));
    }

    #[test]
    fn each_kind_of_data_is_final_at_its_own_hour() {
        let check = |code, now, expected: &str| {
            let last = Calendar::default().last_final(symbol(code), moment(now));
            assert_eq!(last.to_string(), expected, "{code} at {now}");
        };
        check("600519.SH", "2026-08-03 15:29", "2026-07-31");
        check("600519.SH", "2026-08-03 15:30", "2026-08-03");
        check("110011.OF", "2026-08-03 16:00", "2026-07-31");
        check("BTC-USDT", "2026-08-03 07:59", "2026-08-01");
        check("BTC-USDT", "2026-08-03 08:00", "2026-08-02");
    }

    #[test]
    fn a_fund_may_publish_one_trading_day_late() {
        let behind = |code, day| {
            Calendar::default().days_behind(symbol(code), day, moment("2026-07-22 03:04"))
        };
        assert_eq!(behind("006479.OF", date(2026, 7, 20)), 0);
        assert_eq!(behind("006479.OF", date(2026, 7, 17)), 1);
        assert_eq!(behind("600519.SH", date(2026, 7, 20)), 1);
    }
}
