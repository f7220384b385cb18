//! Several records changed at once, provided that nothing read on the way has changed.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use panqian_domain::refusal::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Expect, Item, ItemKey, Key, Store, to_json, wait_after_losing};

/// One item's part in a transaction.
#[derive(Clone, Copy, Debug)]
pub struct TransactionStep<'a> {
    pub item_key: &'a ItemKey,
    pub expect: Expect<'a>,
    /// `None` only checks.
    pub write: Option<&'a Write>,
}

#[derive(Clone, Debug)]
pub enum Write {
    Put(Item),
    Delete,
}

/// Read, decide, write and [`commit`](Self::commit), in a loop until the commit holds.
pub struct Transaction<'a> {
    store: &'a Store,
    /// Behind a lock, so that reads can go side by side.
    read: Mutex<BTreeMap<ItemKey, Option<Item>>>,
    writes: BTreeMap<ItemKey, Write>,
    lost: u32,
}

impl Store {
    pub fn begin(&self) -> Transaction<'_> {
        Transaction { store: self, read: Mutex::default(), writes: BTreeMap::new(), lost: 0 }
    }
}

impl Transaction<'_> {
    pub async fn get<R: DeserializeOwned>(&self, key: &Key<R>) -> Result<Option<R>> {
        let item = self.store.table.get(&key.item_key).await?;
        let record = item.as_ref().map(|item| key.open(item)).transpose();
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.entry(key.item_key.clone()).or_insert(item);
        record
    }

    /// A record that is put back as it was read is only checked.
    pub fn put<R: Serialize>(&mut self, key: &Key<R>, record: &R) -> Result<()> {
        let (json, read) = (to_json(record)?, self.read.get_mut());
        match read.unwrap_or_else(PoisonError::into_inner).get(&key.item_key) {
            Some(Some(item)) if item.json == json => self.writes.remove(&key.item_key),
            _ => self.writes.insert(key.item_key.clone(), Write::Put(key.item(json))),
        };
        Ok(())
    }

    pub fn remove<R>(&mut self, key: &Key<R>) {
        self.writes.insert(key.item_key.clone(), Write::Delete);
    }

    /// `false` if another writer came between: nothing was written, and this is empty again.
    pub async fn commit(&mut self) -> Result<bool> {
        let read = std::mem::take(self.read.get_mut().unwrap_or_else(PoisonError::into_inner));
        let writes = std::mem::take(&mut self.writes);
        if writes.is_empty() {
            return Ok(true);
        }
        let unread = writes.keys().filter(|item_key| !read.contains_key(item_key));
        let step = |item_key| TransactionStep {
            item_key,
            write: writes.get(item_key),
            expect: read
                .get(item_key)
                .map_or(Expect::Anything, |item| Expect::as_read(item.as_ref())),
        };
        let steps: Vec<_> = read.keys().chain(unread).map(step).collect();
        if self.store.table().await?.transact(&steps).await? {
            return Ok(true);
        }
        self.lost += 1;
        wait_after_losing(self.lost).await.map(|()| false)
    }
}
