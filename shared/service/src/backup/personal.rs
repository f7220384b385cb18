//! All that is held about one user: to hand it to them, or to delete it.

use std::collections::BTreeSet;

use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use serde::Serialize;
use serde_json::{Value, json};

use super::families::Holder;
use super::{LIVE, Record, delete_all, scan, split};
use crate::App;
use crate::users::no_such_user;

/// Fields that stand for a credential. They are useless without the keys, and stay with them.
const CREDENTIALS: [&str; 2] = ["hash", "sealed"];

#[derive(Serialize)]
pub struct Export {
    pub user: Handle,
    pub made_at: Moment,
    pub records: Vec<Value>,
}

impl App {
    pub async fn export_user(&self, user: &Handle) -> Result<Export> {
        let (records, _) = self.records_of(user).await?;
        let view = |record: &Record| {
            let mut content = record.read().unwrap_or_default();
            if matches!(record.family(), "profile" | "token" | "session") {
                drop_credentials(&mut content);
            }
            json!({"kind": record.family(), "key": [record.pk, record.sk], "content": content})
        };
        let records = records.iter().filter(|record| !record.is_counter()).map(view).collect();
        Ok(Export { user: user.clone(), made_at: self.now(), records })
    }

    /// Returns how many records went. One that was cut short can be repeated.
    pub async fn delete_user(&self, user: &Handle) -> Result<usize> {
        if self.owner().await?.as_ref() == Some(user) {
            return Err(Code::Forbidden.because(format!("{user} 是所有者，不能删除")));
        }
        // Whatever could write for the user is stopped first, and only then is the rest listed.
        let (records, tokens) = self.records_of(user).await?;
        for token in &tokens {
            self.revoke_token(&token.parse()?).await?;
        }
        let table = self.store.table().await?;
        // The tokens themselves go last, since they tell whose the calls are.
        let (live, _) = split(split(records, &["token"]).1, &LIVE);
        delete_all(table, &live).await?;
        let (tokens, rest) = split(theirs(scan(table).await?, user)?.0, &["token"]);
        delete_all(table, &rest).await?;
        delete_all(table, &tokens).await?;
        Ok(live.len() + rest.len() + tokens.len())
    }

    async fn records_of(&self, user: &Handle) -> Result<(Vec<Record>, BTreeSet<String>)> {
        let found = theirs(scan(self.store.table().await?).await?, user)?;
        if found.0.is_empty() { Err(no_such_user(user)) } else { Ok(found) }
    }
}

/// The user's records, and the names of their tokens.
fn theirs(records: Vec<Record>, user: &Handle) -> Result<(Vec<Record>, BTreeSet<String>)> {
    let user = Holder::User(user.to_string());
    let held = |record: Record| Ok((record.holder()?, record));
    let held: Vec<_> = records.into_iter().map(held).collect::<Result<_>>()?;
    let tokens =
        held.iter().filter(|(holder, record)| *holder == user && record.family() == "token");
    let tokens: BTreeSet<_> = tokens.map(|(_, token)| token.sk.clone()).collect();
    let is_theirs = |holder: &Holder| match holder {
        Holder::Token(name) => tokens.contains(name),
        holder => *holder == user,
    };
    let records = held.into_iter().filter(|(holder, _)| is_theirs(holder));
    Ok((records.map(|(_, record)| record).collect(), tokens))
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
