//! One machine in place of AWS: a home folder for the table and the secrets, and a queue for the bus.

mod archive;
mod embedded;
mod folder;
mod sample;
mod secrets;
mod sheet;

use std::fs::OpenOptions;
use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_service::Ports;
use panqian_service::bus::{Bus, Event};
use tokio::sync::mpsc;

pub use self::archive::{Archive, Stored};
pub use self::embedded::{Embedded, table_over};
pub use self::folder::Folder;
pub use self::sample::Sample;
pub use self::secrets::SecretsFile;
pub use self::sheet::read_text;
use crate::aws::ports_around;

const TABLE_FILE: &str = "panqian.db";

/// What has been published, for whoever opened the home to act on.
pub type Inbox = mpsc::UnboundedReceiver<Event>;

/// The ports of a home, which is created on first use. Several processes may share it.
pub fn ports(home: &Path) -> Result<(Ports, Inbox)> {
    ports_with(home, SecretsFile::open(home))
}

/// The same for a restore, which brings its own keys to a home that may have lost them.
pub fn ports_to_restore(home: &Path) -> Result<(Ports, Inbox)> {
    ports_with(home, SecretsFile::open_to_replace(home))
}

fn ports_with(home: &Path, secrets: io::Result<SecretsFile>) -> Result<(Ports, Inbox)> {
    let secrets = Arc::new(secrets.map_err(|error| unusable(home, &error))?);
    let table = Embedded::open(&home.join(TABLE_FILE))?.table();
    let (queue, inbox) = LocalBus::new();
    Ok((ports_around(Arc::new(table), secrets, Arc::new(queue))?, inbox))
}

fn unusable(home: &Path, error: &io::Error) -> Refusal {
    Code::StoreUnavailable.because(format!("无法使用数据目录 {}：{error}", home.display()))
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub struct LocalBus(mpsc::UnboundedSender<Event>);

impl LocalBus {
    pub fn new() -> (Self, Inbox) {
        let (sender, inbox) = mpsc::unbounded_channel();
        (Self(sender), inbox)
    }
}

#[async_trait]
impl Bus for LocalBus {
    async fn publish(&self, events: &[Event]) -> Result<()> {
        let closed = |_| Code::StoreUnavailable.because("程序正在退出");
        events.iter().try_for_each(|event| self.0.send(event.clone()).map_err(closed))
    }
}
