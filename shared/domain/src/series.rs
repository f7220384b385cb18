//! Raw daily bars with their corporate actions, and the prices adjusted from them.

use std::sync::Arc;

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{UNLIMITED_DAYS, may_be_unlimited, widest_limits};
use crate::money::{Percent, Price, Traded, round_half_up};
use crate::refusal::{Code, Result};
use crate::symbol::{InstrumentKind, Symbol};
use crate::time::Date;

/// Index feeds round each of the four prices apart, so a close can pass the high by a hair.
const RANGE_SLACK: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bar {
    #[schemars(with = "String")]
    pub date: Date,
    pub open: Price,
    pub high: Price,
    pub low: Price,
    pub close: Price,
    /// 成交量（股或份）
    pub volume: Option<Traded>,
    /// 成交额（元）
    pub amount: Option<Traded>,
}

impl Bar {
    /// A fund's day, which has one price and no trades.
    pub fn of_nav(date: Date, nav: Price) -> Self {
        Self { date, open: nav, high: nav, low: nav, close: nav, volume: None, amount: None }
    }

    pub fn check(&self) -> Result<(), Flaw> {
        let range =
            f64::from(self.low) * (1.0 - RANGE_SLACK)..=f64::from(self.high) * (1.0 + RANGE_SLACK);
        let sane = [self.open, self.close].iter().all(|&price| range.contains(&price.into()));
        sane.then_some(()).ok_or(Flaw::OutOfRange(self.date))
    }

    /// Catches lots taken for shares: the mean price paid has to be near the day's prices.
    pub fn check_units(&self, symbol: Symbol) -> Result<(), Flaw> {
        let (Some(volume), Some(amount)) = (self.volume, self.amount) else { return Ok(()) };
        // An index's level is no price, and a tiny amount is lost in the feed's rounding.
        if symbol.kind() == InstrumentKind::Index || f64::from(amount) < 1e5 {
            return Ok(());
        }
        let near = f64::from(self.low) / 3.0..=f64::from(self.high) * 3.0;
        let mean = f64::from(amount) / f64::from(volume);
        near.contains(&mean).then_some(()).ok_or(Flaw::WrongUnit(self.date))
    }
}

/// A dividend, bonus issue or split, which takes effect at the open of `ex_date`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub ex_date: Date,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Per share held. A split of one into two is one new share; a merger of units is negative.
    Payout { cash: Decimal, new_shares: Decimal },
    /// The reference price over the previous close, where a source gives no more than that.
    Ratio(Decimal),
}

impl Effect {
    pub fn applied_to(self, close: Decimal) -> Option<Decimal> {
        match self {
            Self::Payout { cash, new_shares } => {
                close.checked_sub(cash)?.checked_div(new_shares.checked_add(Decimal::ONE)?)
            }
            Self::Ratio(ratio) => close.checked_mul(ratio),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("没有任何日线")]
    Empty,
    #[error("{0} 的日线重复或顺序错乱")]
    OutOfOrder(Date),
    #[error("{0} 的开盘价或收盘价不在最高价与最低价之间")]
    OutOfRange(Date),
    #[error("{0} 的成交量与成交额对不上")]
    WrongUnit(Date),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Adjust {
    // The prices that traded.
    #[default]
    None,
    // 前复权: the newest bar keeps its price.
    Forward,
    // 后复权: the oldest bar keeps its price.
    Backward,
}

/// At least one sane bar, oldest first, one a day. Cheap to clone and to cut short.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Series {
    symbol: Symbol,
    bars: Arc<[Bar]>,
    visible: usize,
    /// `None` when no source could say what the actions were, which is not "there were none".
    actions: Option<Arc<[Action]>>,
    /// The ex-dates of actions that rest on one source, or on which two disagree.
    #[serde(skip)]
    unconfirmed: Arc<[Date]>,
}

impl Series {
    /// Days without trades are left out, as most feeds leave them out.
    pub fn new(symbol: Symbol, mut bars: Vec<Bar>) -> Result<Self, Flaw> {
        if let Some(pair) = bars.windows(2).find(|pair| pair[0].date >= pair[1].date) {
            return Err(Flaw::OutOfOrder(pair[1].date));
        }
        bars.retain(|bar| !(bar.volume.is_some_and(Traded::is_zero) && bar.high == bar.low));
        bars.iter().try_for_each(Bar::check)?;
        let has_none = matches!(symbol.kind(), InstrumentKind::Index | InstrumentKind::Crypto);
        let actions = has_none.then(Arc::default);
        match bars.len() {
            0 => Err(Flaw::Empty),
            visible => Ok(Self {
                symbol,
                bars: bars.into(),
                visible,
                actions,
                unconfirmed: Arc::default(),
            }),
        }
    }

    pub fn with_actions(self, mut actions: Vec<Action>) -> Self {
        actions.sort_by_key(|action| action.ex_date);
        Self { actions: Some(actions.into()), ..self }
    }

    /// This series, continued by `newer`. `None` unless they meet on a day and agree on its close.
    /// The actions are kept only if both know theirs.
    pub fn continued_by(&self, newer: &Self) -> Option<Self> {
        let seam = newer.bars().iter().find(|bar| bar.date == self.last().date)?;
        if seam.close != self.last().close {
            return None;
        }
        let added = newer.bars().iter().filter(|bar| bar.date > seam.date);
        let bars: Arc<[Bar]> = self.bars().iter().chain(added).copied().collect();
        let actions = self.actions().zip(newer.actions()).map(|(old, new)| {
            let old = old.iter().filter(|action| action.ex_date <= seam.date);
            old.chain(new.iter().filter(|action| action.ex_date > seam.date)).copied().collect()
        });
        Some(Self { visible: bars.len(), bars, actions, ..self.clone() })
    }

    pub fn without_actions(self) -> Self {
        Self { actions: None, ..self }
    }

    pub fn with_unconfirmed(self, ex_dates: Vec<Date>) -> Self {
        Self { unconfirmed: ex_dates.into(), ..self }
    }

    /// The ex-dates after `day`, up to the last bar, whose amounts no second source has confirmed.
    pub fn unconfirmed_after(&self, day: Date) -> impl Iterator<Item = Date> {
        let dates = self.unconfirmed.iter().copied();
        dates.filter(move |&ex_date| day < ex_date && ex_date <= self.last().date)
    }

    pub fn symbol(&self) -> Symbol {
        self.symbol
    }

    pub fn bars(&self) -> &[Bar] {
        &self.bars[..self.visible]
    }

    pub fn actions(&self) -> Option<&[Action]> {
        self.actions.as_deref()
    }

    pub fn first(&self) -> &Bar {
        &self.bars[0]
    }

    pub fn last(&self) -> &Bar {
        &self.bars[self.visible - 1]
    }

    /// The index of the first bar on or after `day`, which is past the last if there is none.
    pub fn index_from(&self, day: Date) -> usize {
        self.bars().partition_point(|bar| bar.date < day)
    }

    /// The series as it stood at the end of `day`, if it had begun.
    pub fn through(&self, day: Date) -> Option<Self> {
        let visible = self.bars().partition_point(|bar| bar.date <= day);
        (visible > 0).then(|| Self { visible, ..self.clone() })
    }

    pub fn without_last(&self) -> Option<Self> {
        (self.visible > 1).then(|| Self { visible: self.visible - 1, ..self.clone() })
    }

    /// The price from which the bar at `index` moved: the close before it, less what went ex since.
    #[inline]
    pub fn reference(&self, index: usize) -> Option<Price> {
        let before = self.bars[index.checked_sub(1)?].close;
        match self.actions_at(index) {
            [] => Some(before),
            due => self.ex_price(before, due),
        }
    }

    #[cold]
    fn ex_price(&self, close: Price, due: &[Action]) -> Option<Price> {
        let after = due.iter().try_fold(close.decimal(), |price, due| due.effect.applied_to(price));
        Price::new(round_half_up(after?, self.symbol.tick_places()))
    }

    /// `price`, of the day `from`, less what goes ex after that up to `to`. `None` if nothing does.
    pub fn price_after_actions(&self, price: Price, from: Date, to: Date) -> Option<Price> {
        let later = self.actions_after(from);
        let due = &later[..later.partition_point(|action| action.ex_date <= to)];
        (!due.is_empty()).then(|| self.ex_price(price, due))?
    }

    /// The last bar's move, unless it is unknown or suspect.
    pub fn last_change(&self) -> Option<Percent> {
        let index = self.visible - 1;
        self.factors(index.checked_sub(1)?).ok()?;
        Some(self.last().close.change_from(self.reference(index)?))
    }

    /// Whether its last bar is one of a new listing's first, which have no price limit.
    pub fn may_be_unlimited(&self) -> bool {
        may_be_unlimited(self.symbol, self.first().date, self.bars().len())
    }

    /// The dates, from the bar at `from` on, whose move no price limit and no action explains.
    pub fn suspects(&self, from: usize) -> impl Iterator<Item = Date> {
        let mut next = from.max(if self.symbol.is_stock() { UNLIMITED_DAYS } else { 1 });
        let (bars, mut ex_bars) = (self.bars(), self.ex_bars(next).map(|(at, _)| at).peekable());
        // No limit is as narrow as 5%, so only an ex-date or a move that large needs a closer look.
        let is_large = |&index: &usize| {
            let (before, close) = (bars[index - 1].close.units(), bars[index].close.units());
            (close - before).abs() * 20 >= before
        };
        let doubtful = std::iter::from_fn(move || {
            let ex = ex_bars.peek().copied().unwrap_or(bars.len());
            let index = (next..ex).find(is_large).unwrap_or(ex);
            while ex_bars.next_if_eq(&index).is_some() {}
            next = index + 1;
            (index < bars.len()).then_some(index)
        });
        doubtful.filter(|&index| !self.is_explained(index)).map(|index| bars[index].date)
    }

    /// Bars from the one at `from` on, scaled by ratio so that every daily return is true.
    pub fn adjusted(&self, adjust: Adjust, from: usize) -> Result<Vec<Bar>> {
        let bars = self.bars()[from..].iter();
        if adjust == Adjust::None {
            return Ok(bars.copied().collect());
        }
        let factors = self.factors(if adjust == Adjust::Forward { from } else { 0 })?;
        let base = if adjust == Adjust::Forward { factors[factors.len() - 1] } else { 1.0 };
        let factors = &factors[factors.len() - bars.len()..];
        let precision = 10_f64.powi(self.symbol.tick_places().max(4) as i32);
        let scale = |(bar, factor): (&Bar, &f64)| {
            let scaled = |price: Price| {
                Price::try_from((f64::from(price) * factor / base * precision).round() / precision)
                    .map_err(|reason| Code::SuspectData.because(format!("复权后的{reason}")))
            };
            let [open, high, low, close] = [bar.open, bar.high, bar.low, bar.close].map(scaled);
            Ok(Bar { open: open?, high: high?, low: low?, close: close?, ..*bar })
        };
        bars.zip(factors).map(scale).collect()
    }

    /// For each bar from the one at `from` on, what makes its prices comparable with that bar's.
    pub fn factors(&self, from: usize) -> Result<Vec<f64>> {
        if self.actions.is_none() {
            return Err(Code::AdjustmentUnavailable.because("暂时取不到分红送转记录，无法复权"));
        }
        let suspect = |day| {
            Code::SuspectData.because(format!(
                "{day} 的涨跌幅超出涨跌停范围，又没有对应的分红送转记录，数据存疑"
            ))
        };
        if let Some(day) = self.suspects(from + 1).next() {
            return Err(suspect(day));
        }
        let (mut factors, mut factor) = (Vec::with_capacity(self.visible - from), 1.0);
        for (index, _) in self.ex_bars(from + 1) {
            // One reference price covers all the actions that precede a bar.
            if factors.len() < index - from {
                let reference =
                    self.reference(index).ok_or_else(|| suspect(self.bars[index].date))?;
                factors.resize(index - from, factor);
                factor *= f64::from(self.bars[index - 1].close) / f64::from(reference);
            }
        }
        factors.resize(self.visible - from, factor);
        Ok(factors)
    }

    /// Each action with the bar that it precedes, from the bar at `from` on, which is not the first.
    pub fn ex_bars(&self, from: usize) -> impl Iterator<Item = (usize, Effect)> {
        let (bars, before) = (self.bars(), self.bars[from.min(self.visible) - 1].date);
        let placed = |action: &Action| {
            let index = self.index_from(action.ex_date);
            (index < bars.len()).then_some((index, action.effect))
        };
        self.actions_after(before).iter().map_while(placed)
    }

    /// What went ex since the bar before the one at `index`, which is not the first.
    #[inline]
    fn actions_at(&self, index: usize) -> &[Action] {
        let (later, day) = (self.actions_after(self.bars[index - 1].date), self.bars[index].date);
        &later[..later.iter().take_while(|action| action.ex_date <= day).count()]
    }

    #[inline]
    fn actions_after(&self, day: Date) -> &[Action] {
        let actions = self.actions().unwrap_or_default();
        &actions[actions.partition_point(|action| action.ex_date <= day)..]
    }

    fn is_explained(&self, index: usize) -> bool {
        let (bar, Some(reference)) = (&self.bars[index], self.reference(index)) else {
            return false;
        };
        // The exchange's own reference price can differ by a percent from the one that a plan gives.
        let slack = i64::from(!self.actions_at(index).is_empty());
        widest_limits(self.symbol, bar.date, reference).is_none_or(|limits| {
            let hundredfold =
                limits.down.units() * (100 - slack)..=limits.up.units() * (100 + slack);
            hundredfold.contains(&(bar.close.units() * 100))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{payout, price, series};
    use crate::time::date;

    fn closes(series: &Series, adjust: Adjust) -> Vec<f64> {
        series.adjusted(adjust, 0).unwrap().iter().map(|bar| bar.close.into()).collect()
    }

    #[test]
    fn a_dividend_scales_earlier_prices_and_is_never_subtracted() {
        let series = payout(series("600000.SH", &[1.5, 10.0, 20.0, 18.0]), 3, "2", "0");
        assert_eq!(closes(&series, Adjust::Forward), [1.35, 9.0, 18.0, 18.0]);
        assert_eq!(closes(&series, Adjust::Backward), [1.5, 10.0, 20.0, 20.0]);
        assert_eq!(closes(&series, Adjust::None), [1.5, 10.0, 20.0, 18.0]);
    }

    #[test]
    fn actions_in_a_gap_all_count_once_and_those_outside_the_bars_do_not() {
        // Friday the 9th, then Monday to Wednesday.
        let cash = |day, yuan: i64| Action {
            ex_date: date(2026, 10, day),
            effect: Effect::Payout { cash: yuan.into(), new_shares: Decimal::ZERO },
        };
        let actions = vec![cash(9, 5), cash(10, 1), cash(12, 1), cash(14, 9), cash(15, 5)];
        let series = series("510300.SH", &[20.0, 18.0, 18.0, 9.0]).with_actions(actions);
        assert_eq!(closes(&series, Adjust::Backward), [20.0; 4]);
        assert_eq!(series.factors(1).unwrap(), [1.0, 1.0, 2.0]);
    }

    #[test]
    fn a_split_that_the_prices_do_not_show_is_suspect() {
        let series = payout(series("512480.SH", &[1.2, 1.2, 1.2]), 1, "0", "1");
        assert_eq!(series.suspects(0).collect::<Vec<_>>(), [series.bars()[1].date]);
    }

    #[test]
    fn reference_prices_agree_with_the_exchanges() {
        let reference = |code, close, cash, new_shares| {
            payout(series(code, &[close, close]), 1, cash, new_shares).reference(1).unwrap()
        };
        assert_eq!(reference("600519.SH", 1212.10, "28.02423", "0"), price("1184.08"));
        assert_eq!(reference("300750.SZ", 385.90, "2.52", "0.8"), price("212.99"));
        assert_eq!(reference("512480.SH", 2.7, "0", "1"), price("1.35"));
    }

    #[test]
    fn a_split_is_no_crash_and_an_unrecorded_one_is_suspect() {
        let unrecorded = series("512480.SH", &[1.2, 0.606]);
        assert_eq!(unrecorded.suspects(0).collect::<Vec<_>>(), [unrecorded.last().date]);
        assert_eq!(unrecorded.adjusted(Adjust::Forward, 0).unwrap_err().code, Code::SuspectData);

        let split = payout(unrecorded, 1, "0", "1");
        assert_eq!(split.last_change().unwrap().to_string(), "+1.00%");
        assert_eq!(split.suspects(0).count(), 0);
    }

    #[test]
    fn a_close_on_the_limit_is_real_and_one_tick_more_is_not() {
        let suspects = |last| {
            series("600000.SH", &[10.35, 10.35, 10.35, 10.35, 10.35, last]).suspects(0).count()
        };
        assert_eq!((suspects(11.39), suspects(11.40)), (0, 1));
    }

    #[test]
    fn unknown_actions_are_not_taken_for_none() {
        let known = series("600000.SH", &[10.0, 10.1]);
        let unknown = Series::new(known.symbol(), known.bars().to_vec()).unwrap();
        assert_eq!(unknown.factors(0).unwrap_err().code, Code::AdjustmentUnavailable);
    }

    #[test]
    fn bars_that_cannot_be_true_are_refused() {
        let good = series("600000.SH", &[10.0, 10.1]);
        let (symbol, first, last) = (good.symbol(), *good.first(), *good.last());
        let flaw = |bars| Series::new(symbol, bars).unwrap_err();
        assert_eq!(flaw(vec![last, first]), Flaw::OutOfOrder(first.date));
        assert_eq!(flaw(vec![Bar { close: price("11"), ..first }]), Flaw::OutOfRange(first.date));

        let lots = Bar { volume: Some(10_000.into()), amount: Some(10_000_000.into()), ..first };
        assert_eq!(lots.check_units(symbol), Err(Flaw::WrongUnit(first.date)));
    }
}
