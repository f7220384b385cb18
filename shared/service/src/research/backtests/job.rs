//! A backtest's records: its state with the summary, its details, and its trades in pages.

use panqian_domain::refusal::{Code, Refusal};
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_quant::backtest::{
    BacktestSummary, Experiment, FinalHolding, Point, Strategy, Trade, UnfilledOrder,
};
use serde::{Deserialize, Serialize};

use crate::job_id::JobId;

/// These keep each record well within DynamoDB's 400 KB.
pub(super) const TRADES_A_PAGE: usize = 1_000;
pub(super) const MISSES_KEPT: usize = 1_000;
pub(super) const POINTS_KEPT: usize = 6_000;
pub const TRADES_KEPT: usize = 20 * TRADES_A_PAGE;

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
