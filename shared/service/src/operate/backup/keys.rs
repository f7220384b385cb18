//! The keys in a backup, and making other keys the table's own.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::refusal::{Code, Result};
use panqian_store::vault::{Secret, Secrets, Vault};
use serde::{Deserialize, Serialize};

use super::record::{delete_all, list};
use super::{Backups, Checked};
use crate::access;
use crate::access::KeyMark;

/// The keys as a backup holds them, by name.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Keys(BTreeMap<String, String>);

impl Keys {
    pub async fn of(secrets: &dyn Secrets) -> Result<Self> {
        let mut values = BTreeMap::new();
        for secret in Secret::ALL {
            values.insert(secret.name().to_owned(), secrets.get(secret).await?);
        }
        Ok(Self(values))
    }

    pub fn all(&self) -> Result<Vec<(Secret, String)>> {
        Secret::ALL.into_iter().map(|secret| Ok((secret, self.value(secret)?))).collect()
    }

    pub fn vault(&self) -> Vault {
        Vault::new(Arc::new(self.clone()))
    }

    fn value(&self, secret: Secret) -> Result<String> {
        match self.0.get(secret.name()) {
            Some(value) if !value.is_empty() => Ok(value.clone()),
            _ => Err(Code::BadFile.because(format!("这份备份不完整：缺少 {}", secret.name()))),
        }
    }
}

#[async_trait]
impl Secrets for Keys {
    async fn get(&self, secret: Secret) -> Result<String> {
        self.value(secret)
    }
}

impl Backups {
    /// Makes the keys at hand the table's own. What another token key made is revoked for good.
    pub async fn accept_keys(&self) -> Result<()> {
        let (table, mark) = (self.store.table().await?, KeyMark::of(&self.vault).await?);
        let earlier = self.store.get(&access::records::key_mark()).await?;
        if earlier.is_some_and(|earlier| earlier.token_key != mark.token_key) {
            for token in self.access.tokens().await? {
                self.access.revoke_token(&token.grant.name).await?;
            }
            let links = list(table, &["link"]).await?;
            self.record_revocation_of(&links).await?;
            delete_all(table, links).await?;
        }
        self.store.put(&access::records::key_mark(), &mark).await
    }

    /// Takes the keys out of a backup of this same install, and leaves the data as it is.
    pub async fn restore_keys(&self, backup: &Checked) -> Result<()> {
        let keys = &backup.header.secrets;
        if self.access.owner().await?.is_none() || !self.access.is_made_with(&keys.vault()).await? {
            return Err(
                Code::Conflict.because("这份备份里的密钥不是这里的数据所用的，没有做任何改动")
            );
        }
        self.store.table().await?;
        self.vault.secrets().replace(keys.all()?).await
    }
}
