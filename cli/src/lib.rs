//! The `panqian` command: the local server, and the operator's commands.

mod backtest;
mod brief;
mod call;
mod connect;
mod console;
mod demo;
mod install;
mod knowledge;
mod operate;
mod orders;
mod output;
mod portfolio;
mod push;
mod serve;
mod token;
mod upkeep;
mod user;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;

use crate::install::{Install, Options};
use crate::output::Done;

/// Panqian (盘前): a morning briefing to WeChat, and quotes, a portfolio, backtests and approved orders for Dify and other MCP clients.
#[derive(Parser)]
#[command(name = "panqian", version)]
#[command(after_help = "Exit codes: 0 done or rightly skipped, 1 failed, 2 wrong usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Show the whole product on sample data, offline, in a scratch home
    Demo,
    /// Serve MCP and run the schedules
    Serve(serve::Args),
    #[command(flatten)]
    Once(Task),
    #[command(flatten)]
    Operate(operate::Command),
}

/// What runs once on an install, and exits.
#[derive(Subcommand)]
enum Task {
    #[command(flatten)]
    Portfolio(portfolio::Command),
    #[command(flatten)]
    Backtest(backtest::Command),
    #[command(flatten)]
    Orders(orders::Command),
    #[command(flatten)]
    Console(console::Command),
    /// Call a tool and print its result as JSON
    Call(call::Args),
    /// Print today's briefing, or send it
    Brief(brief::Args),
    /// Create, change and list users
    #[command(subcommand)]
    User(user::Command),
    /// Create, list and revoke agent tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Print the Dify apps, or the settings for another MCP client
    Connect(connect::Args),
    /// Add your own documents to the knowledge base
    #[command(subcommand)]
    Knowledge(knowledge::Command),
    /// See what was delivered, and resend what was not
    #[command(subcommand)]
    Push(push::Command),
    /// Check a day's messages against their evidence; exits 1 on a finding
    Reconcile(upkeep::ReconcileArgs),
    /// Fetch the trading calendar and the symbol directory
    Refresh,
    /// Show what this install can reach, and how fast
    Doctor,
}

/// The system's takes an eighth of a server's time, and hands a backtest's memory back between runs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn main() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    let is_server = matches!(&command, Command::Serve(args) if !args.stdio);
    if let Err(misuse) = options.check(is_server) {
        Cli::command().error(clap::error::ErrorKind::ArgumentConflict, misuse).exit();
    }
    panqian_adapters::start_logging(if is_server { Level::INFO } else { Level::ERROR });
    match block_on(run(command, &options)) {
        Ok(Done::Well) => ExitCode::SUCCESS,
        Ok(Done::Badly) => ExitCode::FAILURE,
        Err(error) => {
            output::failure(&error, options.json);
            ExitCode::FAILURE
        }
    }
}

fn block_on(command: impl Future<Output = Result<Done>>) -> Result<Done> {
    let runtime = tokio::runtime::Runtime::new()?;
    let done = runtime.block_on(command);
    // Dropping it would wait for every blocking thread, such as one that is reading stdin.
    runtime.shutdown_timeout(Duration::from_secs(1));
    done
}

async fn run(command: Command, options: &Options) -> Result<Done> {
    match command {
        Command::Demo => demo::run().await,
        Command::Serve(args) => serve::run(Install::open(options).await?, args).await,
        Command::Operate(command) => operate::run(options, command).await,
        Command::Once(task) => {
            let mut install = Install::open(options).await?;
            let done = task.run(&install).await;
            // Nobody else would act on what it queued.
            install.drain().await.and(done)
        }
    }
}

impl Task {
    async fn run(self, install: &Install) -> Result<Done> {
        match self {
            Self::Portfolio(command) => portfolio::run(install, command).await,
            Self::Backtest(command) => backtest::run(install, command).await,
            Self::Orders(command) => orders::run(install, command).await,
            Self::Console(command) => console::run(install, command).await,
            Self::Call(args) => call::run(install, args).await,
            Self::Brief(args) => brief::run(install, args).await,
            Self::User(command) => user::run(install, command).await,
            Self::Token(command) => token::run(install, command).await,
            Self::Connect(args) => connect::run(install, args).await,
            Self::Knowledge(command) => knowledge::run(install, command).await,
            Self::Push(command) => push::run(install, command).await,
            Self::Reconcile(args) => upkeep::reconcile(install, args).await,
            Self::Refresh => upkeep::refresh(install).await,
            Self::Doctor => upkeep::doctor(install).await,
        }
    }
}
