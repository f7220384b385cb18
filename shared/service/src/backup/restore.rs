//! Putting a backup in place, in an order that is safe while the schedules run and after a crash.

use panqian_domain::delivery::{Delivery, DeliveryKey};
use panqian_domain::profile::Profile;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::report::{ReportKind, Session};
use panqian_domain::time::Moment;
use serde::Serialize;

use super::{Backup, FORMAT, LIVE, Record, delete_all, each, scan, split};
use crate::App;
use crate::store::{self, Expect, Item, Key, Shelf, Table};
use crate::users::Install;
use crate::vault::Secret;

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
    pub is_replay: bool,
}

impl App {
    /// The install's own record comes last, so a restore that was cut short can simply be repeated.
    pub async fn restore(&self, backup: Backup, occupied: Occupied) -> Result<Restored> {
        let (install, secrets) = backup.check()?;
        match self.store.get(&Key::install()).await? {
            Some(here) if occupied == Occupied::Refuse => {
                return Err(Code::Conflict.because(format!(
                    "这里已有 {} 的数据。要删除它们、换成备份的内容，请加上 --replace",
                    here.owner
                )));
            }
            Some(here) if install.is_replay && !here.is_replay => {
                return Err(Code::ReplayRefused.because("回放的备份不能替换真实记录"));
            }
            _ => {}
        }
        let table = self.store.table().await?;
        let (_address, old) = split(scan(table).await?, &["console"]);
        let (old_live, old_rest) = split(old, &LIVE);
        self.vault.secrets().replace(secrets).await?;
        delete_all(table, &old_live).await?;
        delete_all(table, &old_rest).await?;

        let records = backup.records.len();
        let (last, rest) = split(backup.records, &["install"]);
        let (live, rest) = split(rest, &LIVE);
        let profiles = live.iter().filter(|record| record.family() == "profile");
        let profiles: Vec<Profile> = profiles.filter_map(Record::read).collect();
        put_all(table, &rest).await?;
        let held_back = self.hold_back(&profiles, backup.made_at).await?;
        put_all(table, &live).await?;
        put_all(table, &last).await?;
        Ok(Restored { records, users: profiles.len(), held_back, is_replay: install.is_replay })
    }

    /// Closes what a tick would now send, since the backup cannot tell what was sent after it.
    async fn hold_back(&self, profiles: &[Profile], made_at: Moment) -> Result<usize> {
        let (now, day) = (self.now(), self.now().date());
        if now <= made_at {
            return Ok(0);
        }
        let stored = self.store.list(&Shelf::deliveries(day)).await?.into_iter().flatten();
        let open = stored.filter(|delivery| delivery.parts().any(|part| part.state.is_open()));
        let mut held: Vec<_> = open.collect();
        self.calendar.forget().await;
        let is_trading_day = self.calendar().await?.is_open(day) == Ok(true);
        for profile in profiles.iter().filter(|_| is_trading_day) {
            for session in Session::ALL {
                let (user, kind) = (profile.user_id.clone(), ReportKind::Daily(session));
                let key = DeliveryKey { day, user, kind };
                let slot = profile.owed(session, day);
                if slot.is_some_and(|slot| (slot.from..=slot.deadline).contains(&now))
                    && self.store.get(&Key::delivery(&key)).await?.is_none()
                {
                    held.push(Delivery::new(key, made_at));
                }
            }
        }
        for delivery in &mut held {
            delivery.deadline = delivery.deadline.min(made_at);
            delivery.age(now, |_| true);
            self.store.put(&Key::delivery(&delivery.key), delivery).await?;
        }
        Ok(held.len())
    }
}

impl Backup {
    /// All that could refuse it, before anything is changed.
    fn check(&self) -> Result<(Install, Vec<(Secret, String)>)> {
        let is_later = |record: &Record| record.format > store::FORMAT;
        if self.panqian_backup > FORMAT || self.records.iter().any(is_later) {
            return Err(Code::BadFile.because("这份备份由更新的版本写成，请先升级 Panqian"));
        }
        let lacks = |what: &str| Code::BadFile.because(format!("这份备份不完整：缺少 {what}"));
        let install = self.records.iter().find(|record| record.family() == "install");
        let secret = |secret: Secret| match self.secrets.get(secret.name()) {
            Some(value) if !value.is_empty() => Ok((secret, value.clone())),
            _ => Err(lacks(secret.name())),
        };
        Ok((
            install.and_then(Record::read).ok_or_else(|| lacks("install"))?,
            Secret::ALL.into_iter().map(secret).collect::<Result<_>>()?,
        ))
    }
}

async fn put_all(table: &dyn Table, records: &[Record]) -> Result<()> {
    let put = async |record: &Record| {
        let Record { format, revision, json, .. } = record.clone();
        table
            .put(&record.place(), &Item { format, revision, json }, Expect::Anything)
            .await
            .map(drop)
    };
    each(records, put).await
}
