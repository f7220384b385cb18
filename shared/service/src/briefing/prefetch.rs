//! Loads the reports' market data before they are due. Funds come one a second, so hundreds of
//! them take minutes, which a push does not have.

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{MINUTE, Moment};
use panqian_market::Origin;
use panqian_messages::evidence::Evidence;
use panqian_messages::profile::Profile;
use panqian_messages::report::DailyReport;
use tokio::time::Instant;

use super::{Briefings, Coverage, GATHERERS, covered};
use crate::market_view::INDICES;

/// Time for over a thousand funds.
const AHEAD: i64 = 30 * MINUTE;
/// Both end before the next tick begins, which goes on where this one stopped.
const STARTS_FOR: Duration = Duration::from_secs(45);
const TIMEOUT: Duration = Duration::from_secs(55);
/// Few, so that anyone else's request finds a short queue.
const SYMBOLS_AT_ONCE: usize = 4;
const USERS_AT_ONCE: usize = 16;

impl Briefings {
    /// The tick's share on a trading day. The data goes to the table, for whichever instance delivers.
    pub(crate) async fn prefetch(&self, profiles: &[Profile]) -> Result<()> {
        let now = self.clock.now();
        let mut soon: Vec<_> =
            profiles.iter().filter_map(|it| Some((due_soon(it, now)?, it))).collect();
        if soon.is_empty() || self.markets.origin() != Origin::Live {
            return Ok(());
        }
        soon.sort_by_key(|&(due, _)| due);
        let (market_view, stop_starting) =
            (self.markets.view(TIMEOUT).await?, Instant::now() + STARTS_FOR);
        let lists: Vec<_> = soon.iter().map(|(_, profile)| self.covered_for(profile)).collect();
        let lists: Vec<_> = futures::stream::iter(lists).buffered(USERS_AT_ONCE).collect().await;

        let (mut symbols, mut seen) = ([INDICES.to_vec(), lists.concat()].concat(), HashSet::new());
        symbols.retain(|&symbol| seen.insert(symbol));
        let has_time = || Instant::now() < stop_starting && !self.shutdown.is_stopping();
        futures::stream::iter(symbols.into_iter().take_while(|_| has_time()))
            .for_each_concurrent(SYMBOLS_AT_ONCE, |symbol| market_view.prefetch(symbol))
            .await;

        // Prices have had the first turn, since a report waits for them.
        let day = now.date();
        for (&((_, session), _), list) in soon.iter().zip(&lists) {
            for symbols in list.chunks(SYMBOLS_AT_ONCE) {
                for gather in GATHERERS.iter().take_while(|_| has_time()) {
                    let coverage = Coverage { session, day, symbols };
                    gather(&market_view, coverage, &mut Evidence::new(day)).await;
                }
            }
        }
        Ok(())
    }

    async fn covered_for(&self, profile: &Profile) -> Vec<Symbol> {
        let user = &profile.user_id;
        let latest = self.portfolios.latest_report(user).await.unwrap_or_else(|error| {
            tracing::warn!(%user, %error, "holdings not prefetched");
            None
        });
        covered(profile, latest.as_ref().map(|published| &published.report))
    }
}

/// A report that is due already loads its own data.
fn due_soon(profile: &Profile, now: Moment) -> Option<(Moment, DailyReport)> {
    let due = |session| Some((profile.owed(session, now.date())?.from, session));
    DailyReport::ALL
        .into_iter()
        .filter_map(due)
        .find(|(at, _)| (1..=AHEAD).contains(&at.since(now)))
}
