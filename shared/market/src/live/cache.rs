//! One kind of data by symbol, in a bounded memory and in the table.
//!
//! Whoever holds a symbol's [`Entry`] fetches for everyone: concurrent callers wait, then read.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{HOUR, Moment};
use panqian_store::{Key, Store};
use quick_cache::Weighter;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, timeout_at};

use crate::MarketContext;

/// A failed fetch answers for this many seconds, so that those who waited do not each repeat it.
const FAILURE_HOLDS: i64 = 10;
/// What any slot takes, with its names and messages.
const SLOT_BYTES: usize = 1 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cached<T> {
    pub fetched: Moment,
    pub value: T,
}

#[derive(Clone)]
struct Slot<T> {
    kept: Option<Cached<T>>,
    /// With the moment until which it holds.
    failure: Option<(Moment, Refusal)>,
}

/// The bytes of a value's lists.
struct ListBytes<T>(fn(&T) -> usize);

impl<T> Weighter<Symbol, Slot<T>> for ListBytes<T> {
    fn weight(&self, _: &Symbol, slot: &Slot<T>) -> u64 {
        (SLOT_BYTES + slot.kept.as_ref().map_or(0, |kept| self.0(&kept.value))) as u64
    }
}

type Memory<T> = quick_cache::unsync::Cache<Symbol, Slot<T>, ListBytes<T>>;

pub struct Cache<T> {
    store: Store,
    key: fn(Symbol) -> Key<Cached<T>>,
    memory: Mutex<Memory<T>>,
    locks: Mutex<HashMap<Symbol, Arc<tokio::sync::Mutex<()>>>>,
}

pub struct Entry<'a, T> {
    cache: &'a Cache<T>,
    pub symbol: Symbol,
    slot: Slot<T>,
    now: Moment,
    deadline: Instant,
    fresh: bool,
    _lock: OwnedMutexGuard<()>,
}

impl<T: Clone + Serialize + DeserializeOwned> Cache<T> {
    /// What does not fit in `bytes_max` is read from the table again.
    pub fn new(
        store: Store,
        key: fn(Symbol) -> Key<Cached<T>>,
        bytes_max: u64,
        list_bytes: fn(&T) -> usize,
    ) -> Self {
        let usual_count = 1_000;
        let memory = Memory::with_weighter(usual_count, bytes_max, ListBytes(list_bytes));
        Self { store, key, memory: memory.into(), locks: Mutex::default() }
    }

    pub async fn open(
        &self,
        symbol: Symbol,
        context: &MarketContext,
        is_fresh: impl Fn(&Cached<T>) -> bool,
    ) -> Result<Entry<'_, T>> {
        let mut entry = self.lock(symbol, context).await?;
        entry.look_up(is_fresh).await;
        Ok(entry)
    }

    /// To hold several at once, take them in the order of their symbols.
    pub async fn lock(&self, symbol: Symbol, context: &MarketContext) -> Result<Entry<'_, T>> {
        let &MarketContext { now, deadline, .. } = context;
        let lock = self.lock_of(symbol);
        // What is cached can be had after the deadline too.
        let lock = match lock.clone().try_lock_owned() {
            Ok(free) => free,
            Err(_) => timeout_at(deadline, lock.lock_owned()).await.map_err(|_| too_slow())?,
        };
        let slot = self.memory().get(&symbol).cloned();
        let slot = slot.unwrap_or(Slot { kept: None, failure: None });
        Ok(Entry { cache: self, symbol, slot, now, deadline, fresh: false, _lock: lock })
    }

    fn lock_of(&self, symbol: Symbol) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.lock().unwrap_or_else(PoisonError::into_inner);
        // The map grows only for locks that are in use.
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| Arc::strong_count(lock) > 1);
        }
        locks.entry(symbol).or_default().clone()
    }

    fn memory(&self) -> MutexGuard<'_, Memory<T>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Clone + Serialize + DeserializeOwned> Entry<'_, T> {
    /// Looks in memory, then in the table, where another instance may have put something newer.
    pub async fn look_up(&mut self, is_fresh: impl Fn(&Cached<T>) -> bool) {
        self.fresh = self.slot.kept.as_ref().is_some_and(&is_fresh);
        if !self.is_wanted() {
            return;
        }
        match self.cache.store.get(&(self.cache.key)(self.symbol)).await {
            Ok(Some(stored))
                if self.slot.kept.as_ref().is_none_or(|kept| kept.fetched <= stored.fetched) =>
            {
                self.fresh = is_fresh(&stored);
                self.slot.kept = Some(stored);
                self.remember();
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(symbol = %self.symbol, %error, "market cache not read"),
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
                if let Err(error) =
                    self.cache.store.put(&(self.cache.key)(self.symbol), &kept).await
                {
                    tracing::warn!(symbol = %self.symbol, %error, "market cache not written");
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
    pub fn answer(&self) -> Result<T> {
        let failure = || self.slot.failure.as_ref().map_or_else(too_slow, |(_, why)| why.clone());
        self.last_good().cloned().ok_or_else(failure)
    }

    fn remember(&self) {
        self.cache.memory().insert(self.symbol, self.slot.clone());
    }
}

pub fn too_slow() -> Refusal {
    Code::MarketUnavailable.because("行情源未在时限内答复，请稍后再试或减少标的数量")
}
