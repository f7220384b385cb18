//! One machine in place of AWS: a home folder for the table and the secrets, and a queue for the bus.

mod archive;
mod embedded;
mod folder;
mod sample;
mod sheet;

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::refusal::{Code, Result};
use panqian_service::Ports;
use panqian_service::bus::{Bus, Event};
use panqian_service::clock::Clock;
use panqian_service::vault::{Secret, Secrets, random_id};
use serde_json::{Value, json};
use tokio::sync::mpsc;

pub use self::archive::{Archive, Stored};
pub use self::embedded::{Embedded, table_over};
pub use self::folder::Folder;
pub use self::sample::Sample;
pub use self::sheet::read_text;
use crate::channels::HttpCourier;
use crate::dify::Dify;
use crate::providers;

const TABLE_FILE: &str = "panqian.db";
const SECRETS_FILE: &str = "secrets.json";

/// What has been published, for whoever opened the home to act on.
pub type Inbox = mpsc::UnboundedReceiver<Event>;

/// The ports of a home, which is created on first use. Several processes may share it.
pub fn ports(home: &Path) -> Result<(Ports, Inbox)> {
    let unusable = |error: io::Error| {
        Code::StoreUnavailable.because(format!("无法使用数据目录 {}：{error}", home.display()))
    };
    let secrets = Arc::new(SecretsFile::open(home).map_err(unusable)?);
    let table = Embedded::open(&home.join(TABLE_FILE))?.table();
    let (queue, inbox) = Queue::new();
    let ports = Ports {
        table: Arc::new(table),
        bus: Arc::new(queue),
        courier: Arc::new(HttpCourier::default()),
        providers: providers::all(providers::origin_from_env()?, secrets.clone()),
        narrator: Arc::new(Dify::new(secrets.clone())),
        call_listener: None,
        offline_market: None,
        clock: Clock::Real,
        secrets,
    };
    Ok((ports, inbox))
}

pub struct Queue(mpsc::UnboundedSender<Event>);

impl Queue {
    pub fn new() -> (Self, Inbox) {
        let (sender, inbox) = mpsc::unbounded_channel();
        (Self(sender), inbox)
    }
}

#[async_trait]
impl Bus for Queue {
    async fn publish(&self, events: &[Event]) -> Result<()> {
        let closed = |_| Code::StoreUnavailable.because("程序正在退出");
        events.iter().try_for_each(|event| self.0.send(event.clone()).map_err(closed))
    }
}

pub struct SecretsFile(Value);

impl SecretsFile {
    pub fn generate() -> Self {
        let key = || random_id() + &random_id();
        Self(
            json!({"format": 1, "token-key": key(), "channel-key": key(), "outside": {"tushare": "", "dify_url": "", "dify_key": ""}}),
        )
    }

    fn open(home: &Path) -> io::Result<Self> {
        let path = home.join(SECRETS_FILE);
        // In this order, since whoever made the table had made the secrets first.
        match (home.join(TABLE_FILE).exists(), path.exists()) {
            (_, true) => {}
            (false, false) => Self::generate().create(home)?,
            (true, false) => {
                let message = format!(
                    "{SECRETS_FILE} 不见了。请从备份恢复，否则已有的令牌和推送渠道都无法使用"
                );
                return Err(io::Error::other(message));
            }
        }
        let parsed = serde_json::from_slice(&fs::read(path)?);
        parsed
            .map(Self)
            .map_err(|error| io::Error::other(format!("{SECRETS_FILE} 不是有效的 JSON（{error}）")))
    }

    /// Readable by its owner alone from the first byte. If two processes race, one file wins whole.
    fn create(self, home: &Path) -> io::Result<()> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(home)?;
        let mut file = tempfile::NamedTempFile::new_in(home)?;
        writeln!(file, "{:#}", self.0)?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(home.join(SECRETS_FILE)) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Secrets for SecretsFile {
    async fn get(&self, secret: Secret) -> Result<String> {
        match &self.0[secret.name()] {
            Value::String(key) => Ok(key.clone()),
            tokens @ Value::Object(_) => Ok(tokens.to_string()),
            _ => Err(Code::Internal.because(format!("{SECRETS_FILE} 里缺少 {}", secret.name()))),
        }
    }
}
