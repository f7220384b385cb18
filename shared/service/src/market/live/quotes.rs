//! Quotes: fetched in batches, and kept for five minutes in session and until the auction after it.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;
use futures::future::join_all;
use panqian_domain::calendar::Phase;
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::refusal::Result;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::MINUTE;

use super::LiveMarket;
use super::cache::{Entry, Kept, too_slow};
use crate::market::{Ask, Need, Provider, Reply};

const HOLDS: i64 = 5 * MINUTE;
/// How far ahead of ours a provider's clock may run.
const SKEW_MAX: i64 = 10 * MINUTE;

impl LiveMarket {
    pub(super) async fn cached_quotes(&self, symbols: &[Symbol], ask: &Ask) -> Vec<Result<Quote>> {
        let mut entries = Vec::new();
        for symbol in BTreeSet::from_iter(symbols) {
            entries.extend(self.quotes.lock(*symbol, ask).await);
        }
        join_all(entries.iter_mut().map(|entry| entry.look_up(|kept| is_fresh(kept, ask)))).await;

        let mut batches: BTreeMap<Need, Vec<_>> = BTreeMap::new();
        for entry in entries.iter_mut().filter(|entry| entry.is_wanted()) {
            batches.entry(Need::quotes_of(entry.symbol)).or_default().push(entry);
        }
        join_all(batches.into_iter().map(|(need, batch)| self.fetch_quotes(need, batch, ask)))
            .await;

        let answer = |symbol: &Symbol| {
            let index = entries.binary_search_by_key(symbol, |entry| entry.symbol);
            let entry = &entries[index.map_err(|_| too_slow())?];
            Ok(Quote { stale: !entry.is_fresh(), ..entry.answer()? })
        };
        symbols.iter().map(answer).collect()
    }

    /// Each provider is asked only for what those before it lacked or had stale.
    async fn fetch_quotes(&self, need: Need, batch: Vec<&mut Entry<'_, Quote>>, ask: &Ask) {
        let need = if need == Need::Navs && batch.len() == 1 { Need::Nav } else { need };
        let mut wanted: Vec<_> = batch.iter().map(|entry| entry.symbol).collect();
        let mut newest: BTreeMap<Symbol, Quote> = BTreeMap::new();
        let mut race = self.feeds.race(need, ask.deadline).await;
        while !wanted.is_empty() {
            let Some((source, quotes)) =
                race.next(|provider| ask_for(provider, wanted.clone()).boxed()).await
            else {
                break;
            };
            for quote in quotes.into_iter().filter(|quote| is_possible(quote, ask)) {
                if newest.get(&quote.symbol).is_none_or(|held| held.as_of < quote.as_of) {
                    newest.insert(quote.symbol, quote);
                }
            }
            wanted.retain(|symbol| {
                newest.get(symbol).is_none_or(|quote| quote.is_behind(&ask.calendar, ask.now))
            });
            race.lacked(source);
        }
        let refusal = race.refusal();
        drop(race);
        join_all(batch.into_iter().map(|entry| {
            let held = entry.last_good().map(|held| held.as_of);
            let fetched = newest.remove(&entry.symbol).filter(|quote| Some(quote.as_of) >= held);
            entry.settle(fetched.ok_or_else(|| refusal.clone()))
        }))
        .await;
    }
}

async fn ask_for(provider: &dyn Provider, symbols: Vec<Symbol>) -> Reply<(Source, Vec<Quote>)> {
    Ok((provider.source(), provider.quotes(&symbols).await?))
}

fn is_possible(quote: &Quote, ask: &Ask) -> bool {
    quote.check().is_ok() && quote.as_of.since(ask.now) <= SKEW_MAX
}

fn is_fresh(kept: &Kept<Quote>, ask: &Ask) -> bool {
    let (quote, calendar) = (&kept.value, &ask.calendar);
    let is_young = ask.now.since(kept.fetched) < HOLDS;
    if !quote.symbol.is_on_exchange() {
        return is_young;
    }
    // Nothing outlives its phase, so a price from before the close is never served as the close.
    let phase = calendar.phase(ask.now);
    let is_the_close = phase == Phase::Closed
        && matches!(quote.state, TradingState::Closed | TradingState::Suspended)
        && !quote.is_behind(calendar, ask.now);
    is_the_close || (is_young && calendar.phase(kept.fetched) == phase && !just_missed(kept, ask))
}

/// A feed lags a few seconds behind the close, and is worth asking again.
fn just_missed(kept: &Kept<Quote>, ask: &Ask) -> bool {
    kept.value.is_behind(&ask.calendar, ask.now) && ask.now.since(kept.fetched) >= MINUTE / 2
}
