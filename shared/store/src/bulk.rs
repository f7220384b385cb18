//! Many writes, a transaction's worth at a time. A local store then syncs its disk once for each.

use panqian_domain::refusal::Result;

use super::{Expect, ItemKey, Table, TransactionStep, Write, wait_after_losing};

/// DynamoDB takes 100 actions and 4 MB in one transaction.
const STEPS_MAX: usize = 100;
const BYTES_MAX: usize = 3_000_000;

pub struct Change {
    pub item_key: ItemKey,
    pub write: Write,
    /// With a revision, the change is dropped if the item no longer has it.
    pub revision: Option<String>,
}

impl Change {
    fn step(&self) -> TransactionStep<'_> {
        let expect = self.revision.as_deref().map_or(Expect::Anything, Expect::Revision);
        TransactionStep { item_key: &self.item_key, expect, write: Some(&self.write) }
    }

    fn bytes(&self) -> usize {
        match &self.write {
            Write::Put(item) => item.json.len(),
            Write::Delete => 0,
        }
    }
}

/// In order, but not all or nothing. Returns how many were made.
pub async fn change_all(table: &dyn Table, changes: &[Change]) -> Result<usize> {
    let (mut rest, mut made) = (changes, 0);
    while !rest.is_empty() {
        let (batch, after) = rest.split_at(batch_size(rest));
        made += change_batch(table, batch).await?;
        rest = after;
    }
    Ok(made)
}

fn batch_size(changes: &[Change]) -> usize {
    let (mut size, mut bytes) = (0, 0);
    for change in changes.iter().take(STEPS_MAX) {
        bytes += change.bytes();
        if size > 0 && bytes > BYTES_MAX {
            break;
        }
        size += 1;
    }
    size
}

async fn change_batch(table: &dyn Table, batch: &[Change]) -> Result<usize> {
    let steps: Vec<_> = batch.iter().map(Change::step).collect();
    let mut lost = 0;
    while !table.transact(&steps).await? {
        if batch.iter().any(|change| change.revision.is_some()) {
            return change_one_by_one(table, &steps).await;
        }
        lost += 1;
        wait_after_losing(lost).await?;
    }
    Ok(batch.len())
}

/// So that one item which has changed does not hold up the others.
async fn change_one_by_one(table: &dyn Table, steps: &[TransactionStep<'_>]) -> Result<usize> {
    let mut made = 0;
    for step in steps.chunks(1) {
        made += usize::from(table.transact(step).await?);
    }
    Ok(made)
}
