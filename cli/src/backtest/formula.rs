//! `panqian formula`: what a rule sees at each close.

use anyhow::Result;
use panqian_quant::formula::{Columns, Evaluator, Formula, FormulaRole};
use panqian_service::delivery::SendOptions;
use serde_json::json;

use crate::install::Install;
use crate::output::{Done, table};

#[derive(clap::Args)]
pub struct Args {
    /// A code or a name
    symbol: String,
    /// In the 通达信 language, e.g. 'MACD.DIF' or 'CROSS(C,MA(C,20))'
    #[arg(allow_hyphen_values = true)]
    formula: String,
    /// How many of the newest bars to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    last: usize,
}

pub async fn run(install: &Install, args: Args) -> Result<Done> {
    let formula = Formula::parse(FormulaRole::Line, &args.formula, &[])?;
    let read = async || {
        let market_view = install.app.markets.view(SendOptions::UNHURRIED.timeout).await?;
        let resolved = market_view.resolve(&args.symbol).await?;
        resolved.note().inspect(|note| eprintln!("{note}"));
        market_view.instrument_history(resolved.instrument.symbol).await
    };
    let history = install.with_directory(read).await?;
    let columns =
        Columns::new(&history.series, history.series.bars().len().saturating_sub(args.last))?;
    let values = Evaluator::default().values(&formula, &columns, &[])?;

    let days = columns.bars().iter().zip(values.iter());
    let days = days.skip(values.len().saturating_sub(args.last));
    let shown = |value: f64| if value.is_nan() { "—".to_owned() } else { format!("{value:.3}") };
    let (symbol, source) = (history.series.symbol(), history.source);
    let rows = days.clone().map(|(bar, &value)| [bar.date.to_string(), shown(value)]);
    let text =
        format!("{} {symbol}（来源：{source}）\n{}", history.name, table(["日期", "值"], rows));
    let values: Vec<_> =
        days.map(|(bar, value)| json!({"date": bar.date, "value": value})).collect();
    install
        .out
        .show(json!({"symbol": symbol, "source": source, "values": values}), text.trim_start());
    Ok(Done::Well)
}
