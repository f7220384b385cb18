//! The backup's file: gzipped JSON, whose checksum shows any damage before a restore begins.

use std::fs::File;
use std::io::{BufReader, BufWriter, IntoInnerError, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use panqian_service::backup::{Backup, Occupied};
use serde_json::json;

use super::write_private;
use crate::install::{Install, Options};
use crate::output::Done;

/// A backup is held in memory, so a file may not unpack without end.
const UNPACKED_BYTES_MAX: u64 = 4 << 30;

#[derive(clap::Args)]
pub struct BackupArgs {
    /// A new file, such as panqian-backup.json.gz
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    file: PathBuf,
    /// Delete the users, tokens and data that are there now
    #[arg(long)]
    replace: bool,
}

pub async fn backup(install: &Install, BackupArgs { file }: BackupArgs) -> Result<Done> {
    let backup = install.app.backup().await?;
    write_private(&file, |file| {
        let mut packer = BufWriter::new(GzEncoder::new(file, Compression::default()));
        serde_json::to_writer(&mut packer, &backup)?;
        packer.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
        Ok(())
    })?;
    let (records, damaged) = (backup.records.len(), Vec::from_iter(backup.damaged()));
    install.out.show(
        json!({"file": file, "records": records, "damaged": damaged}),
        format!(
            "Wrote {records} records to {}. It holds the keys: keep it private.",
            file.display()
        ),
    );
    damaged
        .iter()
        .for_each(|key| eprintln!("The record {key} is damaged, or from a later version."));
    Ok(Done::well_if(damaged.is_empty()))
}

pub async fn restore(
    options: &Options,
    RestoreArgs { file, replace }: RestoreArgs,
) -> Result<Done> {
    let backup =
        read(&file).with_context(|| format!("cannot read the backup {}", file.display()))?;
    let (install, made_at) = (Install::open(options).await?, backup.made_at);
    let occupied = if replace { Occupied::Replace } else { Occupied::Refuse };
    let restored = install.app.restore(backup, occupied).await?;
    let (records, users, held) = (restored.records, restored.users, restored.held_back);
    install
        .out
        .show(&restored, format!("Restored as of {made_at}: users {users}, records {records}."));
    if held > 0 {
        eprintln!(
            "Messages held back, since they may have gone out after the backup: {held}. \
             See `panqian push list`, then `panqian push retry`."
        );
    }
    if install.local.is_none() {
        eprintln!("Functions that are running take up the restored keys within five minutes.");
    }
    eprintln!(
        "{}",
        match restored.is_replay {
            true => "This is a replay's backup: it sends nothing with the live market.",
            false => "If the source still runs, stop it, or both will send each briefing.",
        }
    );
    Ok(Done::Well)
}

fn read(path: &Path) -> Result<Backup> {
    let mut unpacked = GzDecoder::new(File::open(path)?).take(UNPACKED_BYTES_MAX);
    let backup = serde_json::from_reader(BufReader::new(&mut unpacked));
    ensure!(unpacked.limit() > 0, "it unpacks to more than {} GiB", UNPACKED_BYTES_MAX >> 30);
    // The parser's own words could quote a key.
    backup.map_err(|error| match error.is_io() {
        true => anyhow!("it is damaged, or was not made by `panqian backup` ({error})"),
        false => anyhow!("it was not made by `panqian backup`, or by a later version"),
    })
}
