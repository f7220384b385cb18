//! One holding's shares and cost, as trades change them.

use panqian_domain::amount::{Money, Shares, UnitCost};
use panqian_domain::time::Date;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Held, Operation, StatementEntry};

/// Since the position was last opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CostHistory {
    /// 现有份额按移动平均法的成本总额，含买入费用
    pub carried: Money,
    pub realised: Money,
    /// 税后分红
    pub dividends: Money,
}

impl CostHistory {
    /// Cash paid, less what sales and dividends gave back. It can be negative.
    pub fn diluted(self) -> Money {
        self.carried - self.realised - self.dividends
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cost {
    History(CostHistory),
    /// In all, from a broker's figure for each share.
    Stated(Decimal),
    Unknown,
}

impl Default for Cost {
    fn default() -> Self {
        Self::History(CostHistory::default())
    }
}

impl Cost {
    fn diluted(self) -> Option<Decimal> {
        match self {
            Self::History(history) => Some(history.diluted().decimal()),
            Self::Stated(total) => Some(total),
            Self::Unknown => None,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::History(a), Self::History(b)) => Self::History(CostHistory {
                carried: a.carried + b.carried,
                realised: a.realised + b.realised,
                dividends: a.dividends + b.dividends,
            }),
            _ => self
                .diluted()
                .zip(other.diluted())
                .map_or(Self::Unknown, |(a, b)| Self::Stated(a + b)),
        }
    }

    pub fn per_share(self, shares: Shares) -> Option<UnitCost> {
        match self {
            Self::History(history) => UnitCost::of(history.carried.decimal(), shares),
            _ => UnitCost::of(self.diluted()?, shares),
        }
    }
}

/// The net of one day's trades.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct DayTrades {
    pub date: Date,
    pub shares: Shares,
    pub cash: Money,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Position {
    pub shares: Shares,
    pub cost: Cost,
    /// What earlier rounds made, where their cost is known.
    pub closed_gain: Money,
    pub has_unknown_gain: bool,
    /// The day of the trade that opened it. `None` where a list of holdings has counted it since.
    pub opened: Option<Date>,
    pub last_traded: Option<DayTrades>,
    /// The shares before a dividend was reinvested, and the day of that.
    pub reinvested: Option<(Date, Shares)>,
    /// Why the shares are not certain.
    pub estimate: Option<&'static str>,
}

impl Position {
    /// Returns whether the history so far explains `entry`.
    pub fn apply(&mut self, entry: &StatementEntry) -> bool {
        let was_held = self.shares.is_positive();
        let after = self.shares + entry.share_change();
        let mut is_explained = after >= Shares::ZERO;
        match entry.operation {
            // An allotment can show shares and no payment.
            Operation::Buy if entry.cash.is_zero() && self.cost == Cost::default() => {
                self.cost = Cost::Unknown;
            }
            Operation::Buy => self.pay(entry.cash, |history| history.carried -= entry.cash),
            Operation::Sell if is_explained && was_held => {
                let kept = after.decimal() / self.shares.decimal();
                self.pay(entry.cash, |history| {
                    let carried = Money::new(history.carried.decimal() * kept);
                    history.realised += entry.cash - (history.carried - carried);
                    history.carried = carried;
                });
            }
            // A redemption's cash can arrive after its shares have left.
            Operation::Income | Operation::Charge | Operation::Sell => self.receive(entry.cash),
            Operation::Bonus => is_explained = was_held,
            Operation::TransferIn | Operation::TransferOut => is_explained = false,
            _ => {}
        }
        self.note_trade(entry);
        if !was_held {
            self.opened = Some(entry.date);
        }
        self.shares = entry.left.unwrap_or(after.max(Shares::ZERO));
        is_explained &= self.shares == after;
        if !is_explained {
            self.cost = Cost::Unknown;
        }
        if self.shares.is_zero() && entry.operation != Operation::Buy {
            self.close();
        }
        is_explained
    }

    /// A dividend, or the tax on one.
    pub fn receive(&mut self, cash: Money) {
        self.pay(cash, |history| history.dividends += cash);
    }

    /// Takes the broker's word. Returns whether the history had led to the same shares.
    pub fn restate(&mut self, held: Option<&Held>) -> bool {
        let shares = held.map_or(Shares::ZERO, |held| held.shares);
        let agrees = shares == self.shares;
        self.has_unknown_gain |= !agrees && shares.is_zero();
        if !agrees || !matches!(self.cost, Cost::History(_)) {
            let cost = held.and_then(|held| held.cost);
            self.cost = match cost {
                _ if shares.is_zero() => Cost::default(),
                Some(cost) => Cost::Stated(cost.decimal() * shares.decimal()),
                None => Cost::Unknown,
            };
        }
        let estimate = held.filter(|held| held.is_estimated).map(|_| "沿用导入的报告里的估算");
        (self.shares, self.estimate, self.opened) = (shares, estimate, None);
        agrees
    }

    fn pay(&mut self, cash: Money, on_history: impl FnOnce(&mut CostHistory)) {
        match &mut self.cost {
            Cost::History(history) => on_history(history),
            Cost::Stated(total) => *total -= cash.decimal(),
            Cost::Unknown => {}
        }
    }

    fn close(&mut self) {
        let spent = std::mem::take(&mut self.cost).diluted();
        self.has_unknown_gain |= spent.is_none();
        self.closed_gain -= Money::new(spent.unwrap_or_default());
    }

    fn note_trade(&mut self, entry: &StatementEntry) {
        if entry.operation.is_trade() {
            let so_far = self.last_traded.filter(|day| day.date == entry.date);
            let (shares, cash) = so_far.map_or_else(Default::default, |day| (day.shares, day.cash));
            self.last_traded = Some(DayTrades {
                date: entry.date,
                shares: shares + entry.share_change(),
                cash: cash + entry.cash,
            });
        }
    }
}
