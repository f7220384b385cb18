//! Where prices come from: one [`Market`], which for live data stands on several [`Provider`]s.

mod attempt;
pub mod clock;
pub mod dataset;
pub mod datasets;
mod error;
mod fetch;
pub mod live;
mod probe;
mod provider;
pub mod providers;
pub mod records;

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::calendar::Calendar;
use panqian_domain::directory::Directory;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::refusal::Result;
use panqian_domain::series::Series;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment, add_days};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub use self::dataset::{Dataset, DatasetRequest, Dated};
pub use self::error::{ProviderError, ProviderResult};
use self::live::LiveMarket;
pub use self::probe::{Probe, probe_all};
pub use self::provider::{BarSpan, DataKind, Provider, SymbolList, pays_a_session_late};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Live,
    Folder,
    Sample,
}

/// What all questions of one piece of work share.
#[derive(Clone)]
pub struct MarketContext {
    pub now: Moment,
    pub calendar: Arc<Calendar>,
    pub deadline: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    /// About the last year, which is enough for any signal.
    Recent,
    Whole,
}

impl Depth {
    /// The least that reaches back to `day`.
    pub fn since(day: Date, now: Moment) -> Self {
        if day >= add_days(now.date(), -280) { Self::Recent } else { Self::Whole }
    }
}

/// Completed bars only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    pub series: Series,
    /// As the source gave it with the prices, or empty.
    pub name: String,
    pub source: Source,
}

/// Read-only by construction: research code is handed this, and no store.
#[async_trait]
pub trait Market: Send + Sync {
    fn origin(&self) -> Origin;

    /// One answer for each of `symbols`, in their order.
    async fn quotes(&self, symbols: &[Symbol], context: &MarketContext) -> Vec<Result<Quote>>;

    async fn history(
        &self,
        symbol: Symbol,
        depth: Depth,
        context: &MarketContext,
    ) -> Result<History>;

    /// Loads the recent history, unless what is cached will still be fresh after the next tick.
    /// A failure is left for the call that wants the history.
    async fn prefetch(&self, _symbol: Symbol, _context: &MarketContext) {}

    async fn directory(&self, now: Moment) -> Result<Arc<Directory>>;

    /// Drops what is held of the directory, after a refresh.
    async fn forget_directory(&self) {}

    /// The market that fetches datasets, where this is or wraps one.
    fn as_live(&self) -> Option<&LiveMarket> {
        None
    }

    /// Any other market answers for the datasets of which it has records.
    fn provide(&self, _request: &mut DatasetRequest<'_>) {}
}

impl dyn Market + '_ {
    /// The items of dataset `D` for `key`, as they are known now.
    pub async fn get<D: Dataset>(
        &self,
        key: D::Key,
        context: &MarketContext,
    ) -> Result<Dated<Vec<D::Item>>> {
        D::check(key)?;
        let mut found = match self.as_live() {
            Some(live) => live.cached_dataset::<D>(key, context).await?,
            None => dataset::replay::<D>(key, context.now, |request| self.provide(request))?,
        };
        found.value.retain(|item| !D::has_lapsed(item, context.now));
        Ok(found)
    }
}
