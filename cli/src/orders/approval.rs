//! `panqian approval`: a person's decisions, and the record that they rest on.

use anyhow::{Context, Result};
use panqian_books::orders::{ApprovalStatistics, Currency, OrderId, StandingApproval};
use panqian_domain::amount::Money;
use panqian_domain::time::DAY;
use panqian_domain::user::Handle;
use serde_json::json;

use super::confirm;
use crate::install::Install;
use crate::output::{Done, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the orders that wait for a decision
    List {
        /// [default: everyone]
        #[arg(long)]
        user: Option<Handle>,
    },
    /// Approve one order, exactly as it was proposed, and execute it
    Approve { id: String },
    /// Turn one order down
    Reject { id: String },
    /// Show how each token and strategy has fared, over the latest 1,000 orders
    Stats {
        /// [default: the owner]
        #[arg(long)]
        user: Option<Handle>,
    },
    /// Show a token's record, then let its paper orders through unasked, within caps
    Grant(Grant),
    /// Make a token's orders wait for a person again
    Revoke { token: Handle },
}

#[derive(clap::Args)]
pub struct Grant {
    token: Handle,
    /// The most for one order
    #[arg(long, value_name = "SUM")]
    order_max: Money,
    /// The most for all of a day's orders
    #[arg(long, value_name = "SUM")]
    day_max: Money,
    /// Cover orders in USDT, and not those in CNY
    #[arg(long)]
    usdt: bool,
    /// How long it lasts
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(i64).range(1..=365))]
    days: i64,
    /// Skip the prompt
    #[arg(long)]
    yes: bool,
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let (app, by) = (&install.app, &install.actor().await?);
    Ok(match command {
        Command::List { user } => install.show_orders(
            &app.orders.pending_orders(user.as_ref()).await?,
            "No order waits for a decision.",
        ),
        Command::Approve { id } => {
            let order = app.orders.approve(by, &id.parse::<OrderId>()?).await?;
            super::order::warn_if_unsent(install, &order).await?;
            install.show_order(&order)
        }
        Command::Reject { id } => install.show_order(&app.orders.reject(by, &id.parse()?).await?),
        Command::Stats { user } => {
            let records = app.orders.order_statistics(&install.user_or_owner(user).await?).await?;
            install.out.show(json!({"statistics": records}), listing(&records));
            Done::Well
        }
        Command::Grant(Grant { token, order_max, day_max, usdt, days, yes }) => {
            let known =
                app.access.tokens().await?.into_iter().find(|known| known.grant.name == token);
            let user = known.with_context(|| format!("there is no token {token}"))?.grant.user;
            let mut records = app.orders.order_statistics(&user).await?;
            records.retain(|record| record.source == "mcp" && record.name.as_ref() == Some(&token));
            eprintln!("{}", listing(&records));
            confirm(&format!("Let {token} trade on paper without asking?"), yes)?;
            let (until, currency) = (
                app.clock.now().plus(days * DAY),
                if usdt { Currency::Usdt } else { Currency::Cny },
            );
            let standing = StandingApproval { by: by.clone(), until, currency, order_max, day_max };
            install.show_done(&app.orders.set_standing(by, &token, Some(standing)).await?)
        }
        Command::Revoke { token } => {
            install.show_done(&app.orders.set_standing(by, &token, None).await?)
        }
    })
}

fn listing(records: &[ApprovalStatistics]) -> String {
    let row = |record: &ApprovalStatistics| {
        let ApprovalStatistics { allow, caution, reject, approved, declined, unanswered, .. } =
            record;
        [
            record
                .name
                .as_ref()
                .map_or(record.source.into(), |name| format!("{} {name}", record.source)),
            format!("{allow}/{caution}/{reject}"),
            format!("{approved}/{declined}/{unanswered}"),
            record.approval_rate.map_or("-".into(), |percent| format!("{percent}%")),
            record.median_seconds_to_approve.map_or("-".into(), |seconds| format!("{seconds} s")),
            record.approved_standing.to_string(),
            format!("{}/{}/{}", record.filled, record.failed_after_approval, record.lapsed),
        ]
    };
    let header = [
        "SOURCE",
        "ALLOW/CAUTION/REJECT",
        "YES/NO/SILENT",
        "RATE",
        "MEDIAN WAIT",
        "UNASKED",
        "FILLED/FAILED/LAPSED",
    ];
    if records.is_empty() {
        "No orders yet.".into()
    } else {
        table(header, records.iter().map(row))
    }
}
