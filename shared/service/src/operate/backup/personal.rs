//! All that is held about one user: to hand it to them, or to delete it.

use std::collections::BTreeSet;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_store::Table;
use serde::Serialize;
use serde_json::{Value, json};

use super::holder::HeldBy;
use super::record::{delete_all, list};
use super::scan::Scan;
use super::{Backups, LIVE, Progress, RawRecord, Stage};
use crate::access::users::no_such_user;

/// Fields that stand for a credential. They are useless without the keys, and stay with them.
const CREDENTIALS: [&str; 2] = ["hash", "sealed"];

#[derive(Serialize)]
pub struct UserExport {
    pub user: Handle,
    pub made_at: Moment,
    pub records: Vec<Value>,
}

/// Tells one user's records from all others.
struct Belonging {
    user: String,
    /// The names of their tokens.
    tokens: BTreeSet<String>,
}

impl Belonging {
    async fn to(user: &Handle, table: &dyn Table) -> Result<Self> {
        let mut belonging = Self { user: user.to_string(), tokens: BTreeSet::new() };
        let tokens = belonging.select(list(table, &["token"]).await?)?;
        belonging.tokens = tokens.into_iter().map(|token| token.item_key.sort).collect();
        Ok(belonging)
    }

    fn select(&self, records: Vec<RawRecord>) -> Result<Vec<RawRecord>> {
        let mut theirs = Vec::new();
        for record in records {
            match record.holder()? {
                HeldBy::User(user) if user == self.user => theirs.push(record),
                HeldBy::Token(name) if self.tokens.contains(&name) => theirs.push(record),
                _ => {}
            }
        }
        Ok(theirs)
    }
}

impl Backups {
    pub async fn export_user(&self, user: &Handle, progress: Progress<'_>) -> Result<UserExport> {
        let mut records = Vec::new();
        self.visit_records_of(user, |record| records.push(record), progress).await?;
        records.retain(|record| !record.is_counter());
        records.sort_unstable_by(|one, other| one.item_key.cmp(&other.item_key));
        let view = |record: RawRecord| {
            let mut content = record.read().unwrap_or_default();
            if record.is_in(&["profile", "token", "session"]) {
                drop_credentials(&mut content);
            }
            let key = [&record.item_key.partition, &record.item_key.sort];
            json!({"kind": record.family(), "key": key, "content": content})
        };
        let records = records.into_iter().map(view).collect();
        Ok(UserExport { user: user.clone(), made_at: self.clock.now(), records })
    }

    pub async fn count_records_of(&self, user: &Handle, progress: Progress<'_>) -> Result<usize> {
        self.visit_records_of(user, drop, progress).await
    }

    /// Returns how many records went. One that was cut short can be repeated.
    pub async fn delete_user(&self, user: &Handle, progress: Progress<'_>) -> Result<usize> {
        if self.access.owner().await?.as_ref() == Some(user) {
            return Err(Code::Forbidden.because(format!("{user} 是所有者，不能删除")));
        }
        // A whole pass comes first, so that a record of an unknown kind refuses before any change.
        let mut live = Vec::new();
        let note_live = |record: RawRecord| {
            if record.is_in(&LIVE) {
                live.push(record);
            }
        };
        self.visit_records_of(user, note_live, progress).await?;
        self.record_revocation_of(&live).await?;

        // Whatever could write for the user is stopped first. The tokens themselves go last,
        // since they tell whose the calls are.
        let table = self.store.table().await?;
        let belonging = Belonging::to(user, table).await?;
        for token in &belonging.tokens {
            self.access.revoke_token(&token.parse()?).await?;
        }
        let (tokens, live) = live.into_iter().partition(|record| record.family() == "token");
        let mut deleted = delete_all(table, live).await?;
        let mut scan = Scan::new(table, Stage::Deleting, progress);
        while let Some(mut page) = scan.next_page().await? {
            page.retain(|record| record.family() != "token");
            deleted += delete_all(table, belonging.select(page)?).await?;
        }
        Ok(deleted + delete_all(table, tokens).await?)
    }

    /// Returns how many there are, which is at least one.
    async fn visit_records_of(
        &self,
        user: &Handle,
        mut visit: impl FnMut(RawRecord),
        progress: Progress<'_>,
    ) -> Result<usize> {
        let table = self.store.table().await?;
        let (belonging, mut count) = (Belonging::to(user, table).await?, 0);
        let mut scan = Scan::new(table, Stage::Reading, progress);
        while let Some(page) = scan.next_page().await? {
            for record in belonging.select(page)? {
                count += 1;
                visit(record);
            }
        }
        if count == 0 { Err(no_such_user(user)) } else { Ok(count) }
    }
}

fn drop_credentials(content: &mut Value) {
    match content {
        Value::Object(fields) => {
            fields.retain(|name, _| !CREDENTIALS.contains(&name.as_str()));
            fields.values_mut().for_each(drop_credentials);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_credentials),
        _ => {}
    }
}
