//! The ledger's commands. They are the only way, with the console, to write it.

mod dca;
mod fill;
mod import;
mod manage;
mod show;

use anyhow::Result;
use panqian_domain::text::narrow;
use panqian_domain::user::Handle;
use rust_decimal::Decimal;

use crate::install::Install;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import holdings or trades as a broker exports them, or a portfolio-report@1
    Import(Whose<import::Args>),
    /// Show, export and correct the portfolio
    Portfolio(Whose<manage::Args>),
    /// Get regular investment advice, and confirm a plan
    Dca(Whose<dca::Args>),
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Whose<T: clap::Args> {
    #[command(flatten)]
    args: T,
    /// Whose ledger [default: the owner's]
    #[arg(long, global = true)]
    user: Option<Handle>,
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let whose = async |user| install.user_or_owner(user).await;
    match command {
        Command::Import(Whose { args, user }) => {
            import::run(install, &whose(user).await?, args).await
        }
        Command::Portfolio(Whose { args, user }) => {
            manage::run(install, &whose(user).await?, args).await
        }
        Command::Dca(Whose { args, user }) => dca::run(install, &whose(user).await?, args).await,
    }
    .map(|()| Done::Well)
}

/// A figure in percent, with or without its sign.
fn percent(text: &str) -> Result<Decimal> {
    let figure: Decimal = narrow(text).trim().trim_end_matches('%').parse()?;
    anyhow::ensure!((Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(&figure), "give 0 to 100");
    Ok(figure)
}
