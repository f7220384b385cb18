//! What a strategy orders now, for trading it one day at a time.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::calendar::Calendar;
use panqian_domain::exact::{fen, money};
use panqian_domain::money::Price;
use panqian_domain::refusal::Result;
use panqian_domain::rules::{BuyingPower, Rulebook, Side, TradingSession};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use super::engine::equity_at;
use super::panel::{InstrumentHistory, Panel, SymbolBars};
use super::program::{DecidingClose, OpenPosition, Program, Size, TradeReason};
use super::strategy::Strategy;
use super::sweep::ParameterGrid;
use crate::formula::Evaluator;

/// What a strategy holds of one symbol.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StrategyPosition {
    pub shares: Shares,
    /// The day and price of the fill that opened it, as they were: no action changes them.
    pub opened_on: Date,
    pub opened_at: Price,
}

/// A strategy's account at the close of `day`.
#[derive(Clone, Copy, Debug)]
pub struct StrategyAccount<'a> {
    /// The first close at which it decided, which is a backtest's `from`.
    pub since: Date,
    pub day: Date,
    pub cash: Money,
    /// One for each of the strategy's symbols, in their order.
    pub positions: &'a [Option<StrategyPosition>],
    /// For each of them, the price from which the exchange has it move at the next open.
    pub references: &'a [Option<Price>],
}

/// A market order for the next open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub symbol: Symbol,
    pub side: Side,
    pub size: Size,
    pub reason: TradeReason,
}

impl Instruction {
    /// Its shares at `open`, given what the account has by then. Zero if not one lot can be had.
    pub fn shares(
        &self,
        book: &Rulebook,
        open: TradingSession,
        buying_power: BuyingPower,
    ) -> Shares {
        let size = match self.size {
            Size::Budget(budget) => Size::Budget(fen(budget.decimal())),
            Size::UpTo(shares) => Size::UpTo(book.parts(shares)),
            Size::All => Size::All,
        };
        book.shares(size.parts(self.side, book, open, book.exact_buying_power(buying_power)))
    }
}

/// What a backtest in this standing would order for the next open, in the order in which it would:
/// sales first. `histories` has each symbol's whole history, and bars after the day are not read.
///
/// It keeps no state. An exit that could not fill is ordered again each day, and all else lapses.
pub fn next_orders(
    strategy: &Strategy,
    histories: &[InstrumentHistory],
    standing: StrategyAccount,
) -> Result<Vec<Instruction>> {
    let StrategyAccount { since, day, cash, positions, references } = standing;
    let grid = ParameterGrid::new(strategy, &[])?;
    let program = Program::new(strategy, &grid.names())?;
    let panel = Panel::new(strategy, histories, Some(since), Some(day), &Calendar::default())?;
    let signals =
        program.signals(&panel, &grid.values(0), &mut Evaluator::default(), 0, |_| Ok(()))?;
    let stakes: Vec<_> = panel.symbols_bars.iter().zip(positions).map(open_position).collect();
    let held = |open_position: &Option<OpenPosition>| {
        open_position.map_or(0, |open_position| open_position.held)
    };
    let equity =
        || equity_at(&panel, panel.days.len() - 1, fen(cash.decimal()), stakes.iter().map(held));

    let instruction = |(index, symbol_bars): (usize, &SymbolBars)| {
        let (bar, last) = (symbol_bars.last_bar()?, symbol_bars.columns.bars().len() - 1);
        let (_, reason) = program.next(symbol_bars, &signals[index], stakes[index], last)?;
        if bar.date < day && !reason.is_exit() {
            return None;
        }
        let eve = DecidingClose { close: bar.close, reference: || references[index] };
        let (side, size) =
            program.order(index, &symbol_bars.book, reason, held(&stakes[index]), eve, equity)?;
        let size = match size {
            Size::Budget(budget) => Size::Budget(money(budget)),
            Size::UpTo(parts) => Size::UpTo(symbol_bars.book.shares(parts)),
            Size::All => Size::All,
        };
        Some(Instruction { symbol: symbol_bars.instrument.symbol, side, size, reason })
    };
    let mut orders: Vec<_> =
        panel.symbols_bars.iter().enumerate().filter_map(instruction).collect();
    orders.sort_by_key(|order| order.side == Side::Buy);
    Ok(orders)
}

fn open_position(
    (symbol_bars, position): (&SymbolBars, &Option<StrategyPosition>),
) -> Option<OpenPosition> {
    let position = position.filter(|position| position.shares.is_positive())?;
    let bars = symbol_bars.columns.bars();
    let bar = bars.partition_point(|bar| bar.date < position.opened_on).min(bars.len() - 1);
    Some(OpenPosition {
        held: symbol_bars.book.parts(position.shares),
        bar,
        price: position.opened_at,
    })
}
