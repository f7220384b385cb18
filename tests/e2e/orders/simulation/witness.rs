//! Books of its own, kept from each order as it is committed.

use std::collections::{BTreeMap, HashSet};

use panqian_books::orders::{Order, OrderSource, Tier};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;

use super::FUNDS;

#[derive(Debug, Default)]
pub struct Verdict {
    pub orders: usize,
    pub fills: usize,
    pub tickets: usize,
    pub crashes: usize,
    pub wrongs: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Witness {
    pub verdict: Verdict,
    pub is_stormy: bool,
    /// From when `halt` has returned until just before `resume` is called.
    pub is_halted: bool,
    pub asked_to_approve: HashSet<String>,
    pub transactions: HashSet<String>,
    pub orders: BTreeMap<u64, Order>,
    pub cash: Money,
    pub lots: Vec<(Symbol, Date, Shares)>,
}

impl Witness {
    pub fn see(&mut self, order: Order) {
        let before = self.orders.insert(order.id.number, order.clone());
        let mut wrong = |what: &str| self.verdict.wrongs.push(format!("{what}: {order}"));
        let is_flatten = order.source == OrderSource::Flatten;
        let is_accepted =
            before.as_ref().is_none_or(|before| order.is_approved() && !before.is_approved());
        if is_accepted && self.is_halted && !is_flatten {
            wrong("accepted after a halt");
        }
        if before.as_ref().is_some_and(|before| !before.is_working() || before.id != order.id) {
            wrong("overwritten");
        }
        if order.is_approved()
            && !is_flatten
            && !self.asked_to_approve.contains(&order.id.to_string())
        {
            wrong("approved by nobody");
        }
        let Some(fill) = order.fill.filter(|_| order.terms.account == Tier::Paper) else { return };
        let (symbol, is_sale) = (order.terms.symbol, fill.side == Side::Sell);
        let is_free = |lot: &&(Symbol, Date, Shares)| {
            lot.0 == symbol
                && (lot.1 < order.day || !lot.2.is_positive() || symbol.to_string() == FUNDS[0])
        };
        if is_sale && fill.shares > self.lots.iter().filter(is_free).map(|lot| lot.2).sum() {
            wrong("oversold");
        }
        self.cash += fill.cash();
        if self.cash < Money::ZERO || !order.is_approved() {
            wrong("overspent, or filled unapproved");
        }
        self.lots.push((symbol, order.day, if is_sale { -fill.shares } else { fill.shares }));
        self.verdict.fills += 1;
    }
}
