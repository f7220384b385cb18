//! `panqian strategy`: a backtest's strategy, trading the paper account.

use anyhow::Result;
use panqian_books::orders::{Runner, count};
use panqian_domain::amount::Money;
use panqian_domain::user::Handle;
use serde_json::json;

use super::accounts::Whose;
use crate::install::Install;
use crate::output::{Done, joined};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a finished backtest's strategy, and trade it from the next open on
    Start {
        name: Handle,
        /// The id that `backtest` printed, or that `run_backtest` returned
        backtest: String,
        /// How much of the paper account it trades with
        #[arg(long, value_name = "SUM")]
        cash: Money,
        /// Approve its orders now, so that they fill at the open as in the backtest
        #[arg(long)]
        unasked: bool,
        #[command(flatten)]
        whose: Whose,
    },
    /// List the strategies, with what each holds and last did
    List(Whose),
    /// Stop one and cancel its orders. What it holds stays in the paper account
    Stop {
        name: Handle,
        #[command(flatten)]
        whose: Whose,
    },
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let (app, by) = (&install.app, &install.actor().await?);
    Ok(match command {
        Command::Start { name, backtest, cash, unasked, whose } => {
            let user = install.user_or_owner(whose.user).await?;
            let strategy = app.backtests.backtest_strategy(&user, &backtest).await?;
            install.show_done(
                &app.orders.start_strategy(by, &user, &name, &strategy, cash, unasked).await?,
            )
        }
        Command::List(whose) => {
            let runners = app.orders.strategies(&install.user_or_owner(whose.user).await?).await?;
            let described =
                runners.iter().map(describe).reduce(|text, next| format!("{text}\n{next}"));
            install.out.show(
                json!({"strategies": runners}),
                described.unwrap_or("No strategy is running.".into()),
            );
            Done::Well
        }
        Command::Stop { name, whose } => {
            let user = install.user_or_owner(whose.user).await?;
            install.show_done(&app.orders.stop_strategy(by, &user, &name).await?)
        }
    })
}

fn describe(runner: &Runner) -> String {
    let Runner { name, strategy, share, opening_cash, note, .. } = runner;
    let held =
        share.held().map(|(symbol, held)| format!("，{symbol} {}", count(symbol, held.shares)));
    let (currency, approval) =
        (runner.currency(), if runner.unasked { "免批准" } else { "每笔须批准" });
    let lines = [
        format!(
            "{name}：{} {}，资金 {opening_cash} {currency}，{approval}",
            strategy.plan.name(),
            joined(&strategy.symbols)
        ),
        format!("现金 {}{}", share.cash(currency), String::from_iter(held)),
        format!("下次运行 {}", runner.next_run.to_minute()),
    ];
    lines
        .into_iter()
        .chain((!note.is_empty()).then(|| note.clone()))
        .collect::<Vec<_>>()
        .join("\n    ")
}
