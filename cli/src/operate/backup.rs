//! `panqian backup`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use panqian_service::operate::backup::Copied;
use serde_json::json;

use super::private_file::{PrivateFile, cannot_write};
use super::progress::Meter;
use super::{archive, passphrase};
use crate::install::Install;
use crate::output::Done;

#[derive(clap::Args)]
pub struct Args {
    /// A new file, such as panqian-backup.age
    file: PathBuf,
}

pub async fn run(install: &Install, Args { file: path }: Args) -> Result<Done> {
    let header = install.app.backups.backup_header().await?;
    let draft = PrivateFile::create(&path)?;
    let passphrase = passphrase::choose()?;
    let failed = || cannot_write(&path);
    let mut archive =
        archive::Writer::begin(draft.file(), passphrase, &header).with_context(failed)?;
    let add = |record| archive.add(&record).with_context(failed);
    let Copied { records, damaged } =
        install.app.backups.copy_records(add, &Meter::new().watch()).await?;
    archive.finish().with_context(failed)?;
    draft.keep()?;

    install.out.show(
        json!({"file": path, "records": records, "damaged": damaged}),
        format!("Wrote {records} records to {}. Only its passphrase opens it.", path.display()),
    );
    for key in &damaged {
        eprintln!("The record {key} is damaged, or from a later version.");
    }
    Ok(Done::well_if(damaged.is_empty()))
}
