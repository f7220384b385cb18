//! A backtest's records: its state with the summary, its details, and its trades in pages.

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::echo;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_quant::backtest::{
    BacktestSummary, Experiment, FinalHolding, Point, Strategy, Trade, UnfilledOrder,
};
use panqian_store::ids::random_id;
use serde::{Deserialize, Serialize};

use crate::access::subject::Subject;

/// These keep each record well within DynamoDB's 400 KB.
pub(super) const TRADES_A_PAGE: usize = 1_000;
pub(super) const MISSES_KEPT: usize = 1_000;
pub(super) const POINTS_KEPT: usize = 6_000;
pub const TRADES_KEPT: usize = 20 * TRADES_A_PAGE;

/// Whose backtests: a user's, a guest's, or those of an install that has no user yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner(String);

/// No handle has a colon.
const GUEST: &str = "guest:";

impl Owner {
    /// Who takes one turn in the queue. Guests share one, since a delegate can name any number.
    pub(super) fn group(&self) -> &str {
        if self.0.starts_with(GUEST) { GUEST } else { &self.0 }
    }
}

impl From<&Handle> for Owner {
    fn from(user: &Handle) -> Self {
        Self(user.to_string())
    }
}

impl From<Option<Subject>> for Owner {
    fn from(subject: Option<Subject>) -> Self {
        match subject {
            Some(Subject::User(user)) => Self::from(&user),
            Some(Subject::Guest(hash)) => Self(format!("{GUEST}{hash}")),
            None => Self::default(),
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Sorts by the time of its making.
#[derive(Clone, Debug, PartialEq)]
pub struct JobId(String);

impl JobId {
    pub(super) fn new(now: Moment) -> Self {
        let time = now.date().to_datetime(now.time()).strftime("%Y%m%d-%H%M%S");
        Self(format!("bt-{time}-{}", &random_id()[..8]))
    }

    pub(super) fn not_found(&self) -> Refusal {
        Code::NotFound.because(format!("没有编号为 {} 的回测", echo(&self.0)))
    }
}

impl FromStr for JobId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let id = Self(text.to_owned());
        if is_plain && (1..=40).contains(&text.len()) { Ok(id) } else { Err(id.not_found()) }
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

panqian_domain::stored_as_text!(JobId);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub created_at: Moment,
    /// `None` for the operator.
    pub token: Option<Handle>,
    pub experiment: Experiment,
    pub status: JobStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum JobStatus {
    Queued {
        until: Moment,
    },
    Running {
        until: Moment,
    },
    /// `strategy` has the parameters that a sweep chose.
    Succeeded {
        summary: Box<BacktestSummary>,
        strategy: Box<Strategy>,
    },
    Failed {
        why: Refusal,
    },
}

impl Job {
    /// Fails it if its time is up. Whoever reads a job does this, so no sweeper has to.
    pub(super) fn aged(mut self, now: Moment) -> Self {
        let why = match self.status {
            JobStatus::Queued { until } if now > until => "任务一直没有开始，请重新提交",
            JobStatus::Running { until } if now > until => "任务在运行中中断了，请重新提交",
            _ => return self,
        };
        self.status = JobStatus::Failed { why: Code::JobFailed.because(why) };
        self
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Details {
    pub holdings: Vec<FinalHolding>,
    pub unfilled: Vec<UnfilledOrder>,
    pub curve: Vec<Point>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TradePage {
    pub(super) trades: Vec<Trade>,
}
