//! A strategy, compiled: at which closes it acts, and what it orders then.
//! Backtests and paper trading both ask here, so they cannot disagree.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::exact::{Fen, Parts, fen};
use panqian_domain::money::Price;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::{BuyingPower, Rulebook, Side, TradingSession};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::panel::{Panel, SymbolBars};
use super::strategy::{Rules, Sizing, Strategy, TradingPlan};
use crate::formula::{Evaluator, Formula, FormulaRole, Truths};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TradeReason {
    Entry,
    Exit,
    StopLoss,
    TakeProfit,
    Instalment,
    Rebalance,
}

impl TradeReason {
    /// A sale of the whole position, which is tried again each day until it fills.
    pub fn is_exit(self) -> bool {
        matches!(self, Self::Exit | Self::StopLoss | Self::TakeProfit)
    }
}

/// An order's size, which the open turns into shares.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size<M = Money, S = Shares> {
    /// What this buys, fees included.
    Budget(M),
    /// This many, or as many as the cash or the position allows.
    UpTo(S),
    All,
}

impl Size<Fen, Parts> {
    #[inline]
    pub(super) fn parts(
        self,
        side: Side,
        book: &Rulebook,
        open: TradingSession,
        buying_power: BuyingPower<Fen, Parts>,
    ) -> Parts {
        let most = |budget: Fen| match side {
            Side::Buy => book.parts_within(budget.min(buying_power.cash), open),
            Side::Sell => buying_power.held,
        };
        match self {
            Self::Budget(budget) => most(budget),
            Self::UpTo(parts) => parts.min(most(Fen::MAX)),
            Self::All => most(Fen::MAX),
        }
    }
}

/// A position, and its first purchase.
#[derive(Clone, Copy)]
pub struct OpenPosition {
    pub held: Parts,
    pub bar: usize,
    pub price: Price,
}

/// The deciding close, and the price from which the next open moves.
pub struct DecidingClose<Reference> {
    pub close: Price,
    pub reference: Reference,
}

pub struct RuleSignals {
    /// Or the first bar of each period.
    entry: Truths,
    exit: Option<Truths>,
}

impl RuleSignals {
    pub fn at(&self, bar: usize) -> (bool, bool) {
        (self.entry.holds(bar), self.exit.as_ref().is_some_and(|exit| exit.holds(bar)))
    }
}

pub struct Program<'a> {
    strategy: &'a Strategy,
    entry: Option<Formula>,
    exit: Option<Formula>,
    /// The plan's fixed sum for one purchase, if it has one.
    amount: Fen,
}

impl<'a> Program<'a> {
    pub fn new(strategy: &'a Strategy, parameters: &[String]) -> Result<Self> {
        strategy.check_terms()?;
        let parse = |role, text: Option<&String>| {
            text.map(|text| Formula::parse(role, text, parameters)).transpose()
        };
        let program = Self {
            strategy,
            entry: parse(FormulaRole::Entry, strategy.rules().map(|rules| &rules.entry))?,
            exit: parse(FormulaRole::Exit, strategy.rules().and_then(|rules| rules.exit.as_ref()))?,
            amount: match strategy.plan {
                TradingPlan::Rules(Rules { sizing: Sizing::Amount(amount), .. }) => {
                    fen(amount.decimal())
                }
                TradingPlan::Dca { amount, .. } => {
                    fen(amount.decimal()) / strategy.symbols.len() as Fen
                }
                _ => 0,
            },
        };
        let is_used = |index| program.formulas().any(|formula| formula.uses_parameter(index));
        match (0..parameters.len()).find(|&index| !is_used(index)) {
            Some(index) => {
                Err(Code::BadRule.because(format!("规则里没有用到参数 {}", parameters[index])))
            }
            None => Ok(program),
        }
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.entry.iter().chain(&self.exit)
    }

    pub fn check(&self, parameters: &[f64]) -> Result<()> {
        self.formulas().try_for_each(|formula| formula.check(parameters))
    }

    /// For each symbol. `evaluator` keeps up to `keep_bytes` of indicators for later calls.
    pub fn signals<'s>(
        &self,
        panel: &'s Panel,
        parameters: &[f64],
        evaluator: &mut Evaluator<'s>,
        keep_bytes: usize,
        on_step: impl Fn(usize) -> Result<()>,
    ) -> Result<Vec<RuleSignals>> {
        let signals = |(done, symbol_bars): (usize, &'s SymbolBars)| {
            on_step(done)?;
            evaluator.keep_within(keep_bytes);
            let mut truths = |formula: &Option<Formula>| {
                formula.as_ref().map(|of| evaluator.truths(of, &symbol_bars.columns, parameters))
            };
            let entry = truths(&self.entry).unwrap_or_else(|| Ok(self.schedule(symbol_bars)))?;
            Ok(RuleSignals { entry, exit: truths(&self.exit).transpose()? })
        };
        panel.symbols_bars.iter().enumerate().map(signals).collect()
    }

    fn schedule(&self, symbol_bars: &SymbolBars) -> Truths {
        let bars = symbol_bars.columns.bars();
        let is_due = |bar: usize| match self.strategy.plan {
            TradingPlan::Dca { every, .. } | TradingPlan::Rebalance { every, .. }
                if bar > symbol_bars.start =>
            {
                every.of(bars[bar].date) != every.of(bars[bar - 1].date)
            }
            _ => true,
        };
        (0..bars.len()).map(is_due).collect()
    }

    /// The first close from the bar at `from` on at which it orders something, and why.
    #[inline]
    pub fn next(
        &self,
        symbol_bars: &SymbolBars,
        signals: &RuleSignals,
        open_position: Option<OpenPosition>,
        from: usize,
    ) -> Option<(usize, TradeReason)> {
        let entry = |reason| Some((signals.entry.next(from)?, reason));
        match (&self.strategy.plan, open_position) {
            (TradingPlan::Rules(_) | TradingPlan::Hold, None) => entry(TradeReason::Entry),
            (TradingPlan::Rules(rules), Some(open_position)) => {
                first_exit(rules, symbol_bars, signals, open_position)
                    .map(|(bar, why)| (bar.max(from), why))
            }
            (TradingPlan::Hold, Some(_)) => None,
            (TradingPlan::Dca { .. }, _) => entry(TradeReason::Instalment),
            (TradingPlan::Rebalance { .. }, None) => Some((from, TradeReason::Rebalance)),
            (TradingPlan::Rebalance { .. }, Some(_)) => entry(TradeReason::Rebalance),
        }
    }

    /// What it orders for the symbol at `index`, for a `reason` that [`Self::next`] gave.
    /// `equity` is that of the deciding close.
    #[inline]
    pub fn order(
        &self,
        index: usize,
        book: &Rulebook,
        reason: TradeReason,
        held: Parts,
        DecidingClose { close, reference }: DecidingClose<impl FnOnce() -> Option<Price>>,
        equity: impl FnOnce() -> Fen,
    ) -> Option<(Side, Size<Fen, Parts>)> {
        let count = self.strategy.symbols.len() as Fen;
        let percent_of = |equity: Fen, percent: f64| (equity as f64 * percent / 100.0) as Fen;
        // Shares that were counted at the close would be other shares after a split.
        let is_split = |after: &Price| (after.units() - close.units()).abs() * 20 > close.units();
        let parts_worth =
            |sum| book.parts_worth(sum, reference().filter(is_split).unwrap_or(close));
        let size = match &self.strategy.plan {
            _ if reason.is_exit() => return Some((Side::Sell, Size::All)),
            TradingPlan::Dca { .. }
            | TradingPlan::Rules(Rules { sizing: Sizing::Amount(_), .. }) => {
                Size::Budget(self.amount)
            }
            TradingPlan::Hold | TradingPlan::Rules(Rules { sizing: Sizing::Equal, .. }) => {
                Size::Budget(equity() / count)
            }
            TradingPlan::Rules(Rules { sizing: Sizing::Percent(percent), .. }) => {
                Size::UpTo(parts_worth(percent_of(equity(), *percent)))
            }
            TradingPlan::Rules(Rules { sizing: Sizing::Shares(shares), .. }) => {
                Size::UpTo(book.parts(*shares))
            }
            TradingPlan::Rebalance { weights, .. } => {
                let weight = weights.get(index).copied().unwrap_or(100.0 / count as f64);
                let short = percent_of(equity(), weight) - book.worth(held, close);
                match parts_worth(short.abs()) {
                    0 if held > 0 => return None,
                    excess if short < 0 => return Some((Side::Sell, Size::UpTo(excess))),
                    _ => Size::Budget(short),
                }
            }
        };
        Some((Side::Buy, size))
    }
}

#[inline]
fn first_exit(
    rules: &Rules,
    symbol_bars: &SymbolBars,
    signals: &RuleSignals,
    open_position: OpenPosition,
) -> Option<(usize, TradeReason)> {
    let by_rule = signals.exit.as_ref().and_then(|exit| exit.next(open_position.bar));
    let by_rule = by_rule.map(|bar| (bar, TradeReason::Exit));
    if rules.stop_loss_pct.is_none() && rules.take_profit_pct.is_none() {
        return by_rule;
    }
    // On adjusted closes, so that a dividend trips no stop. A close on the level itself counts.
    let paid = f64::from(open_position.price) * symbol_bars.columns.factor(open_position.bar);
    let level = |percent: f64| paid * (1.0 + percent / 100.0 - percent.signum() * 1e-11);
    let floor = rules.stop_loss_pct.map_or(0.0, |percent| level(-percent));
    let ceiling = rules.take_profit_pct.map_or(f64::INFINITY, level);
    let closes = symbol_bars.columns.closes();
    let stopped = |bar: usize| match closes[bar] {
        close if close <= floor => Some((bar, TradeReason::StopLoss)),
        close if close >= ceiling => Some((bar, TradeReason::TakeProfit)),
        _ => None,
    };
    (open_position.bar..by_rule.map_or(closes.len(), |(bar, _)| bar + 1))
        .find_map(stopped)
        .or(by_rule)
}
