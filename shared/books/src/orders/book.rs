//! One user's paper account, limits and working orders.

use std::collections::BTreeMap;

use panqian_domain::amount::Money;
use panqian_domain::calendar::OPEN;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::{Commission, Fill};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};
use panqian_domain::user::Handle;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Currency, MarketSnapshot, Order, OrderId, OrderStatus, PaperAccount, Payout, Runner, Tier,
    TradingLimits,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TradingBook {
    pub user: Handle,
    pub opening: Opening,
    pub(super) paper: PaperAccount,
    /// For shares and funds. `None` is the usual one.
    pub commission: Option<Commission>,
    pub paper_limits: TradingLimits,
    /// `None` while the live tier is off.
    pub live_limits: Option<TradingLimits>,
    /// What the user has still to be told.
    pub outbox: Vec<(OrderNotification, OrderId)>,
    pub(super) working: Vec<Order>,
    pub(super) runners: Vec<Runner>,
    /// The number of the latest order.
    pub(super) numbered: u64,
    pub(super) today: Today,
    /// What has happened since the book was read, to be stored with it.
    #[serde(skip)]
    pub changed: BTreeMap<OrderId, Order>,
    #[serde(skip)]
    pub payouts: Vec<Payout>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub at: Moment,
    pub cash: BTreeMap<Currency, Money>,
    /// Counts the times that the account was started afresh.
    pub round: u32,
    /// Orders up to this number belong to earlier rounds.
    pub(super) after: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Today {
    pub day: Date,
    pub placed: BTreeMap<Tier, u32>,
    /// The agents' requests that the gate turned down.
    pub rejected: u32,
    /// What each token has ordered under its standing approval.
    pub unasked: BTreeMap<Handle, Money>,
    pub ticket_fills: Vec<(Symbol, Fill)>,
}

// Plain comments, since documented variants would make the schema a `oneOf`, which Dify cannot read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderNotification {
    // Please decide.
    Request,
    // Please enter this at your broker.
    Ticket,
    // Please withdraw it there.
    Recall,
}

impl TradingBook {
    pub fn new(user: Handle, now: Moment) -> Self {
        let cash =
            BTreeMap::from([(Currency::Cny, 1_000_000.into()), (Currency::Usdt, 100_000.into())]);
        Self {
            user,
            paper: PaperAccount { cash: cash.clone(), ..PaperAccount::default() },
            opening: Opening { at: now, cash, round: 0, after: 0 },
            commission: None,
            paper_limits: TradingLimits::paper(),
            live_limits: None,
            outbox: Vec::new(),
            working: Vec::new(),
            runners: Vec::new(),
            numbered: 0,
            today: Today::default(),
            changed: BTreeMap::new(),
            payouts: Vec::new(),
        }
    }

    pub fn paper(&self) -> &PaperAccount {
        &self.paper
    }

    /// Pending and open, oldest first.
    pub fn working(&self) -> &[Order] {
        &self.working
    }

    /// Whether starting afresh would lose anything.
    pub fn has_traded(&self) -> bool {
        self.paper.cash != self.opening.cash
            || !self.paper.holdings.is_empty()
            || !self.runners.is_empty()
            || self.working.iter().any(|order| order.terms.account == Tier::Paper)
    }

    /// Starts the paper account afresh, with no strategy. Its past orders stay on record.
    pub fn reopen(&mut self, cash: BTreeMap<Currency, Money>, now: Moment) -> Result<()> {
        if cash.values().any(|&sum| sum < Money::ZERO) {
            return Err(invalid("初始资金不能为负"));
        }
        for mut order in self.take_all(|order| order.terms.account == Tier::Paper) {
            order.close(OrderStatus::Cancelled, "模拟盘已重置", now);
            self.file(order);
        }
        self.paper = PaperAccount { cash: cash.clone(), ..PaperAccount::default() };
        self.opening =
            Opening { at: now, cash, round: self.opening.round + 1, after: self.numbered };
        self.payouts.clear();
        self.runners.clear();
        Ok(())
    }

    /// Applies what time and corporate actions have done. Every other change comes after this.
    pub fn catch_up(&mut self, snapshot: &MarketSnapshot) {
        let today = snapshot.now.date();
        if self.today.day != today {
            self.today = Today { day: today, ..Today::default() };
        }
        for mut order in self.take_all(|order| order.expiry().is_some_and(|at| at <= snapshot.now))
        {
            order.age(snapshot.now);
            self.file(order);
        }
        for series in snapshot.series.values().flatten() {
            self.payouts.extend(self.paper.settle(series, today));
        }
    }

    /// When a tick next has something to do here.
    pub fn next_due(&self) -> Option<Moment> {
        let due =
            self.working.iter().filter_map(|order| match (order.status, order.terms.account) {
                _ if self.outbox.iter().any(|(_, id)| *id == order.id) => Some(order.requested_at),
                (OrderStatus::PendingApproval, _) => Some(order.approve_by),
                (_, Tier::Paper) if !order.terms.symbol.is_on_exchange() => {
                    Some(order.requested_at)
                }
                (_, Tier::Paper) => Some(Moment::at(order.day, OPEN)),
                (_, Tier::Live) => None,
            });
        due.chain(self.runners.iter().map(|runner| runner.next_run)).min()
    }

    pub(super) fn find(&self, id: &OrderId) -> Result<&Order> {
        self.working.iter().find(|order| order.id == *id).ok_or_else(|| id.unknown())
    }

    pub(super) fn take_all(&mut self, is_wanted: impl Fn(&Order) -> bool) -> Vec<Order> {
        self.working.extract_if(.., |order| is_wanted(order)).collect()
    }

    /// Keeps the order's new state: on record, and in the book for as long as it is working.
    pub(super) fn file(&mut self, order: Order) -> Order {
        self.working.retain(|other| other.id != order.id);
        if order.is_working() {
            let at = self.working.partition_point(|other| other.id < order.id);
            self.working.insert(at, order.clone());
        } else {
            self.outbox.retain(|(_, id)| *id != order.id);
        }
        self.changed.insert(order.id.clone(), order.clone());
        order
    }
}
