//! `panqian user export` and `user delete`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use panqian_domain::user::Handle;
use panqian_service::operate::backup::UserExport;
use serde_json::json;

use super::private_file::{PrivateFile, cannot_write};
use super::progress::Meter;
use crate::install::Install;
use crate::output::{Done, print_json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print all that is stored about a user, as JSON
    Export {
        user: Handle,
        /// Write it to a new file that only you can read
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Delete a user, with their tokens, holdings, orders and history
    Delete {
        user: Handle,
        /// Confirm it. Only a backup can undo it
        #[arg(long)]
        yes: bool,
    },
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let Install { app, out: printer, .. } = install;
    match command {
        Command::Export { user, out: None } => {
            let export = app.backups.export_user(&user, &Meter::new().watch()).await?;
            print_json(export);
        }
        Command::Export { user, out: Some(file) } => {
            let export = app.backups.export_user(&user, &Meter::new().watch()).await?;
            let draft = PrivateFile::create(&file)?;
            write_json(draft.file(), &export).with_context(|| cannot_write(&file))?;
            draft.keep()?;
            let records = export.records.len();
            printer.show(
                json!({"file": file, "records": records}),
                format!("Wrote {records} records to {}.", file.display()),
            );
        }
        Command::Delete { user, yes: false } => {
            let records = app.backups.count_records_of(&user, &Meter::new().watch()).await?;
            bail!(
                "this would delete {user} and their {records} records for good; repeat it with --yes"
            );
        }
        Command::Delete { user, yes: true } => {
            let records = app.backups.delete_user(&user, &Meter::new().watch()).await?;
            printer.show(
                json!({"user_id": user, "deleted": records}),
                format!("Deleted {user}, with {records} records."),
            );
        }
    }
    Ok(Done::Well)
}

fn write_json(file: impl Write, export: &UserExport) -> std::io::Result<()> {
    let mut writer = BufWriter::new(file);
    serde_json::to_writer_pretty(&mut writer, export)?;
    writer.flush()
}
