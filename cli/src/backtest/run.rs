//! `panqian backtest`: runs here, with progress.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use panqian_api::backtest_page;
use panqian_domain::amount::{Money, Shares};
use panqian_domain::user::Handle;
use panqian_market::Origin;
use panqian_messages::report::SAMPLE_MARK;
use panqian_quant::backtest::{BacktestReport, Experiment, Period, Trade, Trial, UnfilledOrder};
use panqian_service::job_id::{JobId, Owner};
use panqian_service::market_view::MARKET_TIMEOUT;
use panqian_service::research::backtests::{BacktestSettings, Finished, StrategyKind};
use panqian_tools::symbol_list;
use rust_decimal::Decimal;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::install::Install;
use crate::output::{Done, table};

/// The terminal shows so many of the last trades. The page and `--json` have more.
const ROWS_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  panqian backtest 510300 --entry 'CROSS(MA(C,N),MA(C,60))' --exit 'C<MA(C,60)' --sweep N=5..30
  panqian backtest 510300 --strategy dca --amount 2000 --every week
  panqian backtest 510300 518880 --strategy rebalance --weights 60,40")]
pub struct Args {
    /// Codes or names. Several share one pool of cash
    #[arg(required = true, value_name = "SYMBOL")]
    symbols: Vec<String>,
    /// When to buy, as a 通达信 formula
    #[arg(
        long,
        value_name = "RULE",
        required_unless_present = "strategy",
        allow_hyphen_values = true
    )]
    entry: Option<String>,
    /// When to sell
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    exit: Option<String>,
    /// A ready strategy, in place of rules
    #[arg(long, value_parser = one_of::<StrategyKind>(&["rules", "hold", "dca", "rebalance"]))]
    strategy: Option<StrategyKind>,
    /// The first day; earlier bars only warm the indicators up
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The last day
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Starting cash [default: 1000000]; for dca, the most to pay in [default: no cap]
    #[arg(long, value_name = "N")]
    cash: Option<Money>,
    /// A parameter of the rules: N=20, or a range with both ends, N=5..60 or K=1..3:0.5
    #[arg(long, visible_alias = "param", value_name = "N=5..60")]
    sweep: Vec<String>,
    /// Buy this percentage of equity each time [default: an equal part for each symbol]
    #[arg(long, value_name = "PCT")]
    percent: Option<f64>,
    /// Spend this much each time, or each period of dca
    #[arg(long, value_name = "N")]
    amount: Option<Money>,
    /// Buy this many shares each time
    #[arg(long, value_name = "N")]
    shares: Option<Shares>,
    /// Sell after a close this many percent below the purchase price
    #[arg(long, value_name = "PCT")]
    stop_loss: Option<f64>,
    /// Sell after a close this many percent above it
    #[arg(long, value_name = "PCT")]
    take_profit: Option<f64>,
    /// The period of dca or rebalance [default: month]
    #[arg(long, value_parser = one_of::<Period>(&["week", "month", "quarter", "year"]))]
    every: Option<Period>,
    /// Percentages for rebalance, one for each symbol [default: equal]
    #[arg(long, value_name = "60,40", value_delimiter = ',')]
    weights: Vec<String>,
    /// The broker's rate [default: 0.00025; coins 0.001]
    #[arg(long, value_name = "RATE")]
    commission: Option<Decimal>,
    /// The least commission on a trade [default: 5; coins 0]
    #[arg(long, value_name = "N")]
    min_commission: Option<Money>,
    /// How far each fill is from the open, in basis points [default: 0]
    #[arg(long, value_name = "BPS")]
    slippage: Option<u16>,
    /// Where to write the page [default: backtest.html in the home]
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Whose console lists the result [default: the owner's]
    #[arg(long)]
    user: Option<Handle>,
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

#[derive(Serialize)]
struct Output<'a> {
    ok: bool,
    market: Origin,
    job_id: Option<JobId>,
    html: &'a Path,
    load_seconds: f64,
    engine_seconds: f64,
    #[serde(flatten)]
    report: &'a BacktestReport,
}

pub async fn run(install: &Install, args: Args) -> Result<Done> {
    let settings = BacktestSettings {
        symbols: args.symbols.iter().flat_map(|typed| symbol_list(typed)).collect(),
        entry: args.entry,
        exit: args.exit,
        strategy: args.strategy.unwrap_or_default(),
        from: args.from,
        to: args.to,
        cash: args.cash,
        sweep: args.sweep,
        percent: args.percent,
        amount: args.amount,
        shares: args.shares,
        stop_loss_pct: args.stop_loss,
        take_profit_pct: args.take_profit,
        every: args.every,
        weights: args.weights,
        commission: args.commission,
        min_commission: args.min_commission,
        slippage_bps: args.slippage,
    };
    let user = match args.user {
        Some(user) => Some(install.app.access.profile(&user).await?.user_id),
        None => install.app.access.owner().await?,
    };
    let read = async || install.app.markets.view(MARKET_TIMEOUT).await?.experiment(&settings).await;
    let (experiment, notes) = install.with_directory(read).await?;
    notes.iter().for_each(|note| eprintln!("{note}"));

    let Finished { report, load_seconds, engine_seconds } = compute(install, &experiment).await?;
    let home = install.local.as_ref().map_or(Path::new(""), |local| &local.home);
    let html = args.html.unwrap_or_else(|| home.join("backtest.html"));
    std::fs::write(&html, backtest_page::standalone(&report))
        .with_context(|| format!("cannot write {}", html.display()))?;
    let mut job_id = None;
    if let Some(user) = &user {
        let kept =
            install.app.backtests.keep_backtest(&Owner::from(user), experiment, &report).await;
        job_id = kept.inspect_err(|why| eprintln!("Not kept for the console: {why}")).ok();
    }
    let (market, report, html) = (install.app.markets.origin(), &report, &*html);
    let output = Output { ok: true, market, job_id, html, load_seconds, engine_seconds, report };
    install.out.show(&output, describe(&output));
    Ok(Done::Well)
}

async fn compute(install: &Install, experiment: &Experiment) -> Result<Finished> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}")?;
    let bar = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_message("Reading bars");
    let watch = move |done: usize, total: usize| {
        if bar.is_hidden() {
            return Ok(());
        }
        if done == 0 {
            bar.set_message("Testing");
            bar.set_length(total as u64);
        }
        bar.set_position(done as u64);
        Ok(())
    };
    Ok(install.app.backtests.backtest(experiment.clone(), Arc::new(watch)).await?)
}

fn describe(output: &Output) -> String {
    let BacktestReport { summary, trades, unfilled, .. } = output.report;
    let mut parts = vec![summary.lines().join("\n")];
    if output.market == Origin::Sample {
        parts.insert(0, format!("{SAMPLE_MARK}不是真实行情"));
    }
    let best = summary.sweep.as_ref().map_or(&[][..], |sweep| &sweep.best);
    parts.extend(last_rows("样本内最好的参数", Trial::HEADINGS, best, Trial::cells));
    parts.extend(last_rows("最近的成交", Trade::HEADINGS, trades, Trade::cells));
    parts.extend(last_rows(
        "最近未成交的委托",
        UnfilledOrder::HEADINGS,
        unfilled,
        UnfilledOrder::cells,
    ));
    let id = output.job_id.as_ref().map(|id| format!("\n编号：{id}")).unwrap_or_default();
    parts.push(format!("报告：{}{id}", output.html.display()));
    parts.join("\n\n")
}

fn last_rows<T, const N: usize>(
    title: &str,
    headings: [&str; N],
    rows: &[T],
    cells: fn(&T) -> [String; N],
) -> Option<String> {
    let last = rows[rows.len().saturating_sub(ROWS_SHOWN)..].iter().map(cells);
    (!rows.is_empty()).then(|| format!("{title}\n{}", table(headings, last)))
}
