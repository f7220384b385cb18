//! `panqian brief`: print a report, or send it under the day's key.

use std::collections::BTreeSet;

use anyhow::Result;
use panqian_domain::user::Handle;
use panqian_messages::report::DailyReport;
use panqian_service::access::tokens::Caller;
use panqian_service::delivery::SendOptions;
use panqian_tools::symbol_list;
use serde_json::json;

use crate::install::Install;
use crate::output::Done;
use crate::push;

#[derive(clap::Args)]
pub struct Args {
    /// Codes or names [default: the user's positions]
    #[arg(value_name = "SYMBOL", conflicts_with = "send")]
    symbols: Vec<String>,
    /// Whose positions and risk level to use [default: the owner's]
    #[arg(long)]
    user: Option<Handle>,
    /// Deliver it to the user's channels, unless today's has gone already
    #[arg(long)]
    send: bool,
    /// Which report: morning, afternoon or closing
    #[arg(long, default_value = "morning")]
    report: DailyReport,
}

pub async fn run(install: &Install, args: Args) -> Result<Done> {
    let Install { app, out, .. } = install;
    if args.send {
        let dispatch = app
            .deliveries
            .send_now(&install.user_or_owner(args.user).await?, args.report, SendOptions::UNHURRIED)
            .await?;
        let audit = match &dispatch.delivery {
            Some(delivery) if dispatch.sent > 0 => app.deliveries.audit(&delivery.key).await?,
            _ => None,
        };
        // As the channels got it, which differs in its amounts and its parts.
        let texts = audit.iter().flat_map(|audit| audit.texts.values());
        let texts: BTreeSet<_> = texts.map(|text| text.parts.join("\n\n")).collect();
        texts.iter().for_each(|text| out.say(format_args!("{text}\n")));
        out.show(&dispatch, push::outcome(&dispatch));
        return Ok(Done::well_if(!dispatch.needs_a_person()));
    }
    let subject = app.access.subject(&Caller::operator(args.user), None).await?;
    let typed: Vec<_> = args.symbols.iter().flat_map(|text| symbol_list(text)).collect();
    let preview = install
        .with_directory(async || app.briefings.preview(args.report, subject.as_ref(), &typed).await)
        .await?;
    preview.notes.iter().for_each(|note| eprintln!("{note}"));
    let (text, evidence) = (preview.draft.with_amounts().text(), &preview.draft.evidence);
    let data = json!({
        "date": preview.day,
        "is_trading_day": preview.is_trading_day,
        "as_of": evidence.as_of,
        "briefing": text,
        "evidence": evidence,
    });
    out.show(data, &text);
    Ok(Done::Well)
}
