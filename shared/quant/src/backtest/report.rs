//! What a backtest found.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::exact::{Fen, money};
use panqian_domain::money::{Percent, Price};
use panqian_domain::refusal::Result;
use panqian_domain::rules::{Side, Unfilled};
use panqian_domain::series::Series;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::engine::{self, Attempt, ExecutedTrade, Run};
use super::metrics::{Metrics, drawdowns, hundredths, mean, percent, ratio};
use super::panel::{Panel, SymbolBars};
use super::program::{Program, TradeReason};
use super::strategy::{Strategy, TradingPlan};
use super::sweep::Sweep;
use super::{Backtest, BacktestResult, CASH_MAX, notes};
use crate::formula::Evaluator;
use crate::signal::DAYS_A_YEAR;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BacktestReport {
    #[serde(flatten)]
    pub summary: BacktestSummary,
    /// With the parameters that a sweep chose.
    pub strategy: Strategy,
    pub holdings: Vec<FinalHolding>,
    pub trades: Vec<Trade>,
    pub unfilled: Vec<UnfilledOrder>,
    pub curve: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BacktestSummary {
    pub title: String,
    #[schemars(with = "String")]
    pub from: Date,
    #[schemars(with = "String")]
    pub to: Date,
    pub currency: String,
    /// 初始资金；定投为累计投入
    pub paid_in: Money,
    pub final_equity: Money,
    pub return_pct: Percent,
    #[serde(flatten)]
    pub metrics: Metrics,
    pub trade_count: usize,
    pub unfilled_count: usize,
    /// 已清仓的买卖次数，胜率按它计算
    pub round_trips: usize,
    pub win_rate_pct: Option<Percent>,
    pub profit_factor: Option<f64>,
    /// 平均仓位
    pub exposure_pct: Option<Percent>,
    /// 年换手倍数
    pub turnover: Option<f64>,
    pub fees: Money,
    pub dividends: Money,
    pub benchmarks: Vec<Benchmark>,
    pub sweep: Option<Sweep>,
    /// 所有参数组合合计处理的日线数
    pub bars: u64,
    pub warnings: Vec<String>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Benchmark {
    pub name: String,
    pub return_pct: Percent,
    pub max_drawdown_pct: Percent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trade {
    #[schemars(with = "String")]
    pub date: Date,
    pub symbol: Symbol,
    pub side: Side,
    pub shares: Shares,
    pub price: Price,
    pub fees: Money,
    pub reason: TradeReason,
    /// 清仓时这笔买卖的盈亏，含费用和分红
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gain: Option<Money>,
}

/// An order that did not fill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnfilledOrder {
    #[schemars(with = "String")]
    pub date: Date,
    pub symbol: Symbol,
    pub side: Side,
    pub why: String,
}

/// What is held at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FinalHolding {
    pub symbol: Symbol,
    pub name: String,
    pub shares: Shares,
    pub price: Price,
    /// 这个价格的日期；早于 to 表示停牌或没有数据
    #[schemars(with = "String")]
    pub as_of: Date,
    pub value: Money,
}

/// One day's close.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub date: Date,
    pub equity: f64,
    /// What buying and holding would have come to, or for instalments what had been paid in.
    pub baseline: f64,
    pub drawdown_pct: f64,
}

/// A run by day, counting only the money that the plan has put in.
struct Curve {
    paid_in: Vec<Fen>,
    equity: Vec<f64>,
    growth: Vec<f64>,
}

impl Curve {
    fn of(panel: &Panel, run: &Run, plan: &TradingPlan, cash: Fen) -> Self {
        let pays_as_it_goes = matches!(plan, TradingPlan::Dca { .. });
        let mut deals = run.deals.iter().filter(|_| pays_as_it_goes).peekable();
        let paid_in = if pays_as_it_goes { 0 } else { cash };
        let mut curve =
            Self { paid_in: vec![paid_in], equity: vec![paid_in as f64], growth: vec![1.0] };
        for day in 1..panel.days.len() {
            let (mut spent, mut bought) = (0, 0.0);
            while let Some(done) = deals.next_if(|done| done.day as usize == day) {
                spent -= done.result.deal.cash();
                bought += panel.symbols_bars[usize::from(done.symbol_bars)]
                    .value(done.result.deal.parts, day);
            }
            let paid_in = cash.min(curve.paid_in[day - 1] + spent);
            let equity = run.equity(day) - (cash - paid_in) as f64;
            // Chained at the deposit, which has no part in what the older money made that day.
            let after_deposit = equity - bought + spent as f64;
            let before_deposit = after_deposit - (paid_in - curve.paid_in[day - 1]) as f64;
            let steps =
                [ratio(before_deposit, curve.equity[day - 1]), ratio(equity, after_deposit)];
            curve.growth.push(curve.growth[day - 1] * steps.into_iter().flatten().product::<f64>());
            curve.paid_in.push(paid_in);
            curve.equity.push(equity);
        }
        curve
    }
}

impl Backtest {
    /// `index` is the market to compare with, and its name.
    pub fn report(
        &self,
        outcome: BacktestResult,
        index: Option<(&str, &Series)>,
    ) -> Result<BacktestReport> {
        let (BacktestResult { run, strategy, sweep }, days) = (outcome, &self.panel.days);
        let (curve, last) =
            (Curve::of(&self.panel, &run, &strategy.plan, self.cash()), days.len() - 1);
        let paid_in = curve.paid_in[last];
        let final_equity = run.final_equity(&self.panel) - (self.cash() - paid_in);
        let days_a_year = days_a_year(&strategy);
        let held = self.buy_and_hold()?;
        let market = index.and_then(|(name, index)| market(name, index, days));

        let deals = || run.deals.iter().map(|done| &done.result);
        let gains: Vec<f64> = deals().filter_map(|dealt| Some(dealt.gain? as f64)).collect();
        let (wins, losses): (Vec<f64>, Vec<f64>) = gains.iter().partition(|&&gain| gain > 0.0);
        let traded: f64 = deals().map(|dealt| dealt.deal.gross as f64).sum();
        let shares = run.invested.iter().zip(&curve.equity).filter_map(|(&a, &b)| ratio(a, b));
        let shares: Vec<f64> = shares.collect();
        let holdings: Vec<_> = (self.panel.symbols_bars.iter().zip(&run.held))
            .filter_map(|(symbol_bars, &held)| self.holding(symbol_bars, held))
            .collect();
        let summary = BacktestSummary {
            title: notes::title(&self.panel, &strategy),
            from: days[0],
            to: days[last],
            currency: strategy.currency().to_owned(),
            paid_in: money(paid_in),
            final_equity: money(final_equity),
            return_pct: percent(ratio(final_equity as f64, paid_in as f64).unwrap_or(1.0) - 1.0),
            metrics: Metrics::of(days, &curve.growth, days_a_year),
            trade_count: run.deals.len(),
            unfilled_count: run.misses.len(),
            round_trips: gains.len(),
            win_rate_pct: ratio(wins.len() as f64, gains.len() as f64).map(percent),
            profit_factor: ratio(wins.iter().sum::<f64>().abs(), -losses.iter().sum::<f64>())
                .map(hundredths),
            exposure_pct: ratio(shares.iter().sum(), shares.len() as f64).map(percent),
            turnover: ratio(traded / 2.0 * days_a_year / last as f64, mean(&curve.equity))
                .map(hundredths),
            fees: money(deals().map(|dealt| dealt.deal.fees()).sum()),
            dividends: money(run.dividends),
            warnings: notes::warnings(self, &run, &holdings, gains.len(), market.is_some())?,
            benchmarks: [benchmark("买入持有", &held)].into_iter().chain(market).collect(),
            bars: self.panel.bars() * sweep.as_ref().map_or(1, |sweep| sweep.runs as u64),
            assumptions: notes::assumptions(&self.panel, &strategy),
            sweep,
        };
        let is_dca = matches!(strategy.plan, TradingPlan::Dca { .. });
        let point = |(day, fall): (usize, f64)| Point {
            date: days[day],
            equity: curve.equity[day].round() / 100.0,
            baseline: if is_dca { curve.paid_in[day] as f64 } else { held[day].round() } / 100.0,
            drawdown_pct: hundredths(fall * 100.0),
        };
        Ok(BacktestReport {
            curve: drawdowns(&curve.growth).enumerate().map(point).collect(),
            trades: run.deals.iter().map(|done| self.trade(done)).collect(),
            unfilled: run.misses.iter().map(|missed| self.miss(missed)).collect(),
            summary,
            strategy,
            holdings,
        })
    }

    /// Its equity by day, under the same rules and costs. Where the cash buys no lot, it would wait
    /// for a low price, so it is run with plenty and scaled down.
    fn buy_and_hold(&self) -> Result<Vec<f64>> {
        let strategy = Strategy { plan: TradingPlan::Hold, ..self.experiment.strategy.clone() };
        let program = Program::new(&strategy, &[])?;
        let signals =
            program.signals(&self.panel, &[], &mut Evaluator::default(), 0, |_| Ok(()))?;
        let with = |cash| (engine::run(&self.panel, &program, &signals, cash), cash);
        let (run, cash) = Some(with(self.cash()))
            .filter(|(run, _)| run.unaffordable() == 0)
            .unwrap_or_else(|| with(CASH_MAX * 100));
        let scale = self.cash() as f64 / cash as f64;
        Ok((0..run.idle.len()).map(|day| run.equity(day) * scale).collect())
    }

    fn holding(&self, symbol_bars: &SymbolBars, held: i128) -> Option<FinalHolding> {
        let last = symbol_bars.last_bar().filter(|_| held > 0)?;
        Some(FinalHolding {
            symbol: symbol_bars.instrument.symbol,
            name: symbol_bars.instrument.name.clone(),
            shares: symbol_bars.book.shares(held),
            price: last.close,
            as_of: last.date,
            value: money(symbol_bars.book.worth(held, last.close)),
        })
    }

    fn trade(&self, done: &Attempt<ExecutedTrade>) -> Trade {
        let (symbol_bars, ExecutedTrade { deal, gain }) =
            (&self.panel.symbols_bars[usize::from(done.symbol_bars)], &done.result);
        Trade {
            date: self.panel.days[done.day as usize],
            symbol: symbol_bars.instrument.symbol,
            side: deal.side,
            shares: symbol_bars.book.shares(deal.parts),
            price: deal.price,
            fees: money(deal.fees()),
            reason: done.reason,
            gain: gain.map(money),
        }
    }

    fn miss(&self, missed: &Attempt<(Side, Unfilled)>) -> UnfilledOrder {
        UnfilledOrder {
            date: self.panel.days[missed.day as usize],
            symbol: self.panel.symbols_bars[usize::from(missed.symbol_bars)].instrument.symbol,
            side: missed.result.0,
            why: match missed.result.1 {
                Unfilled::NoShares => "可用的资金不足一手".to_owned(),
                why => why.to_string(),
            },
        }
    }
}

pub(super) fn days_a_year(strategy: &Strategy) -> f64 {
    if strategy.symbols[0].is_on_exchange() { DAYS_A_YEAR } else { 365.0 }
}

fn benchmark(name: &str, levels: &[f64]) -> Benchmark {
    Benchmark {
        name: name.to_owned(),
        return_pct: percent(levels[levels.len() - 1] / levels[0] - 1.0),
        max_drawdown_pct: percent(drawdowns(levels).fold(0.0, f64::max)),
    }
}

/// An index over `days`. Data that falls a few days short serves, under its own dates.
fn market(name: &str, index: &Series, days: &[Date]) -> Option<Benchmark> {
    let (from, to) = (*days.first()?, *days.last()?);
    let bars: Vec<_> = index.bars().iter().filter(|bar| (from..=to).contains(&bar.date)).collect();
    let (first, last) = (bars.first()?.date, bars.last()?.date);
    let name = match (first, last) == (from, to) {
        true => name.to_owned(),
        false if bars.len() * 100 >= days.len() * 99 => format!("{name}，{first} 至 {last}"),
        false => return None,
    };
    Some(benchmark(&name, &bars.iter().map(|bar| bar.close.into()).collect::<Vec<_>>()))
}
