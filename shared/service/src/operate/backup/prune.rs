//! Deleting what has expired.

use panqian_domain::refusal::Result;
use panqian_store::{Change, Write, change_all};

use super::scan::Scan;
use super::{Backups, Progress, RawRecord, Stage};
use crate::access::subject::Guest;

impl Backups {
    /// Returns how many records went. A home needs this daily. A stack needs it once after an
    /// upgrade, since DynamoDB deletes only what was written with its time to live.
    pub async fn prune(&self, progress: Progress<'_>) -> Result<usize> {
        let (table, mut deleted) = (self.store.table().await?, 0);
        let mut scan = Scan::new(table, Stage::Reading, progress);
        while let Some(page) = scan.next_page().await? {
            let (mut deletions, mut rewrites) = (Vec::new(), Vec::new());
            for mut record in page {
                let revision = Some(record.item.revision.clone());
                if record.expiry().is_some_and(|at| at <= self.clock.now()) {
                    deletions.push(Change {
                        item_key: record.item_key,
                        write: Write::Delete,
                        revision,
                    });
                } else if self.give_expiry(&mut record)? {
                    let RawRecord { item_key, item } = record;
                    rewrites.push(Change { item_key, write: Write::Put(item), revision });
                }
            }
            deleted += change_all(table, &deletions).await?;
            change_all(table, &rewrites).await?;
        }
        Ok(deleted)
    }

    /// Whether the record was stored without an expiry, and gets one by being written again.
    fn give_expiry(&self, record: &mut RawRecord) -> Result<bool> {
        let read = record.item.revision.clone();
        let expires = record.expiry().is_some();
        if record.family() == "guest" && !expires {
            record.edit(|guest: &mut Guest| guest.seen_on = Some(self.clock.now().date()))?;
        } else if expires && record.item.expires_at.is_none() {
            record.edit(|_: &mut serde_json::Value| {})?;
        }
        Ok(record.item.revision != read)
    }
}
