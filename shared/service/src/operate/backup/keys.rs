//! Whether the keys at hand are the ones that the table's tokens, links and channels were made with.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::refusal::{Code, Result};
use panqian_store::vault::{Secret, Secrets, Vault};
use serde::{Deserialize, Serialize};

use super::Checked;
use super::record::{delete_all, list};
use crate::{App, access};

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

/// Tells the table's own keys from any others, and nothing else about them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyMark {
    token_key: String,
    channel_key: String,
}

impl KeyMark {
    pub(super) async fn of(vault: &Vault) -> Result<Self> {
        Ok(Self {
            token_key: vault.token_hash("key mark").await?,
            channel_key: vault.fingerprint("key mark").await?,
        })
    }
}

impl App {
    /// Refuses keys that are not the table's own. The first check marks the table with them.
    /// For the operator's commands: no function's role reaches the mark.
    pub async fn check_keys(&self) -> Result<()> {
        if !self.is_made_with(&self.vault).await? {
            return Err(Code::Conflict.because(
                "密钥与数据不配，已有的令牌和推送渠道都无法使用。请放回原来的 secrets.json，\
                 或用 panqian restore 备份文件 --keys-only 取回密钥。\
                 如果是有意更换的，请运行 panqian accept-keys",
            ));
        }
        let mark = KeyMark::of(&self.vault).await?;
        let keep_first = |stored: &mut Option<KeyMark>| {
            stored.get_or_insert_with(|| mark.clone());
            Ok(())
        };
        match self.store.update(&access::records::key_mark(), keep_first).await {
            Err(refusal) if refusal.code == Code::ReplayRefused => Ok(()),
            marked => marked,
        }
    }

    /// Makes the keys at hand the table's own. What another token key made is revoked for good.
    pub async fn accept_keys(&self) -> Result<()> {
        let (table, mark) = (self.store.table().await?, KeyMark::of(&self.vault).await?);
        let earlier = self.store.get(&access::records::key_mark()).await?;
        if earlier.is_some_and(|earlier| earlier.token_key != mark.token_key) {
            for token in self.tokens().await? {
                self.revoke_token(&token.grant.name).await?;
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
        if self.owner().await?.is_none() || !self.is_made_with(&keys.vault()).await? {
            return Err(
                Code::Conflict.because("这份备份里的密钥不是这里的数据所用的，没有做任何改动")
            );
        }
        self.store.table().await?;
        self.vault.secrets().replace(keys.all()?).await
    }

    /// What the first release stored has no mark. There the channels tell, or else the keys at hand.
    pub(super) async fn is_made_with(&self, vault: &Vault) -> Result<bool> {
        let mark = KeyMark::of(vault).await?;
        if let Some(own) = self.store.get(&access::records::key_mark()).await? {
            return Ok(own == mark);
        }
        let profiles = self.store.list(&access::records::profiles()).await?.into_iter().flatten();
        let channels: Vec<_> = profiles.flat_map(|profile| profile.channels).collect();
        if channels.is_empty() {
            return Ok(KeyMark::of(&self.vault).await.ok().is_none_or(|at_hand| at_hand == mark));
        }
        for channel in channels {
            if vault.unseal(&channel.sealed).await.is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
