//! One kind of data by key, in a bounded memory and in the table.
//!
//! Whoever holds a key's [`Entry`] fetches for everyone: concurrent callers wait, then read.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::time::{HOUR, Moment};
use panqian_store::{Key, Store};
use quick_cache::Weighter;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, timeout_at};

use crate::MarketContext;
use crate::records::{self, Cached};

/// A failed fetch answers for this many seconds, so that those who waited do not each repeat it.
const FAILURE_HOLDS: i64 = 10;
/// What any slot takes, with its names and messages.
const SLOT_BYTES: usize = 1 << 10;

#[derive(Clone)]
struct Slot<T> {
    kept: Option<Cached<T>>,
    /// With the moment until which it holds.
    failure: Option<(Moment, Refusal)>,
}

/// The bytes of a value's lists.
struct ListBytes<T>(fn(&T) -> usize);

impl<K, T> Weighter<K, Slot<T>> for ListBytes<T> {
    fn weight(&self, _: &K, slot: &Slot<T>) -> u64 {
        (SLOT_BYTES + slot.kept.as_ref().map_or(0, |kept| self.0(&kept.value))) as u64
    }
}

type Memory<K, T> = quick_cache::unsync::Cache<K, Slot<T>, ListBytes<T>>;

pub struct Cache<K, T> {
    store: Store,
    /// Its sort key in the table.
    name: String,
    memory: Mutex<Memory<K, T>>,
    locks: Mutex<HashMap<K, Arc<tokio::sync::Mutex<()>>>>,
}

pub struct Entry<'a, K, T> {
    cache: &'a Cache<K, T>,
    pub key: K,
    slot: Slot<T>,
    now: Moment,
    deadline: Instant,
    fresh: bool,
    _lock: OwnedMutexGuard<()>,
}

impl<K: Copy + Eq + Hash + Display, T: Clone + Serialize + DeserializeOwned> Cache<K, T> {
    /// What does not fit in `bytes_max` is read from the table again.
    pub fn new(
        store: Store,
        name: impl Into<String>,
        bytes_max: u64,
        list_bytes: fn(&T) -> usize,
    ) -> Self {
        let usual_count = 1_000;
        let memory = Memory::with_weighter(usual_count, bytes_max, ListBytes(list_bytes));
        Self { store, name: name.into(), memory: memory.into(), locks: Mutex::default() }
    }

    pub async fn open(
        &self,
        key: K,
        context: &MarketContext,
        is_fresh: impl Fn(&Cached<T>) -> bool,
    ) -> Result<Entry<'_, K, T>> {
        let mut entry = self.lock(key, context).await?;
        entry.look_up(is_fresh).await;
        Ok(entry)
    }

    /// To hold several at once, take them in the order of their keys.
    pub async fn lock(&self, key: K, context: &MarketContext) -> Result<Entry<'_, K, T>> {
        let &MarketContext { now, deadline, .. } = context;
        let lock = self.lock_of(key);
        // What is cached can be had after the deadline too.
        let lock = match lock.clone().try_lock_owned() {
            Ok(free) => free,
            Err(_) => timeout_at(deadline, lock.lock_owned()).await.map_err(|_| too_slow())?,
        };
        let slot = self.memory().get(&key).cloned();
        let slot = slot.unwrap_or(Slot { kept: None, failure: None });
        Ok(Entry { cache: self, key, slot, now, deadline, fresh: false, _lock: lock })
    }

    fn lock_of(&self, key: K) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.lock().unwrap_or_else(PoisonError::into_inner);
        // The map grows only for locks that are in use.
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| Arc::strong_count(lock) > 1);
        }
        locks.entry(key).or_default().clone()
    }

    fn memory(&self) -> MutexGuard<'_, Memory<K, T>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Copy + Eq + Hash + Display, T: Clone + Serialize + DeserializeOwned> Entry<'_, K, T> {
    /// Looks in memory, then in the table, where another instance may have put something newer.
    pub async fn look_up(&mut self, is_fresh: impl Fn(&Cached<T>) -> bool) {
        self.fresh = self.slot.kept.as_ref().is_some_and(&is_fresh);
        if !self.is_wanted() {
            return;
        }
        match self.cache.store.get(&self.record()).await {
            Ok(Some(stored))
                if self.slot.kept.as_ref().is_none_or(|kept| kept.fetched <= stored.fetched) =>
            {
                self.fresh = is_fresh(&stored);
                self.slot.kept = Some(stored);
                self.remember();
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(key = %self.key, %error, "market cache not read"),
        }
    }

    /// Whether the holder should fetch, and then [`settle`](Self::settle).
    pub fn is_wanted(&self) -> bool {
        !self.fresh && self.slot.failure.as_ref().is_none_or(|(until, _)| self.now >= *until)
    }

    pub fn is_fresh(&self) -> bool {
        self.fresh
    }

    pub fn last_good(&self) -> Option<&T> {
        self.slot.kept.as_ref().map(|kept| &kept.value)
    }

    pub async fn settle(&mut self, fetched: Result<T>) {
        match fetched {
            Ok(value) => {
                let kept = Cached { fetched: self.now, value };
                if let Err(error) = self.cache.store.put(&self.record(), &kept).await {
                    tracing::warn!(key = %self.key, %error, "market cache not written");
                }
                (self.slot, self.fresh) = (Slot { kept: Some(kept), failure: None }, true);
                self.remember();
            }
            Err(refusal) => {
                let holds = if refusal.code == Code::CashLike { HOUR } else { FAILURE_HOLDS };
                self.slot.failure = Some((self.now.plus(holds), refusal));
                // That this caller ran out of time says nothing to one that has more.
                if Instant::now() < self.deadline {
                    self.remember();
                }
            }
        }
    }

    /// The last good value, however old, or else why there is none.
    pub fn answer(&self) -> Result<Cached<T>> {
        let failure = || self.slot.failure.as_ref().map_or_else(too_slow, |(_, why)| why.clone());
        self.slot.kept.clone().ok_or_else(failure)
    }

    fn record(&self) -> Key<Cached<T>> {
        records::cached(self.key, &self.cache.name)
    }

    fn remember(&self) {
        self.cache.memory().insert(self.key, self.slot.clone());
    }
}

pub fn too_slow() -> Refusal {
    Code::MarketUnavailable.because("行情源未在时限内答复，请稍后再试或减少标的数量")
}
