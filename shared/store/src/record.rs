//! A kind of stored record: where it lives, whose it is, how long it stays, and how it has changed.
//!
//! Backup, export, deletion and expiry all follow from this one description.

use std::fmt::Display;
use std::marker::PhantomData;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ids::random_id;
use crate::{FORMAT, Item, ItemKey};

pub struct RecordKind {
    /// Its partition's name, or what comes before a `#` in it. IAM policies grant access by this.
    pub family: &'static str,
    pub holder: Holder,
    pub is_backed_up: bool,
    /// Tells it from other kinds in the same family.
    sort_prefix: &'static str,
    expiry: fn(&ItemKey, &str) -> Option<Moment>,
    migrations: &'static [Migration],
    check: fn(&RecordKind, &ItemKey, &Item) -> bool,
}

/// Where a record names the user whose it is. This is never guessed from a key's text, since a user
/// may well be named `calendar`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    /// After the family, as in `order#me`.
    InPartition,
    /// Up to its first `#`.
    InSortKey,
    InUserField,
    /// In its `subject` field, or else it goes with the token that its partition names.
    InCallLog,
    /// It is the install's, a guest's or the market's.
    Nobody,
}

/// Brings a record up by one format, as it is read. The item changes when it is next written.
pub struct Migration {
    pub from: u32,
    pub change: fn(&ItemKey, &mut Value) -> serde_json::Result<()>,
}

impl RecordKind {
    /// It is in every backup, and never expires.
    pub const fn of<R: DeserializeOwned>(family: &'static str, holder: Holder) -> Self {
        Self {
            family,
            holder,
            is_backed_up: true,
            sort_prefix: "",
            expiry: |_, _| None,
            migrations: &[],
            check: |kind, key, item| kind.open::<R>(key, item).is_ok(),
        }
    }

    pub const fn with_sort_prefix(self, sort_prefix: &'static str) -> Self {
        Self { sort_prefix, ..self }
    }

    pub const fn not_backed_up(self) -> Self {
        Self { is_backed_up: false, ..self }
    }

    /// The time follows from the key and the JSON alone, so it holds for what any release stored.
    pub const fn expiring(self, expiry: fn(&ItemKey, &str) -> Option<Moment>) -> Self {
        Self { expiry, ..self }
    }

    /// Oldest first.
    pub const fn migrated(self, migrations: &'static [Migration]) -> Self {
        Self { migrations, ..self }
    }

    pub fn partition<R>(&'static self) -> Partition<R> {
        Partition { kind: self, name: self.family.to_owned(), record: PhantomData }
    }

    /// For a kind that has a partition for each user, day or the like.
    pub fn partition_of<R>(&'static self, scope: impl Display) -> Partition<R> {
        Partition { name: format!("{}#{scope}", self.family), ..self.partition() }
    }

    pub fn describes(&self, key: &ItemKey) -> bool {
        let rest = key.partition.strip_prefix(self.family);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
            && key.sort.starts_with(self.sort_prefix)
    }

    pub fn expiry(&self, key: &ItemKey, json: &str) -> Option<Moment> {
        (self.expiry)(key, json)
    }

    /// A new revision, in this build's format.
    pub fn item(&self, key: &ItemKey, json: String) -> Item {
        Item { format: FORMAT, revision: random_id(), expires_at: self.expiry(key, &json), json }
    }

    pub fn is_readable(&self, key: &ItemKey, item: &Item) -> bool {
        (self.check)(self, key, item)
    }

    /// Reads an item of this format or an earlier one.
    pub fn open<R: DeserializeOwned>(&self, key: &ItemKey, item: &Item) -> Result<R> {
        let unreadable = |why: &str| {
            Code::Internal.because(format!("记录 {}/{} {why}", key.partition, key.sort))
        };
        if item.format > FORMAT {
            return Err(unreadable("由更新的版本写入，请先升级 Panqian"));
        }
        let record = match self.upgraded(key, item) {
            Ok(upgraded) => serde_json::from_str(upgraded.as_ref().unwrap_or(&item.json)),
            Err(error) => Err(error),
        };
        record.map_err(|error| unreadable(&format!("无法读取：{error}")))
    }

    /// `None` if no migration is due.
    fn upgraded(&self, key: &ItemKey, item: &Item) -> serde_json::Result<Option<String>> {
        let Some(first) = self.migrations.iter().position(|it| it.from >= item.format) else {
            return Ok(None);
        };
        // As an object, so that a damaged record is an error here and not a panic in a migration.
        let mut record = Value::Object(serde_json::from_str(&item.json)?);
        for migration in &self.migrations[first..] {
            (migration.change)(key, &mut record)?;
        }
        Ok(Some(record.to_string()))
    }
}

/// Where a group of records of type `R` lives.
pub struct Partition<R> {
    pub(crate) kind: &'static RecordKind,
    pub(crate) name: String,
    record: PhantomData<fn() -> R>,
}

impl<R> Partition<R> {
    pub fn key(self, sort: impl Display) -> Key<R> {
        let item_key = ItemKey { partition: self.name, sort: sort.to_string() };
        debug_assert!(self.kind.describes(&item_key), "{item_key:?} lacks its kind's sort prefix");
        Key { kind: self.kind, item_key, record: PhantomData }
    }
}

/// Where one record of type `R` lives.
pub struct Key<R> {
    pub(crate) kind: &'static RecordKind,
    pub(crate) item_key: ItemKey,
    record: PhantomData<fn() -> R>,
}

impl<R> Key<R> {
    pub(crate) fn item(&self, json: String) -> Item {
        self.kind.item(&self.item_key, json)
    }
}

impl<R: DeserializeOwned> Key<R> {
    pub(crate) fn open(&self, item: &Item) -> Result<R> {
        self.kind.open(&self.item_key, item)
    }
}

/// Declares a subject's kinds of record, and `KINDS`, which lists them all.
#[macro_export]
macro_rules! record_kinds {
    ($($name:ident = $kind:expr;)*) => {
        $(static $name: $crate::RecordKind = $kind;)*
        pub static KINDS: &[&$crate::RecordKind] = &[$(&$name),*];
    };
}
