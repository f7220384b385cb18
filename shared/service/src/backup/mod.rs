//! An install as a whole: its backup and restore, and all that it holds about one user.

mod families;
mod personal;
mod restore;

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::personal::Export;
pub use self::restore::{Occupied, Restored};
use crate::App;
use crate::store::{Item, Place, Table};
use crate::vault::Secret;

/// The version of the backup's own layout. Each record carries its format besides.
const FORMAT: u32 = 1;
const SCANS_MAX: usize = 5;
const WRITES_AT_ONCE: usize = 16;
/// Logs and caches. No other record depends on them, so they may change during a backup.
const RESTLESS: [&str; 4] = ["call", "market", "pace", "upkeep"];
/// Not moved: the console's address and the queue are the install's own, and a sign-in must not
/// come back to life.
const UNMOVED: [&str; 3] = ["console", "session", "backtest-queue"];
/// No work starts and nobody is let in without these, so they are the first to go and the last to arrive.
const LIVE: [&str; 6] = ["profile", "portfolio", "order-due", "token", "link", "session"];

/// Everything, the keys too: without them no token and no channel would work.
#[derive(Serialize, Deserialize)]
pub struct Backup {
    panqian_backup: u32,
    pub made_at: Moment,
    secrets: BTreeMap<String, String>,
    pub records: Vec<Record>,
}

/// An item as it is stored, so that moving it needs no knowledge of what it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pk: String,
    sk: String,
    format: u32,
    revision: String,
    json: String,
}

impl Record {
    fn new((place, item): (Place, Item)) -> Self {
        let Item { format, revision, json } = item;
        Self { pk: place.partition, sk: place.sort, format, revision, json }
    }

    fn place(&self) -> Place {
        Place { partition: self.pk.clone(), sort: self.sk.clone() }
    }

    /// The kind of partition: `delivery` for `delivery#2026-08-03`.
    fn family(&self) -> &str {
        first_segment(&self.pk)
    }

    /// It counts a rate, and is of no use once its window is over.
    fn is_counter(&self) -> bool {
        self.revision.is_empty()
    }

    fn moves(&self) -> bool {
        !self.is_counter() && !UNMOVED.contains(&self.family())
    }

    fn read<R: DeserializeOwned>(&self) -> Option<R> {
        let item = Item { format: self.format, revision: String::new(), json: self.json.clone() };
        crate::store::open(&self.place(), &item).ok()
    }
}

impl Backup {
    /// The keys of the records that this build cannot read. They are in the backup all the same.
    pub fn damaged(&self) -> impl Iterator<Item = String> {
        let damaged = self.records.iter().filter(|record| !record.is_readable());
        damaged.map(|record| format!("{}/{}", record.pk, record.sk))
    }
}

impl App {
    /// A scan is no snapshot, and could catch half of a change to several records.
    /// Two scans that agree show one instant's state, so the install need not be stopped.
    pub async fn backup(&self) -> Result<Backup> {
        if self.owner().await?.is_none() {
            return Err(Code::NotFound.because("这里还没有用户，没有可备份的内容"));
        }
        let mut secrets = BTreeMap::new();
        for secret in Secret::ALL {
            secrets.insert(secret.name().to_owned(), self.vault.secrets().get(secret).await?);
        }
        let table = self.store.table().await?;
        let mut earlier = revisions(&scan(table).await?);
        for _ in 1..SCANS_MAX {
            let (made_at, mut records) = (self.now(), scan(table).await?);
            let later = revisions(&records);
            if later == earlier {
                records.retain(Record::moves);
                return Ok(Backup { panqian_backup: FORMAT, made_at, secrets, records });
            }
            earlier = later;
        }
        Err(Code::Conflict.because("数据一直在变化，取不到一致的备份，请避开推送时段再试"))
    }
}

/// In key order, which a scan of DynamoDB does not keep.
async fn scan(table: &dyn Table) -> Result<Vec<Record>> {
    let mut items = table.scan().await?;
    items.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    Ok(items.into_iter().map(Record::new).collect())
}

fn revisions(records: &[Record]) -> Vec<String> {
    let steady = |record: &&Record| record.moves() && !RESTLESS.contains(&record.family());
    records.iter().filter(steady).map(|record| record.revision.clone()).collect()
}

/// The records of those families, and the others.
fn split(records: Vec<Record>, families: &[&str]) -> (Vec<Record>, Vec<Record>) {
    records.into_iter().partition(|record| families.contains(&record.family()))
}

async fn delete_all(table: &dyn Table, records: &[Record]) -> Result<()> {
    each(records, async |record| table.delete(&record.place()).await).await
}

async fn each(records: &[Record], write: impl AsyncFn(&Record) -> Result<()>) -> Result<()> {
    let records = futures::stream::iter(records).map(Ok);
    records.try_for_each_concurrent(WRITES_AT_ONCE, |record| write(record)).await
}

fn first_segment(key: &str) -> &str {
    key.split_once('#').map_or(key, |(first, _)| first)
}
