//! The commands that act on an install as a whole, and a user's export and deletion.

mod archive;
mod backup;
mod passphrase;
pub mod personal;
mod private_file;
mod progress;
mod restore;

use anyhow::{Result, ensure};
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use self::progress::Meter;
use crate::Cli;
use crate::install::{Install, Options};
use crate::output::{Done, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the whole install to one file, encrypted with a passphrase
    #[command(after_help = passphrase::HELP)]
    Backup(backup::Args),
    /// Put a backup into this home or stack. It ends with new orders halted
    #[command(after_help = passphrase::HELP)]
    Restore(restore::Args),
    /// Delete the call records, caches and backtests that have expired
    Prune,
    /// Go on with keys that you have changed on purpose, or cannot get back
    AcceptKeys {
        /// Confirm it. Tokens, links and channels made with the old keys have to be made again
        #[arg(long)]
        yes: bool,
    },
    /// Print the completion script for a shell
    Completions { shell: Shell },
}

pub async fn run(options: &Options, command: Command) -> Result<Done> {
    match command {
        Command::Backup(args) => backup::run(&Install::open(options).await?, args).await,
        Command::Restore(args) => restore::run(options, args).await,
        Command::Prune => prune(&Install::open(options).await?).await,
        Command::AcceptKeys { yes } => accept_keys(&Install::open(options).await?, yes).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "panqian", &mut script);
            print(String::from_utf8(script)?.trim_end());
            Ok(Done::Well)
        }
    }
}

async fn prune(install: &Install) -> Result<Done> {
    let deleted = install.app.backups.prune(&Meter::new().watch()).await?;
    install.out.show(json!({"deleted": deleted}), format!("Expired records deleted: {deleted}."));
    Ok(Done::Well)
}

async fn accept_keys(install: &Install, yes: bool) -> Result<Done> {
    ensure!(
        yes,
        "this gives up the tokens, links and channels that were made with other keys; \
         repeat it with --yes"
    );
    install.app.backups.accept_keys().await?;
    install.out.show(
        json!({"accepted": true}),
        "These are now the install's keys. Make again the tokens, links and channels that need it.",
    );
    Ok(Done::Well)
}
