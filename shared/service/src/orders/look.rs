//! Gathers what a change to a book has to know. What cannot be had is left for the gate to refuse.

use std::collections::BTreeSet;

use futures::future::join_all;
use panqian_domain::orders::{Book, Currency, Ledger, Sight, Terms, Tier};
use panqian_domain::refusal::Result;
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use tokio::time::Instant;

use crate::market::live::Uncached;
use crate::market::{Ask, Depth, Market};
use crate::research::Desk;
use crate::{App, PATIENCE};

#[derive(Default)]
pub(super) struct Look {
    quotes: BTreeSet<Symbol>,
    series: BTreeSet<Symbol>,
    /// Those of `series` that are needed from their first bar on.
    whole: BTreeSet<Symbol>,
    ledger: bool,
}

impl Look {
    pub fn nowhere(_: &Book, _: &Sight) -> Self {
        Self::default()
    }

    /// Enough to judge orders on these terms.
    pub fn for_orders(book: &Book, orders: impl IntoIterator<Item = Terms>) -> Self {
        let mut look = Self::default();
        for terms in orders {
            look.quotes.insert(terms.symbol);
            // Bars tell of ex-dates, which a coin has none of, and settle what is held.
            if terms.symbol.is_on_exchange() || book.paper().holdings.contains_key(&terms.symbol) {
                look.series.insert(terms.symbol);
            }
            look.ledger |= terms.account == Tier::Live;
            if terms.side == Side::Buy && terms.account == Tier::Paper {
                let held = book.paper().holdings.keys().copied();
                look.add(held.filter(|&held| Currency::of(held) == terms.currency()));
            }
        }
        look
    }

    /// Enough to run a strategy on these symbols, and to judge whatever it orders.
    pub fn for_strategy(book: &Book, symbols: BTreeSet<Symbol>) -> Self {
        let purchase = |&symbol| Terms {
            account: Tier::Paper,
            symbol,
            side: Side::Buy,
            quantity: Default::default(),
            limit_price: None,
        };
        let mut look = Self::for_orders(book, symbols.iter().map(purchase));
        look.series.extend(&symbols);
        Self { whole: symbols, ..look }
    }

    /// Enough to value these accounts.
    pub fn at_accounts(book: &Book, accounts: &[Tier]) -> Self {
        let mut look = Self { ledger: accounts.contains(&Tier::Live), ..Self::default() };
        if accounts.contains(&Tier::Paper) {
            look.add(book.paper().holdings.keys().copied());
        }
        look
    }

    fn add(&mut self, symbols: impl IntoIterator<Item = Symbol>) {
        for symbol in symbols {
            self.quotes.insert(symbol);
            self.series.insert(symbol);
        }
    }
}

impl App {
    /// With quotes from past the cache, as any fill needs.
    pub(super) async fn look_afresh(&self, book: &Book, look: Look, sight: &mut Sight) {
        self.look(&Uncached { market: &*self.market, feeds: &self.feeds }, book, look, sight).await;
    }

    /// Adds to `sight` what it lacks.
    pub(super) async fn look(
        &self,
        market: &dyn Market,
        book: &Book,
        mut look: Look,
        sight: &mut Sight,
    ) {
        // Always after the book, so that a ticket's cost is in the one or the other.
        if look.ledger {
            let latest = self.report(&book.user, None).await;
            let ledger = latest.map(|latest| Ledger::of(&latest.report, self.now().date()));
            look.quotes.extend(ledger.iter().flat_map(|ledger| ledger.account.holdings.keys()));
            look.quotes.extend(book.traded_by_ticket(self.now().date()));
            sight.ledger = Some(ledger);
        }
        look.quotes.retain(|symbol| !sight.quotes.contains_key(symbol));
        look.series.retain(|symbol| !sight.series.contains_key(symbol));
        let (now, calendar) = (self.now(), sight.calendar.clone());
        let ask = &Ask { now, calendar, deadline: Instant::now() + PATIENCE };
        let whole = &look.whole;
        let series = look.series.into_iter().map(|symbol| async move {
            let since = book.paper().holdings.get(&symbol).map(|held| held.settled_through);
            let depth = Depth::since(since.unwrap_or(now.date()), now);
            let history = market.history(
                symbol,
                if whole.contains(&symbol) { Depth::Whole } else { depth },
                ask,
            );
            (symbol, history.await.map(|history| history.series))
        });
        let (desk, symbols) = (Desk::new(market, ask.clone()), Vec::from_iter(look.quotes));
        let (found, series) = futures::join!(desk.quotes(&symbols), join_all(series));
        let missing = found.unavailable.into_iter();
        let missing =
            missing.filter_map(|item| Some((item.symbol.parse().ok()?, Result::Err(item.refusal))));
        sight
            .quotes
            .extend(found.quotes.into_iter().map(|quote| (quote.symbol, Ok(quote))).chain(missing));
        sight.series.extend(series);
        sight.now = self.now();
    }
}
