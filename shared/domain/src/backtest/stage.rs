//! The bars of a backtest, joined by date and laid out for the engine.

use std::ops::RangeInclusive;

use super::strategy::Strategy;
use crate::calendar::{Calendar, days_after, is_weekend};
use crate::directory::Instrument;
use crate::formula::Columns;
use crate::money::Price;
use crate::quote::Source;
use crate::refusal::{Code, Refusal, Result};
use crate::rules::exact::Parts;
use crate::rules::{PastLimits, Rulebook, Session, is_money_fund};
use crate::series::{Effect, Series, UNLIMITED_DAYS};
use crate::time::{Date, add_days};

/// One instrument's whole history.
#[derive(Clone, Debug)]
pub struct Feed {
    pub series: Series,
    /// Today's, or empty.
    pub name: String,
    pub source: Source,
}

pub struct Stage {
    /// Each day with any bar, and each trading day between them.
    pub days: Vec<Date>,
    pub tapes: Vec<Tape>,
}

/// A "bar" here is an index into `columns`, and a "day" is an index into the stage's days.
pub struct Tape {
    pub instrument: Instrument,
    pub source: Source,
    pub book: Rulebook,
    pub columns: Columns,
    /// The first bar after the warm-up.
    pub start: usize,
    /// Each action with the bar that it precedes, in order.
    pub payouts: Vec<(usize, Effect)>,
    /// By day, what one part is worth in fen at its last close.
    pub marks: Vec<f64>,
    /// By bar, from `start`.
    rows: Vec<Row>,
    limits: PastLimits,
}

/// All that a fill reads of a bar, in half a cache line.
#[derive(Clone, Copy)]
pub struct Row {
    pub day: u32,
    pub close: Price,
    open: Price,
    reference: Price,
    one_price: bool,
}

impl Stage {
    pub fn new(
        strategy: &Strategy,
        feeds: &[Feed],
        from: Option<Date>,
        to: Option<Date>,
        calendar: &Calendar,
    ) -> Result<Self> {
        let symbols = feeds.iter().map(|feed| feed.series.symbol());
        assert!(symbols.eq(strategy.symbols.iter().copied()), "one feed for each symbol");
        let (from, to) = (from.unwrap_or(Date::MIN), to.unwrap_or(Date::MAX));
        let days = trading_days(feeds, from..=to, calendar);
        let tape = |feed| Tape::new(strategy, feed, from, to, &days);
        Ok(Self { tapes: feeds.iter().map(tape).collect::<Result<_>>()?, days })
    }

    pub fn check_long_enough(&self, feeds: &[Feed]) -> Result<()> {
        if self.days.len() >= 2 {
            return Ok(());
        }
        let series = &feeds[0].series;
        Err(Code::InsufficientHistory.because(format!(
            "这段时间不足两个交易日，无法回测。{} 的数据是 {} 至 {}",
            series.symbol(),
            series.first().date,
            series.last().date
        )))
    }

    /// How many bars one run decides on.
    pub fn bars(&self) -> u64 {
        self.tapes.iter().map(|tape| tape.rows.len() as u64).sum()
    }
}

impl Tape {
    fn new(strategy: &Strategy, feed: &Feed, from: Date, to: Date, days: &[Date]) -> Result<Self> {
        let (symbol, first) = (feed.series.symbol(), feed.series.first().date);
        let instrument = Instrument::new(symbol, &feed.name);
        if is_money_fund(symbol, &feed.name) {
            let why = format!("{instrument} 是货币基金，收益不在价格里，无法回测");
            return Err(Code::CashLike.because(why));
        }
        let too_late = || Code::NoData.because(format!("{instrument} 的数据从 {first} 才开始"));
        let series = feed.series.through(to).ok_or_else(too_late)?;
        let (bars, begin) = (series.bars(), series.bars().partition_point(|bar| bar.date < from));
        let columns = Columns::new(&series, begin)
            .map_err(|why| unusable(&instrument, &series, begin, why))?;
        let start = begin - (bars.len() - columns.bars().len());
        let book = Rulebook::new(symbol, &feed.name, strategy.costs)?;

        let (mut rows, mut payouts, mut day) = (Vec::with_capacity(bars.len()), Vec::new(), 0);
        let (mut marks, mut mark) = (Vec::with_capacity(days.len()), 0.0);
        for (index, bar) in bars.iter().enumerate().skip(begin) {
            day += days[day..].iter().take_while(|&&day| day < bar.date).count();
            if index > begin {
                let due = series.actions_at(index).iter();
                payouts.extend(due.map(|action| (start + rows.len(), action.effect)));
            }
            marks.resize(day, mark);
            mark = book.mark(bar.close);
            rows.push(Row {
                day: day as u32,
                close: bar.close,
                open: bar.open,
                reference: series.reference(index).unwrap_or(bar.open),
                one_price: bar.high == bar.low,
            });
        }
        marks.resize(days.len(), mark);
        let (limits, source) = (PastLimits::new(symbol, &feed.name), feed.source);
        Ok(Self { instrument, source, book, columns, start, payouts, marks, rows, limits })
    }

    #[inline]
    pub fn row(&self, bar: usize) -> Option<&Row> {
        self.rows.get(bar.wrapping_sub(self.start))
    }

    pub fn last_row(&self) -> Option<&Row> {
        self.rows.last()
    }

    /// The open of `day`, which is a suspension unless `bar` falls on it.
    #[inline]
    pub fn open(&self, bar: usize, day: u32, date: Date) -> Session {
        let row = self.row(bar).filter(|row| row.day == day);
        let limits = row.and_then(|row| {
            let limits = self.limits.on(date, row.reference, row.open, row.one_price)?;
            // A new listing has none, which shows when it opens beyond them.
            (bar >= UNLIMITED_DAYS || limits.admit(row.open)).then_some(limits)
        });
        Session { day: date, price: row.map(|row| row.open), limits }
    }

    /// In fen, at the last close up to `day`.
    #[inline]
    pub fn value(&self, held: Parts, day: usize) -> f64 {
        count(held) * self.marks[day]
    }
}

fn trading_days(feeds: &[Feed], range: RangeInclusive<Date>, calendar: &Calendar) -> Vec<Date> {
    let mut days = Vec::new();
    for feed in feeds {
        let dates = feed.series.bars().iter().map(|bar| bar.date).filter(|day| range.contains(day));
        if !dates.clone().eq(days.iter().copied()) {
            days.extend(dates);
            days.sort();
            days.dedup();
        }
    }
    // Only the calendar shows the days on which every one of them was suspended.
    let never_shuts = feeds.iter().all(|feed| !feed.series.symbol().is_on_exchange());
    let is_open =
        |&day: &Date| never_shuts || (!is_weekend(day) && calendar.is_open(day) == Ok(true));
    let gaps =
        days.windows(2).flat_map(|pair| days_after(pair[0]).take_while(|&day| day < pair[1]));
    let suspended: Vec<_> = gaps.filter(is_open).collect();
    days.extend(suspended);
    days.sort();
    days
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
