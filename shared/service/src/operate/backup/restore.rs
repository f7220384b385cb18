//! Putting a backup in place, in an order that is safe while the schedules run and after a crash.

use panqian_books::orders::{Actor, Via};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_messages::profile::Profile;
use panqian_store::{Installation, Table, installation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::{delete_all, list, put_all};
use super::scan::Scan;
use super::{Backups, FORMAT, Header, LIVE, Progress, RawRecord, Stage, Withheld};
use crate::access;
use crate::access::KeyMark;

/// What a restore leaves of its target.
const KEPT: [&str; 3] = ["console", "revoked", "switch"];
/// What it looks at or changes before it writes them, as it does the [`LIVE`] records.
const EXAMINED: [&str; 4] = ["install", "order-book", "order-cutoff", "switch"];
const RECORDS_A_WRITE: usize = 100;

/// What to do where the target has users of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occupied {
    Refuse,
    Replace,
}

#[derive(Debug, Serialize)]
pub struct Restored {
    pub records: usize,
    pub users: usize,
    /// Today's messages that the source may have sent after the backup. They wait for a person.
    pub held_back: usize,
    pub withheld: Vec<Withheld>,
    pub is_replay: bool,
}

/// What a first reading of a backup finds. It keeps a few records for each user, and no history.
#[derive(Default)]
pub struct Contents {
    count: usize,
    latest_format: u32,
    examined: Vec<RawRecord>,
}

/// A backup that was read to its end, and that this build can restore.
pub struct Checked {
    pub header: Header,
    pub count: usize,
    install: Installation,
    examined: Vec<RawRecord>,
}

impl Contents {
    pub fn add(&mut self, record: RawRecord) {
        self.count += 1;
        self.latest_format = self.latest_format.max(record.item.format);
        if is_examined(&record) {
            self.examined.push(record);
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn check(self, header: Header) -> Result<Checked> {
        if header.panqian_backup > FORMAT || self.latest_format > panqian_store::FORMAT {
            return Err(Code::BadFile.because("这份备份由更新的版本写成，请先升级 Panqian"));
        }
        header.secrets.all()?;
        let install = read_all(&self.examined, "install").pop();
        let install =
            install.ok_or_else(|| Code::BadFile.because("这份备份不完整：缺少 install"))?;
        Ok(Checked { header, count: self.count, install, examined: self.examined })
    }
}

impl Backups {
    /// `records` is a second reading of the backup. The install's own record comes last, so a
    /// restore that was cut short can simply be repeated.
    pub async fn restore<E: From<Refusal>>(
        &self,
        backup: Checked,
        records: impl Iterator<Item = Result<RawRecord, E>>,
        occupied: Occupied,
        progress: Progress<'_>,
    ) -> Result<Restored, E> {
        let Checked { header, count, install, mut examined } = backup;
        self.check_may_replace(&install, occupied).await?;
        let table = self.store.table().await?;
        let is_same_install = self.access.is_made_with(&header.secrets.vault()).await?;
        let revoked = self.gather_revocations(&examined, is_same_install).await?;
        let withheld = revoked.withhold_from(&mut examined, self.clock.now())?;

        self.vault.secrets().replace(header.secrets.all()?).await?;
        clear(table, progress).await?;
        self.store.put(&access::records::key_mark(), &KeyMark::of(&self.vault).await?).await?;
        put_history(table, records, progress).await?;

        let owner = Actor { user: install.owner, via: Via::Cli };
        let profiles: Vec<Profile> = read_all(&examined, "profile");
        self.halt_for_restore(&owner, read_all(&examined, "switch"), &profiles).await?;
        let held_back = self.hold_back(&profiles, header.made_at).await?;
        for families in [&["order-book"][..], &LIVE, &["install"]] {
            let records = examined.extract_if(.., |record| record.is_in(families));
            put_all(table, records.collect()).await?;
        }
        self.cancel_withheld_orders(&owner, &withheld).await?;
        let (users, is_replay) = (profiles.len(), install.is_replay);
        Ok(Restored { records: count, users, held_back, withheld, is_replay })
    }

    async fn check_may_replace(&self, with: &Installation, occupied: Occupied) -> Result<()> {
        match self.store.get(&installation()).await? {
            Some(here) if occupied == Occupied::Refuse => Err(Code::Conflict.because(format!(
                "这里已有 {} 的数据。要删除它们、换成备份的内容，请加上 --replace；\
                 只取回丢失的密钥，请加上 --keys-only",
                here.owner
            ))),
            Some(here) if with.is_replay && !here.is_replay => {
                Err(Code::ReplayRefused.because("回放的备份不能替换真实记录"))
            }
            _ => Ok(()),
        }
    }

    async fn cancel_withheld_orders(&self, owner: &Actor, withheld: &[Withheld]) -> Result<()> {
        for what in withheld {
            // An order whose time is over by now needs no cancelling.
            if let Withheld::Order { id } = what
                && let Err(refusal) = self.orders.cancel_order(owner, id).await
                && refusal.code != Code::Expired
            {
                return Err(refusal);
            }
        }
        Ok(())
    }
}

async fn clear(table: &dyn Table, progress: Progress<'_>) -> Result<()> {
    delete_all(table, list(table, &LIVE).await?).await?;
    let mut scan = Scan::new(table, Stage::Deleting, progress);
    while let Some(mut page) = scan.next_page().await? {
        // A switch that cannot be read would refuse every order for good.
        let is_kept = |record: &RawRecord| record.is_in(&KEPT) && record.is_readable();
        page.retain(|record| !is_kept(record));
        delete_all(table, page).await?;
    }
    Ok(())
}

async fn put_history<E: From<Refusal>>(
    table: &dyn Table,
    mut records: impl Iterator<Item = Result<RawRecord, E>>,
    progress: Progress<'_>,
) -> Result<(), E> {
    let mut done = 0;
    loop {
        let mut batch = records.by_ref().take(RECORDS_A_WRITE).collect::<Result<Vec<_>, E>>()?;
        if batch.is_empty() {
            return Ok(());
        }
        done += batch.len();
        batch.retain(|record| record.is_backed_up() && !is_examined(record));
        put_all(table, batch).await?;
        progress(Stage::Writing, done);
    }
}

fn is_examined(record: &RawRecord) -> bool {
    record.is_backed_up() && (record.is_in(&LIVE) || record.is_in(&EXAMINED))
}

fn read_all<R: DeserializeOwned>(records: &[RawRecord], family: &str) -> Vec<R> {
    records.iter().filter(|record| record.family() == family).filter_map(RawRecord::read).collect()
}
