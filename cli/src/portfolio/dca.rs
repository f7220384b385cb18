//! `panqian dca`.

use anyhow::{Context, Result, anyhow};
use panqian_domain::amount::Money;
use panqian_domain::time::{Moment, parse_date, parse_time};
use panqian_domain::user::Handle;
use panqian_service::access::tokens::Caller;
use panqian_service::portfolio::DCA_LINES_MAX;
use panqian_tools::Object;

use crate::install::Install;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Split a budget among funds. This is advice, and buys nothing
    Advise {
        budget: Money,
        /// A fund and its part, such as 007339.OF=2 [default: towards the strategy]
        #[arg(long, value_name = "FUND=PART", value_parser = line)]
        into: Vec<(String, Money)>,
    },
    /// Confirm the advice as your plan. This buys nothing either
    Confirm {
        /// An amount in place of the advised one; 0 drops the fund
        #[arg(value_name = "FUND=AMOUNT", value_parser = line)]
        changes: Vec<(String, Money)>,
        /// When you applied with the seller: "now", or such as "2026-09-30 15:05"
        #[arg(long, value_name = "TIME")]
        applied: Option<String>,
    },
    /// Show what was advised, confirmed and really filled
    Status,
}

pub async fn run(Install { app, out, .. }: &Install, user: &Handle, args: Args) -> Result<()> {
    let tool = match args.command {
        Command::Advise { budget, into } => {
            app.portfolios.advise_dca(user, budget, &into).await.map(|_| "get_dca_plan")?
        }
        Command::Confirm { changes, applied } => {
            let applied = applied.map(|text| moment(&text, app.clock.now())).transpose()?;
            app.portfolios
                .confirm_plan(user, &changes, applied)
                .await
                .map(|_| "get_execution_status")?
        }
        Command::Status => "get_execution_status",
    };
    let whole = Object::from_iter([("limit".to_owned(), DCA_LINES_MAX.into())]);
    let result =
        panqian_tools::call(app, &Caller::operator(Some(user.clone())), tool, whole).await?;
    result.refusal.map_or(Ok(()), Err)?;
    out.show(result.structured, result.text);
    Ok(())
}

fn line(text: &str) -> Result<(String, Money)> {
    let (fund, figure) = text.rsplit_once('=').context("write it as 007339.OF=1000")?;
    Ok((fund.to_owned(), figure.parse().map_err(|why| anyhow!("{why}"))?))
}

fn moment(text: &str, now: Moment) -> Result<Moment> {
    Ok(match text.split_once(' ') {
        _ if text == "now" => now,
        Some((day, time)) => Moment::at(parse_date(day)?, parse_time(time)?),
        None => text.parse()?,
    })
}
