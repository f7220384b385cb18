//! Gathers what a change to a book has to know. What cannot be had is left for the gate to refuse.

use std::collections::BTreeSet;

use futures::future::join_all;
use panqian_books::orders::{Currency, LiveAccount, MarketSnapshot, OrderTerms, Tier, TradingBook};
use panqian_domain::refusal::Result;
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use panqian_market::live::Uncached;
use panqian_market::{Depth, Market, MarketContext};
use tokio::time::Instant;

use super::Orders;
use crate::market_view::{MARKET_TIMEOUT, MarketView};

#[derive(Default)]
pub(super) struct SnapshotRequest {
    quotes: BTreeSet<Symbol>,
    series: BTreeSet<Symbol>,
    /// Those of `series` that are needed from their first bar on.
    whole: BTreeSet<Symbol>,
    ledger: bool,
}

impl SnapshotRequest {
    pub fn nowhere(_: &TradingBook, _: &MarketSnapshot) -> Self {
        Self::default()
    }

    /// Enough to judge orders on these terms.
    pub fn for_orders(book: &TradingBook, orders: impl IntoIterator<Item = OrderTerms>) -> Self {
        let mut snapshot_request = Self::default();
        for terms in orders {
            snapshot_request.quotes.insert(terms.symbol);
            // Bars tell of ex-dates, which a coin has none of, and settle what is held.
            if terms.symbol.is_on_exchange() || book.paper().holdings.contains_key(&terms.symbol) {
                snapshot_request.series.insert(terms.symbol);
            }
            snapshot_request.ledger |= terms.account == Tier::Live;
            if terms.side == Side::Buy && terms.account == Tier::Paper {
                let held = book.paper().holdings.keys().copied();
                snapshot_request.add(held.filter(|&held| Currency::of(held) == terms.currency()));
            }
        }
        snapshot_request
    }

    /// Enough to run a strategy on these symbols, and to judge whatever it orders.
    pub fn for_strategy(book: &TradingBook, symbols: BTreeSet<Symbol>) -> Self {
        let purchase = |&symbol| OrderTerms {
            account: Tier::Paper,
            symbol,
            side: Side::Buy,
            quantity: Default::default(),
            limit_price: None,
        };
        let mut snapshot_request = Self::for_orders(book, symbols.iter().map(purchase));
        snapshot_request.series.extend(&symbols);
        Self { whole: symbols, ..snapshot_request }
    }

    /// Enough to value these accounts.
    pub fn at_accounts(book: &TradingBook, accounts: &[Tier]) -> Self {
        let mut snapshot_request =
            Self { ledger: accounts.contains(&Tier::Live), ..Self::default() };
        if accounts.contains(&Tier::Paper) {
            snapshot_request.add(book.paper().holdings.keys().copied());
        }
        snapshot_request
    }

    fn add(&mut self, symbols: impl IntoIterator<Item = Symbol>) {
        for symbol in symbols {
            self.quotes.insert(symbol);
            self.series.insert(symbol);
        }
    }
}

impl Orders {
    /// With quotes from past the cache, as any fill needs.
    pub(super) async fn look_afresh(
        &self,
        book: &TradingBook,
        snapshot_request: SnapshotRequest,
        snapshot: &mut MarketSnapshot,
    ) {
        self.snapshot_request(
            &Uncached { market: &*self.markets.market, providers: &self.markets.providers },
            book,
            snapshot_request,
            snapshot,
        )
        .await;
    }

    /// Adds to `snapshot` what it lacks.
    pub(super) async fn snapshot_request(
        &self,
        market: &dyn Market,
        book: &TradingBook,
        mut snapshot_request: SnapshotRequest,
        snapshot: &mut MarketSnapshot,
    ) {
        // Always after the book, so that a ticket's cost is in the one or the other.
        if snapshot_request.ledger {
            let latest = self.portfolios.report(&book.user, None).await;
            let ledger =
                latest.map(|latest| LiveAccount::of(&latest.report, self.clock.now().date()));
            snapshot_request
                .quotes
                .extend(ledger.iter().flat_map(|ledger| ledger.account.holdings.keys()));
            snapshot_request.quotes.extend(book.traded_by_ticket(self.clock.now().date()));
            snapshot.ledger = Some(ledger);
        }
        snapshot_request.quotes.retain(|symbol| !snapshot.quotes.contains_key(symbol));
        snapshot_request.series.retain(|symbol| !snapshot.series.contains_key(symbol));
        let (now, calendar) = (self.clock.now(), snapshot.calendar.clone());
        let context = &MarketContext { now, calendar, deadline: Instant::now() + MARKET_TIMEOUT };
        let whole = &snapshot_request.whole;
        let series = snapshot_request.series.into_iter().map(|symbol| async move {
            let since = book.paper().holdings.get(&symbol).map(|held| held.settled_through);
            let depth = Depth::since(since.unwrap_or(now.date()), now);
            let history = market.history(
                symbol,
                if whole.contains(&symbol) { Depth::Whole } else { depth },
                context,
            );
            (symbol, history.await.map(|history| history.series))
        });
        let (market_view, symbols) =
            (MarketView::new(market, context.clone()), Vec::from_iter(snapshot_request.quotes));
        let (found, series) = futures::join!(market_view.quotes(&symbols), join_all(series));
        let missing = found.unavailable.into_iter();
        let missing =
            missing.filter_map(|item| Some((item.symbol.parse().ok()?, Result::Err(item.refusal))));
        snapshot
            .quotes
            .extend(found.quotes.into_iter().map(|quote| (quote.symbol, Ok(quote))).chain(missing));
        snapshot.series.extend(series);
        snapshot.now = self.clock.now();
    }
}
