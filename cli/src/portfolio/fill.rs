//! `panqian portfolio fill`.

use anyhow::{Context, Result, ensure};
use panqian_books::portfolio::dca::purchase;
use panqian_domain::amount::{Money, Shares};
use panqian_domain::money::Price;
use panqian_domain::rules::Side;
use panqian_domain::time::{Date, parse_date};
use panqian_domain::user::Handle;
use panqian_service::portfolio::RecordedTrade;
use panqian_store::ids::random_id;
use rust_decimal::Decimal;

use super::show;
use crate::install::Install;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[arg(value_parser = ["buy", "sell"])]
    side: String,
    symbol: String,
    /// The price, or a fund's value on its dealing day
    #[arg(long, value_parser = |text: &str| Price::parse(text).context("give a number above 0"))]
    price: Price,
    #[arg(long, required_unless_present = "amount", requires = "fees")]
    shares: Option<Shares>,
    /// All fees, in yuan
    #[arg(long, requires = "shares")]
    fees: Option<Money>,
    /// For a fund that was bought by amount: what was paid, fee included
    #[arg(long, conflicts_with = "shares", requires = "fee_rate")]
    amount: Option<Money>,
    /// The purchase fee in percent, such as 0.12
    #[arg(long, value_parser = super::percent, requires = "amount")]
    fee_rate: Option<Decimal>,
    /// The day of the trade, or on which a fund's shares were confirmed [default: today]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Needed where there are several, and none or more than one holds it
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
}

pub async fn run(Install { app, out, .. }: &Install, user: &Handle, args: Args) -> Result<()> {
    let instrument = app.portfolios.own_instrument(user, &args.symbol).await?;
    let side = if args.side == "buy" { Side::Buy } else { Side::Sell };
    let (shares, charged) = match args.amount.zip(args.fee_rate) {
        Some((amount, rate)) => {
            ensure!(side == Side::Buy, "a sale takes --shares and --fees");
            purchase(amount, rate / Decimal::ONE_HUNDRED, args.price)
        }
        None => (args.shares.unwrap_or_default(), args.fees.unwrap_or_default()),
    };
    // What the rounding of units leaves was paid too.
    let fees = args.amount.map_or(charged, |amount| amount - shares.at(args.price));
    let word = if side == Side::Buy { "买入" } else { "卖出" };
    let recorded = format!(
        "已记录：{word} {instrument}，数量 {shares}，价格 {}，费用 {charged} 元",
        args.price
    );
    let fill = RecordedTrade {
        id: random_id(),
        account: args.account.unwrap_or_default(),
        symbol: instrument.symbol,
        name: instrument.name,
        date: args.date.unwrap_or(app.clock.now().date()),
        ordered_at: None,
        price: args.price,
        side,
        shares,
        fees,
    };
    let published = app.portfolios.record_trade(user, fill).await?;
    out.show(published.to_json()?, format!("{recorded}\n{}", show::whole(&published.report)));
    Ok(())
}
