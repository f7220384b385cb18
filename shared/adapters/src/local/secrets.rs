//! Secrets, in a file of the home that only its owner can read.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use async_trait::async_trait;
use panqian_domain::refusal::{Code, Result};
use panqian_store::ids::random_id;
use panqian_store::vault::{Secret, Secrets};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{TABLE_FILE, private_file};

const SECRETS_FILE: &str = "secrets.json";
const LOCK_FILE: &str = "panqian.lock";

pub struct SecretsFile {
    values: RwLock<Value>,
    /// `None` for secrets that are kept nowhere.
    home: Option<Home>,
}

struct Home {
    path: PathBuf,
    /// Shared by every process that has read the keys, so that none goes on with replaced ones.
    lock: File,
}

impl SecretsFile {
    pub fn generate() -> Self {
        Self { values: fresh().into(), home: None }
    }

    pub(super) fn open(home: &Path) -> io::Result<Self> {
        let held = Home::enter(home)?;
        Ok(Self { values: held.read()?.into(), home: Some(held) })
    }

    /// For a restore, which brings its own keys: the file may be lost or damaged.
    pub fn open_to_replace(home: &Path) -> io::Result<Self> {
        let held = Home::enter(home)?;
        Ok(Self { values: held.read().unwrap_or_default().into(), home: Some(held) })
    }
}

impl Home {
    fn enter(path: &Path) -> io::Result<Self> {
        // In this order, since whoever made the table had made the secrets first.
        if !path.join(TABLE_FILE).exists() && !path.join(SECRETS_FILE).exists() {
            create(path)?;
        }
        let lock =
            private_file().read(true).append(true).create(true).open(path.join(LOCK_FILE))?;
        lock.lock_shared()?;
        Ok(Self { path: path.to_owned(), lock })
    }

    fn read(&self) -> io::Result<Value> {
        let lost = |how: &str| {
            io::Error::other(format!(
                "{SECRETS_FILE} {how}，没有它，已有的令牌和推送渠道都无法使用。\
                 请放回原来的文件，或用 panqian restore 备份文件 --keys-only 取回密钥"
            ))
        };
        match fs::read(self.path.join(SECRETS_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(lost("不见了")),
            bytes => serde_json::from_slice(&bytes?)
                .map_err(|error| lost(&format!("不是有效的 JSON（{error}）"))),
        }
    }

    /// Keeps the home to itself from here on, so that others wait for the end of the restore.
    fn rewrite(&self, values: &Value) -> io::Result<()> {
        self.lock.unlock()?;
        self.lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                io::Error::other("另一个 panqian 正在使用它，请先停止 serve")
            }
            TryLockError::Error(error) => error,
        })?;
        written(&self.path, values)?.persist(self.path.join(SECRETS_FILE))?;
        Ok(())
    }
}

#[async_trait]
impl Secrets for SecretsFile {
    async fn get(&self, secret: Secret) -> Result<String> {
        match &self.values.read().unwrap_or_else(PoisonError::into_inner)[secret.name()] {
            Value::String(key) => Ok(key.clone()),
            tokens @ Value::Object(_) => Ok(tokens.to_string()),
            _ => Err(Code::Internal.because(format!("{SECRETS_FILE} 里缺少 {}", secret.name()))),
        }
    }

    async fn replace(&self, values: Vec<(Secret, String)>) -> Result<()> {
        let mut replaced = json!({"format": 1});
        for (secret, text) in values {
            // The outside tokens stay an object, which the owner edits by hand.
            let tokens = serde_json::from_str(&text).ok().filter(Value::is_object);
            replaced[secret.name()] = tokens.unwrap_or(text.into());
        }
        if let Some(home) = &self.home {
            home.rewrite(&replaced).map_err(|error| super::unusable(&home.path, &error))?;
        }
        *self.values.write().unwrap_or_else(PoisonError::into_inner) = replaced;
        Ok(())
    }
}

fn fresh() -> Value {
    let key = || random_id() + &random_id();
    let outside = json!({"tushare": "", "dify_url": "", "dify_key": ""});
    json!({"format": 1, "token-key": key(), "channel-key": key(), "outside": outside})
}

/// If two processes race, one file wins whole.
fn create(home: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(home)?;
    match written(home, &fresh())?.persist_noclobber(home.join(SECRETS_FILE)) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}

/// Readable by its owner alone from the first byte.
fn written(home: &Path, values: &Value) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(home)?;
    writeln!(file, "{values:#}")?;
    file.as_file().sync_all().map(|()| file)
}
