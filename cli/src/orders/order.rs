//! `panqian order` and `panqian ticket`.

use anyhow::{Result, ensure};
use panqian_books::orders::{BrokerExecution, Order, OrderStatus, Tier};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::money::Price;
use panqian_domain::rules::Side;
use panqian_domain::user::Handle;
use panqian_service::bus::Tally;
use panqian_service::orders::{OrderRecord, Placement};

use crate::install::Install;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the latest orders
    List {
        /// [default: the owner]
        #[arg(long)]
        user: Option<Handle>,
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show an order's whole record: request, gate, decision, result and messages
    Show { id: String },
    /// Place your own order. It needs no approval, and passes the same gate
    Place(Place),
    /// Cancel an order. A ticket stays open until you close it
    Cancel { id: String },
    /// Do now what a running server does each minute: fill, expire and run strategies
    Tick,
}

#[derive(clap::Args)]
pub struct Place {
    #[arg(value_parser = ["buy", "sell"])]
    side: String,
    symbol: String,
    /// In shares, not lots
    quantity: Shares,
    /// The limit [default: at market]
    #[arg(long, value_parser = price)]
    price: Option<Price>,
    /// Make a live ticket, and not a paper order
    #[arg(long, requires = "price")]
    live: bool,
    /// Repeating it returns the same order
    #[arg(long, value_name = "ID")]
    client_order_id: Option<String>,
    /// [default: the owner]
    #[arg(long)]
    user: Option<Handle>,
}

#[derive(clap::Subcommand)]
pub enum Ticket {
    /// List the open tickets
    List,
    /// Record a ticket's fill, which then reaches the ledger
    Fill {
        id: String,
        /// The mean price
        #[arg(long, value_parser = price)]
        price: Price,
        /// If only a part filled; the rest counts as withdrawn [default: all]
        #[arg(long)]
        shares: Option<Shares>,
        /// All fees together [default: worked out]
        #[arg(long, value_name = "SUM")]
        fees: Option<Money>,
        /// One of the ledger's accounts [default: the one that holds it, or the only one]
        #[arg(long, value_name = "NAME")]
        account: Option<String>,
    },
    /// Close a ticket of which nothing filled, and which is not at the broker
    Close { id: String },
}

fn price(text: &str) -> Result<Price, &'static str> {
    Price::parse(text).ok_or("write a price above 0, such as 42.00")
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let (app, by) = (&install.app, &install.actor().await?);
    Ok(match command {
        Command::List { user, limit } => {
            let profile = app.access.profile(&install.user_or_owner(user).await?).await?;
            install
                .show_orders(&app.orders.orders(&profile.user_id, limit).await?, "No orders yet.")
        }
        Command::Show { id } => {
            let order = app.orders.order(&id.parse()?).await?;
            let mut lines =
                Vec::from_iter(order.history().iter().map(|(at, what)| format!("{at} {what}")));
            let messages = app.orders.order_messages(&order).await?;
            lines.extend(messages.iter().map(ToString::to_string));
            let record = OrderRecord { order: (&order).into(), messages };
            install.out.show(record, format!("{order}\n{}", lines.join("\n")));
            Done::Well
        }
        Command::Place(Place { side, symbol, quantity, price, live, client_order_id, user }) => {
            let side = if side == "buy" { Side::Buy } else { Side::Sell };
            let (account, user) =
                (if live { Tier::Live } else { Tier::Paper }, install.user_or_owner(user).await?);
            let placement =
                Placement { account, symbol, side, quantity, limit_price: price, client_order_id };
            let order = install
                .with_directory(async || app.orders.place_order(by, &user, placement.clone()).await)
                .await?;
            warn_if_unsent(install, &order).await?;
            install.show_order(&order);
            Done::well_if(order.status != OrderStatus::Rejected)
        }
        Command::Cancel { id } => {
            install.show_order(&app.orders.cancel_order(by, &id.parse()?).await?)
        }
        Command::Tick => {
            let mut tally = Tally::default();
            app.orders.tick_orders(&mut tally).await?;
            ensure!(tally.errors + tally.problems == 0, "some orders could not be tended");
            install.show_orders(&app.orders.working_orders(None).await?, "No order is working.")
        }
    })
}

pub async fn ticket(install: &Install, command: Ticket) -> Result<Done> {
    let (app, by) = (&install.app, &install.actor().await?);
    Ok(match command {
        Ticket::List => {
            let mut tickets = app.orders.working_orders(None).await?;
            tickets.retain(Order::is_ticket);
            install.show_orders(&tickets, "No ticket is open.")
        }
        Ticket::Fill { id, price, shares, fees, account } => {
            let (execution, account) =
                (BrokerExecution { shares, price, fees }, account.unwrap_or_default());
            install
                .show_order(&app.orders.record_fill(by, &id.parse()?, execution, &account).await?)
        }
        Ticket::Close { id } => {
            install.show_order(&app.orders.close_ticket(by, &id.parse()?).await?)
        }
    })
}

pub async fn warn_if_unsent(install: &Install, order: &Order) -> Result<()> {
    if order.is_ticket() && install.app.access.profile(&order.id.user).await?.channels.is_empty() {
        eprintln!(
            "{} has no channel, so this ticket goes to no phone. See `panqian ticket list`.",
            order.id.user
        );
    }
    Ok(())
}
