//! Whether the keys at hand are the ones that the table's tokens, links and channels were made with.

use panqian_domain::refusal::{Code, Result};
use panqian_store::vault::Vault;
use serde::{Deserialize, Serialize};

use super::{Access, records};

/// Tells the table's own keys from any others, and nothing else about them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyMark {
    pub(crate) token_key: String,
    channel_key: String,
}

impl KeyMark {
    pub(crate) async fn of(vault: &Vault) -> Result<Self> {
        Ok(Self {
            token_key: vault.token_hash("key mark").await?,
            channel_key: vault.fingerprint("key mark").await?,
        })
    }
}

impl Access {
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
        match self.store.update(&records::key_mark(), keep_first).await {
            Err(refusal) if refusal.code == Code::ReplayRefused => Ok(()),
            marked => marked,
        }
    }

    /// What the first release stored has no mark. There the channels tell, or else the keys at hand.
    pub(crate) async fn is_made_with(&self, vault: &Vault) -> Result<bool> {
        let mark = KeyMark::of(vault).await?;
        if let Some(own) = self.store.get(&records::key_mark()).await? {
            return Ok(own == mark);
        }
        let profiles = self.store.list(&records::profiles()).await?.into_iter().flatten();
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
