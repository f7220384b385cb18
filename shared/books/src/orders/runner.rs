//! A strategy that trades the paper account. It asks the backtest's own program what to order, and
//! its orders then go the way of any other.

use std::collections::BTreeMap;

use panqian_domain::amount::{Money, Shares};
use panqian_domain::calendar::{CLOSE, Calendar, OPEN};
use panqian_domain::money::Price;
use panqian_domain::quote::TradingState;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::{BuyingPower, Fees, Fill, Rulebook, Side};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment, Time, add_days, time};
use panqian_domain::user::Handle;
use panqian_quant::backtest::{
    self, Instruction, InstrumentHistory, Size, Strategy, StrategyPosition,
};
use serde::{Deserialize, Serialize};

use super::snapshot::session;
use super::wording::unfilled;
use super::{
    Actor, Currency, MarketSnapshot, Order, OrderSource, OrderStatus, OrderTerms, PaperAccount,
    Proposal, Switches, Tier, TradingBook,
};

const RUNNERS_MAX: usize = 5;
const SYMBOLS_MAX: usize = 10;
/// Of one sale in a day. What is left of an exit goes on the next.
const PARTS_MAX: usize = 5;
/// A coin's day is a UTC day.
const COIN_OPEN: Time = time(8, 0, 0, 0);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runner {
    pub name: Handle,
    pub strategy: Strategy,
    pub by: Actor,
    /// Whether `by` has approved its orders ahead. Its cash is their cap.
    pub unasked: bool,
    pub opening_cash: Money,
    /// The part of the paper account that it decides on, as a backtest would hold it.
    pub share: PaperAccount,
    pub next_run: Moment,
    /// What its last run did, or what it waits for.
    pub note: String,
    /// The first close at which it decided.
    since: Option<Date>,
    opened: BTreeMap<Symbol, (Date, Price)>,
}

impl Runner {
    pub fn currency(&self) -> Currency {
        Currency::of(self.strategy.symbols[0])
    }

    pub fn is_due(&self, snapshot: &MarketSnapshot) -> bool {
        self.next_run <= snapshot.now && snapshot.is_trading(self.strategy.symbols[0])
    }

    fn book(&mut self, order: &Order, fill: &Fill, day: Date) {
        let symbol = order.terms.symbol;
        if self.share.shares(symbol).is_zero() {
            self.opened.insert(symbol, (day, fill.price));
        }
        self.share.book(symbol, &order.name, fill, day);
    }

    /// What it orders today. An error means that the data is not there yet, and changes nothing.
    fn decide(&mut self, snapshot: &MarketSnapshot) -> Result<Vec<Instruction>> {
        let symbols = &self.strategy.symbols;
        let histories =
            symbols.iter().map(|&symbol| history(symbol, snapshot)).collect::<Result<Vec<_>>>()?;
        let (day, mut share) =
            (snapshot.calendar.last_final(symbols[0], snapshot.now), self.share.clone());
        histories.iter().for_each(|history| _ = share.settle(&history.series, day));
        let position = |symbol: &Symbol| {
            let &(opened_on, opened_at) = self.opened.get(symbol)?;
            Some(StrategyPosition { shares: share.shares(*symbol), opened_on, opened_at })
        };
        let (since, positions) =
            (self.since.unwrap_or(day), Vec::from_iter(symbols.iter().map(position)));
        let reference = |&symbol: &Symbol| snapshot.quote(symbol).ok()?.prev_close;
        let standing = backtest::StrategyAccount {
            since,
            day,
            cash: share.cash(self.currency()),
            positions: &positions,
            references: &Vec::from_iter(symbols.iter().map(reference)),
        };
        let instructions = backtest::next_orders(&self.strategy, &histories, standing)?;
        histories.iter().for_each(|history| _ = share.settle(&history.series, snapshot.now.date()));
        (self.since, self.share) = (Some(since), share);
        Ok(instructions)
    }
}

impl TradingBook {
    /// Makes each strategy's orders wait for a person again. Returns the names of those that did not.
    pub fn withdraw_standing_approvals(&mut self) -> Vec<Handle> {
        let mut names = Vec::new();
        for runner in self.runners.iter_mut().filter(|runner| runner.unasked) {
            runner.unasked = false;
            names.push(runner.name.clone());
        }
        names
    }

    pub fn runners(&self) -> &[Runner] {
        &self.runners
    }

    /// It first orders at the next open, as of the close before that.
    pub fn start(
        &mut self,
        name: Handle,
        strategy: Strategy,
        cash: Money,
        by: Actor,
        unasked: bool,
        snapshot: &MarketSnapshot,
    ) -> Result<&Runner> {
        strategy.check()?;
        let (first, count) = (strategy.symbols[0], strategy.symbols.len());
        OrderTerms {
            account: Tier::Paper,
            symbol: first,
            side: Side::Buy,
            quantity: 1.into(),
            limit_price: None,
        }
        .check()?;
        let currency = Currency::of(first);
        let promised: Money = self.runners.iter().map(|other| other.share.cash(currency)).sum();
        let free = self.paper.cash(currency) - promised;
        if self.runners.iter().any(|other| other.name == name) {
            return Err(
                Code::Conflict.because(format!("策略 {name} 已在运行，请换个名字或先停止它"))
            );
        } else if self.runners.len() >= RUNNERS_MAX || count > SYMBOLS_MAX {
            return Err(invalid(format!(
                "模拟盘最多同时运行 {RUNNERS_MAX} 个策略，每个最多 {SYMBOLS_MAX} 只标的"
            )));
        } else if !cash.is_positive() || cash > free {
            return Err(invalid(format!(
                "策略的资金应大于 0，且不超过模拟盘尚未分给策略的 {free} {currency}"
            )));
        }
        self.runners.push(Runner {
            share: PaperAccount { cash: [(currency, cash)].into(), ..PaperAccount::default() },
            next_run: next_open(first, &snapshot.calendar, snapshot.now),
            opening_cash: cash,
            note: String::new(),
            since: None,
            opened: BTreeMap::new(),
            name,
            strategy,
            by,
            unasked,
        });
        Ok(&self.runners[self.runners.len() - 1])
    }

    /// Cancels its orders. What it holds stays in the paper account.
    pub fn stop(&mut self, name: &Handle, now: Moment) -> Result<()> {
        self.runners.remove(self.runner_at(name)?);
        for mut order in self.take_all(|order| order.source == OrderSource::Strategy(name.clone()))
        {
            order.close(OrderStatus::Cancelled, "策略已停止", now);
            self.file(order);
        }
        Ok(())
    }

    /// A day that ended before a strategy could run is not made up for.
    pub fn skip_missed_runs(&mut self, snapshot: &MarketSnapshot) {
        let is_over = snapshot.now.time() < OPEN
            || snapshot.now.time() >= CLOSE
            || snapshot.calendar.is_open(snapshot.now.date()) == Ok(false);
        for runner in
            self.runners.iter_mut().filter(|runner| runner.next_run < snapshot.now && is_over)
        {
            if runner.strategy.symbols[0].is_on_exchange() {
                runner.note = format!(
                    "{} 未能运行：当天没有取到数据，或服务没有开着",
                    runner.next_run.date()
                );
                runner.next_run =
                    next_open(runner.strategy.symbols[0], &snapshot.calendar, snapshot.now);
            }
        }
    }

    /// Places the day's orders of one strategy, if they are due. `salt` is random.
    pub fn run(
        &mut self,
        name: &Handle,
        salt: u16,
        switches: &Switches,
        snapshot: &MarketSnapshot,
    ) {
        let Some(at) = self.runner_at(name).ok().filter(|&at| self.runners[at].is_due(snapshot))
        else {
            return;
        };
        let instructions = match self.runners[at].decide(snapshot) {
            Ok(instructions) => instructions,
            Err(why) => return self.runners[at].note = format!("等待数据：{why}"),
        };
        let mut notes = Vec::new();
        for instruction in &self.within_order_limit(at, instructions, snapshot) {
            let salt = salt.rotate_left(notes.len() as u32);
            let placed = self.follow(at, instruction, salt, switches, snapshot);
            let result = placed
                .map_or_else(|why| why.message, |order| format!("{} {}", order.id, order.status));
            notes.push(format!("{} {}：{result}", instruction.side, instruction.symbol));
        }
        let (runner, notes) = (
            &mut self.runners[at],
            if notes.is_empty() { "没有委托".into() } else { notes.join("；") },
        );
        runner.note = format!("{} {notes}", snapshot.now.date());
        runner.next_run =
            next_open(runner.strategy.symbols[0], &snapshot.calendar, snapshot.now.plus(1));
    }

    /// Keeps the strategies' shares in step with a paper fill that the account has just booked.
    pub(super) fn share_out(&mut self, order: &Order, fill: &Fill, day: Date) {
        let symbol = order.terms.symbol;
        if let Some(runner) = self
            .runners
            .iter_mut()
            .find(|it| order.source == OrderSource::Strategy(it.name.clone()))
        {
            return runner.book(order, fill, day);
        }
        // Someone else's sale comes out of a strategy's shares only when there are no others.
        let mut short = self.runners.iter().map(|it| it.share.shares(symbol)).sum::<Shares>()
            - self.paper.shares(symbol);
        for runner in self.runners.iter_mut().filter(|_| fill.side == Side::Sell) {
            let shares = short.min(runner.share.shares(symbol));
            if shares.is_positive() {
                runner.book(
                    order,
                    &Fill { shares, gross: shares.at(fill.price), fees: Fees::default(), ..*fill },
                    day,
                );
                short -= shares;
            }
        }
    }

    /// A position may have grown past the limit on one order, so a sale goes in several.
    fn within_order_limit(
        &self,
        at: usize,
        all: Vec<Instruction>,
        snapshot: &MarketSnapshot,
    ) -> Vec<Instruction> {
        let runner = &self.runners[at];
        let sizes = |sale: &Instruction| {
            let quote =
                snapshot.fresh_quote(sale.symbol).ok().filter(|_| sale.side == Side::Sell)?;
            let rulebook = Rulebook::new(sale.symbol, &quote.name, runner.strategy.costs).ok()?;
            let (open, held) =
                (session(quote, snapshot.now.date()), runner.share.shares(sale.symbol));
            let buying_power = BuyingPower {
                cash: self.paper_limits.order_max(runner.currency()),
                held,
                ..BuyingPower::default()
            };
            let purchase = Instruction { side: Side::Buy, size: Size::All, ..*sale };
            let most = Some(purchase.shares(&rulebook, open, buying_power))
                .filter(|it| it.is_positive())?;
            let left =
                std::iter::successors(Some(sale.shares(&rulebook, open, buying_power)), |&left| {
                    Some(left - most).filter(|left| left.is_positive())
                });
            Some(left.take(PARTS_MAX).map(|left| Size::UpTo(left.min(most))).collect())
        };
        let parts = |whole: Instruction| {
            let sizes: Vec<_> = sizes(&whole).unwrap_or_else(|| vec![whole.size]);
            sizes.into_iter().map(move |size| Instruction { size, ..whole })
        };
        all.into_iter().flat_map(parts).collect()
    }

    fn follow(
        &mut self,
        at: usize,
        instruction: &Instruction,
        salt: u16,
        switches: &Switches,
        snapshot: &MarketSnapshot,
    ) -> Result<Order> {
        let (runner, &Instruction { symbol, side, .. }) = (&self.runners[at], instruction);
        let (quote, source) =
            (snapshot.fresh_quote(symbol)?, OrderSource::Strategy(runner.name.clone()));
        let waiting = self.working.iter().filter(|order| order.source == source);
        let promised: Money = waiting.filter_map(Order::expected_cash).sum();
        let buying_power = BuyingPower {
            cash: runner.share.cash(runner.currency()) + promised,
            held: runner.share.shares(symbol),
            ..BuyingPower::default()
        };
        let (rulebook, open) = (
            Rulebook::new(symbol, &quote.name, runner.strategy.costs)?,
            session(quote, snapshot.now.date()),
        );
        let quantity = instruction.shares(&rulebook, open, buying_power);
        let terms = OrderTerms { account: Tier::Paper, symbol, side, quantity, limit_price: None };
        // As in a backtest, what the open does not fill lapses.
        match rulebook.fill(terms.for_the_rules(), open, buying_power) {
            _ if open.price.is_none() => return Err(Code::Suspended.because("停牌，无法成交")),
            _ if quantity.is_zero() => {
                return Err(Code::OrderRejected.because("资金不够一个交易单位"));
            }
            fill => fill.map_err(|why| Code::OrderRejected.because(unfilled(symbol, why)))?,
        };
        let approver = runner.unasked.then(|| runner.by.clone());
        let order = self.propose(
            Proposal { terms, source, client_order_id: None, salt },
            switches,
            snapshot,
        )?;
        Ok(match approver.filter(|_| order.status == OrderStatus::PendingApproval) {
            Some(by) => self.execute(order, &by, true, snapshot),
            None => order,
        })
    }

    fn runner_at(&self, name: &Handle) -> Result<usize> {
        let at = self.runners.iter().position(|runner| runner.name == *name);
        at.ok_or_else(|| Code::NotFound.because(format!("没有在运行的策略 {name}")))
    }
}

/// A symbol's bars, once its market has opened and they reach its last close.
fn history(symbol: Symbol, snapshot: &MarketSnapshot) -> Result<InstrumentHistory> {
    let unready = |why: &dyn std::fmt::Display| Code::StaleData.because(format!("{symbol} {why}"));
    let quote = snapshot.fresh_quote(symbol).map_err(|why| unready(&why))?;
    let series = snapshot.series.get(&symbol).ok_or_else(|| unready(&"没有日线"))?.clone()?;
    let last = series.last();
    // Bars that end early are a suspension if the quote goes on from the last of them.
    let is_whole = snapshot.calendar.days_behind(symbol, last.date, snapshot.now) == 0
        || quote.prev_close == Some(last.close);
    match quote.state {
        TradingState::Trading | TradingState::Suspended if is_whole => {
            Ok(InstrumentHistory { series, name: quote.name.clone(), source: quote.source })
        }
        _ if is_whole => Err(unready(&"尚未开盘")),
        _ => Err(unready(&format!("的日线停在 {}", last.date))),
    }
}

/// The first open at `from` or after it. Past the calendar's end, each day is tried.
fn next_open(symbol: Symbol, calendar: &Calendar, from: Moment) -> Moment {
    let open = if symbol.is_on_exchange() { OPEN } else { COIN_OPEN };
    let eve = add_days(from.date(), if from.time() <= open { -1 } else { 0 });
    let day = calendar.next(eve).filter(|_| symbol.is_on_exchange());
    Moment::at(day.unwrap_or(add_days(eve, 1)), open)
}
