//! Questions about the market. A [`MarketView`] holds no store, so nothing here can write a user's data.

mod bars;
mod listings;
mod markets;
mod overview;
mod resolve;
mod signals;
mod today;
mod watch;

use std::time::Duration;

use panqian_domain::calendar::Calendar;
use panqian_domain::directory::Directory;
use panqian_domain::fund::FundHoldings;
use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use panqian_market::datasets::FundDisclosures;
use panqian_market::{Dataset, Dated, Market, MarketContext, Origin};
use panqian_messages::evidence::Unavailable;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

pub use self::bars::{BarRange, Bars};
pub use self::markets::{MARKET_TIMEOUT, Markets};
pub use self::overview::INDICES;
pub use self::resolve::Picks;
pub use self::today::DayLimits;
pub use self::watch::Watch;

pub struct MarketView<'a> {
    market: &'a dyn Market,
    context: MarketContext,
    waits_for_disclosures: bool,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Quotes {
    pub quotes: Vec<Quote>,
    pub unavailable: Vec<Unavailable>,
}

impl<'a> MarketView<'a> {
    pub fn new(market: &'a dyn Market, context: MarketContext) -> Self {
        Self { market, context, waits_for_disclosures: true }
    }

    /// The same piece of work, on another view of the market.
    pub fn over(self, market: &'a dyn Market) -> Self {
        Self { market, ..self }
    }

    /// For work that shows no disclosure and must not wait for any: it gets those that are cached.
    pub fn without_new_disclosures(&self) -> Self {
        Self { market: self.market, context: self.context.clone(), waits_for_disclosures: false }
    }

    /// For data that is not worth a long wait. After `timeout`, only what is cached can be had.
    pub fn within(&self, timeout: Duration) -> Self {
        let deadline = self.context.deadline.min(Instant::now() + timeout);
        Self { context: MarketContext { deadline, ..self.context.clone() }, ..*self }
    }

    pub fn now(&self) -> Moment {
        self.context.now
    }

    pub fn calendar(&self) -> &Calendar {
        &self.context.calendar
    }

    pub async fn directory(&self) -> Result<std::sync::Arc<Directory>> {
        self.market.directory(self.context.now).await
    }

    pub async fn quotes(&self, symbols: &[Symbol]) -> Quotes {
        let mut found = Quotes::default();
        for (&symbol, quote) in symbols.iter().zip(self.market.quotes(symbols, &self.context).await)
        {
            match quote.and_then(listed) {
                Ok(quote) => found.quotes.push(Quote {
                    name: self.name(symbol, &quote.name).await,
                    stale: quote.stale || quote.is_behind(self.calendar(), self.context.now),
                    ..quote
                }),
                Err(refusal) => found.unavailable.push(self.unavailable(symbol, refusal).await),
            }
        }
        found
    }

    /// Any dataset, as in `view.get::<FundIncome>(fund)`.
    pub async fn get<D: Dataset>(&self, key: D::Key) -> Result<Dated<Vec<D::Item>>> {
        self.market.get::<D>(key, &self.context).await
    }

    /// The newest disclosure.
    pub async fn fund_holdings(&self, fund: Symbol) -> Result<FundHoldings> {
        let deadline =
            if self.waits_for_disclosures { self.context.deadline } else { Instant::now() };
        let context = MarketContext { deadline, ..self.context.clone() };
        let mut disclosures = self.market.get::<FundDisclosures>(fund, &context).await?.value;
        disclosures.pop().ok_or_else(|| FundDisclosures::missing(fund))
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
        let directory = self.market.directory(self.context.now).await;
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
