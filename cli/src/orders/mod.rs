//! The commands for orders. Whoever runs them holds the store, and acts as the owner.

mod accounts;
mod approval;
mod order;
mod strategy;
mod switch;
mod verify;

use std::io::Write;

use anyhow::{Result, ensure};
use panqian_books::orders::{Actor, Order, Via};
use panqian_service::orders::OrderView;
use serde_json::json;

use crate::install::Install;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Decide on the orders that agents and strategies propose
    #[command(subcommand)]
    Approval(approval::Command),
    /// List orders, or place and cancel your own
    #[command(subcommand)]
    Order(order::Command),
    /// Show and set up the paper account
    #[command(subcommand)]
    Paper(accounts::Paper),
    /// Trade a backtest's strategy on the paper account
    #[command(subcommand)]
    Strategy(strategy::Command),
    /// Turn live orders on, with limits, or off
    #[command(subcommand)]
    Live(accounts::Live),
    /// Record what became of an approved live order at your broker
    #[command(subcommand)]
    Ticket(order::Ticket),
    /// The emergency switches
    #[command(subcommand)]
    Switch(switch::Command),
    /// Exercise the four switches on a scratch account, and record it
    Drill(switch::DrillArgs),
    /// Check an MCP endpoint in five steps: tools, a quote, a backtest, an order, a read-only token
    Verify(verify::Args),
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    match command {
        Command::Approval(command) => approval::run(install, command).await,
        Command::Order(command) => order::run(install, command).await,
        Command::Paper(command) => accounts::paper(install, command).await,
        Command::Strategy(command) => strategy::run(install, command).await,
        Command::Verify(args) => verify::run(install, args).await,
        Command::Live(command) => accounts::live(install, command).await,
        Command::Ticket(command) => order::ticket(install, command).await,
        Command::Switch(command) => switch::run(install, command).await,
        Command::Drill(_) => switch::drill(install).await,
    }
}

impl Install {
    pub async fn actor(&self) -> Result<Actor> {
        Ok(Actor { user: self.user_or_owner(None).await?, via: Via::Cli })
    }

    fn show_orders(&self, orders: &[Order], if_none: &str) -> Done {
        let describe = |order: &Order| {
            let gate = order.reviews.last().filter(|_| order.is_working());
            let gate = gate.map(|review| format!("；{review}")).unwrap_or_default();
            format!("{order}\n    {} 来自{}{gate}", order.requested_at.to_minute(), order.source)
        };
        let lines: Vec<_> = orders.iter().map(describe).collect();
        let views: Vec<_> = orders.iter().map(OrderView::from).collect();
        self.out.show(
            json!({"orders": views}),
            if lines.is_empty() { if_none.into() } else { lines.join("\n") },
        );
        Done::Well
    }

    fn show_order(&self, order: &Order) -> Done {
        self.out.show(OrderView::from(order), order);
        Done::Well
    }

    fn show_done(&self, what: &str) -> Done {
        self.out.show(json!({"ok": true, "message": what}), what);
        Done::Well
    }
}

fn confirm(question: &str, is_given: bool) -> Result<()> {
    if is_given {
        return Ok(());
    }
    eprint!("{question} [y/N] ");
    std::io::stderr().flush()?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(
        ["y", "yes"].contains(&&*answer.trim().to_lowercase()),
        "nothing was done; answer y, or give --yes"
    );
    Ok(())
}
