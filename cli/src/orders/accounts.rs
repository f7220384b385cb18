//! `panqian paper` and `panqian live`.

use anyhow::Result;
use panqian_books::orders::{Currency, Tier};
use panqian_domain::amount::Money;
use panqian_domain::rules::Commission;
use panqian_domain::user::Handle;
use panqian_service::orders::LimitChange;
use rust_decimal::Decimal;

use crate::install::Install;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Paper {
    /// Show cash, holdings, orders and limits
    Show(Whose),
    /// Open the account with other sums than 1,000,000 CNY and 100,000 USDT
    Open {
        #[arg(long, value_name = "SUM")]
        cash: Option<Money>,
        #[arg(long, value_name = "SUM")]
        usdt: Option<Money>,
        /// Clear an account that has traded. Its past orders stay on record
        #[arg(long)]
        reset: bool,
        #[command(flatten)]
        whose: Whose,
    },
    /// Change what the gate lets through
    Limits {
        #[command(flatten)]
        limits: LimitArgs,
        /// The most for one order, in USDT
        #[arg(long, value_name = "SUM")]
        order_max_usdt: Option<Money>,
    },
    /// Set your broker's commission on shares and funds, for paper fills and live estimates
    Commission {
        /// Such as 0.00025
        rate: Decimal,
        /// In yuan
        #[arg(long, value_name = "SUM", default_value = "5")]
        minimum: Decimal,
        #[command(flatten)]
        whose: Whose,
    },
}

#[derive(clap::Subcommand)]
pub enum Live {
    /// Show what the ledger has free for orders, and the open tickets
    Show(Whose),
    /// Allow live orders, or change their limits. The first time needs --order-max
    On(LimitArgs),
    /// Refuse new live orders and approvals. Open tickets stay open
    Off(Whose),
}

#[derive(clap::Args)]
pub struct Whose {
    /// [default: the owner]
    #[arg(long)]
    pub user: Option<Handle>,
}

#[derive(clap::Args)]
pub struct LimitArgs {
    /// The most for one order, in yuan
    #[arg(long, value_name = "SUM")]
    order_max: Option<Money>,
    /// The most of the account in one instrument
    #[arg(long, value_name = "PERCENT")]
    position: Option<u8>,
    /// The day's loss at which purchases stop
    #[arg(long, value_name = "PERCENT")]
    daily_loss: Option<u8>,
    /// The most orders a day
    #[arg(long, value_name = "N")]
    orders_a_day: Option<u32>,
    #[command(flatten)]
    whose: Whose,
}

pub async fn paper(install: &Install, command: Paper) -> Result<Done> {
    let (app, by) = (&install.app, &install.actor().await?);
    let done = match command {
        Paper::Show(whose) => return show(install, whose, Tier::Paper).await,
        Paper::Open { cash, usdt, reset, whose } => {
            let sums = Currency::ALL.into_iter().zip([cash, usdt]);
            let sums = sums.filter_map(|(currency, sum)| Some((currency, sum?))).collect();
            app.orders
                .open_paper_account(by, &install.user_or_owner(whose.user).await?, sums, reset)
                .await?
        }
        Paper::Limits { limits, order_max_usdt } => {
            limits.set(install, Tier::Paper, order_max_usdt).await?
        }
        Paper::Commission { rate, minimum, whose } => {
            let user = install.user_or_owner(whose.user).await?;
            app.orders.set_commission(by, &user, Commission { rate, minimum }).await?
        }
    };
    Ok(install.show_done(&done))
}

pub async fn live(install: &Install, command: Live) -> Result<Done> {
    let done = match command {
        Live::Show(whose) => return show(install, whose, Tier::Live).await,
        Live::On(limits) => limits.set(install, Tier::Live, None).await?,
        Live::Off(whose) => {
            let user = install.user_or_owner(whose.user).await?;
            install.app.orders.turn_live_off(&install.actor().await?, &user).await?
        }
    };
    Ok(install.show_done(&done))
}

async fn show(install: &Install, whose: Whose, account: Tier) -> Result<Done> {
    let statement =
        install.app.orders.statement(&install.user_or_owner(whose.user).await?, account).await?;
    install.out.show(&statement, statement.lines().join("\n"));
    Ok(Done::Well)
}

impl LimitArgs {
    async fn set(
        self,
        install: &Install,
        account: Tier,
        order_max_usdt: Option<Money>,
    ) -> Result<String> {
        let Self {
            order_max,
            position: position_pct,
            daily_loss: daily_loss_pct,
            orders_a_day,
            whose,
        } = self;
        let change =
            LimitChange { order_max, order_max_usdt, position_pct, daily_loss_pct, orders_a_day };
        let (by, user) = (install.actor().await?, install.user_or_owner(whose.user).await?);
        Ok(install.app.orders.set_limits(&by, &user, account, change).await?)
    }
}
