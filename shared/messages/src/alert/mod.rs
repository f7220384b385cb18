//! Conditions that a user wants to hear of, each at most once a crossing and a day.

mod split;

use std::fmt;

use panqian_domain::calendar::Calendar;
use panqian_domain::money::{Price, round_half_up};
use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment, Time, time};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

pub use self::split::Split;

pub const ALERTS_MAX: usize = 50;
pub const ALERTS_A_DAY_MAX: usize = 10;
/// The opening auction is matched then, so no high or low is older.
const FIRST_TRADE: Time = time(9, 25, 0, 0);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub symbol: Symbol,
    pub condition: Condition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    set_at: Option<Moment>,
    /// The day's trading up to `set_at`, if a quote told of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    before: Option<DaySoFar>,
    /// The level is in this day's prices, and follows the splits after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    priced_on: Option<Date>,
    /// The level as the user set it, once a split has moved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    original_level: Option<Price>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct DaySoFar {
    as_of: Moment,
    price: Price,
    high: Price,
    low: Price,
}

/// The day's high or low.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extreme {
    High(Price),
    Low(Price),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Above(Price),
    Below(Price),
    /// Percent, up or down, from the previous close.
    Move(Decimal),
    SignalChange,
}

impl Alert {
    /// `quote` is the one that holds at `now`, if there is one.
    pub fn new(
        symbol: Symbol,
        condition: Condition,
        quote: Option<&Quote>,
        calendar: &Calendar,
        now: Moment,
    ) -> Self {
        let quote = quote.filter(|quote| !quote.stale);
        let priced_at = quote.map_or_else(|| calendar.last_traded(now), |quote| quote.as_of);
        Self {
            symbol,
            condition,
            set_at: Some(now),
            before: quote.and_then(|quote| DaySoFar::of(quote, now.date())),
            priced_on: Some(priced_at.date()),
            original_level: None,
        }
    }

    /// The same for the same alert, so that removing and adding it cannot make it fire twice.
    pub fn id(&self) -> String {
        let symbol = self.symbol;
        match self.condition {
            Condition::Above(level) => format!("{symbol}-above-{level}"),
            Condition::Below(level) => format!("{symbol}-below-{level}"),
            Condition::Move(percent) => format!("{symbol}-move-{}", percent.normalize()),
            Condition::SignalChange => format!("{symbol}-signal"),
        }
    }

    pub fn level(&self) -> Option<Price> {
        match self.condition {
            Condition::Above(level) | Condition::Below(level) => Some(level),
            Condition::Move(_) | Condition::SignalChange => None,
        }
    }

    /// With its level in the prices that hold after `splits`. One that does not say whose prices
    /// it is in is taken to be in those of `eve`.
    pub fn after(self, splits: &[Split], eve: Date) -> Self {
        let Some(level) = self.level() else { return self };
        let priced_on = self.priced_on.unwrap_or(eve);
        let mut followed = Self { priced_on: Some(priced_on), ..self };
        for split in splits.iter().filter(|split| split.ex_date > priced_on) {
            let scaled = |level: Price| {
                let exact = level.decimal().checked_mul(split.ratio);
                let on_tick = exact.map(|exact| round_half_up(exact, self.symbol.tick_places()));
                on_tick.and_then(Price::new).unwrap_or(level)
            };
            followed.condition = match followed.condition {
                Condition::Above(level) => Condition::Above(scaled(level)),
                Condition::Below(level) => Condition::Below(scaled(level)),
                other => other,
            };
            followed.priced_on = Some(split.ex_date);
            followed.original_level.get_or_insert(level);
        }
        followed
    }

    /// A level counts only on a day that was on its other side, so a price that stays beyond it
    /// is not reported again. On a dividend's ex-date a quote's previous close is the reference
    /// price, and `last_close` the one that traded.
    pub fn is_met_by(&self, quote: &Quote, last_close: Option<Price>) -> bool {
        let is_live = matches!(quote.state, TradingState::Trading | TradingState::Closed);
        let is_older = self.before.is_some_and(|before| quote.as_of < before.as_of);
        if quote.stale || !is_live || is_older {
            return false;
        }
        let came_from = |prices: &[Option<Price>]| {
            self.level().is_none() || prices.iter().flatten().any(|&was| !self.holds_at(was, quote))
        };
        if self.holds_at(quote.price, quote) {
            return came_from(&[last_close, quote.prev_close, quote.low, quote.high]);
        }
        // The high and the low come in no known order, so only where it began shows a crossing.
        let began_at = match self.was_set_in_session_of(quote) {
            true => vec![self.before.map(|before| before.price)],
            false => vec![last_close, quote.prev_close, quote.open],
        };
        self.extreme_reached(quote).is_some() && came_from(&began_at)
    }

    /// The high or low, made since the alert was set, that met it though the price no longer does.
    pub fn extreme_reached(&self, quote: &Quote) -> Option<Extreme> {
        if self.holds_at(quote.price, quote) {
            return None;
        }
        let (mut high, mut low) = (quote.high, quote.low);
        if self.was_set_in_session_of(quote) {
            let before = self.before?;
            high.take_if(|high| *high <= before.high);
            low.take_if(|low| *low >= before.low);
        }
        let holds = |price: &Price| self.holds_at(*price, quote);
        high.filter(holds).map(Extreme::High).or(low.filter(holds).map(Extreme::Low))
    }

    fn was_set_in_session_of(&self, quote: &Quote) -> bool {
        self.set_at.is_some_and(|set_at| set_at >= Moment::at(quote.as_of.date(), FIRST_TRADE))
    }

    /// Whether the condition holds at `price`, on the day of `quote`.
    fn holds_at(&self, price: Price, quote: &Quote) -> bool {
        match self.condition {
            Condition::Above(level) => price >= level,
            Condition::Below(level) => price <= level,
            Condition::Move(percent) => quote
                .prev_close
                .is_some_and(|close| price.change_from(close).decimal().abs() >= percent),
            Condition::SignalChange => false,
        }
    }
}

impl DaySoFar {
    fn of(quote: &Quote, day: Date) -> Option<Self> {
        let (as_of, price, high, low) = (quote.as_of, quote.price, quote.high?, quote.low?);
        (as_of.date() == day).then_some(Self { as_of, price, high, low })
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.condition {
            Condition::Above(level) => write!(f, "价格涨到 {} 或以上", self.symbol.show(level))?,
            Condition::Below(level) => write!(f, "价格跌到 {} 或以下", self.symbol.show(level))?,
            Condition::Move(percent) => write!(f, "当日涨跌幅达到 {}%", percent.normalize())?,
            Condition::SignalChange => f.write_str("信号方向改变")?,
        }
        match self.original_level {
            Some(level) => write!(f, "（除权前设为 {}）", self.symbol.show(level)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{moment, price, symbol};
    use panqian_domain::quote::Source;
    use panqian_domain::time::date;
    use rust_decimal::dec;

    use super::*;

    /// `prices` are the previous close and then each trade of the day, the last of them at `time`.
    fn quote(time: &str, prices: &str) -> Quote {
        let prices: Vec<_> = prices.split(' ').map(price).collect();
        let (trades, stamped) = (&prices[1..], moment(&format!("2026-10-19 {time}")));
        let last = Quote::new(symbol("600000.SH"), "", prices[trades.len()], stamped, Source::Sina);
        let (high, low) = (trades.iter().max().copied(), trades.iter().min().copied());
        Quote { open: Some(trades[0]), high, low, ..last }.moved_from(Some(prices[0]))
    }

    fn set(condition: Condition, now: &str, quote: Option<Quote>) -> Alert {
        let (calendar, now) = (Calendar::default(), moment(&format!("2026-10-{now}")));
        Alert::new(symbol("600000.SH"), condition, quote.as_ref(), &calendar, now)
    }

    fn is_met(condition: Condition, prices: &str) -> bool {
        set(condition, "19 08:00", None).is_met_by(&quote("14:00", prices), None)
    }

    #[test]
    fn a_level_counts_on_the_day_that_it_is_crossed() {
        let above = Condition::Above(price("10"));
        assert!(is_met(above, "9.9 10"));
        assert!(!is_met(above, "9.9 9.8 9.99"));
        assert!(!is_met(above, "10.2 10.1 10.3"), "it crossed on an earlier day");
        assert!(is_met(above, "10.2 10.1 9.9 10.3"), "it dipped and crossed again");
        assert!(is_met(Condition::Below(price("10")), "10.2 9.9"));
    }

    #[test]
    fn a_level_that_the_price_has_left_again_counts_if_it_was_crossed_the_right_way() {
        let above = Condition::Above(price("10"));
        assert!(is_met(above, "9.9 9.9 10.1 9.9"));
        assert!(is_met(above, "10.2 9.8 10.1 9.9"), "it opened below");
        assert!(!is_met(above, "10.2 10.1 9.9"), "it only fell through");
        assert!(is_met(Condition::Below(price("10")), "10.2 10.1 9.9 10.1"));
    }

    #[test]
    fn a_move_counts_both_ways_and_at_the_days_extremes() {
        let five = Condition::Move(dec!(5));
        assert!(is_met(five, "10 9.5") && is_met(five, "10 10.5") && is_met(five, "10 9.5 10.49"));
        assert!(!is_met(five, "10 9.51 10.49"));
    }

    #[test]
    fn what_traded_before_an_alert_was_set_does_not_meet_it() {
        let above = Condition::Above(price("10"));
        let alert = set(above, "19 11:00", Some(quote("11:00", "9.9 10.2 9.9")));
        assert!(!alert.is_met_by(&quote("10:57", "9.9 10.2"), None), "a quote from the cache");
        assert!(!alert.is_met_by(&quote("11:05", "9.9 10.2 9.9 9.8"), None));
        assert!(alert.is_met_by(&quote("11:05", "9.9 10.2 9.9 10.3 9.8"), None));

        let unquoted = set(above, "19 11:00", None);
        assert!(!unquoted.is_met_by(&quote("11:05", "9.9 10.3 9.8"), None));
    }

    #[test]
    fn a_level_follows_each_later_split_once() {
        let split = |day, ratio| Split { ex_date: date(2026, 10, day), ratio };
        let splits = [split(12, dec!(0.1)), split(14, dec!(0.5)), split(19, dec!(0.8))];
        let eve = date(2026, 10, 16);
        let followed = set(Condition::Below(price("20")), "12 16:00", None).after(&splits, eve);
        assert_eq!(followed.to_string(), "价格跌到 8.00 或以下（除权前设为 20.00）");
        assert_eq!(followed.after(&splits, eve), followed);

        let undated = r#"{"symbol":"600000.SH","condition":{"below":20}}"#;
        let undated: Alert = serde_json::from_str(undated).unwrap();
        assert_eq!(undated.after(&splits, eve).level(), Some(price("16")));
    }
}
