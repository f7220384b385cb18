//! The emergency switches, and what each has to report.

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

use super::{Actor, Order, OrderSource, Tier};

const HOW_TO_RESUME: &str = "须由本人在控制台的“紧急开关”恢复，或运行 panqian switch resume";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    Halt,
    Cancel,
    Flatten,
    Disconnect,
    /// Lifts a halt and a disconnection.
    Resume,
}

/// The two switches that stay on until a person resumes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Switches {
    /// `None` for everyone.
    pub user: Option<Handle>,
    pub halted: Option<ActiveSwitch>,
    pub disconnected: Option<ActiveSwitch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveSwitch {
    pub at: Moment,
    pub by: Actor,
    pub why: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SwitchResult {
    /// Orders that were open.
    pub cancelled: Vec<Order>,
    /// Requests that nobody had approved yet.
    pub withdrawn: Vec<Order>,
    pub sold: Vec<Order>,
    /// What the switch could not do.
    pub left: Vec<Leftover>,
    /// Whether any of that was for a failure, so that it is worth throwing again.
    pub failed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leftover {
    pub user: Option<Handle>,
    pub what: String,
    pub why: String,
    /// The switch failed on it, and was not held back by a rule.
    #[serde(skip)]
    pub is_failure: bool,
}

/// The holdings that one user's last `flatten` did not sell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unsold {
    pub user: Handle,
    pub at: Moment,
    pub holdings: Vec<Leftover>,
}

impl Switches {
    /// What binds a user: their own switches, and those for everyone.
    pub fn and(self, other: Self) -> Self {
        Self {
            user: self.user.or(other.user),
            halted: self.halted.or(other.halted),
            disconnected: self.disconnected.or(other.disconnected),
        }
    }

    pub fn binds(&self, user: &Handle) -> bool {
        self.user.as_ref().is_none_or(|own| own == user)
    }

    pub fn is_off(&self) -> bool {
        self.halted.is_none() && self.disconnected.is_none()
    }

    /// What stays on. The owner lifts any switch, and a member those that they threw themselves.
    pub fn lifted_by(&self, user: &Handle, is_owner: bool) -> Self {
        let stays = |thrown: &ActiveSwitch| !is_owner && thrown.by.user != *user;
        Self {
            user: self.user.clone(),
            halted: self.halted.clone().filter(stays),
            disconnected: self.disconnected.clone().filter(stays),
        }
    }

    pub fn may_be_lifted_by(&self, user: &Handle, is_owner: bool) -> bool {
        self.lifted_by(user, is_owner) != *self
    }

    /// For an agent that was let in just before the switch was thrown.
    pub fn admit_agent(&self) -> Result<()> {
        match &self.disconnected {
            Some(_) => Err(Code::Unauthorized.because(format!("智能体已被断开，{HOW_TO_RESUME}"))),
            None => Ok(()),
        }
    }

    pub(super) fn admit(&self, source: &OrderSource, account: Tier) -> Result<()> {
        match (source, &self.halted, &self.disconnected) {
            (OrderSource::Flatten, ..) => Ok(()),
            (_, Some(thrown), _) => Err(Code::Halted
                .because(format!("{} 起已暂停新委托，{HOW_TO_RESUME}", thrown.at.to_minute()))),
            (OrderSource::Mcp(Some(_)), ..) => self.admit_agent(),
            (.., Some(thrown)) if account == Tier::Live => Err(Code::Halted.because(format!(
                "{} 起已断开，不再发出工单，{HOW_TO_RESUME}",
                thrown.at.to_minute()
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn admit_approval(&self, order: &Order) -> Result<()> {
        self.admit(&OrderSource::Owner, order.terms.account)
    }
}

impl SwitchResult {
    pub fn absorb(&mut self, other: Self) {
        self.cancelled.extend(other.cancelled);
        self.withdrawn.extend(other.withdrawn);
        self.sold.extend(other.sold);
        self.left.extend(other.left);
        self.failed |= other.failed;
    }
}

impl Leftover {
    pub fn new(user: Option<&Handle>, what: String, why: &str) -> Self {
        Self { user: user.cloned(), what, why: why.to_owned(), is_failure: false }
    }

    /// An order that stays open.
    pub fn open(order: &Order) -> Self {
        let why = if order.is_ticket() {
            "工单可能还挂在券商处，须本人撤单，再登记成交或关闭工单"
        } else {
            "已批准的委托仍然有效，可用“全部撤单”撤销"
        };
        Self::new(Some(&order.id.user), format!("{}（{}）", order.plain_terms(), order.id), why)
    }
}
