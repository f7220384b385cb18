//! Any dataset, from the cache or else from its sources in turn.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{FutureExt, TryFutureExt};
use panqian_domain::quote::Source;
use panqian_domain::refusal::Result;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::{LiveMarket, MIB};
use crate::records::Cached;
use crate::{Dataset, Dated, MarketContext, dataset};

const BYTES_MAX_EACH: u64 = 4 * MIB;

#[derive(Clone, Serialize, Deserialize)]
struct SourcedItems<T> {
    source: Source,
    items: Arc<[T]>,
}

type DatasetCache<D> = Cache<<D as Dataset>::Key, SourcedItems<<D as Dataset>::Item>>;

/// A [`DatasetCache`] for each dataset that has been asked for.
pub(super) type DatasetCaches = Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>;

impl LiveMarket {
    pub(crate) async fn cached_dataset<D: Dataset>(
        &self,
        key: D::Key,
        context: &MarketContext,
    ) -> Result<Dated<Vec<D::Item>>> {
        let (cache, now) = (self.cache_of::<D>(), context.now);
        let is_fresh = |kept: &Cached<_>| now.since(kept.fetched) < D::FRESH_FOR;
        let mut entry = cache.open(key, context, is_fresh).await?;
        if entry.is_wanted() {
            let race =
                self.providers.race_among(D::NAME, &dataset::sources::<D>(), context.deadline);
            let fetched = race.first(|provider| {
                let source = provider.source();
                dataset::fetch::<D>(provider, key, now.date())
                    .map_ok(move |items| SourcedItems { source, items: items.into() })
                    .boxed()
            });
            entry.settle(fetched.await).await;
        }
        let Cached { fetched, value: SourcedItems { source, items } } = entry.answer()?;
        Ok(Dated { value: items.to_vec(), source, fetched, stale: !entry.is_fresh() })
    }

    fn cache_of<D: Dataset>(&self) -> Arc<DatasetCache<D>> {
        let mut caches = self.datasets.lock().unwrap_or_else(PoisonError::into_inner);
        let cache = caches.entry(TypeId::of::<D>()).or_insert_with(|| {
            let name = format!("dataset#{}", D::NAME);
            Arc::new(DatasetCache::<D>::new(self.store.clone(), name, BYTES_MAX_EACH, json_bytes))
        });
        cache.clone().downcast().expect("a cache is filed under its dataset's type")
    }
}

/// Near enough to its size in memory, and spares each dataset a measure of its own.
fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}
