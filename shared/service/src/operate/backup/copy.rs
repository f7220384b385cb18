//! Reading a running install for a backup, without catching half of a change.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_store::{ItemKey, Table};

use super::holder::HeldBy;
use super::scan::Scan;
use super::{Backups, FORMAT, Header, Keys, Progress, RawRecord, Stage};

/// A user's accounts, whose records change together: those keyed by the user's name, and the
/// partitions named after them.
const ACCOUNT_ITEMS: [&str; 5] = ["ledger", "portfolio", "order-book", "order-due", "switch"];
const ACCOUNT_PARTITIONS: [&str; 5] =
    ["snapshot", "order", "order-key", "order-payout", "order-log"];
/// What other records point to. Each is stored before them, and so is read after them.
const POINTED_TO: [&str; 5] = ["profile", "entries", "report", "audit", "backtest-result"];
const ACCOUNTS_AT_ONCE: usize = 4;
const READINGS_MAX: usize = 30;

#[derive(Debug, Default)]
pub struct Copied {
    pub records: usize,
    /// The keys of those that this build cannot read. They are in the backup all the same.
    pub damaged: Vec<String>,
}

impl Backups {
    pub async fn backup_header(&self) -> Result<Header> {
        if self.access.owner().await?.is_none() {
            return Err(Code::NotFound.because("这里还没有用户，没有可备份的内容"));
        }
        self.access.check_keys().await?;
        let secrets = Keys::of(self.vault.secrets()).await?;
        Ok(Header { panqian_backup: FORMAT, made_at: self.clock.now(), secrets })
    }

    /// Hands `keep` each record of a backup, in no order.
    pub async fn copy_records<E: From<Refusal>>(
        &self,
        mut keep: impl FnMut(RawRecord) -> Result<(), E>,
        progress: Progress<'_>,
    ) -> Result<Copied, E> {
        let (table, mut copied) = (self.store.table().await?, Copied::default());
        let copy = |record: RawRecord| {
            if !record.is_backed_up() {
                return Ok(());
            }
            copied.records += 1;
            if !record.is_readable() {
                copied
                    .damaged
                    .push(format!("{}/{}", record.item_key.partition, record.item_key.sort));
            }
            keep(record)
        };
        match table.snapshot()? {
            Some(snapshot) => copy_snapshot(&*snapshot, copy, progress).await?,
            None => copy_in_steps(table, copy, progress).await?,
        }
        Ok(copied)
    }
}

async fn copy_snapshot<E: From<Refusal>>(
    snapshot: &dyn Table,
    mut copy: impl FnMut(RawRecord) -> Result<(), E>,
    progress: Progress<'_>,
) -> Result<(), E> {
    let mut scan = Scan::new(snapshot, Stage::Reading, progress);
    while let Some(page) = scan.next_page().await? {
        page.into_iter().try_for_each(&mut copy)?;
    }
    Ok(())
}

/// A scan of DynamoDB is no snapshot. So first come the records that stand alone, then each user's
/// accounts as of one instant, and last whatever any of those point to.
async fn copy_in_steps<E: From<Refusal>>(
    table: &dyn Table,
    mut copy: impl FnMut(RawRecord) -> Result<(), E>,
    progress: Progress<'_>,
) -> Result<(), E> {
    let (mut account_holders, mut users) = (BTreeSet::new(), BTreeSet::new());
    let mut scan = Scan::new(table, Stage::Reading, progress);
    while let Some(page) = scan.next_page().await? {
        for record in page {
            if let Some(user) = account_holder(&record) {
                account_holders.insert(user);
            } else if record.family() == "profile" {
                users.insert(record.item_key.sort);
            } else if !record.is_in(&POINTED_TO) {
                copy(record)?;
            }
        }
    }

    let readings = account_holders.iter().map(|user| read_steady_accounts(table, user));
    let mut accounts = futures::stream::iter(readings).buffer_unordered(ACCOUNTS_AT_ONCE);
    while let Some(records) = accounts.try_next().await? {
        records.into_iter().try_for_each(&mut copy)?;
    }

    let mut scan = Scan::new(table, Stage::Reading, progress);
    while let Some(page) = scan.next_page().await? {
        for record in page.into_iter().filter(|record| record.is_in(&POINTED_TO)) {
            if record.family() == "profile" {
                users.remove(&record.item_key.sort);
            }
            copy(record)?;
        }
    }
    match users.first() {
        Some(user) => {
            Err(Code::Conflict.because(format!("{user} 在备份期间被删除，请重新备份")).into())
        }
        None => Ok(()),
    }
}

/// Whose accounts the record is a part of.
fn account_holder(record: &RawRecord) -> Option<String> {
    let is_whole_partition = record.item_key.partition.matches('#').count() == 1;
    if !(record.is_in(&ACCOUNT_ITEMS) || record.is_in(&ACCOUNT_PARTITIONS) && is_whole_partition) {
        return None;
    }
    match record.holder() {
        Ok(HeldBy::User(user)) => Some(user),
        _ => None,
    }
}

/// Every write gives a new revision, so two readings that agree show the instant between them.
async fn read_steady_accounts(table: &dyn Table, user: &str) -> Result<Vec<RawRecord>> {
    let mut earlier = read_accounts(table, user).await?;
    for _ in 1..READINGS_MAX {
        let later = read_accounts(table, user).await?;
        if later == earlier {
            return Ok(later);
        }
        earlier = later;
    }
    Err(Code::Conflict.because(format!("{user} 的账户一直在变化，取不到一致的备份，请稍后再试")))
}

async fn read_accounts(table: &dyn Table, user: &str) -> Result<Vec<RawRecord>> {
    let item = async |family: &str| {
        let item_key = ItemKey { partition: family.to_owned(), sort: user.to_owned() };
        Ok(table.get(&item_key).await?.map(|item| (item_key, item)))
    };
    let partition = async |family: &str| table.list(&format!("{family}#{user}")).await;
    let (items, partitions) = futures::try_join!(
        try_join_all(ACCOUNT_ITEMS.map(item)),
        try_join_all(ACCOUNT_PARTITIONS.map(partition))
    )?;
    let all = items.into_iter().flatten().chain(partitions.into_iter().flatten());
    Ok(all.map(RawRecord::from).collect())
}
