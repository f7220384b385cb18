//! What is known of the market and the ledger when an order is judged.

use std::collections::BTreeMap;
use std::sync::Arc;

use panqian_domain::amount::Money;
use panqian_domain::calendar::{AFTERNOON, CLOSE, Calendar, OPEN, Phase};
use panqian_domain::money::{Percent, Price};
use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::TradingSession;
use panqian_domain::series::Series;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{DAY, Date, Moment};
use rust_decimal::{Decimal, dec};

use super::{Currency, PaperAccount};
use crate::portfolio::{Holding, PortfolioReport};

/// A reference price that moves so many percent is taken for a change in the number of shares.
const SHARES_CHANGE_FROM: Decimal = dec!(5);

pub struct MarketSnapshot {
    pub now: Moment,
    pub calendar: Arc<Calendar>,
    pub quotes: BTreeMap<Symbol, Result<Quote>>,
    pub series: BTreeMap<Symbol, Result<Series>>,
    /// `None` unless a live order is concerned.
    pub ledger: Option<Result<LiveAccount>>,
}

/// The real account, as the user's ledger has it.
#[derive(Clone, Debug)]
pub struct LiveAccount {
    /// The date of its cash figure, or why it has none that can be trusted.
    pub cash_as_of: Result<Date>,
    pub account: PaperAccount,
    /// The value of what no exchange quotes, such as open-end funds.
    pub unlisted: Money,
    /// Whether some of that has no price, and so is missing from it.
    pub has_unpriced: bool,
    /// The close at which each holding's shares were counted.
    closes: BTreeMap<Symbol, (Date, Price)>,
}

/// The session in which an order placed now would trade.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TradingHours {
    pub day: Date,
    /// Now, while it trades.
    pub opens: Moment,
    pub closes: Moment,
}

impl LiveAccount {
    pub fn of(report: &PortfolioReport, today: Date) -> Self {
        let doubt = |what| {
            Code::StaleData.because(format!("{what}，请重新导入，或运行 panqian portfolio cash"))
        };
        let cash_as_of = match report.cash {
            Some(cash) if cash.is_stale(today) => {
                Err(doubt(format!("账本的现金余额停在 {}", cash.as_of)))
            }
            Some(cash) => Ok(cash.as_of),
            None => Err(doubt("账本没有现金余额".to_owned())),
        };
        let mut account = PaperAccount::default();
        account.cash.extend(report.cash.map(|cash| (Currency::Cny, cash.balance)));
        let mut unlisted = report.cash_value() - account.cash(Currency::Cny);
        let mut has_unpriced = false;
        for held in &report.holdings {
            match held.symbol.symbol().filter(|it| it.is_on_exchange() && it.currency() == "CNY") {
                Some(symbol) => account.holding(symbol, &held.name, today).shares += held.shares,
                None => match held.value() {
                    Some(value) => unlisted += value,
                    None => has_unpriced = true,
                },
            }
        }
        let close = |held: &Holding| Some((held.symbol.symbol()?, (held.nav_date?, held.nav?)));
        let closes = report.holdings.iter().filter_map(close).collect();
        Self { cash_as_of, account, unlisted, has_unpriced, closes }
    }
}

impl TradingHours {
    pub fn of(symbol: Symbol, calendar: &Calendar, now: Moment) -> Result<Self> {
        let today = now.date();
        if !symbol.is_on_exchange() {
            return Ok(Self { day: today, opens: now, closes: now.plus(DAY) });
        }
        let day = match calendar.is_open(today)? && now.time() < CLOSE {
            true => today,
            false => calendar.next(today).ok_or_else(|| {
                Code::CalendarUnknown.because(format!("交易日历里没有 {today} 之后的交易日"))
            })?,
        };
        let opens = if calendar.phase(now) == Phase::Lunch { AFTERNOON } else { OPEN };
        Ok(Self { day, opens: Moment::at(day, opens).max(now), closes: Moment::at(day, CLOSE) })
    }
}

impl MarketSnapshot {
    pub fn new(now: Moment, calendar: Arc<Calendar>) -> Self {
        Self { now, calendar, quotes: BTreeMap::new(), series: BTreeMap::new(), ledger: None }
    }

    /// However old.
    pub fn quote(&self, symbol: Symbol) -> Result<&Quote> {
        match self.quotes.get(&symbol) {
            Some(quote) => quote.as_ref().map_err(Clone::clone),
            None => Err(Code::MarketUnavailable.because("没有取到行情")),
        }
    }

    pub fn fresh_quote(&self, symbol: Symbol) -> Result<&Quote> {
        match self.quote(symbol)? {
            quote if quote.stale || quote.is_behind(&self.calendar, self.now) => {
                Err(Code::StaleData
                    .because(format!("行情停在 {}，已经过时", quote.as_of.to_minute())))
            }
            quote => Ok(quote),
        }
    }

    /// However old, and less what goes ex after it, up to `day`. It is then the reference price.
    pub fn quote_for(&self, symbol: Symbol, day: Date) -> Result<Quote> {
        let quote = self.quote(symbol)?;
        let series = self.series.get(&symbol).and_then(|series| series.as_ref().ok());
        let after =
            series.and_then(|it| it.price_after_actions(quote.price, quote.as_of.date(), day));
        Ok(Quote { price: after.unwrap_or(quote.price), ..quote.clone() })
    }

    pub fn ledger(&self) -> Result<&LiveAccount> {
        let read =
            self.ledger.as_ref().ok_or_else(|| Code::StoreUnavailable.because("没有读到账本"))?;
        read.as_ref().map_err(Clone::clone)
    }

    pub fn is_trading(&self, symbol: Symbol) -> bool {
        !symbol.is_on_exchange() || self.calendar.phase(self.now) == Phase::Trading
    }

    /// How far the exchange has moved today's reference price for an action that no feed lists yet.
    pub fn awaits_action(&self, symbol: Symbol) -> Option<Percent> {
        let (quote, series) = (self.quote(symbol).ok()?, self.series.get(&symbol)?.as_ref().ok()?);
        let (day, last) = (quote.as_of.date(), series.last());
        let is_listed = series
            .actions()?
            .iter()
            .any(|action| last.date < action.ex_date && action.ex_date <= day);
        let is_the_eve = symbol.is_on_exchange() && self.calendar.previous(day) == Some(last.date);
        let moved = quote.prev_close.filter(|&it| it != last.close && is_the_eve && !is_listed);
        moved.map(|reference| reference.change_from(last.close))
    }

    /// Whether it has gone ex today, which the ledger learns only at the close.
    pub fn is_ahead_of_ledger(&self, quote: &Quote) -> bool {
        let counted = self.ledger().ok().and_then(|ledger| ledger.closes.get(&quote.symbol));
        counted.zip(quote.prev_close).is_some_and(|(&(day, close), reference)| {
            self.calendar.previous(quote.as_of.date()) == Some(day) && reference != close
        })
    }

    pub(super) fn awaits_split(&self, symbol: Symbol) -> bool {
        self.awaits_action(symbol).is_some_and(|moved| moved.decimal() < -SHARES_CHANGE_FROM)
    }

    pub(super) fn awaits_merger(&self, symbol: Symbol) -> bool {
        self.awaits_action(symbol).is_some_and(|moved| moved.decimal() > SHARES_CHANGE_FROM)
    }
}

/// The market on `day` as far as `quote` tells. For a later day its price is the reference.
pub(super) fn session(quote: &Quote, day: Date) -> TradingSession {
    let is_later = quote.as_of.date() < day;
    let limits = if is_later { quote.limits_on(day, quote.price) } else { quote.limits() };
    TradingSession {
        day,
        price: Some(quote.price).filter(|_| quote.state != TradingState::Suspended),
        limits,
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{moment, symbol};

    use super::*;

    #[test]
    fn outside_the_session_an_order_is_for_the_next_one() {
        let opens = |code, now| {
            let hours = TradingHours::of(symbol(code), &Calendar::default(), moment(now));
            hours.map(|hours| hours.opens.to_minute().to_string()).map_err(|why| why.code)
        };
        assert_eq!(opens("600036.SH", "2026-09-30 08:00").unwrap(), "2026-09-30 09:30");
        assert_eq!(opens("600036.SH", "2026-09-30 12:00").unwrap(), "2026-09-30 13:00");
        assert_eq!(opens("600036.SH", "2026-09-30 14:59").unwrap(), "2026-09-30 14:59");
        assert_eq!(opens("600036.SH", "2026-09-30 15:00").unwrap(), "2026-10-08 09:30");
        assert_eq!(opens("BTC-USDT", "2026-10-03 03:00").unwrap(), "2026-10-03 03:00");
        assert_eq!(opens("600036.SH", "2027-12-31 16:00"), Err(Code::CalendarUnknown));
    }
}
