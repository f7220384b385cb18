//! What the owner tells the ledger: a list of holdings, a list of trades, one fill, or cash.

use std::collections::BTreeMap;

use panqian_domain::amount::{Money, Shares, UnitCost};
use panqian_domain::money::Price;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::Side;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{Date, Moment, Time, add_days};
use rust_decimal::{Decimal, dec};
use serde::{Deserialize, Serialize};

use super::{Group, Security};

/// Room for a broker's minimum charge, in yuan.
const FLAT_FEES_MAX: Decimal = dec!(10);
/// Above the highest commission that is allowed, with the highest stamp duty that there has been.
const LISTED_FEE_RATE_MAX: Decimal = dec!(0.01);
const FUND_FEE_RATE_MAX: Decimal = dec!(0.05);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statement {
    Holdings(Snapshot),
    Trades(Trades),
    /// Recorded by hand. It gives way to the broker's own rows for that day.
    Fill {
        entry: StatementEntry,
        name: String,
        /// It was ordered after the account's trades were imported, so that none of those is it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        follows_imports: bool,
    },
    Cash {
        date: Date,
        time: Time,
        amount: Money,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub date: Date,
    /// Trades of that day with a later time are not in it.
    pub time: Time,
    /// The broker had booked that day's dividends and splits. It is after `date` before the open.
    pub counted_on: Date,
    pub positions: Vec<Held>,
    pub cash: Option<Money>,
    /// Where the cash figure is older than the holdings.
    pub cash_as_of: Option<Date>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub security: Security,
    pub name: String,
    /// Zero for a sold-out position that the file still lists.
    pub shares: Shares,
    /// As the broker states it, which is commonly the diluted cost.
    pub cost: Option<UnitCost>,
    pub price: Option<Price>,
    /// `None` where the file does not say.
    pub price_date: Option<Date>,
    pub group: Option<Group>,
    pub reinvests: bool,
    /// Settled in another currency than the yuan.
    pub is_foreign: bool,
    /// It is a report's estimate, and no broker's count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_estimated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trades {
    /// Oldest first.
    pub entries: Vec<StatementEntry>,
    pub names: BTreeMap<Security, String>,
    /// The balance after the last entry, where the file gives one.
    pub cash: Option<Money>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatementEntry {
    pub date: Date,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    pub operation: Operation,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub security: Option<Security>,
    /// Never negative: the operation gives the direction.
    pub shares: Shares,
    /// What the account gained or paid, fees included.
    pub cash: Money,
    /// The shares held afterwards, by the broker's count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<Shares>,
    /// For how many days a repo lends, where its code tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Buy,
    Sell,
    /// A dividend or interest.
    Income,
    /// Tax on a dividend, or a fee of the account's own.
    Charge,
    /// Bonus shares, a split or a reinvested dividend. They add no cost.
    Bonus,
    /// A merger of units. It removes no cost.
    Merge,
    TransferIn,
    TransferOut,
    Deposit,
    Withdrawal,
    /// Cash lent in a reverse repo.
    Lend,
    Repay,
}

impl Snapshot {
    /// With no holdings and no cash figure.
    pub fn empty(date: Date, time: Time) -> Self {
        Self { date, time, counted_on: date, positions: Vec::new(), cash: None, cash_as_of: None }
    }
}

impl Trades {
    /// Whether it shows the cash or the shares that were left, which only a whole statement can.
    pub fn has_balances(&self) -> bool {
        self.cash.is_some() || self.entries.iter().any(|entry| entry.left.is_some())
    }

    /// Whether it has deposits and withdrawals alone, and so says nothing of what was held.
    pub fn lists_flows_only(&self) -> bool {
        self.entries.iter().all(|entry| entry.operation.is_transfer_of_cash())
    }
}

impl Statement {
    pub fn last_date(&self) -> Option<Date> {
        match self {
            Self::Holdings(Snapshot { date, .. }) | Self::Cash { date, .. } => Some(*date),
            Self::Trades(trades) => trades.entries.last().map(|entry| entry.date),
            Self::Fill { entry, .. } => Some(entry.date),
        }
    }
}

impl Operation {
    /// 1 where shares come in, -1 where they go out.
    pub fn share_sign(self) -> i8 {
        match self {
            Self::Buy | Self::Bonus | Self::TransferIn => 1,
            Self::Sell | Self::Merge | Self::TransferOut => -1,
            _ => 0,
        }
    }

    /// 1 where cash comes in, -1 where it goes out.
    pub fn cash_sign(self) -> i8 {
        match self {
            Self::Sell | Self::Income | Self::Deposit | Self::Repay => 1,
            Self::Buy | Self::Charge | Self::Withdrawal | Self::Lend => -1,
            _ => 0,
        }
    }

    pub fn is_trade(self) -> bool {
        matches!(self, Self::Buy | Self::Sell)
    }

    pub fn is_payout(self) -> bool {
        matches!(self, Self::Income | Self::Bonus | Self::Merge)
    }

    pub fn is_transfer_of_cash(self) -> bool {
        matches!(self, Self::Deposit | Self::Withdrawal)
    }
}

impl StatementEntry {
    /// When a repo comes back. Most lend for one day.
    pub(super) fn due(&self) -> Date {
        add_days(self.date, self.term.unwrap_or(1).into())
    }

    pub fn share_change(&self) -> Shares {
        Shares::new(self.shares.decimal() * Decimal::from(self.operation.share_sign()))
    }
}

/// A trade that has really happened.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordedTrade {
    /// Recording one id twice records one fill.
    pub id: String,
    /// Empty for the account that holds it, or else the only one.
    pub account: String,
    pub symbol: Symbol,
    pub name: String,
    pub date: Date,
    /// When it was ordered, where that is known. Holdings that were listed since may have it.
    pub ordered_at: Option<Moment>,
    pub side: Side,
    pub shares: Shares,
    pub price: Price,
    pub fees: Money,
}

impl RecordedTrade {
    /// Refuses what no broker can have reported.
    pub fn check(&self) -> Result<()> {
        let Self { symbol, shares, fees, .. } = *self;
        let gross = shares.at(self.price);
        // Units that were rounded up can make a fee of nothing come out a little below it.
        let is_sane = shares.is_positive() && fees > -Money::from(1);
        if !is_sane || Money::checked(gross.decimal()).is_none() {
            return Err(invalid("成交数量应大于 0，费用不能是负数，金额不能过大"));
        }
        if symbol.kind() == InstrumentKind::Index || symbol.currency() != "CNY" {
            return Err(invalid(format!("账本只记录以人民币买卖的股票和基金，不能记录 {symbol}")));
        }
        let rate = if symbol.is_on_exchange() { LISTED_FEE_RATE_MAX } else { FUND_FEE_RATE_MAX };
        if fees.decimal() > FLAT_FEES_MAX + gross.decimal() * rate {
            return Err(invalid(format!(
                "费用 {fees} 元与成交金额 {gross} 元不相称，疑为笔误。这里只填佣金和税费；如确是这么多，请导入交割单"
            )));
        }
        Ok(())
    }

    pub fn entry(&self, time: Time) -> StatementEntry {
        let gross = self.shares.at(self.price);
        let (operation, cash) = match self.side {
            Side::Buy => (Operation::Buy, -gross - self.fees),
            Side::Sell => (Operation::Sell, gross - self.fees),
        };
        StatementEntry {
            date: self.date,
            time: Some(time),
            operation,
            security: Some(self.symbol.into()),
            shares: self.shares,
            cash,
            left: None,
            term: None,
        }
    }
}
