//! An item as it is stored, so that moving it needs no knowledge of what it holds.

use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use panqian_store::{Change, Item, ItemKey, RecordKind, Table, Write, change_all, to_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::operate::records::all_kinds;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Fields", into = "Fields")]
pub struct RawRecord {
    pub item_key: ItemKey,
    pub item: Item,
}

/// As a backup writes it.
#[derive(Serialize, Deserialize)]
struct Fields {
    pk: String,
    sk: String,
    format: u32,
    revision: String,
    json: String,
}

impl From<Fields> for RawRecord {
    fn from(Fields { pk, sk, format, revision, json }: Fields) -> Self {
        let item = Item { format, revision, json, expires_at: None };
        let mut record = Self { item_key: ItemKey { partition: pk, sort: sk }, item };
        record.item.expires_at = record.expiry();
        record
    }
}

impl From<RawRecord> for Fields {
    fn from(RawRecord { item_key, item: Item { format, revision, json, .. } }: RawRecord) -> Self {
        Self { pk: item_key.partition, sk: item_key.sort, format, revision, json }
    }
}

impl From<(ItemKey, Item)> for RawRecord {
    fn from((item_key, item): (ItemKey, Item)) -> Self {
        Self { item_key, item }
    }
}

impl RawRecord {
    /// `None` for a kind that only a later release knows.
    pub(super) fn kind(&self) -> Option<&'static RecordKind> {
        all_kinds().find(|kind| kind.describes(&self.item_key))
    }

    pub(super) fn is_backed_up(&self) -> bool {
        self.kind().is_none_or(|kind| kind.is_backed_up)
    }

    pub(super) fn is_readable(&self) -> bool {
        self.kind().is_some_and(|kind| kind.is_readable(&self.item_key, &self.item))
    }

    /// `None` for a record that stays, or whose date cannot be read.
    pub(super) fn expiry(&self) -> Option<Moment> {
        self.kind()?.expiry(&self.item_key, &self.item.json)
    }

    /// The kind of partition: `delivery` for `delivery#2026-08-03`.
    pub(super) fn family(&self) -> &str {
        first_segment(&self.item_key.partition)
    }

    /// Each name is a family's, or a partition's.
    pub(super) fn is_in(&self, names: &[&str]) -> bool {
        names.contains(&self.family()) || names.contains(&self.item_key.partition.as_str())
    }

    /// It counts a rate, and is of no use once its window is over.
    pub(super) fn is_counter(&self) -> bool {
        self.item.revision.is_empty()
    }

    pub(super) fn read<R: DeserializeOwned>(&self) -> Option<R> {
        self.kind()?.open(&self.item_key, &self.item).ok()
    }

    /// Leaves a record that cannot be read as it is.
    pub(super) fn edit<R: Serialize + DeserializeOwned>(
        &mut self,
        edit: impl FnOnce(&mut R),
    ) -> Result<()> {
        if let Some((kind, mut content)) = self.kind().zip(self.read()) {
            edit(&mut content);
            self.item = kind.item(&self.item_key, to_json(&content)?);
        }
        Ok(())
    }
}

pub(super) async fn list(table: &dyn Table, partitions: &[&str]) -> Result<Vec<RawRecord>> {
    let mut records = Vec::new();
    for partition in partitions {
        records.extend(table.list(partition).await?.into_iter().map(RawRecord::from));
    }
    Ok(records)
}

pub(super) async fn put_all(table: &dyn Table, records: Vec<RawRecord>) -> Result<usize> {
    let put =
        |RawRecord { item_key, item }| Change { item_key, write: Write::Put(item), revision: None };
    change_all(table, &Vec::from_iter(records.into_iter().map(put))).await
}

pub(super) async fn delete_all(table: &dyn Table, records: Vec<RawRecord>) -> Result<usize> {
    let delete =
        |RawRecord { item_key, .. }| Change { item_key, write: Write::Delete, revision: None };
    change_all(table, &Vec::from_iter(records.into_iter().map(delete))).await
}

pub(super) fn first_segment(key: &str) -> &str {
    key.split_once('#').map_or(key, |(first, _)| first)
}
