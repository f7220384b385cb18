//! One order's record: who asked, what the gate said, who decided, and what came of it.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use panqian_domain::amount::Money;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::rules::{Fill, Side};
use panqian_domain::text::echo;
use panqian_domain::time::{Date, Moment};
use panqian_domain::user::Handle;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Choice, OrderNotification, OrderTerms, Review, Tier};

/// `17-a3f9-me`: the user's seventeenth order. The random middle keeps a slip of the finger from
/// approving the sixteenth.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OrderId {
    pub user: Handle,
    pub number: u64,
    pub(super) check: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: OrderId,
    pub status: OrderStatus,
    pub terms: OrderTerms,
    pub name: String,
    pub source: OrderSource,
    pub client_order_id: Option<String>,
    pub requested_at: Moment,
    /// The one trading day that it is for.
    pub day: Date,
    pub approve_by: Moment,
    /// When a paper order lapses. A ticket stays open until a person closes it.
    pub good_until: Moment,
    /// The fill at its limit, or at the price that the gate last saw.
    pub estimate: Option<Fill>,
    /// Those of its day, where the gate knew them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price_limits: Option<RangeInclusive<Price>>,
    /// Oldest first, and never empty.
    pub reviews: Vec<Review>,
    pub decision: Option<Decision>,
    pub fill: Option<Fill>,
    /// When the owner was asked to withdraw this ticket at the broker.
    pub recalled_at: Option<Moment>,
    /// When this ticket's fill was last taken back out of the ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reopened_at: Option<Moment>,
    pub closed_at: Option<Moment>,
    /// Why it waits, or why it ended.
    pub note: String,
}

// Plain comments, since documented variants would make the schema a `oneOf`, which Dify cannot read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderStatus {
    PendingApproval,
    Open,
    Filled,
    Cancelled,
    Rejected,
    Expired,
    // A ticket's fill was reported, and the ledger has not confirmed it.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderSource {
    /// By the token's name. `None` is `panqian call`.
    Mcp(Option<Handle>),
    Strategy(Handle),
    Owner,
    /// The owner, through the switch.
    Flatten,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub at: Moment,
    pub approved: bool,
    pub by: Actor,
    /// Whether they gave it ahead, for all orders within a cap.
    pub standing: bool,
}

/// Someone at the CLI or signed in to the console. No token stands for one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    pub user: Handle,
    pub via: Via,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Cli,
    Console,
}

impl Order {
    pub fn is_working(&self) -> bool {
        matches!(
            self.status,
            OrderStatus::PendingApproval | OrderStatus::Open | OrderStatus::Unknown
        )
    }

    /// Whether cash or shares are set aside for it.
    pub fn is_reserved(&self) -> bool {
        matches!(self.status, OrderStatus::Open | OrderStatus::Unknown)
    }

    /// Negative for a purchase.
    pub(super) fn expected_cash(&self) -> Option<Money> {
        self.estimate.map(|estimate| estimate.cash())
    }

    pub fn is_ticket(&self) -> bool {
        self.terms.account == Tier::Live && self.is_reserved()
    }

    pub fn is_approved(&self) -> bool {
        self.decision.as_ref().is_some_and(|decision| decision.approved)
    }

    /// Whether it is a ticket that a person is still to enter at their broker.
    pub fn is_to_be_entered(&self) -> bool {
        let is_untouched = self.recalled_at.is_none() && self.reopened_at.is_none();
        self.is_ticket() && self.status == OrderStatus::Open && is_untouched
    }

    /// The messages that it has called for, oldest first.
    pub fn notifications(&self) -> Vec<OrderNotification> {
        let has_passed = |review: usize| {
            self.reviews.get(review).is_some_and(|review| review.choice != Choice::Reject)
        };
        let needed_a_word = matches!(self.source, OrderSource::Mcp(_) | OrderSource::Strategy(_))
            && !self.decision.as_ref().is_some_and(|decision| decision.standing);
        let called_for = [
            (OrderNotification::Request, needed_a_word && has_passed(0)),
            (OrderNotification::Ticket, self.terms.account == Tier::Live && has_passed(1)),
            (OrderNotification::Recall, self.recalled_at.is_some()),
        ];
        called_for
            .into_iter()
            .filter(|&(_, is_due)| is_due)
            .map(|(notification, _)| notification)
            .collect()
    }

    pub fn reserved_cash(&self) -> Money {
        let is_held = self.is_reserved() && self.terms.side == Side::Buy;
        self.estimate.filter(|_| is_held).map_or(Money::ZERO, |estimate| -estimate.cash())
    }

    pub(super) fn close(&mut self, status: OrderStatus, note: impl fmt::Display, now: Moment) {
        (self.status, self.note, self.closed_at) = (status, note.to_string(), Some(now));
    }

    pub fn expiry(&self) -> Option<Moment> {
        match (self.status, self.terms.account) {
            (OrderStatus::PendingApproval, _) => Some(self.approve_by),
            (OrderStatus::Open, Tier::Paper) => Some(self.good_until),
            _ => None,
        }
    }

    /// Applies what time has done.
    pub fn age(&mut self, now: Moment) {
        if let Some(expiry) = self.expiry().filter(|&expiry| expiry <= now) {
            let why = if self.is_approved() { "到期未成交" } else { "到期无人批准" };
            self.close(OrderStatus::Expired, why, expiry);
        }
    }
}

impl OrderSource {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Mcp(_) => "mcp",
            Self::Strategy(_) => "strategy",
            Self::Owner | Self::Flatten => "owner",
        }
    }

    /// The token or the strategy.
    pub fn name(&self) -> Option<&Handle> {
        match self {
            Self::Mcp(token) => token.as_ref(),
            Self::Strategy(name) => Some(name),
            Self::Owner | Self::Flatten => None,
        }
    }

    /// The tool or command through which it orders.
    pub fn tool(&self, account: Tier) -> &'static str {
        match (self, account) {
            (Self::Mcp(_), Tier::Paper) => "place_paper_order",
            (Self::Mcp(_), Tier::Live) => "place_live_order",
            (Self::Strategy(_), _) => "strategy start",
            (Self::Owner, _) => "order place",
            (Self::Flatten, _) => "switch flatten",
        }
    }
}

impl OrderId {
    pub fn unknown(&self) -> Refusal {
        no_such_order(&self.to_string())
    }
}

fn no_such_order(text: &str) -> Refusal {
    Code::NotFound.because(format!("没有委托“{}”，请照抄下单时返回的 order_id", echo(text)))
}

impl fmt::Display for OrderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:04x}-{}", self.number, self.check, self.user)
    }
}

impl FromStr for OrderId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (number, rest) = text.trim().split_once('-')?;
            let (check, user) = rest.split_once('-')?;
            let check = u16::from_str_radix(check, 16).ok()?;
            Some(Self { user: user.parse().ok()?, number: number.parse().ok()?, check })
        };
        read().ok_or_else(|| no_such_order(text))
    }
}

panqian_domain::stored_as_text!(OrderId);

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::seeded;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_id_reads_back_and_any_text_is_read_or_refused() {
        proptest!(seeded(), |(number: u64, check: u16, user in "[a-z张@.-]{1,9}", noise in "[0-9a-f茅#+ -]{0,20}")| {
            let id = OrderId { user: user.parse().unwrap(), number, check };
            prop_assert_eq!(id.to_string().parse(), Ok(id));
            if let Ok(read) = noise.parse::<OrderId>() {
                prop_assert!(!read.to_string().contains(['#', ' ']));
            }
        });
    }
}
