//! `panqian backup`, `restore` and `completions`, and a user's export and deletion.

mod backup;
pub mod personal;

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use clap_complete::Shell;
use tempfile::NamedTempFile;

use crate::Cli;
use crate::install::{Install, Options};
use crate::output::{Done, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the whole install, with its keys, to one file
    Backup(backup::BackupArgs),
    /// Put a backup into this home or stack
    Restore(backup::RestoreArgs),
    /// Print the completion script for a shell
    Completions { shell: Shell },
}

pub async fn run(options: &Options, command: Command) -> Result<Done> {
    match command {
        Command::Backup(args) => backup::backup(&Install::open(options).await?, args).await,
        Command::Restore(args) => backup::restore(options, args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "panqian", &mut script);
            print(String::from_utf8(script)?.trim_end());
            Ok(Done::Well)
        }
    }
}

/// A new file that only its owner can read, and that is either whole or absent.
fn write_private(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    ensure!(!path.exists(), "{} already exists; give a new name", path.display());
    let attempt = || {
        let folder = std::path::absolute(path)?.parent().context("not a file's name")?.to_owned();
        let mut file = NamedTempFile::new_in(folder)?;
        let mut writer = BufWriter::new(&mut file);
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist_noclobber(path)?)
    };
    attempt().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
