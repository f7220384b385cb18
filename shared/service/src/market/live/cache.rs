//! One kind of data by symbol, in memory and in the table.
//!
//! Whoever holds a symbol's [`Entry`] fetches for everyone: concurrent callers wait, then read.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;
use tokio::time::timeout_at;

use crate::market::Ask;
use crate::store::{Key, Store};

/// A failed fetch answers for this many seconds, so that those who waited do not each repeat it.
const FAILURE_HOLDS: i64 = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept<T> {
    pub fetched: Moment,
    pub value: T,
}

struct Slot<T> {
    kept: Option<Kept<T>>,
    failure: Option<(Moment, Refusal)>,
}

type Shared<T> = Arc<tokio::sync::Mutex<Slot<T>>>;

pub struct Cache<T> {
    store: Store,
    key: fn(Symbol) -> Key<Kept<T>>,
    slots: Mutex<HashMap<Symbol, Shared<T>>>,
    capacity: usize,
}

pub struct Entry<'a, T> {
    cache: &'a Cache<T>,
    pub symbol: Symbol,
    slot: OwnedMutexGuard<Slot<T>>,
    now: Moment,
    fresh: bool,
}

impl<T: Clone + Serialize + DeserializeOwned> Cache<T> {
    pub fn new(store: Store, key: fn(Symbol) -> Key<Kept<T>>, capacity: usize) -> Self {
        Self { store, key, slots: Mutex::default(), capacity }
    }

    pub async fn open(
        &self,
        symbol: Symbol,
        ask: &Ask,
        is_fresh: impl Fn(&Kept<T>) -> bool,
    ) -> Result<Entry<'_, T>> {
        let mut entry = self.lock(symbol, ask).await?;
        entry.look_up(is_fresh).await;
        Ok(entry)
    }

    /// To hold several at once, take them in the order of their symbols.
    pub async fn lock(&self, symbol: Symbol, ask: &Ask) -> Result<Entry<'_, T>> {
        let slot = timeout_at(ask.deadline, self.slot(symbol).lock_owned())
            .await
            .map_err(|_| too_slow())?;
        Ok(Entry { cache: self, symbol, slot, now: ask.now, fresh: false })
    }

    fn slot(&self, symbol: Symbol) -> Shared<T> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        if slots.len() >= self.capacity && !slots.contains_key(&symbol) {
            // Any idle one will do: the table still has it.
            let idle = slots.iter().find(|(_, slot)| Arc::strong_count(slot) == 1);
            idle.map(|(&symbol, _)| symbol).and_then(|symbol| slots.remove(&symbol));
        }
        let empty = || Arc::new(Slot { kept: None, failure: None }.into());
        slots.entry(symbol).or_insert_with(empty).clone()
    }
}

impl<T: Clone + Serialize + DeserializeOwned> Entry<'_, T> {
    /// Looks in memory, then in the table, where another instance may have put something newer.
    pub async fn look_up(&mut self, is_fresh: impl Fn(&Kept<T>) -> bool) {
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
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(symbol = %self.symbol, %error, "market cache not read"),
        }
    }

    /// Whether the holder should fetch, and then [`settle`](Self::settle).
    pub fn is_wanted(&self) -> bool {
        let failure = self.slot.failure.as_ref();
        !self.fresh && failure.is_none_or(|(at, _)| self.now.since(*at) >= FAILURE_HOLDS)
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
                let kept = Kept { fetched: self.now, value };
                if let Err(error) =
                    self.cache.store.put(&(self.cache.key)(self.symbol), &kept).await
                {
                    tracing::warn!(symbol = %self.symbol, %error, "market cache not written");
                }
                (*self.slot, self.fresh) = (Slot { kept: Some(kept), failure: None }, true);
            }
            Err(refusal) => self.slot.failure = Some((self.now, refusal)),
        }
    }

    /// The last good value, however old, or else why there is none.
    pub fn answer(&self) -> Result<T> {
        let failure = || self.slot.failure.as_ref().map_or_else(too_slow, |(_, why)| why.clone());
        self.last_good().cloned().ok_or_else(failure)
    }
}

pub fn too_slow() -> Refusal {
    Code::MarketUnavailable.because("行情源未在时限内答复，请稍后再试或减少标的数量")
}
