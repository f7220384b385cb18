//! `panqian push`: the state of deliveries, and a person's word on those that went wrong.

use anyhow::{Result, ensure};
use panqian_domain::time::{Date, parse_date};
use panqian_domain::user::Handle;
use panqian_messages::delivery::{Delivery, DeliveryState, Recipient};
use panqian_messages::report::ReportKind;
use panqian_service::delivery::{Dispatch, Remedy, SendOptions};
use serde_json::{Value, json};

use crate::install::Install;
use crate::output::{Done, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each part of a day's deliveries
    List(Filter),
    /// Show the exact text of deliveries; with --json, their evidence too
    Show(Filter),
    /// Show the state, then send only what is missing, marked 补发
    Retry {
        #[command(flatten)]
        filter: Filter,
        /// Only this channel, by its name in `push list` [default: all]
        #[arg(long, value_name = "NAME")]
        channel: Option<Handle>,
        /// Also resend parts that may have arrived. Look in the chat first
        #[arg(long)]
        unknown: bool,
        /// Send nothing, and close what went wrong as dealt with
        #[arg(long, conflicts_with = "unknown")]
        settle: bool,
    },
}

#[derive(clap::Args)]
pub struct Filter {
    /// [default: today]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// [default: everyone]
    #[arg(long)]
    user: Option<Handle>,
    /// As `push list` shows it, e.g. morning [default: all]
    #[arg(long)]
    kind: Option<ReportKind>,
}

impl Filter {
    async fn find(&self, install: &Install) -> Result<Vec<Delivery>> {
        let mut found = install
            .app
            .deliveries
            .deliveries(self.date.unwrap_or(install.app.clock.now().date()))
            .await?;
        found.retain(|Delivery { key, .. }| {
            self.user.as_ref().is_none_or(|user| *user == key.user)
                && self.kind.as_ref().is_none_or(|kind| *kind == key.kind)
        });
        Ok(found)
    }
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let Install { app, out, .. } = install;
    match command {
        Command::List(filter) => {
            let found = filter.find(install).await?;
            out.show(json!({"deliveries": views(&found)}), listing(&found));
            Ok(Done::Well)
        }
        Command::Show(filter) => {
            let (mut records, mut texts) = (Vec::new(), Vec::new());
            for delivery in filter.find(install).await? {
                let audit = app.deliveries.audit(&delivery.key).await?;
                texts.push(listing(std::slice::from_ref(&delivery)));
                texts.extend(
                    audit
                        .iter()
                        .flat_map(|audit| audit.texts.values())
                        .flat_map(|text| text.parts.clone()),
                );
                records.push(json!({"delivery": delivery, "audit": audit}));
            }
            out.show(
                json!({"records": records}),
                if texts.is_empty() { listing(&[]) } else { texts.join("\n\n") },
            );
            Ok(Done::Well)
        }
        Command::Retry { filter, channel, unknown, settle } => {
            let remedy = match (settle, unknown) {
                (true, _) => Remedy::Settle,
                (_, true) => Remedy::SendUnknownToo,
                _ => Remedy::SendMissing,
            };
            retry(install, &filter, channel.as_ref(), remedy).await
        }
    }
}

async fn retry(
    install: &Install,
    filter: &Filter,
    channel: Option<&Handle>,
    remedy: Remedy,
) -> Result<Done> {
    let before = filter.find(install).await?;
    // With a channel, it is that channel's state that counts.
    let state = |delivery: &Delivery| match channel {
        Some(name) => delivery
            .recipients
            .iter()
            .filter(|recipient| recipient.channel_name == *name)
            .map(Recipient::state)
            .max(),
        None => Some(delivery.state()),
    };
    if let Some(name) = channel {
        ensure!(
            before.iter().any(|delivery| state(delivery).is_some()),
            "none of these deliveries is for a channel named {name}"
        );
    }
    install.out.say(listing(&before));
    let (mut sent, mut errors) = (0, Vec::new());
    for delivery in before.iter().filter(|delivery| state(delivery) >= Some(DeliveryState::Pending))
    {
        match install
            .app
            .deliveries
            .remedy(&delivery.key, channel, remedy, SendOptions::UNHURRIED)
            .await
        {
            Ok(dispatch) => sent += dispatch.sent,
            Err(refusal) => {
                errors.push(format!("{} {}: {refusal}", delivery.key.user, delivery.key.kind))
            }
        }
    }
    let after = filter.find(install).await?;
    let worst = after.iter().filter_map(state).max();
    let mut lines = vec![format!("\nSent {sent} message(s).")];
    lines.extend((after != before).then(|| listing(&after)));
    lines.extend(errors.iter().cloned().chain(worst.and_then(advice).map(str::to_owned)));
    let data = json!({"before": views(&before), "sent": sent, "errors": errors, "deliveries": views(&after)});
    install.out.show(data, lines.join("\n"));
    Ok(Done::well_if(errors.is_empty() && !worst.is_some_and(DeliveryState::needs_a_person)))
}

/// What one trigger did, in words.
pub fn outcome(dispatch: &Dispatch) -> String {
    let Some(delivery) = &dispatch.delivery else {
        return format!("Skipped: {}", dispatch.skipped.as_deref().unwrap_or_default());
    };
    let state = delivery.state();
    let headline = match (dispatch.sent, state) {
        (0, DeliveryState::Sent | DeliveryState::Settled) => {
            "Skipped: it has already been sent today.".to_owned()
        }
        (0, DeliveryState::Sending) => "Skipped: another process is sending it.".to_owned(),
        (0, DeliveryState::Unknown) => "No delivery was confirmed.".to_owned(),
        (0, _) => "Nothing was delivered.".to_owned(),
        (sent, _) => format!("Sent {sent} message(s)."),
    };
    match advice(state) {
        Some(advice) => {
            format!("{headline}\n{}\n{advice}", listing(std::slice::from_ref(delivery)))
        }
        None => headline,
    }
}

fn advice(state: DeliveryState) -> Option<&'static str> {
    match state {
        DeliveryState::Unknown => Some(
            "An unknown part may have arrived. Look in the chat, then run `panqian push retry` with --unknown to resend it or --settle to leave it.",
        ),
        DeliveryState::Failed | DeliveryState::Expired => {
            Some("Fix the cause, then run `panqian push retry`, or add --settle to leave it.")
        }
        DeliveryState::Pending => Some(
            "A pending part goes out with a later tick of the server or the stack, or with `panqian push retry`.",
        ),
        _ => None,
    }
}

fn views(deliveries: &[Delivery]) -> Vec<Value> {
    let view = |delivery: &Delivery| {
        let mut view = json!(delivery);
        view["state"] = json!(delivery.state());
        view
    };
    deliveries.iter().map(view).collect()
}

fn listing(deliveries: &[Delivery]) -> String {
    let mut rows = Vec::new();
    for delivery @ Delivery { key, recipients, .. } in deliveries {
        let mut row = |channel: &str, part: String, state: DeliveryState, reply: &str| {
            rows.push([
                key.day.to_string(),
                key.user.to_string(),
                key.kind.to_string(),
                channel.into(),
                part,
                state.to_string(),
                reply.into(),
            ]);
        };
        if recipients.is_empty() {
            row("-", "-".into(), delivery.state(), "");
        }
        for recipient in recipients {
            for (number, part) in (1..).zip(&recipient.parts) {
                row(
                    &recipient.channel_name.to_string(),
                    format!("{number}/{}", recipient.parts.len()),
                    part.state,
                    part.last_reply().unwrap_or_default(),
                );
            }
        }
    }
    match rows.is_empty() {
        true => "No deliveries.".into(),
        false => table(["DAY", "USER", "KIND", "CHANNEL", "PART", "STATE", "REPLY"], rows),
    }
}
