//! Daily bars with their actions: kept until the next close, then continued with the new ones.

use futures::FutureExt;
use panqian_domain::calendar::NAV_PUBLISHED;
use panqian_domain::quote::Source;
use panqian_domain::refusal::Result;
use panqian_domain::series::Action;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, HOUR, MINUTE, Moment, add_days, date};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::time::timeout_at;

use super::LiveMarket;
use super::cache::too_slow;
use crate::records::Cached;
use crate::{
    BarSpan, DataKind, Depth, History, MarketContext, Provider, ProviderError, ProviderResult,
};

const RECENT_ROWS: usize = 300;
const WHOLE: BarSpan = BarSpan { rows: 12_000, since: date(1990, 1, 1) };
/// The bars that any signal reads. A suspect move among them is worth another provider's opinion.
const SCORED_ROWS: usize = 62;
/// How long a history that is behind or flawed stands, when no provider had a better one.
const FLAWED_HOLDS: i64 = 5 * MINUTE;
/// The same, when its actions could not be had just then. The next tick asks again.
const CUT_SHORT_HOLDS: i64 = MINUTE / 2;
/// The same, for a fund that had no value by midnight, and so is one of those that publish a day late.
const LATE_FUND_HOLDS: i64 = HOUR;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourcedSeries {
    pub(super) history: History,
    /// Whether the actions came with the bars. Only then may later ones be added to them.
    pub(super) has_own_actions: bool,
    /// A stock's actions as two sources have settled them.
    #[serde(default)]
    pub(super) confirmed: Vec<Action>,
    /// Whether the last fetch lacked the actions for a reason that may pass.
    #[serde(default)]
    is_cut_short: bool,
}

impl SourcedSeries {
    pub(super) fn bar_bytes(&self) -> usize {
        size_of_val(self.history.series.bars())
    }
}

/// Histories come one symbol a request, so a long list waits its turn and floods nobody. Funds are
/// slow and whole histories long, so each has its own queue and holds up no index.
pub(super) struct Turns {
    whole: Semaphore,
    funds: Semaphore,
    others: Semaphore,
}

impl Default for Turns {
    fn default() -> Self {
        Self { whole: Semaphore::new(6), funds: Semaphore::new(8), others: Semaphore::new(8) }
    }
}

impl Turns {
    fn of(&self, symbol: Symbol, depth: Depth) -> &Semaphore {
        match (depth, symbol.kind()) {
            (Depth::Whole, _) => &self.whole,
            (Depth::Recent, InstrumentKind::ListedFund | InstrumentKind::OpenFund) => &self.funds,
            (Depth::Recent, _) => &self.others,
        }
    }
}

impl LiveMarket {
    /// Fetches unless what is cached is still good at `needed_at`.
    pub(super) async fn cached_history(
        &self,
        symbol: Symbol,
        depth: Depth,
        needed_at: Moment,
        context: &MarketContext,
    ) -> Result<History> {
        let cache = if depth == Depth::Recent { &self.recent } else { &self.whole };
        let is_fresh = |kept: &Cached<SourcedSeries>| is_fresh(kept, needed_at, context);
        let mut entry = cache.open(symbol, context, is_fresh).await?;
        if entry.is_wanted() {
            let fetched = self.checked_history(symbol, depth, entry.last_good(), context).await;
            entry.settle(fetched).await;
        }
        let sourced = entry.answer()?.value;
        let (unconfirmed, history) = (sourced.unconfirmed_dates(), sourced.history);
        Ok(History { series: history.series.with_unconfirmed(unconfirmed), ..history })
    }

    async fn checked_history(
        &self,
        symbol: Symbol,
        depth: Depth,
        held: Option<&SourcedSeries>,
        context: &MarketContext,
    ) -> Result<SourcedSeries> {
        let turn = timeout_at(context.deadline, self.turns.of(symbol, depth).acquire());
        let turn = turn.await.map_err(|_| too_slow())?;
        let mut fetched = self.fetch_history(symbol, depth, held, context).await?;
        drop(turn);
        self.providers.cross_check(&mut fetched, context).await;
        if !fetched.has_own_actions {
            let series = self.with_payouts_on_their_days(fetched.history.series, context).await;
            fetched.history.series = self.without_unexplained_bar(series, context).await;
        }
        Ok(fetched)
    }

    async fn fetch_history(
        &self,
        symbol: Symbol,
        depth: Depth,
        held: Option<&SourcedSeries>,
        context: &MarketContext,
    ) -> Result<SourcedSeries> {
        let mut race = self.providers.race(DataKind::bars_of(symbol), context.deadline);
        race.hedges = depth == Depth::Recent;
        let (mut best, mut actions): (Option<SourcedSeries>, Option<Result<Vec<Action>>>) =
            (None, None);
        while let Some(mut history) =
            race.next(|provider| bars_from(provider, symbol, depth, held, context).boxed()).await
        {
            let has_own_actions = history.series.actions().is_some();
            if !has_own_actions {
                if actions.is_none() {
                    actions = Some(self.fetch_actions(symbol, context).await);
                }
                if let Some(Ok(actions)) = &actions {
                    history.series = history.series.with_actions(actions.clone());
                }
            }
            let is_good =
                context.calendar.days_behind(symbol, history.series.last().date, context.now) == 0
                    && (is_sound(&history) || history.series.actions().is_none());
            let confirmed = held.map(|held| held.confirmed.clone()).unwrap_or_default();
            let fetched =
                SourcedSeries { history, has_own_actions, confirmed, is_cut_short: false };
            best = best.filter(|best| merit(best) >= merit(&fetched)).or(Some(fetched));
            if is_good {
                break;
            }
        }
        // What is held stays unless this is as good, and stands a while either way.
        let best = best.ok_or_else(|| race.refusal())?;
        let is_cut_short = best.history.series.actions().is_none()
            && matches!(&actions, Some(Err(why)) if why.code.is_transient());
        let kept = held.filter(|held| merit(held) > merit(&best)).cloned().unwrap_or(best);
        Ok(SourcedSeries { is_cut_short, ..kept })
    }

    async fn fetch_actions(&self, symbol: Symbol, context: &MarketContext) -> Result<Vec<Action>> {
        let race = self.providers.race(DataKind::actions_of(symbol), context.deadline);
        race.first(|provider| provider.actions(symbol)).await
    }
}

/// Asks only for the new bars where the provider is the one that gave the old.
async fn bars_from(
    provider: &dyn Provider,
    symbol: Symbol,
    depth: Depth,
    held: Option<&SourcedSeries>,
    context: &MarketContext,
) -> ProviderResult<History> {
    let last_final = context.calendar.last_final(symbol, context.now);
    let completed = async |span| {
        let history = provider.bars(symbol, span).await?;
        ProviderResult::Ok(History {
            series: history.series.through(last_final).ok_or(ProviderError::Unknown)?,
            ..history
        })
    };
    if let Some(held) = held.filter(|held| can_continue(held, provider.source())) {
        let since = held.history.series.last().date;
        let newer =
            completed(BarSpan { rows: days_from(since, context.now.date()) + 2, since }).await?;
        if let Some(series) = held.history.series.continued_by(&newer.series) {
            let series = if held.has_own_actions { series } else { series.without_actions() };
            return Ok(History { series, ..newer });
        }
    }
    let recent = BarSpan { rows: RECENT_ROWS, since: add_days(last_final, -450) };
    completed(if depth == Depth::Recent { recent } else { WHOLE }).await
}

fn can_continue(held: &SourcedSeries, source: Source) -> bool {
    held.history.source == source && is_sound(&held.history)
}

fn days_from(first: Date, last: Date) -> usize {
    (last - first).get_days().max(0) as usize
}

fn is_sound(history: &History) -> bool {
    let series = &history.series;
    series.actions().is_some()
        && series.suspects(series.bars().len().saturating_sub(SCORED_ROWS)).next().is_none()
}

/// Newer is better, but not at the price of being unusable for want of actions.
fn merit(of: &SourcedSeries) -> (bool, Date, bool) {
    let series = &of.history.series;
    (series.actions().is_some(), series.last().date, is_sound(&of.history))
}

fn is_fresh(kept: &Cached<SourcedSeries>, needed_at: Moment, context: &MarketContext) -> bool {
    let (sourced, series) = (&kept.value, &kept.value.history.series);
    let (symbol, last) = (series.symbol(), series.last().date);
    let last_final = |now| context.calendar.last_final(symbol, now);
    let published = Moment::at(last, NAV_PUBLISHED);
    let may_lack_action =
        !sourced.has_own_actions && kept.fetched < published && published <= context.now;
    let is_complete = last >= last_final(context.now)
        && is_sound(&sourced.history)
        && !may_lack_action
        && sourced.unconfirmed_dates().is_empty();
    let is_late_fund = symbol.kind() == InstrumentKind::OpenFund
        && kept.fetched.date() > last_final(kept.fetched)
        && context.calendar.days_behind(symbol, last, context.now) == 0;
    let holds = if sourced.is_cut_short {
        CUT_SHORT_HOLDS
    } else if is_late_fund {
        LATE_FUND_HOLDS
    } else {
        FLAWED_HOLDS
    };
    let is_young = needed_at.since(kept.fetched) < holds;
    is_complete || (is_young && last_final(kept.fetched) == last_final(context.now))
}
