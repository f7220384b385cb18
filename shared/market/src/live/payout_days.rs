//! Fits actions that came apart from the bars to the day on which the price showed them.

use panqian_domain::quote::Quote;
use panqian_domain::series::{Action, Effect, Series};
use rust_decimal::Decimal;

use super::LiveMarket;
use crate::{MarketContext, pays_a_session_late};

impl LiveMarket {
    /// A LOF's or a REIT's payout is listed for the session after its value fell, as is usual.
    /// Some go ex on the same day, and then the price shows it a session early.
    pub(super) async fn with_payouts_on_their_days(
        &self,
        series: Series,
        context: &MarketContext,
    ) -> Series {
        if !pays_a_session_late(series.symbol()) {
            return series;
        }
        let Some(mut actions) = series.actions().map(<[_]>::to_vec) else { return series };
        for action in &mut actions {
            let index = series.index_from(action.ex_date);
            if index == 0 || !opens_lower_by(&series, index - 1, action) {
                continue;
            }
            let is_on_time = match index < series.bars().len() {
                true => opens_lower_by(&series, index, action),
                false => self.is_yet_to_go_ex(&series, action, context).await,
            };
            if !is_on_time {
                action.ex_date = series.bars()[index - 1].date;
            }
        }
        series.with_actions(actions)
    }

    /// For an action after the last bar, of which only a quote's reference price can tell.
    async fn is_yet_to_go_ex(
        &self,
        series: &Series,
        action: &Action,
        context: &MarketContext,
    ) -> bool {
        let (last, earlier) = (series.last(), series.without_last());
        if context.calendar.next(last.date) != Some(action.ex_date) {
            return true;
        }
        let Some(Quote { as_of, prev_close: Some(reference), .. }) =
            self.quote(series, context).await
        else {
            return false;
        };
        match as_of.date() == last.date {
            true => earlier.is_some_and(|earlier| reference == earlier.last().close),
            false => reference != last.close,
        }
    }

    /// A list of actions can be hours behind the bars, and today's dividend would read as a fall.
    /// The quote's reference price gives that away, and the day's bar then waits for its action.
    pub(super) async fn without_unexplained_bar(
        &self,
        series: Series,
        context: &MarketContext,
    ) -> Series {
        let day = series.last().date;
        if day == context.now.date()
            && let Some(earlier) = series.without_last()
            && series.reference(earlier.bars().len()) == Some(earlier.last().close)
            && let Some(quote) = self.quote(&series, context).await
            && quote.as_of.date() == day
            && quote.prev_close.is_some_and(|reference| reference != earlier.last().close)
        {
            return earlier;
        }
        series
    }

    async fn quote(&self, series: &Series, context: &MarketContext) -> Option<Quote> {
        self.cached_quotes(&[series.symbol()], context).await.pop()?.ok()
    }
}

/// Whether the bar at `index` opened below the close before it by about the action's cash.
fn opens_lower_by(series: &Series, index: usize, action: &Action) -> bool {
    let (Effect::Payout { cash, .. }, [.., before, bar]) =
        (action.effect, &series.bars()[..=index])
    else {
        return false;
    };
    let fall = before.close.decimal() - bar.open.decimal();
    (fall - cash).abs() < cash / Decimal::TWO
}
