//! Whose a stored record is.

use panqian_domain::refusal::{Code, Result};
use panqian_store::Holder;
use serde_json::Value;

use super::RawRecord;
use super::record::first_segment;

#[derive(Debug, PartialEq)]
pub enum HeldBy {
    User(String),
    /// Whoever the token of this name belongs to.
    Token(String),
    Nobody,
}

impl RawRecord {
    pub(super) fn holder(&self) -> Result<HeldBy> {
        let Some(kind) = self.kind() else {
            let family = self.family();
            return Err(
                Code::Internal.because(format!("不认识 {family} 这类记录，请先升级 Panqian"))
            );
        };
        let in_partition =
            || self.item_key.partition.split('#').nth(1).unwrap_or_default().to_owned();
        let in_field = |name: &str| Some(self.read::<Value>()?.get(name)?.as_str()?.to_owned());
        Ok(match kind.holder {
            Holder::InPartition => HeldBy::User(in_partition()),
            Holder::InSortKey => HeldBy::User(first_segment(&self.item_key.sort).to_owned()),
            Holder::InUserField => in_field("user").map_or(HeldBy::Nobody, HeldBy::User),
            Holder::InCallLog => match in_field("subject") {
                // The log names every guest `guest`.
                Some(user) if user != "guest" => HeldBy::User(user),
                _ => HeldBy::Token(in_partition()),
            },
            Holder::Nobody => HeldBy::Nobody,
        })
    }
}
