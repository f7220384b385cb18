//! Quotes: fetched in batches, and kept for five minutes in session and until the auction after it.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;
use futures::future::join_all;
use panqian_domain::calendar::Phase;
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::MINUTE;

use super::cache::too_slow;
use super::{LiveMarket, Providers};
use crate::records::Cached;
use crate::{DataKind, MarketContext, Provider, ProviderResult};

const HOLDS: i64 = 5 * MINUTE;
/// How far ahead of ours a provider's clock may run.
const SKEW_MAX: i64 = 10 * MINUTE;

impl LiveMarket {
    pub(super) async fn cached_quotes(
        &self,
        symbols: &[Symbol],
        context: &MarketContext,
    ) -> Vec<Result<Quote>> {
        let mut entries = Vec::new();
        for symbol in BTreeSet::from_iter(symbols) {
            entries.extend(self.quotes.lock(*symbol, context).await);
        }
        join_all(entries.iter_mut().map(|entry| entry.look_up(|kept| is_fresh(kept, context))))
            .await;

        let wanted: Vec<_> = entries.iter_mut().filter(|entry| entry.is_wanted()).collect();
        let missing: Vec<_> = wanted.iter().map(|entry| entry.key).collect();
        let fetched = self.providers.quotes(&missing, context).await;
        join_all(wanted.into_iter().zip(fetched).map(|(entry, fetched)| {
            let held = entry.last_good().cloned();
            entry.settle(fetched.and_then(|quote| match held.filter(|it| it.as_of > quote.as_of) {
                None => Ok(quote),
                // Providers publish a fund's value at different hours.
                Some(newer) if newer.symbol.kind() == InstrumentKind::OpenFund => Ok(newer),
                Some(_) => Err(Code::MarketUnavailable.because("行情源的价格比已有的更旧")),
            }))
        }))
        .await;

        let answer = |symbol: &Symbol| {
            let index = entries.binary_search_by_key(symbol, |entry| entry.key);
            let entry = &entries[index.map_err(|_| too_slow())?];
            Ok(Quote { stale: !entry.is_fresh(), ..entry.answer()?.value })
        };
        symbols.iter().map(answer).collect()
    }
}

impl Providers {
    /// One answer for each of `symbols`, in their order.
    pub(super) async fn quotes(
        &self,
        symbols: &[Symbol],
        context: &MarketContext,
    ) -> Vec<Result<Quote>> {
        let mut batches: BTreeMap<DataKind, Vec<_>> = BTreeMap::new();
        for &symbol in symbols {
            batches.entry(DataKind::quotes_of(symbol)).or_default().push(symbol);
        }
        let fetches =
            batches.into_iter().map(|(need, batch)| self.fetch_batch(need, batch, context));
        let found: BTreeMap<_, _> = join_all(fetches).await.into_iter().flatten().collect();
        symbols.iter().map(|symbol| found[symbol].clone()).collect()
    }

    /// Each provider is asked only for what those before it lacked or had stale.
    async fn fetch_batch(
        &self,
        need: DataKind,
        batch: Vec<Symbol>,
        context: &MarketContext,
    ) -> Vec<(Symbol, Result<Quote>)> {
        let need = if need == DataKind::Navs && batch.len() == 1 { DataKind::Nav } else { need };
        let mut wanted = batch.clone();
        let mut newest: BTreeMap<Symbol, Quote> = BTreeMap::new();
        let mut race = self.race(need, context.deadline);
        while !wanted.is_empty() {
            let Some((source, quotes)) =
                race.next(|provider| ask_for(provider, wanted.clone()).boxed()).await
            else {
                break;
            };
            for quote in quotes.into_iter().filter(|quote| is_possible(quote, context)) {
                if newest.get(&quote.symbol).is_none_or(|held| held.as_of < quote.as_of) {
                    newest.insert(quote.symbol, quote);
                }
            }
            wanted.retain(|symbol| {
                newest
                    .get(symbol)
                    .is_none_or(|quote| quote.is_behind(&context.calendar, context.now))
            });
            race.lacked(source);
        }
        let answer = |symbol| (symbol, newest.get(&symbol).cloned().ok_or_else(|| race.refusal()));
        batch.into_iter().map(answer).collect()
    }
}

async fn ask_for(
    provider: &dyn Provider,
    symbols: Vec<Symbol>,
) -> ProviderResult<(Source, Vec<Quote>)> {
    Ok((provider.source(), provider.quotes(&symbols).await?))
}

fn is_possible(quote: &Quote, context: &MarketContext) -> bool {
    quote.check().is_ok() && quote.as_of.since(context.now) <= SKEW_MAX
}

fn is_fresh(kept: &Cached<Quote>, context: &MarketContext) -> bool {
    let (quote, calendar) = (&kept.value, &context.calendar);
    let is_young = context.now.since(kept.fetched) < HOLDS;
    if !quote.symbol.is_on_exchange() {
        return is_young;
    }
    // Nothing outlives its phase, so a price from before the close is never served as the close.
    let phase = calendar.phase(context.now);
    let is_the_close = phase == Phase::Closed
        && matches!(quote.state, TradingState::Closed | TradingState::Suspended)
        && !quote.is_behind(calendar, context.now)
        // The closing auction's result takes some seconds to arrive.
        && kept.fetched.since(calendar.last_traded(kept.fetched)) >= MINUTE;
    is_the_close
        || (is_young && calendar.phase(kept.fetched) == phase && !just_missed(kept, context))
}

/// A feed lags a few seconds behind the close, and is worth asking again.
fn just_missed(kept: &Cached<Quote>, context: &MarketContext) -> bool {
    kept.value.is_behind(&context.calendar, context.now)
        && context.now.since(kept.fetched) >= MINUTE / 2
}
