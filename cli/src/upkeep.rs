//! `panqian reconcile`, `refresh` and `doctor`.

use anyhow::Result;
use panqian_books::orders::SourceTotals;
use panqian_domain::time::{Date, parse_date};
use panqian_market::Probe;
use panqian_service::operate::reconcile::Reconciliation;
use panqian_service::operate::refresh::Fetch;
use serde_json::json;

use crate::install::Install;
use crate::output::{Done, table};

#[derive(clap::Args)]
pub struct ReconcileArgs {
    /// [default: today]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
}

pub async fn reconcile(install: &Install, args: ReconcileArgs) -> Result<Done> {
    let result =
        install.app.audits.reconcile(args.date.unwrap_or(install.app.clock.now().date())).await?;
    install.out.show(&result, verdict(&result));
    Ok(Done::well_if(result.findings.is_empty()))
}

pub fn verdict(result: &Reconciliation) -> String {
    let Reconciliation { day, deliveries, findings, .. } = result;
    let headline = format!("{day}: deliveries checked: {deliveries}, findings: {}", findings.len());
    let flow = |flow: &SourceTotals| {
        let SourceTotals { user, account, source, currency, orders, fills, cash } = flow;
        let cash = cash.signed();
        format!("{user} {account} {source}: {orders} orders, {fills} fills, cash {cash} {currency}")
    };
    let lines = findings.iter().map(ToString::to_string).chain(result.orders.iter().map(flow));
    lines.fold(headline, |text, line| format!("{text}\n  {line}"))
}

pub async fn refresh(install: &Install) -> Result<Done> {
    let result = install.app.upkeep.refresh_with(Fetch::All).await?;
    for step in &result.steps {
        install.out.say(match &step.error {
            Some(error) => format!("{}: not refreshed: {error}", step.what),
            None => format!("{}: {} entries", step.what, step.entries),
        });
    }
    let warning = if result.calendar_ends_soon { ", which is less than a month away" } else { "" };
    install.out.show(
        &result,
        format!("The calendar is known through {}{warning}.", result.calendar_through),
    );
    Ok(Done::well_if(result.tally().errors == 0))
}

pub async fn doctor(install: &Install) -> Result<Done> {
    let (checkup, seen_from) = match &install.local {
        Some(local) => (
            install.app.doctor.checkup().await?,
            format!("this machine, with {}", local.home.display()),
        ),
        None => {
            (install.app.doctor.remote_checkup().await?, "the stack's calendar function".to_owned())
        }
    };
    // Not a part of the checkup, since the function that makes a stack's may read no key.
    let keys_error = install.app.access.check_keys().await.err().map(|refusal| refusal.message);
    let name = |value| json!(value).as_str().unwrap_or_default().to_owned();
    let row = |probe: &Probe| {
        [
            probe.need.clone(),
            name(json!(probe.source)),
            format!("{} ms", probe.ms),
            probe.error.clone().unwrap_or("ok".into()),
        ]
    };
    let directory =
        if checkup.directory_complete { "" } else { " (not complete: run `panqian refresh`)" };
    let mut lines = vec![
        format!("Seen from {seen_from}"),
        format!("Store:     ok, {} ms", checkup.store_ms),
        format!("Keys:      {}", keys_error.as_deref().unwrap_or("ok")),
        format!("Calendar:  known through {}", checkup.calendar_through),
        format!("Directory: {} entries{directory}", checkup.directory_entries),
    ];
    lines.extend((!checkup.probes.is_empty()).then(|| {
        format!("\n{}", table(["DATA", "SOURCE", "TIME", "RESULT"], checkup.probes.iter().map(row)))
    }));
    let (optional, needed): (Vec<_>, Vec<_>) = checkup.unmet().into_iter().partition(is_crypto);
    lines.extend(needed.iter().map(|need| format!("No source works for {need}.")));
    if !optional.is_empty() {
        let warning = "Warning: no source works for crypto, as is usual in the mainland. \
            Stocks and funds do not need one.";
        lines.push(warning.to_owned());
    }
    let mut result = json!(checkup);
    result["keys_error"] = json!(keys_error);
    install.out.show(result, lines.join("\n"));
    Ok(Done::well_if(needed.is_empty() && keys_error.is_none()))
}

fn is_crypto(need: &&str) -> bool {
    need.starts_with("crypto_")
}
