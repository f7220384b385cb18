//! `panqian portfolio`.

use anyhow::{Context, Result, ensure};
use panqian_books::portfolio::{Group, Range};
use panqian_domain::amount::{Money, Weight};
use panqian_domain::time::{Date, parse_date};
use panqian_domain::user::Handle;
use panqian_service::portfolio::{LedgerExport, report_schema};
use serde_json::json;

use super::{fill, percent, show};
use crate::install::Install;
use crate::output::{print, print_json, table};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the latest report, that of a day, or any other that was published
    Show {
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
        /// A reportId or contentHash, as a tool's answer or a message's evidence gives it
        #[arg(long, value_name = "ID", conflicts_with = "date")]
        report: Option<String>,
    },
    /// Value the ledger at the latest prices, or as it stood on a past day
    Publish {
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
    },
    /// List the imports, fills and cash figures
    Imports,
    /// Take back an import, a fill or a cash figure [default: the last]
    Undo { number: Option<usize> },
    /// Record an account's cash balance
    Cash {
        amount: Money,
        /// Needed where there are several
        #[arg(long, value_name = "NAME")]
        account: Option<String>,
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
    },
    /// Record that an account holds nothing any more
    SoldOut {
        account: String,
        /// Its balance afterwards. Needed where the account has one
        #[arg(long, value_name = "AMOUNT")]
        cash: Option<Money>,
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
    },
    /// Record a trade that has really been filled
    Fill(fill::Args),
    /// Put a holding in a display group, or with no group, back in its usual one
    Group {
        holding: String,
        /// stock, broad, sector, nasdaq, overseas, bond, commodity, cash or unknown
        group: Option<Group>,
    },
    /// Confirm a strategy, in place of the one before
    Strategy {
        /// A group's range in percent, such as bond=10..30
        #[arg(value_name = "GROUP=MIN..MAX", value_parser = range, required_unless_present = "reserve")]
        ranges: Vec<Range>,
        /// The cash that has to stay uninvested
        #[arg(long, value_name = "AMOUNT")]
        reserve: Option<Money>,
    },
    /// Print holdings, trades or plans as CSV, or a report, the ledger or the report's schema as JSON
    Export {
        what: What,
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
        /// For trades: only this account's
        #[arg(long, value_name = "NAME")]
        account: Option<String>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Holdings,
    Trades,
    Plans,
    Report,
    Ledger,
    Schema,
}

pub async fn run(install: &Install, user: &Handle, args: Args) -> Result<()> {
    let Install { app, out, .. } = install;
    let published = match args.command {
        Command::Show { report: Some(name), .. } => {
            app.portfolios.report_named(user, &name).await?
        }
        Command::Show { date, .. } => app.portfolios.report(user, date).await?,
        Command::Publish { date } => app.portfolios.publish_report(user, date).await?,
        Command::Cash { amount, account, date } => {
            app.portfolios.set_cash(user, account.as_deref(), amount, date).await?
        }
        Command::SoldOut { account, cash, date } => {
            app.portfolios.record_sold_out(user, account.trim(), cash, date).await?
        }
        Command::Fill(args) => return fill::run(install, user, args).await,
        Command::Group { holding, group } => {
            app.portfolios.set_group(user, &holding, group).await?
        }
        Command::Strategy { ranges, reserve } => {
            let published =
                app.portfolios.confirm_strategy(user, ranges, reserve.unwrap_or_default()).await?;
            out.show(&published.report.strategy, "策略已确认。");
            return Ok(());
        }
        Command::Undo { number } => {
            let undone = app.orders.undo_record(&install.actor().await?, user, number).await?;
            out.show(json!({"undone": undone.number, "reopened": undone.reopened}), &undone);
            return Ok(());
        }
        Command::Imports => return list_imports(install, user).await,
        Command::Export { what, date, account } => {
            return export(install, user, what, date, account.as_deref()).await;
        }
    };
    out.show(published.to_json()?, show::whole(&published.report));
    Ok(())
}

async fn list_imports(Install { app, out, .. }: &Install, user: &Handle) -> Result<()> {
    let imports = app.portfolios.ledger(user).await?.imports;
    let rows = (1_usize..).zip(&imports).map(|(number, import)| {
        let state = if import.undone { "已撤销" } else { "" };
        let at = import.at.to_minute().to_string();
        [number.to_string(), at, import.account.clone(), import.label.clone(), state.to_owned()]
    });
    out.show(json!({"imports": imports}), table(["序号", "时间", "账户", "内容", ""], rows));
    Ok(())
}

async fn export(
    install: &Install,
    user: &Handle,
    what: What,
    date: Option<Date>,
    account: Option<&str>,
) -> Result<()> {
    ensure!(account.is_none() || matches!(what, What::Trades), "only trades take --account");
    let what = match what {
        What::Holdings => LedgerExport::HoldingsCsv,
        What::Trades => LedgerExport::TradesCsv(account),
        What::Plans => LedgerExport::PlansCsv,
        What::Report => LedgerExport::ReportJson,
        What::Ledger => LedgerExport::LedgerJson,
        What::Schema => {
            print_json(report_schema());
            return Ok(());
        }
    };
    print(install.app.portfolios.export_portfolio(user, what, date).await?.trim_end());
    Ok(())
}

fn range(text: &str) -> Result<Range> {
    let parts =
        text.split_once('=').and_then(|(group, span)| Some((group, span.split_once("..")?)));
    let (group, (min, max)) = parts.context("write it as bond=10..30")?;
    Ok(Range {
        group: group.parse()?,
        min: Weight::of_percent(percent(min)?),
        max: Weight::of_percent(percent(max)?),
    })
}
