//! Every combination of some parameters. The best is chosen on the earlier days alone, so that the
//! later ones can judge it.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use panqian_domain::amount::Money;
use panqian_domain::exact::{Fen, money};
use panqian_domain::money::{Percent, parse_decimal};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::rules::Side;
use panqian_domain::text::{echo, fold};
use panqian_domain::time::Date;
use rayon::prelude::*;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::metrics::{median, percent};
use super::panel::Panel;
use super::program::Program;
use super::strategy::{Strategy, require};
use super::{ProgressCallback, engine};
use crate::formula::{Evaluator, parameter_name};

const RUNS_MAX: usize = 100_000;
const PARAMETERS_MAX: usize = 8;
const DAYS_MIN: usize = 10;
const IN_SAMPLE_TENTHS: usize = 7;
const LEADERS: usize = 5;
/// For each core's indicators, which its runs share.
const KEEP_BYTES: usize = 32 << 20;
/// Fewer runs than this would not repay computing the indicators again on another core.
const RUNS_A_TASK: usize = 16;

/// A parameter and its values, written `N=5`, `N=5..60` or `K=1.5..3:0.5`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    name: String,
    first: Decimal,
    step: Decimal,
    count: usize,
}

impl Axis {
    fn value(&self, index: usize) -> f64 {
        (self.first + self.step * Decimal::from(index)).as_f64()
    }
}

impl FromStr for Axis {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let read = |folded: &str| {
            let (name, range) = folded.split_once('=')?;
            let (range, step) = range.split_once(':').unwrap_or((range, "1"));
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            let [first, last, step] = [first, last, step].map(parse_decimal);
            let (first, step) = (first?, step.filter(|step| step.is_sign_positive())?);
            let span = last?.checked_sub(first).filter(|span| *span >= Decimal::ZERO)?;
            let count = span.checked_div(step)?.to_usize()?.checked_add(1)?;
            Some(Self { name: parameter_name(name)?, first, step, count })
        };
        read(&fold(text)).ok_or_else(|| {
            invalid(format!(
                "无法识别参数“{}”，请写成 N=20、N=5..60 或 K=1.5..3:0.5；名字不能是 O、H、L、C、V",
                echo(text)
            ))
        })
    }
}

/// Each parameter's values. A run is a number whose digits index them, the last parameter's lowest.
pub struct ParameterGrid<'a> {
    axes: Vec<(&'a String, Vec<f64>)>,
    runs: usize,
}

impl<'a> ParameterGrid<'a> {
    pub fn new(strategy: &'a Strategy, swept: &'a [Axis]) -> Result<Self> {
        let runs = swept.iter().fold(1, |runs: usize, axis| runs.saturating_mul(axis.count));
        if runs > RUNS_MAX {
            return Err(invalid(format!("参数组合有 {runs} 组，不能超过 {RUNS_MAX} 组")));
        }
        let fixed = strategy.rules().into_iter().flat_map(|rules| &rules.parameters);
        let values = |axis: &Axis| (0..axis.count).map(|index| axis.value(index)).collect();
        let axes: Vec<_> = (fixed.map(|(name, &value)| (name, vec![value])))
            .chain(swept.iter().map(|axis| (&axis.name, values(axis))))
            .collect();
        require(axes.len() <= PARAMETERS_MAX, "参数不能超过 8 个")?;
        let is_repeated = |index: usize| axes[..index].iter().any(|axis| axis.0 == axes[index].0);
        require(!(0..axes.len()).any(is_repeated), "同一个参数只能给一次")?;
        Ok(Self { axes, runs })
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    pub fn is_sweep(&self) -> bool {
        self.runs > 1
    }

    pub fn names(&self) -> Vec<String> {
        self.axes.iter().map(|&(name, _)| name.clone()).collect()
    }

    pub fn values(&self, run: usize) -> Vec<f64> {
        self.strides().map(|(values, stride)| values[run / stride % values.len()]).collect()
    }

    pub fn named(&self, values: &[f64]) -> BTreeMap<String, f64> {
        self.names().into_iter().zip(values.iter().copied()).collect()
    }

    /// The runs that differ from `run` by one step of one parameter.
    fn neighbours(&self, run: usize) -> impl Iterator<Item = usize> {
        self.strides().flat_map(move |(values, stride)| {
            let digit = run / stride % values.len();
            let lower = (digit > 0).then(|| run - stride);
            lower.into_iter().chain((digit + 1 < values.len()).then_some(run + stride))
        })
    }

    fn strides(&self) -> impl Iterator<Item = (&[f64], usize)> {
        self.axes.iter().scan(self.runs, |stride, (_, values)| {
            *stride /= values.len();
            Some((&values[..], *stride))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    pub runs: usize,
    /// 参数只按这一天及之前（样本内）的收益挑选，之后是样本外
    #[schemars(with = "String")]
    pub in_sample_to: Date,
    /// 样本内最好的几组，第一组即报告所用
    pub best: Vec<Trial>,
    /// 与第一组只差一档的参数
    pub neighbours: Vec<Trial>,
    /// 第一组在样本外的名次
    pub out_of_sample_rank: usize,
    pub median_in_sample_pct: Percent,
    pub median_out_of_sample_pct: Percent,
    pub mean_final_equity: Money,
    /// 所有组合的买入次数之和
    pub entries: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub parameters: BTreeMap<String, f64>,
    pub in_sample_pct: Percent,
    pub out_of_sample_pct: Percent,
    pub final_equity: Money,
}

/// All that is kept of a run. Growth is 1 for no change.
struct Score {
    growth_in: f64,
    growth_out: f64,
    final_equity: Fen,
    entries: usize,
}

/// Returns the chosen run too.
pub fn run(
    panel: &Panel,
    program: &Program,
    grid: &ParameterGrid,
    cash: Fen,
    watch: ProgressCallback,
) -> Result<(usize, Sweep)> {
    if panel.days.len() < DAYS_MIN {
        let why = format!("参数扫描要留出样本外区间，至少需要 {DAYS_MIN} 个交易日");
        return Err(Code::InsufficientHistory.because(why));
    }
    let (split, done) = (panel.days.len() * IN_SAMPLE_TENTHS / 10 - 1, AtomicUsize::new(0));
    let scores: Vec<Score> = (0..grid.runs)
        .into_par_iter()
        .with_min_len(RUNS_A_TASK)
        .map_init(Evaluator::default, |evaluator, run| {
            let done = done.fetch_add(1, Ordering::Relaxed);
            let step = |_| watch(done, grid.runs);
            let signals = program.signals(panel, &grid.values(run), evaluator, KEEP_BYTES, step)?;
            let run = engine::run(panel, program, &signals, cash);
            let bought = run.deals.iter().filter(|done| done.result.deal.side == Side::Buy);
            let final_equity = run.final_equity(panel);
            Ok(Score {
                growth_in: run.equity(split) / cash as f64,
                growth_out: final_equity as f64 / run.equity(split),
                entries: bought.count(),
                final_equity,
            })
        })
        .collect::<Result<_>>()?;

    let mut ranked = Vec::from_iter(0..grid.runs);
    ranked.sort_by(|&a, &b| scores[b].growth_in.total_cmp(&scores[a].growth_in));
    let trial = |run: usize| Trial {
        parameters: grid.named(&grid.values(run)),
        in_sample_pct: percent(scores[run].growth_in - 1.0),
        out_of_sample_pct: percent(scores[run].growth_out - 1.0),
        final_equity: money(scores[run].final_equity),
    };
    let median = |of: fn(&Score) -> f64| percent(median(scores.iter().map(of).collect()) - 1.0);
    let (chosen, runs) = (ranked[0], grid.runs);
    let ahead = scores.iter().filter(|score| score.growth_out > scores[chosen].growth_out);
    let total: Decimal = scores.iter().map(|score| Decimal::new(score.final_equity, 2)).sum();
    let sweep = Sweep {
        runs,
        in_sample_to: panel.days[split],
        best: ranked.iter().take(LEADERS).map(|&run| trial(run)).collect(),
        neighbours: grid.neighbours(chosen).map(trial).collect(),
        out_of_sample_rank: ahead.count() + 1,
        median_in_sample_pct: median(|score| score.growth_in),
        median_out_of_sample_pct: median(|score| score.growth_out),
        mean_final_equity: Money::new(total / Decimal::from(runs)),
        entries: scores.iter().map(|score| score.entries).sum(),
    };
    Ok((chosen, sweep))
}
