//! Storing a backtest's result, and reading it back.

use std::ops::Range;

use futures::future::try_join_all;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::user::Handle;
use panqian_quant::backtest::{BacktestReport, BacktestSummary, Experiment, Strategy, Trade};

use super::job::{MISSES_KEPT, POINTS_KEPT, TRADES_A_PAGE};
use super::{Backtests, Details, Job, JobStatus, TRADES_KEPT, TradePage};
use crate::job_id::{JobId, Owner};
use crate::research::records;

impl Backtests {
    /// Records one that the operator ran, so that the console shows it too.
    pub async fn keep_backtest(
        &self,
        owner: &Owner,
        experiment: Experiment,
        report: &BacktestReport,
    ) -> Result<JobId> {
        let (id, created_at) = (JobId::new(self.clock.now()), self.clock.now());
        let status = self.store_details(owner, &id, report).await?;
        let job = Job { id, created_at, token: None, experiment, status };
        self.store.put(&records::backtest(owner, &job.id), &job).await.map(|()| job.id)
    }

    /// They go first, so that a job that has succeeded always has them.
    pub(super) async fn store_details(
        &self,
        owner: &Owner,
        id: &JobId,
        report: &BacktestReport,
    ) -> Result<JobStatus> {
        let BacktestReport { summary, strategy, holdings, trades, unfilled, curve } = report;
        let thinned = curve.iter().rev().step_by(curve.len().div_ceil(POINTS_KEPT)).rev();
        let details = Details {
            holdings: holdings.clone(),
            unfilled: unfilled.iter().take(MISSES_KEPT).cloned().collect(),
            curve: thinned.copied().collect(),
        };
        self.store.put(&records::backtest_details(owner, id), &details).await?;
        let pages = trades.chunks(TRADES_A_PAGE).take(TRADES_KEPT / TRADES_A_PAGE);
        for (number, trades) in pages.enumerate() {
            let page = TradePage { trades: trades.to_vec() };
            self.store.put(&records::backtest_trades(owner, id, number), &page).await?;
        }
        Ok(JobStatus::Succeeded {
            summary: summary.clone().into(),
            strategy: strategy.clone().into(),
        })
    }

    /// Newest first. One that cannot be read is left out.
    pub async fn backtests(&self, owner: &Owner, limit: usize) -> Result<Vec<Job>> {
        let jobs = self.store.newest(&records::backtests(owner), limit).await?;
        Ok(jobs.into_iter().flatten().map(|job| job.aged(self.clock.now())).collect())
    }

    pub async fn backtest_job(&self, owner: &Owner, id: &JobId) -> Result<Job> {
        let job = self.store.get(&records::backtest(owner, id)).await?;
        job.map(|job| job.aged(self.clock.now())).ok_or_else(|| id.not_found())
    }

    /// What a finished backtest tested, with the parameters that a sweep chose.
    pub async fn backtest_strategy(&self, user: &Handle, id: &str) -> Result<Strategy> {
        Ok(self.result_of(&user.into(), &id.parse()?).await?.1)
    }

    /// With the first page of its trades.
    pub async fn backtest_report(&self, owner: &Owner, id: &JobId) -> Result<BacktestReport> {
        let (summary, strategy) = self.result_of(owner, id).await?;
        let (Details { holdings, unfilled, curve }, trades) = futures::try_join!(
            self.backtest_details(owner, id),
            self.backtest_trades(owner, id, 0..TRADES_A_PAGE)
        )?;
        Ok(BacktestReport { summary, strategy, holdings, trades, unfilled, curve })
    }

    pub async fn backtest_details(&self, owner: &Owner, id: &JobId) -> Result<Details> {
        self.store.get(&records::backtest_details(owner, id)).await?.ok_or_else(|| id.not_found())
    }

    pub async fn backtest_trades(
        &self,
        owner: &Owner,
        id: &JobId,
        wanted: Range<usize>,
    ) -> Result<Vec<Trade>> {
        let numbers = wanted.start / TRADES_A_PAGE..wanted.end.div_ceil(TRADES_A_PAGE);
        let keys: Vec<_> =
            numbers.map(|number| records::backtest_trades(owner, id, number)).collect();
        let pages = try_join_all(keys.iter().map(|key| self.store.get(key))).await?;
        let trades = pages.into_iter().flatten().flat_map(|page| page.trades);
        Ok(trades.skip(wanted.start % TRADES_A_PAGE).take(wanted.len()).collect())
    }

    async fn result_of(&self, owner: &Owner, id: &JobId) -> Result<(BacktestSummary, Strategy)> {
        match self.backtest_job(owner, id).await?.status {
            JobStatus::Succeeded { summary, strategy } => Ok((*summary, *strategy)),
            JobStatus::Failed { why } => Err(Code::JobFailed.because(format!("回测失败：{why}"))),
            _ => Err(Code::Conflict.because("这个回测还没有完成，请稍后再看")),
        }
    }
}
