//! One run. It goes from order to order, and never visits a day on which nothing happens.

use std::hint::black_box;

use panqian_domain::exact::{Fen, Parts, fen};
use panqian_domain::rules::{BuyingPower, FillRequest, IntegerFill, Side, Unfilled, entitlement};

use super::panel::{Panel, SymbolBars, count};
use super::program::{DecidingClose, OpenPosition, Program, RuleSignals, Size, TradeReason};

const NEVER: u32 = u32::MAX;

pub struct Run {
    pub cash: Fen,
    /// By symbol.
    pub held: Vec<Parts>,
    pub dividends: Fen,
    pub deals: Vec<Attempt<ExecutedTrade>>,
    pub misses: Vec<Attempt<(Side, Unfilled)>>,
    /// By day, in fen at the close. The two add up to equity.
    pub idle: Vec<f64>,
    pub invested: Vec<f64>,
}

pub struct Attempt<T> {
    pub day: u32,
    pub symbol_bars: u16,
    pub reason: TradeReason,
    pub result: T,
}

pub struct ExecutedTrade {
    pub deal: IntegerFill,
    /// Where it ends a position, what that made after fees and with dividends.
    pub gain: Option<Fen>,
}

impl Run {
    /// The orders that lapsed because the money did not reach to one lot.
    pub fn unaffordable(&self) -> usize {
        let lacks_money = |missed: &&Attempt<_>| missed.result == (Side::Buy, Unfilled::NoShares);
        self.misses.iter().filter(lacks_money).count()
    }

    pub fn equity(&self, day: usize) -> f64 {
        self.idle[day] + self.invested[day]
    }

    /// Exact, where the curve is for statistics.
    pub fn final_equity(&self, panel: &Panel) -> Fen {
        let worth = |(symbol_bars, &held): (&SymbolBars, _)| {
            Some(symbol_bars.book.worth(held, symbol_bars.last_bar()?.close))
        };
        self.cash + panel.symbols_bars.iter().zip(&self.held).filter_map(worth).sum::<Fen>()
    }
}

/// One symbol's state.
#[derive(Clone, Copy, Default)]
struct PositionState {
    open_position: Option<OpenPosition>,
    due: Option<PendingOrder>,
    /// The cash that the position has taken and given.
    net: Fen,
    /// The position is in the curve up to this day.
    marked_to: u32,
    next_payout: u32,
}

/// A decision at the close of `bar`, which meets the market on `day`.
#[derive(Clone, Copy)]
struct PendingOrder {
    bar: usize,
    day: u32,
    reason: TradeReason,
}

impl PositionState {
    fn held(&self) -> Parts {
        self.open_position.map_or(0, |open_position| open_position.held)
    }
}

struct Engine<'a> {
    panel: &'a Panel,
    program: &'a Program<'a>,
    signals: &'a [RuleSignals],
    position_states: Vec<PositionState>,
    /// By symbol, the next day on which something happens to it.
    wakes: Vec<u32>,
    day: u32,
    run: Run,
}

pub fn run(panel: &Panel, program: &Program, signals: &[RuleSignals], cash: Fen) -> Run {
    let (symbols_bars, days) = (panel.symbols_bars.len(), panel.days.len());
    let run = Run {
        cash,
        held: Vec::new(),
        dividends: 0,
        deals: Vec::with_capacity(panel.bars() as usize / 16),
        misses: Vec::new(),
        idle: Vec::with_capacity(days),
        invested: vec![0.0; days],
    };
    let (position_states, wakes) =
        (vec![PositionState::default(); symbols_bars], vec![NEVER; symbols_bars]);
    Engine { panel, program, signals, position_states, wakes, day: 0, run }.finish()
}

impl Engine<'_> {
    fn finish(mut self) -> Run {
        let (symbols_bars, end) = (0..self.position_states.len(), self.panel.days.len() as u32);
        for index in symbols_bars.clone() {
            self.plan(index, self.panel.symbols_bars[index].start);
            self.set_alarm(index);
        }
        let (mut awake, mut orders) = (Vec::new(), Vec::new());
        loop {
            self.day = self.wakes.iter().fold(end, |first, &wake| first.min(wake));
            self.run.idle.resize(self.day as usize, self.run.cash as f64);
            if self.day == end {
                break;
            }
            awake.clear();
            awake.extend(symbols_bars.clone().filter(|&index| self.wakes[index] == self.day));
            if awake.len() > 1 {
                awake.iter().for_each(|&index| self.warm(index));
            }
            self.open_day(&awake, &mut orders);
        }
        symbols_bars.for_each(|index| self.mark(index));
        Run { held: self.position_states.iter().map(PositionState::held).collect(), ..self.run }
    }

    /// Reads what an order will need. A large portfolio does not fit the processor's cache, and
    /// reads that come together wait for memory side by side.
    fn warm(&self, index: usize) {
        let (position_state, symbol_bars) =
            (&self.position_states[index], &self.panel.symbols_bars[index]);
        let Some(PendingOrder { bar, .. }) = position_state.due else { return };
        let bars = symbol_bars.columns.bars();
        black_box((bars[bar].close, bars.get(bar + 1).map(|next| (next.open, next.low))));
        black_box(self.signals[index].at(bar));
        if position_state.open_position.is_some() {
            let held = &symbol_bars.marks[position_state.marked_to as usize..self.day as usize];
            held.iter().step_by(8).for_each(|&mark| _ = black_box(mark));
        }
    }

    /// Orders are sized as of the last close. Then come payouts, sales, and last purchases.
    fn open_day(
        &mut self,
        awake: &[usize],
        orders: &mut Vec<(usize, PendingOrder, Side, Size<Fen, Parts>)>,
    ) {
        let mut equity = None;
        orders.clear();
        for &index in awake {
            let (position_state, symbol_bars) =
                (&self.position_states[index], &self.panel.symbols_bars[index]);
            let Some(due) = position_state.due.filter(|due| due.day == self.day) else { continue };
            let reference = || {
                let is_trading = symbol_bars.day(due.bar + 1) == Some(self.day);
                is_trading.then(|| symbol_bars.columns.reference(due.bar + 1))?
            };
            let eve = DecidingClose { close: symbol_bars.columns.bars()[due.bar].close, reference };
            let equity = || *equity.get_or_insert_with(|| self.last_equity());
            match self.program.order(
                index,
                &symbol_bars.book,
                due.reason,
                position_state.held(),
                eve,
                equity,
            ) {
                Some((side, size)) => orders.push((index, due, side, size)),
                None => self.plan(index, due.bar + 1),
            }
        }
        awake.iter().for_each(|&index| self.pay_out(index));
        for turn in [Side::Sell, Side::Buy] {
            for &(index, due, side, size) in orders.iter().filter(|order| order.2 == turn) {
                self.trade(index, due, side, size);
            }
        }
        awake.iter().for_each(|&index| self.set_alarm(index));
    }

    fn last_equity(&self) -> Fen {
        let held = self.position_states.iter().map(PositionState::held);
        equity_at(self.panel, self.day as usize - 1, self.run.cash, held)
    }

    fn trade(&mut self, index: usize, due: PendingOrder, side: Side, size: Size<Fen, Parts>) {
        let (symbol_bars, day, bar) = (&self.panel.symbols_bars[index], self.day, due.bar + 1);
        let open = symbol_bars.open(bar, day, self.panel.days[day as usize]);
        // A symbol gets one order a day, at the open, so nothing that it holds is of today.
        let buying_power = BuyingPower {
            cash: self.run.cash,
            held: self.position_states[index].held(),
            bought_today: 0,
        };
        let order = FillRequest {
            side,
            shares: size.parts(side, &symbol_bars.book, open, buying_power),
            limit: None,
        };
        let (reason, at) = (due.reason, index as u16);
        match symbol_bars.book.deal(order, open, buying_power) {
            Ok(deal) => {
                let result = ExecutedTrade { gain: self.book(index, bar, &deal), deal };
                self.run.deals.push(Attempt { day, symbol_bars: at, reason, result });
            }
            Err(why) => {
                let why = if open.price.is_none() { Unfilled::Suspended } else { why };
                self.run.misses.push(Attempt { day, symbol_bars: at, reason, result: (side, why) });
                if why == Unfilled::Suspended && reason.is_exit() {
                    self.position_states[index].due =
                        symbol_bars.day(bar).map(|day| PendingOrder { day, ..due });
                    return;
                }
            }
        }
        self.plan(index, bar);
    }

    /// Returns the position's gain if this ends it.
    fn book(&mut self, index: usize, bar: usize, deal: &IntegerFill) -> Option<Fen> {
        self.mark(index);
        let position_state = &mut self.position_states[index];
        self.run.cash += deal.cash();
        position_state.net += deal.cash();
        let open_position = position_state.open_position.get_or_insert_with(|| {
            let payouts = &self.panel.symbols_bars[index].payouts;
            position_state.next_payout =
                payouts.partition_point(|&(before, _)| before <= bar) as u32;
            OpenPosition { held: 0, bar, price: deal.price }
        });
        open_position.held += if deal.side == Side::Buy { deal.parts } else { -deal.parts };
        position_state
            .open_position
            .take_if(|open_position| open_position.held == 0)
            .map(|_| std::mem::take(&mut position_state.net))
    }

    fn pay_out(&mut self, index: usize) {
        let symbol_bars = &self.panel.symbols_bars[index];
        while self.payout_day(index) == self.day {
            self.mark(index);
            let position_state = &mut self.position_states[index];
            let (bar, effect) = symbol_bars.payouts[position_state.next_payout as usize];
            position_state.next_payout += 1;
            let close = symbol_bars.columns.bars()[bar - 1].close;
            if let Some(open_position) = &mut position_state.open_position
                && let Some(due) =
                    entitlement(symbol_bars.book.shares(open_position.held), close, effect)
            {
                let cash = fen(due.cash.decimal());
                open_position.held = symbol_bars.book.parts(due.shares);
                position_state.net += cash;
                self.run.cash += cash;
                self.run.dividends += cash;
            }
        }
    }

    #[inline]
    fn payout_day(&self, index: usize) -> u32 {
        let (position_state, symbol_bars) =
            (&self.position_states[index], &self.panel.symbols_bars[index]);
        let next = symbol_bars
            .payouts
            .get(position_state.next_payout as usize)
            .filter(|_| position_state.open_position.is_some());
        next.and_then(|&(bar, _)| symbol_bars.day(bar)).unwrap_or(NEVER)
    }

    /// Brings the curve up to today, before the position changes.
    fn mark(&mut self, index: usize) {
        let position_state = &mut self.position_states[index];
        let days =
            std::mem::replace(&mut position_state.marked_to, self.day) as usize..self.day as usize;
        if let Some(held) =
            position_state.open_position.map(|open_position| count(open_position.held))
        {
            let marks = &self.panel.symbols_bars[index].marks[days.clone()];
            let curve = self.run.invested[days].iter_mut();
            curve.zip(marks).for_each(|(invested, mark)| *invested += held * mark);
        }
    }

    fn plan(&mut self, index: usize, from: usize) {
        let (position_state, symbol_bars) =
            (&mut self.position_states[index], &self.panel.symbols_bars[index]);
        let next = self.program.next(
            symbol_bars,
            &self.signals[index],
            position_state.open_position,
            from,
        );
        position_state.due = next.and_then(|(bar, reason)| {
            Some(PendingOrder { bar, day: symbol_bars.day(bar)? + 1, reason })
        });
    }

    fn set_alarm(&mut self, index: usize) {
        let order_day = self.position_states[index].due.map_or(NEVER, |due| due.day);
        self.wakes[index] = order_day.min(self.payout_day(index));
    }
}

pub fn equity_at(panel: &Panel, day: usize, cash: Fen, held: impl Iterator<Item = Parts>) -> Fen {
    let held = panel.symbols_bars.iter().zip(held).filter(|&(_, held)| held > 0);
    cash + (held.map(|(symbol_bars, held)| symbol_bars.value(held, day)).sum::<f64>() + 0.5) as Fen
}
