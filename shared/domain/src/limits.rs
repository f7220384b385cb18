//! Daily price limits.

use crate::exact::ONE;
use crate::money::Price;
use crate::symbol::{Board, InstrumentKind, Symbol, Venue};
use crate::text::fold;
use crate::time::{Date, date};

const LIMITS_BEGIN: Date = date(1996, 12, 16);
const CHINEXT_WIDENS: Date = date(2020, 8, 24);
const MAIN_BOARD_REGISTERS: Date = date(2023, 4, 10);
const ST_WIDENS: Date = date(2026, 7, 6);

/// A new listing has no price limit for its first days.
pub const UNLIMITED_DAYS: usize = 5;

/// How far a price may move in a day, in percent.
type Band = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PriceLimits {
    pub up: Price,
    pub down: Price,
}

impl PriceLimits {
    pub fn admit(self, price: Price) -> bool {
        (self.down..=self.up).contains(&price)
    }
}

/// The day's limits around `reference`, the previous close or the ex-rights price.
///
/// `name` is the name on that day, the only sign of ST status, a new listing or a fund's market.
/// `None` means that there is no limit, or that the name does not tell which.
pub fn price_limits(
    symbol: Symbol,
    name: &str,
    day: Date,
    reference: Price,
) -> Option<PriceLimits> {
    let name = fold(name);
    let band = match symbol.kind() {
        InstrumentKind::Stock(_) if is_new_listing(&name) => return None,
        InstrumentKind::Stock(board) if name.is_empty() => {
            let band = stock_band(board, false, day);
            Some(band).filter(|&band| band == stock_band(board, true, day))?
        }
        InstrumentKind::Stock(board) => stock_band(board, name.contains("ST"), day),
        InstrumentKind::ListedFund => fund_band(&name, day)?,
        InstrumentKind::Index | InstrumentKind::OpenFund | InstrumentKind::Crypto => return None,
    };
    around(symbol, day, reference, band)
}

/// Whether the last bar may be one of a new listing's days without a limit. Where a series begins
/// is all that tells, since the name that marks those days is gone after them.
pub fn may_be_unlimited(symbol: Symbol, listed: Date, bars: usize) -> bool {
    let has_unlimited_week = match symbol.kind() {
        InstrumentKind::Stock(Board::Star) => true,
        InstrumentKind::Stock(Board::ChiNext) => listed >= CHINEXT_WIDENS,
        InstrumentKind::Stock(Board::Main) => listed >= MAIN_BOARD_REGISTERS,
        _ => false,
    };
    has_unlimited_week && bars <= UNLIMITED_DAYS
}

/// The widest limits that could have applied, for telling a real move from bad data.
#[inline]
pub fn widest_limits(symbol: Symbol, day: Date, reference: Price) -> Option<PriceLimits> {
    let band = match symbol.kind() {
        InstrumentKind::Stock(board) => stock_band(board, false, day),
        InstrumentKind::ListedFund if day < CHINEXT_WIDENS => 10,
        InstrumentKind::ListedFund => 20,
        // These have no limit of their own, but nothing in them has a wider one.
        InstrumentKind::Index | InstrumentKind::OpenFund => 30,
        InstrumentKind::Crypto => return None,
    };
    around(symbol, day, reference, band)
}

/// The limits of past days, for which only today's name is known.
#[derive(Clone, Copy, Debug)]
pub struct PastLimits {
    symbol: Symbol,
    /// The name says ST, or does not rule out that a fund has the narrower limit.
    likely_narrow: bool,
}

impl PastLimits {
    pub fn new(symbol: Symbol, name: &str) -> Self {
        let name = fold(name);
        let likely_narrow = match symbol.kind() {
            InstrumentKind::ListedFund => fund_band(&name, CHINEXT_WIDENS) != Some(20),
            _ => name.contains("ST"),
        };
        Self { symbol, likely_narrow }
    }

    /// The narrower limits hold where the name or a day at one price suggests them, unless the
    /// open lies beyond them.
    #[inline]
    pub fn on(
        self,
        day: Date,
        reference: Price,
        open: Price,
        one_price: bool,
    ) -> Option<PriceLimits> {
        let narrow = match self.symbol.kind() {
            InstrumentKind::Stock(board) => stock_band(board, true, day),
            InstrumentKind::ListedFund => 10,
            InstrumentKind::Index | InstrumentKind::OpenFund | InstrumentKind::Crypto => {
                return None;
            }
        };
        if self.likely_narrow || one_price {
            let limits = around(self.symbol, day, reference, narrow);
            if limits.is_some_and(|limits| limits.admit(open)) {
                return limits;
            }
        }
        widest_limits(self.symbol, day, reference)
    }
}

/// `N` marks the first day of trading, and `C` the rest of the days without a limit.
fn is_new_listing(name: &str) -> bool {
    name.strip_prefix(['N', 'C']).is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii()))
}

fn stock_band(board: Board, special_treatment: bool, day: Date) -> Band {
    match board {
        Board::Beijing => 30,
        Board::Star => 20,
        Board::ChiNext if day >= CHINEXT_WIDENS => 20,
        _ if special_treatment && day < ST_WIDENS => 5,
        _ => 10,
    }
}

/// A fund that tracks STAR or ChiNext shares has their limit.
fn fund_band(name: &str, day: Date) -> Option<Band> {
    let name = name.replace("创新", "").replace("科创债", "债");
    if day < CHINEXT_WIDENS {
        Some(10)
    } else if ["科创", "创业板", "双创"].iter().any(|mark| name.contains(mark)) {
        Some(20)
    } else {
        (!name.is_empty() && !name.contains('创')).then_some(10)
    }
}

#[inline]
fn around(symbol: Symbol, day: Date, reference: Price, band: Band) -> Option<PriceLimits> {
    if day < LIMITS_BEGIN {
        return None;
    }
    // In hundredths of a tick: Beijing rounds inward, and the others round half up.
    let (nudge_up, nudge_down) = if symbol.venue() == Venue::Beijing { (0, 99) } else { (50, 50) };
    let limit = |percent: u64, nudge: u64| {
        let moved = reference.units().unsigned_abs() * percent;
        let onto = |tick: u64| (moved + nudge * tick) / (100 * tick) * tick;
        let one = ONE.unsigned_abs();
        Price::from_units(match symbol.tick_places() {
            2 => onto(one / 100).cast_signed(),
            _ => onto(one / 1000).cast_signed(),
        })
    };
    Some(PriceLimits { up: limit(100 + band, nudge_up)?, down: limit(100 - band, nudge_down)? })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rust_decimal::Decimal;

    use super::*;
    use crate::fixtures::{price, seeded, symbol};

    #[track_caller]
    fn check(instrument: &str, day: &str, reference: &str, expected: &str) {
        let (code, name) = instrument.split_once(' ').unwrap_or((instrument, ""));
        let symbol = symbol(code);
        let shown = price_limits(symbol, name, day.parse().unwrap(), price(reference))
            .map(|limits| format!("{} {}", symbol.show(limits.down), symbol.show(limits.up)));
        assert_eq!(shown.as_deref().unwrap_or("none"), expected);
    }

    #[test]
    fn the_limit_depends_on_board_status_and_date() {
        check("002512.SZ ST达华", "2026-07-03", "10", "9.50 10.50");
        check("002512.SZ ST达华", "2026-07-06", "10", "9.00 11.00");
        check("300052.SZ ST中青宝", "2026-07-03", "10", "8.00 12.00");
        check("300052.SZ ST中青宝", "2020-08-21", "10", "9.50 10.50");
        check("300750.SZ 宁德时代", "2020-08-21", "10", "9.00 11.00");
        check("688076.SH ST诺泰", "2026-07-03", "10", "8.00 12.00");
        check("920002.BJ 万达轴承", "2026-07-03", "10", "7.00 13.00");
    }

    #[test]
    fn limits_agree_with_prices_that_traded() {
        check("600519.SH 贵州茅台", "2018-10-29", "610.10", "549.09 671.11");
        check("002512.SZ ST达华", "2026-07-02", "3.25", "3.09 3.41");
        check("002731.SZ *ST萃华", "2026-07-07", "4.35", "3.92 4.79");
        check("920002.BJ 万达轴承", "2026-10-23", "48.99", "34.30 63.68");
        check("510300.SH 沪深300ETF", "2024-10-08", "4.233", "3.810 4.656");
        check("159915.SZ 创业板ETF", "2024-10-08", "2.232", "1.786 2.678");
    }

    #[test]
    fn a_limit_is_not_guessed() {
        check("600519.SH", "2026-07-03", "10", "none");
        check("600519.SH", "2026-07-06", "10", "9.00 11.00");
        check("159967.SZ 创成长ETF", "2026-07-06", "1", "none");
        check("603049.SH C中策", "2025-06-06", "10", "none");
        check("000100.SZ TCL科技", "2025-06-06", "10", "9.00 11.00");
    }

    #[test]
    fn the_widest_limits_hold_every_real_one() {
        let codes = prop::sample::select(&["600000.SH", "300001.SZ", "920002.BJ", "159915.SZ"]);
        let names = prop::sample::select(&["*ST示例", "示例", "创业板ETF"]);
        proptest!(seeded(), |(code in codes, name in names, fen in 10..500_000i64, year in 2005..2028i16)| {
            let (day, reference) = (date(year, 8, 1), Price::new(Decimal::new(fen, 2)).unwrap());
            let real = price_limits(symbol(code), name, day, reference).unwrap();
            let widest = widest_limits(symbol(code), day, reference).unwrap();
            prop_assert!(real.admit(reference) && widest.admit(real.up) && widest.admit(real.down));
        });
    }
}
