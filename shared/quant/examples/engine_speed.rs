//! Times the engine alone and with its layout, warm, as the peers are timed.
//! `tests/peers/backtest/run` runs it.
//!
//! Usage: `engine_speed FOLDER`, a folder of the bars that `bench.py gen` writes.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use panqian_domain::calendar::Calendar;
use panqian_domain::money::{Price, Traded};
use panqian_domain::quote::Source;
use panqian_domain::rules::{Costs, Side};
use panqian_domain::series::{Bar, Series};
use panqian_quant::backtest::{
    Backtest, BacktestReport, Experiment, InstrumentHistory, Rules, Sizing, Strategy, TradingPlan,
};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The same as the CLI's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TIME_FOR_EACH: Duration = Duration::from_millis(500);
const REPEATS_MIN: usize = 5;

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).ok_or("usage: engine_speed FOLDER")?;
    let mut paths: Vec<_> = std::fs::read_dir(folder)?.flatten().map(|file| file.path()).collect();
    paths.sort();
    let histories = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let (first, million) = (&histories[..1], 1_000_000);

    let cross = rules("CROSS(MA(C,5),MA(C,20))", "MA(C,5)<=MA(C,20)");
    time("single", first, cross.clone(), million, &[])?;
    let swept = rules("CROSS(MA(C,F),MA(C,S))", "MA(C,F)<=MA(C,S)");
    time("sweep", first, swept, million, &["F=2..21", "S=22..71"])?;
    let staked = Rules { sizing: Sizing::Amount(100_000.into()), ..cross.clone() };
    time("portfolio", &histories, staked, 200_000 * histories.len() as i64, &[])?;

    let stops = Rules { stop_loss_pct: Some(5.0), take_profit_pct: Some(15.0), ..cross };
    for (name, rules) in [
        ("cross with stops", stops),
        ("MACD", rules("CROSS(MACD.DIF,MACD.DEA)", "CROSS(MACD.DEA,MACD.DIF)")),
        ("RSI", rules("RSI(C,14)<30", "RSI(C,14)>70")),
        ("KDJ", rules("CROSS(KDJ.K,KDJ.D) AND KDJ.D<30", "KDJ.J>100")),
        ("Bollinger", rules("C<BOLL.LB", "C>BOLL.BOLL")),
        ("breakout on volume", rules("C>REF(HHV(H,20),1) AND V>MA(V,5)", "C<REF(LLV(L,10),1)")),
        ("score", rules("SCORE>=70", "SCORE<=30")),
    ] {
        time(name, first, rules, million, &[])?;
    }
    Ok(())
}

fn rules(entry: &str, exit: &str) -> Rules {
    Rules { entry: entry.to_owned(), exit: Some(exit.to_owned()), ..Rules::default() }
}

fn time(
    workload: &str,
    histories: &[InstrumentHistory],
    rules: Rules,
    cash: i64,
    sweep: &[&str],
) -> Result<()> {
    let symbols = histories.iter().map(|history| history.series.symbol()).collect();
    let experiment = Experiment {
        strategy: Strategy { symbols, plan: TradingPlan::Rules(rules), costs: Costs::default() },
        cash: cash.into(),
        from: None,
        to: None,
        sweep: sweep.iter().map(|axis| Ok(axis.parse()?)).collect::<Result<_>>()?,
    };
    let lay_out = || Backtest::new(experiment.clone(), histories, &Calendar::default());
    let run = |test: &Backtest| test.run(&|_, _| Ok(()));
    let test = lay_out()?;
    let BacktestReport { summary, trades, .. } = test.report(run(&test)?, None)?;

    let engine = median_time(|| Ok(run(&test)?))?;
    let whole = median_time(|| Ok(run(&lay_out()?)?))?;
    let a_bar = |time: Duration| time.as_secs_f64() * 1e9 / summary.bars as f64;
    let entries = trades.iter().filter(|trade| trade.side == Side::Buy).count();
    let (entries, final_equity) = (summary.sweep.as_ref())
        .map_or((entries, summary.final_equity), |sweep| (sweep.entries, sweep.mean_final_equity));
    let line = json!({
        "workload": workload,
        "ns_per_bar": a_bar(engine),
        "with_layout_ns_per_bar": a_bar(whole),
        "entries": entries,
        "final_equity": final_equity,
    });
    println!("{line}");
    Ok(())
}

fn median_time<T>(work: impl Fn() -> Result<T>) -> Result<Duration> {
    let (mut times, started) = (Vec::new(), Instant::now());
    while times.len() < REPEATS_MIN || started.elapsed() < TIME_FOR_EACH {
        let started = Instant::now();
        std::hint::black_box(work()?);
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

fn read(path: &Path) -> Result<InstrumentHistory> {
    let bar = |line: &str| {
        let cells: [&str; 7] = line.split(',').collect::<Vec<_>>().try_into().ok()?;
        let [open, high, low, close] = [1, 2, 3, 4].map(|column| Price::parse(cells[column]));
        let [volume, amount] = [5, 6].map(|column| Traded::parse(cells[column], 1));
        let date = cells[0].parse().ok()?;
        Some(Bar { date, open: open?, high: high?, low: low?, close: close?, volume, amount })
    };
    let bars = std::fs::read_to_string(path)?.lines().skip(1).map(bar).collect::<Option<_>>();
    let symbol = path.file_stem().unwrap_or_default().to_string_lossy().parse()?;
    let series = Series::new(symbol, bars.ok_or("a row is not a bar")?)?.with_actions(Vec::new());
    Ok(InstrumentHistory { series, name: String::new(), source: Source::Folder })
}
