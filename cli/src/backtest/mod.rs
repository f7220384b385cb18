//! The backtest commands.

mod formula;
mod run;

use anyhow::Result;

use crate::install::Install;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Test a strategy on daily bars under the exchanges' rules, and write an HTML report
    Backtest(Box<run::Args>),
    /// Print a formula's values, to check a rule against your own charts
    Formula(formula::Args),
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    match command {
        Command::Backtest(args) => run::run(install, *args).await,
        Command::Formula(args) => formula::run(install, args).await,
    }
}
