//! The bars of a backtest, joined by date and laid out for the engine.

use std::sync::Arc;

use jiff::civil::Weekday;
use panqian_domain::calendar::{Calendar, days_after, is_weekend};
use panqian_domain::exact::Parts;
use panqian_domain::instrument::Instrument;
use panqian_domain::limits::{PastLimits, UNLIMITED_DAYS};
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::rules::{Rulebook, TradingSession, is_money_fund};
use panqian_domain::series::{Bar, Effect, Series};
use panqian_domain::time::{Date, add_days};

use super::strategy::Strategy;
use crate::formula::Columns;

/// One instrument's whole history.
#[derive(Clone, Debug)]
pub struct InstrumentHistory {
    pub series: Series,
    /// Today's, or empty.
    pub name: String,
    pub source: Source,
}

pub struct Panel {
    /// Each day with any bar, and each trading day between them.
    pub days: Vec<Date>,
    pub symbols_bars: Vec<SymbolBars>,
}

/// A "bar" here is an index into `columns`, and a "day" is an index into the panel's days.
pub struct SymbolBars {
    pub instrument: Instrument,
    pub source: Source,
    pub book: Rulebook,
    pub columns: Columns,
    /// The first bar after the warm-up.
    pub start: usize,
    /// Each action with the bar that it precedes, in order.
    pub payouts: Vec<(usize, Effect)>,
    /// Whether its source lists any action at all, in these days or in others.
    pub has_actions: bool,
    /// Whether a payout in these days rests on one source alone.
    pub has_unconfirmed: bool,
    /// By day, what one part is worth in fen at its last close.
    pub marks: Vec<f64>,
    /// The day of each bar from `start` on. Tapes that have every day share one list.
    days: Arc<[u32]>,
    limits: PastLimits,
}

impl Panel {
    pub fn new(
        strategy: &Strategy,
        histories: &[InstrumentHistory],
        from: Option<Date>,
        to: Option<Date>,
        calendar: &Calendar,
    ) -> Result<Self> {
        let symbols = histories.iter().map(|history| history.series.symbol());
        assert!(symbols.eq(strategy.symbols.iter().copied()), "one feed for each symbol");
        let (from, to) = (from.unwrap_or(Date::MIN), to.unwrap_or(Date::MAX));
        let (mut symbols_bars, mut days) = (Vec::with_capacity(histories.len()), Vec::new());
        for history in histories {
            let symbol_bars = SymbolBars::read(strategy, history, from, to)?;
            merge(&mut days, symbol_bars.dates());
            symbols_bars.push(symbol_bars);
        }
        let never_shuts = strategy.symbols.iter().all(|symbol| !symbol.is_on_exchange());
        let suspended = skipped_days(&days, (!never_shuts).then_some(calendar));
        merge(&mut days, suspended.into_iter());
        let every_day: Arc<[u32]> = (0..days.len() as u32).collect();
        for symbol_bars in &mut symbols_bars {
            let is_whole = symbol_bars.marks.len() == days.len();
            symbol_bars.days = if is_whole { every_day.clone() } else { symbol_bars.align(&days) };
        }
        Ok(Self { days, symbols_bars })
    }

    pub fn check_long_enough(&self, histories: &[InstrumentHistory]) -> Result<()> {
        if self.days.len() >= 2 {
            return Ok(());
        }
        let series = &histories[0].series;
        Err(Code::InsufficientHistory.because(format!(
            "这段时间不足两个交易日，无法回测。{} 的数据是 {} 至 {}",
            series.symbol(),
            series.first().date,
            series.last().date
        )))
    }

    /// How many bars one run decides on.
    pub fn bars(&self) -> u64 {
        self.symbols_bars.iter().map(|symbol_bars| symbol_bars.days.len() as u64).sum()
    }
}

impl SymbolBars {
    /// Bars are large, so all that walks them is done together, while they are in the processor's cache.
    fn read(
        strategy: &Strategy,
        history: &InstrumentHistory,
        from: Date,
        to: Date,
    ) -> Result<Self> {
        let (symbol, first) = (history.series.symbol(), history.series.first().date);
        let instrument = Instrument::new(symbol, &history.name);
        if is_money_fund(symbol, &history.name) {
            let why = format!("{instrument} 是货币基金，收益不在价格里，无法回测");
            return Err(Code::CashLike.because(why));
        }
        let too_late = || Code::NoData.because(format!("{instrument} 的数据从 {first} 才开始"));
        let series = history.series.through(to).ok_or_else(too_late)?;
        let (bars, begin) = (series.bars(), series.bars().partition_point(|bar| bar.date < from));
        let columns = Columns::new(&series, begin)
            .map_err(|why| unusable(&instrument, &series, begin, why))?;
        let book = Rulebook::new(symbol, &history.name, strategy.costs)?;
        // The closes are made now, since nearly every rule reads them.
        let skipped = bars.len() - columns.closes().len();
        Ok(Self {
            instrument,
            source: history.source,
            start: begin - skipped,
            payouts: series.ex_bars(begin + 1).map(|(at, effect)| (at - skipped, effect)).collect(),
            has_actions: series.actions().is_some_and(|actions| !actions.is_empty()),
            has_unconfirmed: series.unconfirmed_after(from).next().is_some(),
            marks: bars[begin..].iter().map(|bar| book.mark(bar.close)).collect(),
            days: Arc::default(),
            limits: PastLimits::new(symbol, &history.name),
            book,
            columns,
        })
    }

    /// Of its bars after the warm-up.
    fn dates(&self) -> impl ExactSizeIterator<Item = Date> + Clone {
        self.columns.bars()[self.start..].iter().map(|bar| bar.date)
    }

    /// Finds each bar's day, and carries its mark over the days that have none.
    fn align(&mut self, days: &[Date]) -> Arc<[u32]> {
        let dates: Vec<_> = self.dates().collect();
        let by_bar = std::mem::replace(&mut self.marks, Vec::with_capacity(days.len()));
        let (mut placed, mut mark) = (Vec::with_capacity(dates.len()), 0.0);
        for (day, date) in (0..).zip(days) {
            if dates.get(placed.len()) == Some(date) {
                mark = by_bar[placed.len()];
                placed.push(day);
            }
            self.marks.push(mark);
        }
        placed.into()
    }

    /// `None` in the warm-up, and past the last bar.
    #[inline]
    pub fn day(&self, bar: usize) -> Option<u32> {
        self.days.get(bar.wrapping_sub(self.start)).copied()
    }

    /// `None` if all its bars are in the warm-up.
    pub fn last_bar(&self) -> Option<&Bar> {
        self.columns.bars()[self.start..].last()
    }

    /// The open of `day`, which is a suspension unless `bar` falls on it.
    #[inline]
    pub fn open(&self, bar: usize, day: u32, date: Date) -> TradingSession {
        if self.day(bar) != Some(day) {
            return TradingSession { day: date, price: None, limits: None };
        }
        let Bar { open, high, low, .. } = self.columns.bars()[bar];
        let reference = self.columns.reference(bar).unwrap_or(open);
        let limits = self.limits.on(date, reference, open, high == low);
        // A new listing has none, which shows when it opens beyond them.
        let limits = limits.filter(|limits| bar >= UNLIMITED_DAYS || limits.admit(open));
        TradingSession { day: date, price: Some(open), limits }
    }

    /// In fen, at the last close up to `day`.
    #[inline]
    pub fn value(&self, held: Parts, day: usize) -> f64 {
        count(held) * self.marks[day]
    }
}

/// The trading days that `days` skips, on which every symbol was suspended. A market with no
/// `calendar` never shuts.
fn skipped_days(days: &[Date], calendar: Option<&Calendar>) -> Vec<Date> {
    // Arithmetic on dates would take as long as the run, so the usual steps are told without it.
    let may_skip = |pair: &&[Date]| match pair[1].day() - pair[0].day() {
        _ if (pair[0].year(), pair[0].month()) != (pair[1].year(), pair[1].month()) => true,
        1 => false,
        3 => calendar.is_none() || pair[0].weekday() != Weekday::Friday,
        _ => true,
    };
    let is_open =
        |&day: &Date| calendar.is_none_or(|it| !is_weekend(day) && it.is_open(day) == Ok(true));
    let mut skipped = Vec::new();
    for pair in days.windows(2).filter(may_skip) {
        skipped.extend(days_after(pair[0]).take_while(|&day| day < pair[1]).filter(is_open));
    }
    skipped
}

/// Both are in order.
fn merge(days: &mut Vec<Date>, more: impl ExactSizeIterator<Item = Date> + Clone) {
    let latest = &days[days.len().saturating_sub(more.len())..];
    if days.is_empty() {
        days.extend(more);
    } else if !more.clone().eq(latest.iter().copied()) {
        days.extend(more);
        days.sort();
        days.dedup();
    }
}

/// The processor converts 64 bits itself, and 128 only through a library call.
#[inline]
pub fn count(parts: Parts) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(parts: Parts) -> f64 {
        parts as f64
    }
    i64::try_from(parts).map_or_else(|_| wide(parts), |parts| parts as f64)
}

fn unusable(instrument: &Instrument, series: &Series, begin: usize, why: Refusal) -> Refusal {
    let last_doubt = series.suspects(begin + 1).last().filter(|_| why.code == Code::SuspectData);
    let advice = last_doubt.map(|day| format!("。可把起始日期设在 {} 或之后", add_days(day, 1)));
    why.code.because(format!("{instrument}：{why}{}", advice.unwrap_or_default()))
}
