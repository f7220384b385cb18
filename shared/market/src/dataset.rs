//! A kind of market data, described once. The cache, failover, `doctor` and replays follow from it.

use std::any::Any;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use futures::future::BoxFuture;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::time::{Date, Moment};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fetch::Fetcher;
use crate::{Provider, ProviderError, ProviderResult};

/// For each key, a list of items that one source gives whole.
pub trait Dataset: Sized + 'static {
    type Key: Copy + Eq + Hash + Display + FromStr + Send + Sync;
    type Item: Clone + Serialize + DeserializeOwned + Send + Sync;

    /// In `doctor`, the log and the cache's key. When `Item` changes its meaning, so must this.
    const NAME: &str;
    /// What an investor calls it.
    const TITLE: &str;
    /// In the order in which they are asked.
    const SOURCES: &[(Source, Parser<Self>)];
    /// In seconds.
    const FRESH_FOR: i64;
    /// A key that every source knows, for `doctor` to ask about.
    const PROBE_KEY: &str;

    /// Refuses a key that the sources do not cover, or would take for another.
    fn check(key: Self::Key) -> Result<()>;

    /// A replay hides the item until then.
    fn known_from(item: &Self::Item) -> Moment;

    /// Whether the item is left out of an answer, such as an event that is over.
    fn has_lapsed(_item: &Self::Item, _now: Moment) -> bool {
        false
    }

    fn covers(key: Self::Key) -> bool {
        Self::check(key).is_ok()
    }

    /// For a market that has no record of `key`.
    fn missing(key: Self::Key) -> Refusal {
        Code::NoData.because(format!("没有 {key} 的{}", Self::TITLE))
    }
}

/// Asks one source about a key on today's date, and checks that the reply is whole and about that key.
pub type Parser<D> = for<'a> fn(
    &'a Fetcher,
    <D as Dataset>::Key,
    Date,
) -> BoxFuture<'a, ProviderResult<Vec<<D as Dataset>::Item>>>;

#[derive(Clone, Debug, PartialEq)]
pub struct Dated<T> {
    pub value: T,
    pub source: Source,
    pub fetched: Moment,
    /// Every source failed, and this is the last good copy.
    pub stale: bool,
}

pub(crate) fn sources<D: Dataset>() -> Vec<Source> {
    D::SOURCES.iter().map(|&(source, _)| source).collect()
}

/// Asks one provider, past the cache and the breaker.
pub async fn fetch<D: Dataset>(
    provider: &dyn Provider,
    key: D::Key,
    today: Date,
) -> ProviderResult<Vec<D::Item>> {
    match D::SOURCES.iter().find(|(source, _)| *source == provider.source()) {
        Some((_, parser)) => parser(provider.fetcher(), key, today).await,
        None => Err(ProviderError::NotOffered),
    }
}

/// A question about some dataset, in a form that a trait object can take.
pub struct DatasetRequest<'a>(&'a mut dyn Any);

struct TypedRequest<D: Dataset> {
    key: D::Key,
    answer: Option<(Source, Result<Vec<D::Item>>)>,
}

impl DatasetRequest<'_> {
    /// Calls `read` if the question is about `D`. It gives every item on record, however recent.
    pub fn answer<D: Dataset>(
        &mut self,
        source: Source,
        read: impl FnOnce(D::Key) -> Result<Vec<D::Item>>,
    ) {
        if let Some(request) = self.0.downcast_mut::<TypedRequest<D>>() {
            request.answer = Some((source, read(request.key)));
        }
    }
}

/// What `provide` has on record, less what was not yet known at `now`.
pub(crate) fn replay<D: Dataset>(
    key: D::Key,
    now: Moment,
    provide: impl FnOnce(&mut DatasetRequest<'_>),
) -> Result<Dated<Vec<D::Item>>> {
    let mut request = TypedRequest::<D> { key, answer: None };
    provide(&mut DatasetRequest(&mut request));
    let (source, items) = request.answer.ok_or_else(|| D::missing(key))?;
    let known = items?.into_iter().filter(|item| D::known_from(item) <= now).collect();
    Ok(Dated { value: known, source, fetched: now, stale: false })
}
