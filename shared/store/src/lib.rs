//! Typed records in one table, and the keys that guard its secrets. It knows no subject.
//!
//! Every change is a conditional write on the revision that was read.

mod batcher;
mod bulk;
pub mod ids;
mod installation;
mod record;
mod transaction;
pub mod vault;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::time::Moment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::batcher::WriteBatcher;
pub use self::bulk::{Change, change_all};
pub use self::installation::{INSTALLATION, Installation, installation};
pub use self::record::{Holder, Key, Migration, Partition, RecordKind};
pub use self::transaction::{Transaction, TransactionStep, Write};
use crate::ids::random_bytes;

/// The version of the records that this build writes.
pub const FORMAT: u32 = 2;
/// Each lost race means that another writer won, so this bounds contention and not time.
const RACES_MAX: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemKey {
    pub partition: String,
    pub sort: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub format: u32,
    /// Random, and new with each write.
    pub revision: String,
    pub json: String,
    /// From then on the table may delete it.
    pub expires_at: Option<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect<'a> {
    Anything,
    Nothing,
    Revision(&'a str),
}

impl<'a> Expect<'a> {
    fn as_read(item: Option<&'a Item>) -> Self {
        item.map_or(Self::Nothing, |item| Self::Revision(&item.revision))
    }
}

/// What the item of a counter holds. It has no revision.
#[derive(Serialize, Deserialize)]
pub struct Counter {
    pub window: i64,
    pub count: u64,
}

pub type Pages<'a> = BoxStream<'a, Result<Vec<(ItemKey, Item)>>>;

/// Reads are strongly consistent.
#[async_trait]
pub trait Table: Send + Sync {
    async fn get(&self, item_key: &ItemKey) -> Result<Option<Item>>;

    /// Two items in one request.
    async fn get_both(&self, item_keys: [&ItemKey; 2]) -> Result<[Option<Item>; 2]>;

    /// Every item of a partition, in key order.
    async fn list(&self, partition: &str) -> Result<Vec<(ItemKey, Item)>>;

    /// The last items of a partition, in reverse order.
    async fn last(&self, partition: &str, limit: usize) -> Result<Vec<(ItemKey, Item)>>;

    /// Adds `by` to a counter that starts again with each later `window`, and returns the count.
    /// A write whose reply is lost may count twice.
    async fn count(&self, item_key: &ItemKey, window: i64, by: u64) -> Result<u64>;

    /// Whether `item` was stored. A write that fails its condition against its own earlier try,
    /// which it knows by the revision, was stored. After an error it may have been.
    async fn put(&self, item_key: &ItemKey, item: &Item, expect: Expect<'_>) -> Result<bool>;

    /// Takes all of up to 100 steps, or none, and answers as [`put`](Self::put) does.
    async fn transact(&self, steps: &[TransactionStep<'_>]) -> Result<bool>;

    async fn delete(&self, item_key: &ItemKey) -> Result<()>;

    /// Every item of the table, in no order. For the operator's commands: no function may scan.
    fn pages(&self) -> Pages<'_>;

    /// All the [`pages`](Self::pages) at once, of a table that is known to be small.
    async fn scan(&self) -> Result<Vec<(ItemKey, Item)>> {
        self.pages().try_concat().await
    }

    /// The table as of one instant, to be scanned while others write. DynamoDB itself has none.
    fn snapshot(&self) -> Result<Option<Box<dyn Table>>>;
}

#[derive(Clone)]
pub struct Store {
    table: Arc<dyn Table>,
    replaying: bool,
    counts: Arc<WriteBatcher<(ItemKey, i64), Result<u64>>>,
    appends: Arc<WriteBatcher<(ItemKey, Item), Result<()>>>,
}

impl Store {
    pub fn new(table: Arc<dyn Table>, replaying: bool) -> Self {
        Self { table, replaying, counts: Arc::default(), appends: Arc::default() }
    }

    pub fn is_replaying(&self) -> bool {
        self.replaying
    }

    pub async fn get<R: DeserializeOwned>(&self, key: &Key<R>) -> Result<Option<R>> {
        self.table.get(&key.item_key).await?.map(|item| key.open(&item)).transpose()
    }

    pub async fn get_both<A: DeserializeOwned, B: DeserializeOwned>(
        &self,
        a: &Key<A>,
        b: &Key<B>,
    ) -> Result<(Option<A>, Option<B>)> {
        let [first, second] = self.table.get_both([&a.item_key, &b.item_key]).await?;
        Ok((
            first.map(|item| a.open(&item)).transpose()?,
            second.map(|item| b.open(&item)).transpose()?,
        ))
    }

    /// A record that cannot be read leaves the others standing.
    pub async fn list<R: DeserializeOwned>(
        &self,
        partition: &Partition<R>,
    ) -> Result<Vec<Result<R>>> {
        Ok(self
            .table
            .list(&partition.name)
            .await?
            .iter()
            .map(|(item_key, item)| partition.kind.open(item_key, item))
            .collect())
    }

    pub async fn newest<R: DeserializeOwned>(
        &self,
        partition: &Partition<R>,
        limit: usize,
    ) -> Result<Vec<Result<R>>> {
        Ok(self
            .table
            .last(&partition.name, limit)
            .await?
            .iter()
            .map(|(item_key, item)| partition.kind.open(item_key, item))
            .collect())
    }

    pub async fn count(&self, key: &Key<u64>, window: i64) -> Result<u64> {
        self.check_may_write().await?;
        self.counts.join((key.item_key.clone(), window), |all| self.count_all(all)).await
    }

    /// What [`count`](Self::count) has come to in `window`.
    pub async fn counted(&self, key: &Key<u64>, window: i64) -> Result<u64> {
        let Some(item) = self.table.get(&key.item_key).await? else { return Ok(0) };
        let counter: Counter = key.kind.open(&key.item_key, &item)?;
        Ok(if counter.window == window { counter.count } else { 0 })
    }

    /// Writes a record under a key that is new, together with any others that are on their way.
    pub async fn append<R: Serialize>(&self, key: Key<R>, record: &R) -> Result<()> {
        self.check_may_write().await?;
        let item = key.item(to_json(record)?);
        self.appends.join((key.item_key, item), |all| self.append_all(all)).await
    }

    /// Overwrites, for records of which the latest is always the best.
    pub async fn put<R: Serialize>(&self, key: &Key<R>, record: &R) -> Result<()> {
        self.write(key, to_json(record)?, Expect::Anything).await.map(drop)
    }

    pub async fn remove<R>(&self, key: &Key<R>) -> Result<()> {
        self.check_may_write().await?;
        self.table.delete(&key.item_key).await
    }

    /// The items as they are stored, for moving them whole.
    pub async fn table(&self) -> Result<&dyn Table> {
        self.check_may_write().await.map(|()| &*self.table)
    }

    /// Applies `change` to the stored record, or to `None`, and writes what it leaves.
    /// If another writer came between, `change` runs again on that writer's record.
    pub async fn update<R, T>(
        &self,
        key: &Key<R>,
        mut change: impl FnMut(&mut Option<R>) -> Result<T>,
    ) -> Result<T>
    where
        R: Serialize + DeserializeOwned,
    {
        let mut lost = 0;
        loop {
            let stored = self.table.get(&key.item_key).await?;
            let mut record = stored.as_ref().map(|item| key.open(item)).transpose()?;
            let answer = change(&mut record)?;
            let Some(json) = record.map(|record| to_json(&record)).transpose()? else {
                return Ok(answer);
            };
            if stored.as_ref().is_some_and(|item| item.json == json)
                || self.write(key, json, Expect::as_read(stored.as_ref())).await?
            {
                return Ok(answer);
            }
            lost += 1;
            wait_after_losing(lost).await?;
        }
    }

    async fn write<R>(&self, key: &Key<R>, json: String, expect: Expect<'_>) -> Result<bool> {
        self.check_may_write().await?;
        self.table.put(&key.item_key, &key.item(json), expect).await
    }

    /// One write a counter. Each caller gets the count that it would have got alone.
    async fn count_all(&self, all: Vec<(ItemKey, i64)>) -> Vec<Result<u64>> {
        let mut sizes = BTreeMap::<_, u64>::new();
        all.iter().for_each(|counter| *sizes.entry(counter).or_default() += 1);
        let mut counts = BTreeMap::new();
        for (counter, size) in sizes {
            let after = self.table.count(&counter.0, counter.1, size).await;
            counts.insert(counter, after.map(|after| after.saturating_sub(size)));
        }
        let next = |counter| {
            let count = counts.entry(counter).or_insert(Ok(0));
            count.iter_mut().for_each(|count| *count += 1);
            count.clone()
        };
        all.iter().map(next).collect()
    }

    async fn append_all(&self, all: Vec<(ItemKey, Item)>) -> Vec<Result<()>> {
        let size = all.len();
        let is_stored = match &all[..] {
            [(item_key, item)] => self.table.put(item_key, item, Expect::Anything).await,
            _ => {
                let puts: Vec<_> =
                    all.into_iter().map(|(item_key, item)| (item_key, Write::Put(item))).collect();
                let steps = puts.iter().map(|(item_key, put)| TransactionStep {
                    item_key,
                    expect: Expect::Anything,
                    write: Some(put),
                });
                self.table.transact(&steps.collect::<Vec<_>>()).await
            }
        };
        let conflict = || Code::StoreUnavailable.because("写入冲突");
        vec![is_stored.and_then(|is_stored| is_stored.then_some(()).ok_or_else(conflict)); size]
    }

    async fn check_may_write(&self) -> Result<()> {
        if self.replaying && self.get(&installation()).await?.is_some_and(|home| !home.is_replay) {
            return Err(Code::ReplayRefused.because(
                "这个数据目录存有真实记录，不能在 --now 或示例行情下写入。请用 --home 另选一个目录",
            ));
        }
        Ok(())
    }
}

async fn wait_after_losing(races: u32) -> Result<()> {
    if races >= RACES_MAX {
        return Err(Code::StoreUnavailable.because("同时写入同一条记录的请求过多，请稍后再试"));
    }
    let [jitter] = random_bytes();
    tokio::time::sleep(Duration::from_micros(u64::from(jitter) * 20) * (races - 1)).await;
    Ok(())
}

pub fn to_json(record: &impl Serialize) -> Result<String> {
    serde_json::to_string(record).map_err(internal)
}

pub fn internal(error: impl std::fmt::Display) -> Refusal {
    Code::Internal.because(format!("内部错误：{error}"))
}
