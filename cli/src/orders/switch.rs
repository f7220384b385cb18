//! `panqian switch` and `panqian drill`.

use anyhow::Result;
use panqian_adapters::local;
use panqian_books::orders::{Switch, SwitchResult};
use panqian_domain::user::Handle;
use panqian_service::orders::{OrderLogEntry, OrderView};
use serde_json::json;

use super::accounts::Whose;
use super::confirm;
use crate::install::Install;
use crate::output::{Done, table};

const ACTS_SHOWN: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Refuse new orders and approvals. Open orders stay
    Halt(Args),
    /// Cancel open orders and pending approvals
    Cancel(Args),
    /// Cancel, then sell every paper holding that may be sold. It works during a halt
    Flatten(Args),
    /// Make agent tokens fail, and let no ticket leave
    Disconnect(Args),
    /// Lift a halt and a disconnection
    Resume(Args),
    /// Show which switches are on, and the last drill
    Status,
    /// Show who threw a switch or changed a setting, when and why
    Log(Whose),
}

#[derive(clap::Args)]
pub struct Args {
    /// [default: everyone]
    #[arg(long)]
    user: Option<Handle>,
    /// For the record
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
    /// Skip the prompt
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct DrillArgs {
    /// Accepted as for the switches. A drill touches nothing, so it never asks
    #[arg(long)]
    yes: bool,
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let (switch, Args { user, why, yes }) = match command {
        Command::Halt(args) => (Switch::Halt, args),
        Command::Cancel(args) => (Switch::Cancel, args),
        Command::Flatten(args) => (Switch::Flatten, args),
        Command::Disconnect(args) => (Switch::Disconnect, args),
        Command::Resume(args) => (Switch::Resume, args),
        Command::Status => return status(install).await,
        Command::Log(whose) => return log(install, whose).await,
    };
    let (by, whom) =
        (install.actor().await?, user.as_ref().map_or("everyone".into(), Handle::to_string));
    confirm(&format!("{switch:?} for {whom}?"), yes)?;
    let outcome =
        install.app.orders.throw(&by, switch, user.as_ref(), &why.unwrap_or_default()).await?;
    let SwitchResult { cancelled, withdrawn, sold, left, failed } = &outcome;
    let [cancelled, withdrawn, sold] = [cancelled, withdrawn, sold]
        .map(|orders| Vec::from_iter(orders.iter().map(OrderView::from)));
    let mut view = json!({
        "ok": !failed, "switch": switch, "user": user,
        "cancelled": cancelled, "withdrawn": withdrawn, "sold": sold, "left": left,
    });
    if switch == Switch::Flatten {
        view["flat"] = json!(left.is_empty());
    }
    install.out.show(view, outcome.lines(switch).join("\n"));
    Ok(Done::well_if(!failed))
}

async fn status(install: &Install) -> Result<Done> {
    let state = install.app.orders.switch_state(None).await?;
    let mut lines = Vec::new();
    for on in &state.on {
        let whom = on.user.as_ref().map_or("everyone".into(), Handle::to_string);
        for (what, thrown) in [("Halted", &on.halted), ("Disconnected", &on.disconnected)] {
            lines.extend(thrown.as_ref().map(|thrown| {
                format!(
                    "{what} for {whom} since {}, by {}. {}",
                    thrown.at.to_minute(),
                    thrown.by.user,
                    thrown.why
                )
            }));
        }
    }
    lines.extend(state.on.is_empty().then(|| "No switch is on.".to_owned()));
    lines.push(state.last_drill.as_ref().map_or("Last drill: never".into(), |drill| {
        format!(
            "Last drill: {}, {}",
            drill.at.to_minute(),
            if drill.passed() { "passed" } else { "FAILED" }
        )
    }));
    install.out.show(&state, lines.join("\n"));
    Ok(Done::Well)
}

async fn log(install: &Install, whose: Whose) -> Result<Done> {
    let acts =
        install.app.orders.acts(&install.user_or_owner(whose.user).await?, ACTS_SHOWN).await?;
    let row = |act: &OrderLogEntry| {
        let whom = act.user.as_ref().map_or("everyone".into(), Handle::to_string);
        [act.at.to_string(), act.by.to_string(), whom, act.what.clone(), act.why.clone()]
    };
    install.out.show(
        json!({"acts": acts}),
        table(["TIME", "BY", "FOR", "WHAT", "WHY"], acts.iter().map(row)),
    );
    Ok(Done::Well)
}

pub async fn drill(install: &Install) -> Result<Done> {
    let (scratch, mut inboxes) = (tempfile::tempdir()?, Vec::new());
    let fresh_home = || {
        let (ports, inbox) = local::ports(&scratch.path().join(inboxes.len().to_string()))?;
        inboxes.push(inbox);
        Ok(ports)
    };
    let drill = install.app.drill(&install.actor().await?, fresh_home).await?;
    let lines = drill.exercises.iter().map(|exercise| match exercise.faults.join("；") {
        faults if faults.is_empty() => format!("{:?}: passed", exercise.switch),
        faults => format!("{:?}: FAILED: {faults}", exercise.switch),
    });
    let mut view = json!(drill);
    view["ok"] = json!(drill.passed());
    install.out.show(view, Vec::from_iter(lines).join("\n"));
    Ok(Done::well_if(drill.passed()))
}
