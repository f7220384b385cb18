//! The keys that stand between the table and its secrets. The table holds only hashes and ciphertext.

use std::sync::Arc;

use async_trait::async_trait;
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac::{self, HMAC_SHA256};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use panqian_domain::refusal::{Code, Result};

use crate::ids::{hex, random_bytes};
use crate::internal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secret {
    /// Hashes agent tokens.
    TokenKey,
    /// Encrypts channel addresses.
    ChannelKey,
    /// A JSON object of other services' tokens, such as `tushare`.
    Outside,
}

impl Secret {
    pub const ALL: [Self; 3] = [Self::TokenKey, Self::ChannelKey, Self::Outside];

    pub fn name(self) -> &'static str {
        match self {
            Self::TokenKey => "token-key",
            Self::ChannelKey => "channel-key",
            Self::Outside => "outside",
        }
    }
}

#[async_trait]
pub trait Secrets: Send + Sync {
    async fn get(&self, secret: Secret) -> Result<String>;

    /// For a restore. No function's role allows it.
    async fn replace(&self, _values: Vec<(Secret, String)>) -> Result<()> {
        Err(Code::Forbidden.because("这里的密钥不能更换"))
    }

    /// The owner's token for another service, if they have given one.
    async fn outside_token(&self, service: &str) -> Result<Option<String>> {
        let tokens: serde_json::Value = serde_json::from_str(&self.get(Secret::Outside).await?)
            .map_err(|_| Code::Internal.because("密钥 outside 应是一个 JSON 对象"))?;
        Ok(tokens[service].as_str().filter(|token| !token.is_empty()).map(str::to_owned))
    }
}

#[derive(Clone)]
pub struct Vault(Arc<dyn Secrets>);

impl Vault {
    pub fn new(secrets: Arc<dyn Secrets>) -> Self {
        Self(secrets)
    }

    pub fn secrets(&self) -> &dyn Secrets {
        &*self.0
    }

    pub async fn token_hash(&self, token: &str) -> Result<String> {
        Ok(BASE64.encode(self.derive(Secret::TokenKey, token).await?))
    }

    /// Tells equal addresses apart from different ones, and nothing else about them.
    pub async fn fingerprint(&self, address: &str) -> Result<String> {
        let tag = self.derive(Secret::ChannelKey, &format!("fingerprint {address}")).await?;
        Ok(hex(&tag.as_ref()[..8]))
    }

    pub async fn seal(&self, address: &str) -> Result<String> {
        let (nonce, mut sealed) = (random_bytes::<NONCE_LEN>(), address.as_bytes().to_vec());
        (self.cipher().await?)
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::empty(),
                &mut sealed,
            )
            .map_err(internal)?;
        Ok(BASE64.encode([&nonce, &sealed[..]].concat()))
    }

    pub async fn unseal(&self, sealed: &str) -> Result<String> {
        let cipher = self.cipher().await?;
        let open = || {
            let mut bytes = BASE64.decode(sealed).ok()?;
            let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
            let plain =
                cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest);
            String::from_utf8(plain.ok()?.to_vec()).ok()
        };
        open().ok_or_else(|| {
            Code::Internal.because("推送地址无法解密：密钥已更换，请重新设置推送渠道")
        })
    }

    async fn cipher(&self) -> Result<LessSafeKey> {
        let key = self.derive(Secret::ChannelKey, "cipher").await?;
        Ok(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key.as_ref()).map_err(internal)?))
    }

    async fn derive(&self, secret: Secret, from: &str) -> Result<hmac::Tag> {
        let key = hmac::Key::new(HMAC_SHA256, self.0.get(secret).await?.as_bytes());
        Ok(hmac::sign(&key, from.as_bytes()))
    }
}
