//! Backtests, run here or queued as jobs, and the signal's track record.

mod job;
mod queue;
mod results;
mod settings;
mod track_record;
mod worker;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use panqian_domain::refusal::{Refusal, Result};
use panqian_domain::symbol::Symbol;
use panqian_market::clock::Clock;
use panqian_quant::backtest::{Backtest, BacktestReport, Experiment, InstrumentHistory};
use panqian_store::{Store, internal};
use rayon::ThreadPool;
use tokio::sync::Mutex;

pub use self::job::{Details, Job, JobStatus, TRADES_KEPT, TradePage};
pub use self::queue::BacktestQueue;
pub use self::settings::{BacktestSettings, StrategyKind};
pub use self::track_record::{PushedCalls, TrackRecord};
use crate::bus::Bus;
use crate::market_view::{MarketView, Markets};
use crate::shutdown::Shutdown;

/// How long a backtest may wait for its bars.
const MARKET_TIMEOUT: Duration = Duration::from_secs(90);
const AT_ONCE: usize = 16;

/// See [`panqian_quant::backtest::Watch`].
pub type BacktestObserver = Arc<dyn Fn(usize, usize) -> Result<()> + Send + Sync>;

pub struct Finished {
    pub report: BacktestReport,
    /// Reading the bars and laying them out.
    pub load_seconds: f64,
    /// Rules, indicators, fills and equity curves, by the wall clock.
    pub engine_seconds: f64,
}

impl MarketView<'_> {
    /// All or nothing: a result without one of the symbols would answer another question.
    pub async fn histories(&self, symbols: &[Symbol]) -> Result<Vec<InstrumentHistory>> {
        let read = |symbol| async move {
            let named = |why: Refusal| Refusal { message: format!("{symbol}：{why}"), ..why };
            self.instrument_history(symbol).await.map_err(named)
        };
        futures::stream::iter(symbols.to_vec()).map(read).buffered(AT_ONCE).try_collect().await
    }
}

pub struct Backtests {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) markets: Arc<Markets>,
    pub(crate) backtest_queue_lock: Mutex<()>,
}

impl Backtests {
    /// Runs it in this process, on every core, and keeps nothing.
    pub async fn backtest(
        &self,
        experiment: Experiment,
        watch: BacktestObserver,
    ) -> Result<Finished> {
        self.backtest_on(None, experiment, watch).await
    }

    async fn backtest_on(
        &self,
        threads: Option<ThreadPool>,
        experiment: Experiment,
        watch: BacktestObserver,
    ) -> Result<Finished> {
        let (started, market_view) = (Instant::now(), self.markets.view(MARKET_TIMEOUT).await?);
        let histories = market_view.histories(&experiment.strategy.symbols).await?;
        let market = match experiment.strategy.currency() {
            "CNY" => market_view.instrument_history(Symbol::CSI_300).await.ok(),
            _ => None,
        };
        let calendar = market_view.calendar().clone();
        let compute = move || {
            let test = Backtest::new(experiment, &histories, &calendar)?;
            let loaded = Instant::now();
            let outcome = match threads {
                Some(threads) => threads.install(|| test.run(&*watch))?,
                None => test.run(&*watch)?,
            };
            let engine_seconds = loaded.elapsed().as_secs_f64();
            let market = market.as_ref().map(|history| ("沪深300（不含分红）", &history.series));
            let load_seconds = (loaded - started).as_secs_f64();
            Ok(Finished { report: test.report(outcome, market)?, load_seconds, engine_seconds })
        };
        tokio::task::spawn_blocking(compute).await.map_err(internal)?
    }
}
