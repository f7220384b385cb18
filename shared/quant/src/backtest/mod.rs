//! Backtests. A strategy decides at each close, and its orders meet the next open through the same
//! [`Rulebook`](panqian_domain::rules::Rulebook) as paper orders do.

mod engine;
pub mod metrics;
mod notes;
mod panel;
mod paper;
mod program;
mod report;
mod strategy;
mod sweep;
mod wording;

use panqian_domain::amount::Money;
use panqian_domain::calendar::Calendar;
use panqian_domain::exact::fen;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use self::engine::Run;
pub use self::metrics::{Drawdown, Metrics};
pub(crate) use self::notes::SAMPLE_MIN;
pub use self::panel::InstrumentHistory;
use self::panel::Panel;
pub use self::paper::{Instruction, StrategyAccount, StrategyPosition, next_orders};
use self::program::Program;
pub use self::program::{Size, TradeReason};
pub use self::report::{
    BacktestReport, BacktestSummary, Benchmark, FinalHolding, Point, Trade, UnfilledOrder,
};
pub use self::strategy::{Period, Rules, Sizing, Strategy, TradingPlan};
use self::sweep::ParameterGrid;
pub use self::sweep::{Axis, Sweep, Trial};
pub(crate) use self::wording::unsigned;
use crate::formula::Evaluator;

pub const CASH_MAX: i64 = 10_i64.pow(10);
/// Keeps a check quick. In a larger sweep, a bad run that it misses fails when its turn comes.
const RUNS_CHECKED: usize = 2_000;
/// Over all runs of a sweep.
const BARS_MAX: u64 = 10_u64.pow(10);

/// What is to be tested.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub strategy: Strategy,
    pub cash: Money,
    /// Earlier bars only warm the indicators up.
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub sweep: Vec<Axis>,
}

impl Experiment {
    /// Refuses whatever can be seen to be wrong without any bars.
    pub fn check(&self) -> Result<()> {
        let (program, grid) = self.compile()?;
        let spread = (0..grid.runs()).step_by(grid.runs().div_ceil(RUNS_CHECKED));
        spread.chain([grid.runs() - 1]).try_for_each(|run| program.check(&grid.values(run)))
    }

    fn compile(&self) -> Result<(Program<'_>, ParameterGrid<'_>)> {
        if !self.cash.is_positive() || self.cash > CASH_MAX.into() {
            return Err(invalid("初始资金应大于 0，且不超过一百亿"));
        }
        if let Some((from, to)) = self.from.zip(self.to).filter(|(from, to)| from >= to) {
            return Err(invalid(format!("起始日期 {from} 应早于结束日期 {to}")));
        }
        let grid = ParameterGrid::new(&self.strategy, &self.sweep)?;
        Ok((Program::new(&self.strategy, &grid.names())?, grid))
    }
}

/// Told the steps done and the steps in all, now and then. An error stops the work.
pub type ProgressCallback<'a> = &'a (dyn Fn(usize, usize) -> Result<()> + Sync);

/// An experiment with its bars laid out.
pub struct Backtest {
    experiment: Experiment,
    panel: Panel,
}

/// The engine's result, from which [`Backtest::report`] works.
pub struct BacktestResult {
    /// In a sweep, the run that was chosen.
    run: Run,
    /// With that run's parameters.
    strategy: Strategy,
    sweep: Option<Sweep>,
}

impl Backtest {
    /// `histories` has one entry for each of the strategy's symbols, in their order.
    pub fn new(
        experiment: Experiment,
        histories: &[InstrumentHistory],
        calendar: &Calendar,
    ) -> Result<Self> {
        let Experiment { strategy, from, to, .. } = &experiment;
        let panel = Panel::new(strategy, histories, *from, *to, calendar)?;
        panel.check_long_enough(histories)?;
        Ok(Self { experiment, panel })
    }

    /// Compiles the rules, computes their indicators, fills the orders and draws the equity curve.
    /// A sweep does so for each of its runs, on every core.
    pub fn run(&self, watch: ProgressCallback) -> Result<BacktestResult> {
        let ((program, grid), cash) = (self.experiment.compile()?, self.cash());
        if grid.runs() as u64 * self.panel.bars() > BARS_MAX {
            return Err(invalid("计算量超过一百亿根日线，请减少参数组合、标的或年数"));
        }
        let swept = grid.is_sweep().then(|| sweep::run(&self.panel, &program, &grid, cash, watch));
        let (chosen, sweep) = swept.transpose()?.unzip();
        let values = grid.values(chosen.unwrap_or(0));
        let step = |done| {
            if grid.is_sweep() { Ok(()) } else { watch(done, self.panel.symbols_bars.len()) }
        };
        let signals = program.signals(&self.panel, &values, &mut Evaluator::default(), 0, step)?;
        Ok(BacktestResult {
            run: engine::run(&self.panel, &program, &signals, cash),
            strategy: self.experiment.strategy.with_parameters(grid.named(&values)),
            sweep,
        })
    }

    fn cash(&self) -> i64 {
        fen(self.experiment.cash.decimal())
    }
}

#[cfg(test)]
mod tests;
