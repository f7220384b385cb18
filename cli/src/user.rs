//! `panqian user`: profiles.

use anyhow::{Result, anyhow};
use clap::builder::{BoolishValueParser, TypedValueParser};
use panqian_domain::refusal::invalid;
use panqian_domain::time::{Time, parse_time};
use panqian_domain::user::{Handle, RiskLevel};
use panqian_messages::channel::{Channel, ChannelKind};
use panqian_messages::profile::Profile;
use panqian_service::access::users::{Amounts, ChannelSettings, Settings};
use panqian_tools::symbol_list;
use serde_json::{Value, json};

use crate::install::Install;
use crate::operate::personal;
use crate::output::{Done, joined, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create or change a profile. The first user is the owner
    Set(SetArgs),
    /// List the users
    List,
    /// Tie a Dify user id to a profile, so that a delegate token reaches it
    Link {
        user: Handle,
        id: String,
        /// State that Dify's public web app is off, and so accept an id that could be guessed
        #[arg(long)]
        web_app_off: bool,
    },
    /// Make a Dify user id a guest again
    Unlink { id: String },
    #[command(flatten)]
    Personal(personal::Command),
}

#[derive(clap::Args)]
pub struct SetArgs {
    user: Handle,
    /// Codes or names, separated by commas; replaces the list, and "" empties it
    #[arg(long, value_name = "A,B")]
    positions: Option<String>,
    /// From 1 (conservative) to 5 (aggressive) [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
    risk: Option<u8>,
    /// When the briefing goes out, in Beijing time [default: 09:20]
    #[arg(long, value_name = "HH:MM", value_parser = parse_time)]
    time: Option<Time>,
    // Plain text here, because clap would repeat a rejected value, and this one is a credential.
    #[arg(long, value_name = "[NAME=]KIND:URL", help = channel_help())]
    channel: Vec<String>,
    /// Removes the channel of that name, as `user list` shows it
    #[arg(long, value_name = "NAME")]
    remove_channel: Vec<String>,
    /// Stop or resume all pushes
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    push: Option<bool>,
    /// A report at 14:30, before the cut-off for fund orders
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    afternoon: Option<bool>,
    /// A report at 15:40, after the close
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    closing: Option<bool>,
    /// Whether a channel gets sums and quantities. With no NAME: the channels that this command
    /// adds or, if it adds none, all of them. A new channel starts with off
    #[arg(long, value_name = "[NAME=]on|off", value_parser = parse_amounts)]
    amounts: Vec<Amounts>,
}

fn channel_help() -> String {
    let [kinds @ .., last] = ChannelKind::ALL.map(ChannelKind::name);
    format!(
        "Adds a channel; repeat for several. \"none\" removes all that were there before. \
         KIND is {} or {last}. A signing secret follows the URL after a #",
        kinds.join(", ")
    )
}

fn parse_amounts(text: &str) -> Result<Amounts> {
    let (channel, switch) = match text.split_once('=') {
        Some((name, switch)) => (Some(name.parse()?), switch),
        None => (None, text),
    };
    let are_on =
        BoolishValueParser::new().parse_ref(&clap::Command::default(), None, switch.as_ref());
    Ok(Amounts { channel, are_on: are_on.map_err(|_| anyhow!("it has to end in on or off"))? })
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let Install { app, out, .. } = install;
    match command {
        Command::Set(args) => {
            let saved = install
                .with_directory(async || app.access.set_user(&args.user, args.settings()?).await)
                .await?;
            saved.notes.iter().for_each(|note| eprintln!("{note}"));
            out.show(view(&saved.profile), listing(&[saved.profile]));
        }
        Command::Link { user, id, web_app_off } => {
            app.access.link(&user, &id, web_app_off).await?;
            out.show(
                json!({"user_id": user, "linked": true}),
                format!("That id now reaches {user}."),
            );
        }
        Command::Unlink { id } => {
            let user = app.access.unlink(&id).await?;
            out.show(
                json!({"user_id": user, "linked": false}),
                format!("That id no longer reaches {user}."),
            );
        }
        Command::Personal(command) => return personal::run(install, command).await,
        Command::List => {
            let profiles = app.access.profiles().await?;
            let users: Vec<_> = profiles.iter().map(view).collect();
            out.show(
                json!({"owner": app.access.owner().await?, "users": users}),
                listing(&profiles),
            );
        }
    }
    Ok(Done::Well)
}

impl SetArgs {
    fn settings(&self) -> panqian_domain::refusal::Result<Settings> {
        let (none, add): (Vec<_>, Vec<_>) = self.channel.iter().partition(|text| *text == "none");
        let not_a_name = |_| invalid("删除渠道要写它的名字，不是地址");
        let remove = self.remove_channel.iter().map(|name| name.parse().map_err(not_a_name));
        let channels = ChannelSettings {
            remove: remove.collect::<Result<_, _>>()?,
            remove_all: !none.is_empty(),
            add: add.iter().map(|text| text.parse()).collect::<Result<_, _>>()?,
            amounts: self.amounts.clone(),
        };
        let positions = self.positions.as_deref().map(symbol_list);
        if positions.as_ref().is_some_and(Vec::is_empty) && self.positions.as_deref() != Some("") {
            return Err(invalid(
                r#"--positions 里没有代码或名称。要清空自选，请写 --positions """#,
            ));
        }
        Ok(Settings {
            risk_level: self.risk.map(RiskLevel::try_from).transpose()?,
            positions,
            channels,
            push_enabled: self.push,
            preferred_time: self.time,
            afternoon_report: self.afternoon,
            closing_report: self.closing,
            ..Settings::default()
        })
    }
}

/// A channel's address is never shown.
fn view(profile: &Profile) -> Value {
    let details = |Channel { name, kind, shows_amounts, .. }: &Channel| json!({"name": name, "kind": kind, "show_amounts": shows_amounts});
    json!({
        "user_id": profile.user_id,
        "risk_level": profile.risk_level,
        "positions": profile.positions,
        "push_enabled": profile.schedule.push_enabled,
        "preferred_time": profile.schedule.preferred_time.strftime("%H:%M").to_string(),
        "afternoon_report": profile.schedule.afternoon_report,
        "closing_report": profile.schedule.closing_report,
        "show_amounts": profile.channels.iter().any(|channel| channel.shows_amounts),
        "channels": profile.channels.iter().map(|channel| channel.kind).collect::<Vec<_>>(),
        "channel_details": profile.channels.iter().map(details).collect::<Vec<_>>(),
    })
}

fn listing(profiles: &[Profile]) -> String {
    let row = |profile: &Profile| {
        let schedule = profile.schedule;
        let morning = schedule.preferred_time.strftime("%H:%M").to_string();
        let times = [
            (true, &*morning),
            (schedule.afternoon_report, "14:30"),
            (schedule.closing_report, "15:40"),
        ];
        let times = joined(times.into_iter().filter_map(|(is_on, time)| is_on.then_some(time)));
        let channels = joined(profile.channels.iter().map(|channel| {
            let amounts = if channel.shows_amounts { " with amounts" } else { "" };
            format!("{} ({}{amounts})", channel.name, channel.kind)
        }));
        [
            profile.user_id.to_string(),
            profile.risk_level.to_string(),
            if schedule.push_enabled { times } else { "off".into() },
            if channels.is_empty() { "none".into() } else { channels },
            joined(&profile.positions),
        ]
    };
    table(["USER", "RISK", "PUSHES", "CHANNELS", "POSITIONS"], profiles.iter().map(row))
}
