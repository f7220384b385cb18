//! Text that may outgrow one item, stored in parts under its own hash.
//!
//! Nothing points to it until every part is written, so a reader finds it whole or not at all.

use aws_lc_rs::digest::{SHA256, digest};
use futures::{StreamExt, TryStreamExt};
use panqian_domain::refusal::{Code, Result};
use panqian_store::{Key, Store};
use serde::{Deserialize, Serialize};

/// Even with every byte escaped and none saved by compression, this fits DynamoDB's 400 KB.
const PART_BYTES_MAX: usize = 190_000;
const AT_ONCE: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredPart {
    pub(super) hash: String,
    text: String,
}

pub(super) fn hash(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) async fn write(
    store: &Store,
    text: &str,
    hash: &str,
    key: impl Fn(usize) -> Key<StoredPart>,
) -> Result<()> {
    let (mut rest, mut parts) = (text, Vec::new());
    while !rest.is_empty() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(PART_BYTES_MAX));
        parts.push((key(parts.len()), StoredPart { hash: hash.to_owned(), text: part.to_owned() }));
        rest = after;
    }
    let write =
        |(key, part): (Key<StoredPart>, StoredPart)| async move { store.put(&key, &part).await };
    futures::stream::iter(parts).map(write).buffer_unordered(AT_ONCE).try_collect().await
}

/// By key, for text that shares its partition with other text.
pub(super) async fn read(
    store: &Store,
    hash: &str,
    key: impl Fn(usize) -> Key<StoredPart>,
) -> Result<String> {
    let mut parts = Vec::new();
    while let Some(part) = store.get(&key(parts.len())).await? {
        let had_room = part.text.len() + char::MAX_LEN_UTF8 <= PART_BYTES_MAX;
        parts.push(part);
        if had_room {
            break;
        }
    }
    join(&parts, hash)
}

/// The text whose hash is `expected`, from its parts in order.
pub(super) fn join(parts: &[StoredPart], expected: &str) -> Result<String> {
    let text: String = parts.iter().map(|part| part.text.as_str()).collect();
    match hash(&text) == expected {
        true => Ok(text),
        false => Err(Code::BadReport.because("存储的内容与它的哈希不符，请从备份恢复")),
    }
}
