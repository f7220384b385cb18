//! `panqian restore`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use panqian_adapters::local;
use panqian_domain::time::Moment;
use panqian_service::operate::backup::{Checked, Contents, Occupied, Restored, Stage, Withheld};
use serde_json::json;

use super::progress::Meter;
use super::{archive, passphrase};
use crate::install::{Install, Options};
use crate::output::Done;

const RECORDS_A_REPORT: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    /// Delete the users, tokens and data that are there now
    #[arg(long)]
    replace: bool,
    /// Bring back lost keys from a backup of this install, and leave its data as it is
    #[arg(long, conflicts_with = "replace")]
    keys_only: bool,
}

pub async fn run(options: &Options, Args { file, replace, keys_only }: Args) -> Result<Done> {
    let (archive, backup) =
        check(&file).with_context(|| format!("cannot read the backup {}", file.display()))?;
    if !archive.is_encrypted {
        eprintln!("This backup is not encrypted, and holds your keys. Replace it with a new one.");
    }
    let install = Install::open_with(options, local::ports_to_restore).await?;
    if keys_only {
        install.app.backups.restore_keys(&backup).await?;
        install.out.show(json!({"keys_restored": true}), "The keys are back. No data was changed.");
    } else {
        let occupied = if replace { Occupied::Replace } else { Occupied::Refuse };
        let (made_at, progress) = (backup.header.made_at, Meter::for_writing(backup.count).watch());
        let records = archive.into_records();
        let restored = install.app.backups.restore(backup, records, occupied, &progress).await?;
        drop(progress);
        report(&install, &restored, made_at);
    }
    if install.local.is_none() {
        eprintln!("Functions that are running take up the restored keys within five minutes.");
    }
    Ok(Done::Well)
}

/// Reads the whole file, so that all which could refuse it does so before anything is changed.
fn check(path: &Path) -> Result<(archive::Reader, Checked)> {
    let mut archive = archive::Reader::open(path, passphrase::recall)?;
    let (mut contents, progress) = (Contents::default(), Meter::new().watch());
    let header = archive.read(|record| {
        contents.add(record);
        if contents.count() % RECORDS_A_REPORT == 0 {
            progress(Stage::Reading, contents.count());
        }
        true
    })?;
    Ok((archive, contents.check(header)?))
}

fn report(install: &Install, restored: &Restored, made_at: Moment) {
    let Restored { records, users, held_back, withheld, is_replay } = restored;
    let mut lines = vec![format!("Restored as of {made_at}: users {users}, records {records}.")];
    if !withheld.is_empty() {
        lines.push("Not brought back:".to_owned());
        lines.extend(withheld.iter().map(|what| format!("  {}", describe(what))));
    }
    lines.push(
        "New orders are halted, and no standing approval holds. Check `panqian order list` and \
         `panqian ticket list` against your broker, then run `panqian switch resume`."
            .to_owned(),
    );
    let mut view = json!(restored);
    view["halted"] = json!(true);
    install.out.show(view, lines.join("\n"));
    if *held_back > 0 {
        eprintln!(
            "Messages held back, since they may have gone out after the backup: {held_back}. \
             See `panqian push list`, then `panqian push retry`."
        );
    }
    if *is_replay {
        eprintln!("This is a replay's backup: it sends nothing with the live market.");
    } else {
        eprintln!("If the source still runs, stop it, or both will send each briefing.");
    }
}

fn describe(withheld: &Withheld) -> String {
    match withheld {
        Withheld::Token { name } => format!("token {name}, which was revoked"),
        Withheld::Tool { token, name } => format!("{name} for token {token}, which was taken away"),
        Withheld::Link { user } => format!("an id's link to {user}, which was undone"),
        Withheld::Channel { user, name } => format!("channel {name} of {user}, which was removed"),
        Withheld::Amounts { user, channel } => {
            format!("amounts on channel {channel} of {user}, which were switched off")
        }
        Withheld::LiveOrders { user } => format!("live orders for {user}, which were turned off"),
        Withheld::Order { id } => format!("order {id}, which was cancelled or turned down"),
        Withheld::TokenGrant { token } => format!("the standing approval of token {token}"),
        Withheld::StrategyGrant { user, strategy } => {
            format!("the standing approval of strategy {strategy} of {user}")
        }
    }
}
