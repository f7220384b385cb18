//! Questions about the market. A [`Desk`] holds no store, so nothing here can write a user's data.

mod bars;
mod listings;
mod overview;
mod signals;

use std::collections::HashSet;

use panqian_domain::calendar::Calendar;
use panqian_domain::directory::{Directory, Instrument, Resolved};
use panqian_domain::evidence::Unavailable;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::symbol::{Kind, Symbol};
use panqian_domain::text::echo;
use panqian_domain::time::Moment;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::bars::{BarRange, Bars};
pub use self::overview::INDICES;
use crate::market::{Ask, Market, Origin};

pub struct Desk<'a> {
    market: &'a dyn Market,
    ask: Ask,
}

/// What a typed list came to.
#[derive(Debug, Default)]
pub struct Picks {
    /// In the order typed, each once.
    pub symbols: Vec<Symbol>,
    pub notes: Vec<String>,
    pub unresolved: Vec<Unavailable>,
    /// Good enough for an answer that names it, but not to keep.
    pub provisional: Vec<Symbol>,
}

impl Picks {
    /// For where a list is taken whole or not at all.
    pub fn or_first_refusal(mut self) -> Result<Self> {
        match self.unresolved.is_empty() {
            true => Ok(self),
            false => Err(self.unresolved.swap_remove(0).refusal),
        }
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Quotes {
    pub quotes: Vec<Quote>,
    pub unavailable: Vec<Unavailable>,
}

impl<'a> Desk<'a> {
    pub fn new(market: &'a dyn Market, ask: Ask) -> Self {
        Self { market, ask }
    }

    pub fn now(&self) -> Moment {
        self.ask.now
    }

    pub fn calendar(&self) -> &Calendar {
        &self.ask.calendar
    }

    pub async fn directory(&self) -> Result<std::sync::Arc<Directory>> {
        self.market.directory(self.ask.now).await
    }

    pub async fn resolve(&self, query: &str) -> Result<Resolved> {
        match Directory::resolve_alone(query) {
            Some(resolved) => resolved,
            None => self.market.directory(self.ask.now).await?.resolve(query),
        }
    }

    pub async fn resolve_all(&self, queries: &[String]) -> Picks {
        let (mut picks, mut seen) = (Picks::default(), HashSet::new());
        for query in queries {
            match self.resolve(query).await {
                Ok(found) if !seen.insert(found.instrument.symbol) => {}
                Ok(found) => {
                    picks.symbols.push(found.instrument.symbol);
                    picks.notes.extend(found.note());
                    picks
                        .provisional
                        .extend(found.is_provisional.then_some(found.instrument.symbol));
                }
                Err(refusal) => {
                    picks.unresolved.push(Unavailable {
                        symbol: echo(query),
                        name: String::new(),
                        refusal,
                    });
                }
            }
        }
        picks
    }

    /// The matches, and whether they come from the whole directory.
    pub async fn search(&self, query: &str) -> Result<(Vec<Instrument>, bool)> {
        let directory = self.market.directory(self.ask.now).await?;
        match directory.search(query) {
            matches if matches.is_empty() => Ok((vec![directory.resolve(query)?.instrument], true)),
            matches => Ok((matches, directory.is_complete())),
        }
    }

    pub async fn quotes(&self, symbols: &[Symbol]) -> Quotes {
        let mut found = Quotes::default();
        for (&symbol, quote) in symbols.iter().zip(self.market.quotes(symbols, &self.ask).await) {
            match quote.and_then(listed) {
                Ok(quote) => found.quotes.push(Quote {
                    name: self.name(symbol, &quote.name).await,
                    stale: quote.stale || quote.is_behind(self.calendar(), self.ask.now),
                    ..quote
                }),
                Err(refusal) => found.unavailable.push(self.unavailable(symbol, refusal).await),
            }
        }
        found
    }

    pub async fn fund_holdings(&self, fund: Symbol) -> Result<FundHoldings> {
        match fund.kind() {
            Kind::OpenFund | Kind::ListedFund => self.market.fund_holdings(fund, &self.ask).await,
            _ => Err(invalid(format!("{fund} 不是基金"))),
        }
    }

    /// The name that came with the prices, else the directory's. Empty if neither has one.
    pub async fn name(&self, symbol: Symbol, from_source: &str) -> String {
        if !from_source.is_empty() {
            return from_source.to_owned();
        }
        // The live directory costs a megabyte from the table, and a built-in name spares that.
        let built_in = Directory::built_in().instrument(symbol).name;
        if self.market.origin() == Origin::Live && !built_in.is_empty() {
            return built_in;
        }
        let directory = self.market.directory(self.ask.now).await;
        directory.map_or(built_in, |directory| directory.instrument(symbol).name)
    }

    async fn unavailable(&self, symbol: Symbol, refusal: Refusal) -> Unavailable {
        Unavailable { symbol: symbol.to_string(), name: self.name(symbol, "").await, refusal }
    }
}

fn listed(quote: Quote) -> Result<Quote> {
    match quote.state {
        TradingState::NotListed => Err(Code::NotListed.because("已退市或尚未上市，没有有效价格")),
        _ => Ok(quote),
    }
}
