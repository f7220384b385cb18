//! Holds a stock's actions to a second source.
//!
//! A plan tells cash from shares, but may name only one of two dividends that go ex together.
//! A ratio is the exchange's own reference price, but does not say what was paid.

use std::collections::BTreeMap;

use panqian_domain::money::{Price, round_half_up};
use panqian_domain::quote::Source;
use panqian_domain::series::{Action, Effect, Series};
use panqian_domain::symbol::{Board, InstrumentKind};
use panqian_domain::time::Date;
use rust_decimal::{Decimal, dec};
use tokio::time::Instant;

use super::Providers;
use super::history::SourcedSeries;
use crate::{DataKind, MarketContext};

const TICK: Decimal = dec!(0.01);
/// Shares that the company holds get nothing, so a price can fall by this much less than the plan.
const TREASURY_SHARE_MAX: Decimal = dec!(0.1);
/// A plan that is short by more of the price than this lacks something other than cash.
const MISSING_CASH_MAX: Decimal = dec!(0.1);

impl Providers {
    /// What has been confirmed is not asked about again.
    pub(super) async fn cross_check(&self, fetched: &mut SourcedSeries, context: &MarketContext) {
        fetched.apply_confirmed();
        let unconfirmed = fetched.unconfirmed();
        if unconfirmed.is_empty() {
            return;
        }
        // The rest of the time is for other symbols' prices, which matter more.
        let halfway =
            Instant::now() + context.deadline.saturating_duration_since(Instant::now()) / 2;
        let mut race = self.race(DataKind::StockActions, halfway);
        // No source confirms itself.
        if are_ratios(&unconfirmed) {
            race.leave_out(Source::Sina);
        } else if !fetched.has_own_actions {
            race.leave_out(Source::Eastmoney);
        }
        let symbol = fetched.history.series.symbol();
        while !fetched.unconfirmed().is_empty()
            && let Some(second) = race.next(|provider| provider.actions(symbol)).await
        {
            let series = &fetched.history.series;
            let mut confirmed = agreed(series, &second);
            confirmed.extend(by_bar(series, &fetched.confirmed));
            fetched.confirmed = confirmed.into_values().flatten().collect();
            fetched.apply_confirmed();
        }
    }
}

impl SourcedSeries {
    /// The ex-dates that rest on one source, or on which two disagree.
    pub(super) fn unconfirmed_dates(&self) -> Vec<Date> {
        self.unconfirmed().iter().map(|action| action.ex_date).collect()
    }

    fn unconfirmed(&self) -> Vec<Action> {
        let series = &self.history.series;
        // A B share's plans are in another currency than its price.
        if !matches!(series.symbol().kind(), InstrumentKind::Stock(board) if board != Board::BShare)
        {
            return Vec::new();
        }
        let within = by_bar(series, series.actions().unwrap_or_default()).into_values().flatten();
        within.filter(|action| !self.confirmed.contains(action)).collect()
    }

    fn apply_confirmed(&mut self) {
        let series = &self.history.series;
        let Some(own) = series.actions() else { return };
        let confirmed = by_bar(series, &self.confirmed);
        let others =
            own.iter().filter(|it| !confirmed.contains_key(&series.index_from(it.ex_date)));
        let actions = others.chain(confirmed.values().flatten()).copied().collect();
        self.history.series = series.clone().with_actions(actions);
    }
}

/// By the bar that they precede, since sources date an action inside a suspension differently.
/// Those before the second bar or after the last are left out.
fn by_bar(series: &Series, actions: &[Action]) -> BTreeMap<usize, Vec<Action>> {
    let mut placed = BTreeMap::<_, Vec<_>>::new();
    for &action in actions {
        let index = series.index_from(action.ex_date);
        if (1..series.bars().len()).contains(&index) {
            placed.entry(index).or_default().push(action);
        }
    }
    placed
}

/// For each bar that the two sources settle, what went ex before it.
fn agreed(series: &Series, second: &[Action]) -> BTreeMap<usize, Vec<Action>> {
    let close_before = |index: usize| series.bars()[index - 1].close.decimal();
    let (mut others, mut agreed) = (by_bar(series, second), BTreeMap::new());
    let mut has_lone_plan = false;
    for (index, own) in by_bar(series, series.actions().unwrap_or_default()) {
        let close = close_before(index);
        let settled = match others.remove(&index) {
            Some(other) if are_ratios(&own) => reconciled(close, &other, &own).or(Some(own)),
            Some(other) if are_ratios(&other) => reconciled(close, &own, &other),
            Some(other) => are_alike(close, &own, &other).then_some(own),
            None if are_ratios(&own) => Some(own),
            None => {
                has_lone_plan = true;
                None
            }
        };
        agreed.extend(settled.map(|actions| (index, actions)));
    }
    // A ratio without a plan is an action that we lacked, unless it is a lone plan's, misdated.
    if !has_lone_plan {
        others.retain(|&index, it| are_ratios(it) && !are_alike(close_before(index), it, &[]));
        agreed.extend(others);
    }
    agreed
}

/// The plan, with any cash that the ratio shows it to lack. `None` if it promises far more.
fn reconciled(close: Decimal, plan: &[Action], ratio: &[Action]) -> Option<Vec<Action>> {
    let planned = price_after(close, plan)?;
    let shortfall = planned - round_half_up(price_after(close, ratio)?, TICK.scale());
    if shortfall <= TICK {
        let is_near = -shortfall <= TICK + (close - planned) * TREASURY_SHARE_MAX;
        return is_near.then(|| plan.to_vec());
    }
    if let &[Action { ex_date, effect: Effect::Payout { cash, new_shares } }] = plan {
        let missing = round_half_up(shortfall * (Decimal::ONE + new_shares), 3);
        if missing <= close * MISSING_CASH_MAX {
            let effect = Effect::Payout { cash: cash + missing, new_shares };
            return Some(vec![Action { ex_date, effect }]);
        }
    }
    Some(ratio.to_vec())
}

fn are_alike(close: Decimal, one: &[Action], other: &[Action]) -> bool {
    let prices = price_after(close, one).zip(price_after(close, other));
    prices.is_some_and(|(one, other)| (one - other).abs() < TICK)
}

fn are_ratios(actions: &[Action]) -> bool {
    actions.iter().all(|action| matches!(action.effect, Effect::Ratio(_)))
}

/// `None` for actions that leave no price, which is bad data.
fn price_after(close: Decimal, actions: &[Action]) -> Option<Decimal> {
    let after = actions.iter().try_fold(close, |price, action| action.effect.applied_to(price))?;
    Price::new(after).map(Price::decimal)
}
