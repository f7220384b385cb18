//! Accepting a job, and running it at most once when its turn comes.

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::time::{DAY, MINUTE, Moment, time};
use panqian_domain::user::Handle;
use panqian_market::clock::Clock;
use panqian_quant::backtest::Experiment;
use panqian_store::{Transaction, internal};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::queue::RUNNING_MAX;
use super::{BacktestQueue, Backtests, Job, JobStatus};
use crate::access;
use crate::bus::Event;
use crate::job_id::{JobId, Owner};
use crate::research::records;

const JOBS_A_DAY: u64 = 100;
/// A job that has not started by then fails.
const QUEUE_TIME: i64 = 15 * MINUTE;
/// What a worker holds back from computing, to store the result.
const TIME_TO_STORE: Duration = Duration::from_secs(15);

impl Backtests {
    /// `token` is `None` for the operator, who has no quota and waits for no turn.
    pub async fn queue_backtest(
        &self,
        owner: &Owner,
        token: Option<&Handle>,
        experiment: Experiment,
    ) -> Result<Job> {
        let now = self.clock.now();
        let (id, status) = (JobId::new(now), JobStatus::Queued { until: now.plus(QUEUE_TIME) });
        let job = Job { id, created_at: now, token: token.cloned(), experiment, status };
        let key = records::backtest(owner, &job.id);
        let Some(token) = token else {
            self.store.put(&key, &job).await?;
            let event = Event::BacktestQueued { owner: owner.clone(), job_id: job.id.clone() };
            return self.bus.publish(&[event]).await.map(|()| job);
        };
        // Before the count, so that a full queue costs none of the day's quota.
        self.store.get(&records::backtest_queue()).await?.unwrap_or_default().check_room(owner)?;
        self.count_against_quota(token).await?;
        let add = |queue: &mut BacktestQueue, transaction: &mut Transaction<'_>| {
            queue.add(owner, &job.id)?;
            transaction.put(&key, &job)
        };
        self.change_queue(add).await.map(|()| job)
    }

    async fn count_against_quota(&self, token: &Handle) -> Result<()> {
        let today = Moment::at(self.clock.now().date(), time(0, 0, 0, 0)).unix() / DAY;
        if self.store.count(&access::records::backtest_quota(token), today).await? <= JOBS_A_DAY {
            return Ok(());
        }
        let why = format!("每个令牌每天最多提交 {JOBS_A_DAY} 次回测，请明天再试，或用 sweep 合并");
        Err(Code::QuotaExceeded.because(why))
    }

    /// Sets the queue going again after a restart, a lost event or a worker's death.
    pub async fn resume_backtests(&self) -> Result<()> {
        self.change_queue(|_, _| Ok(())).await
    }

    pub(crate) async fn work_on(
        &self,
        owner: &Owner,
        id: &JobId,
        time_left: Duration,
    ) -> Result<()> {
        let ends = Instant::now() + time_left;
        let job = self.store.get(&records::backtest(owner, id)).await;
        if matches!(job, Ok(Some(Job { token: None, .. }))) {
            return self.run_job(owner, id, ends).await;
        }
        let until = self.queue_time().plus(time_left.as_secs().cast_signed());
        if !self.change_queue(|queue, _| Ok(queue.claim(id, until))).await? {
            return Ok(());
        }
        let ran = self.run_job(owner, id, ends).await;
        let finish = |queue: &mut BacktestQueue, _: &mut Transaction<'_>| {
            queue.finish(owner, id);
            Ok(())
        };
        self.change_queue(finish).await.and(ran)
    }

    /// Applies `change`, and puts on the bus the jobs that may then start.
    async fn change_queue<T>(
        &self,
        change: impl Fn(&mut BacktestQueue, &mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        // Callers in one process would only lose races to each other, and crowd the store.
        let _alone = self.backtest_queue_lock.lock().await;
        let (key, mut transaction) = (records::backtest_queue(), self.store.begin());
        let (answer, offered) = loop {
            let stored = transaction.get(&key).await?.unwrap_or_default();
            let mut queue = stored.clone();
            let answer = change(&mut queue, &mut transaction)?;
            let offered =
                if self.shutdown.is_stopping() { vec![] } else { queue.offer(self.queue_time()) };
            if queue != stored {
                transaction.put(&key, &queue)?;
            }
            if transaction.commit().await? {
                break (answer, offered);
            }
        };
        for (owner, job_id) in offered {
            if let Err(error) = self.bus.publish(&[Event::BacktestQueued { owner, job_id }]).await {
                tracing::warn!(%error, "backtest will be offered again");
            }
        }
        Ok(answer)
    }

    /// A replay's clock stands still, and a dead worker would keep its turn for ever.
    fn queue_time(&self) -> Moment {
        if self.clock.is_replay() { Clock::Real.now() } else { self.clock.now() }
    }

    /// Only the call that finds the job queued runs it.
    async fn run_job(&self, owner: &Owner, id: &JobId, ends: Instant) -> Result<()> {
        let time_left = ends.saturating_duration_since(Instant::now());
        let until = self.clock.now().plus(time_left.as_secs().cast_signed());
        let is_queued = |status: &JobStatus| matches!(status, JobStatus::Queued { .. });
        let Some(job) = self.advance(owner, id, is_queued, JobStatus::Running { until }).await?
        else {
            return Ok(());
        };
        let stopping = self.shutdown.begun.clone();
        let watch = move |_, _| {
            if stopping.is_cancelled() {
                Err(interrupted())
            } else if Instant::now() + TIME_TO_STORE >= ends {
                Err(Code::JobFailed.because("计算超时，请减少参数组合、标的或年数"))
            } else {
                Ok(())
            }
        };
        let stored = async {
            let running = self.backtest_on(Some(threads()?), job.experiment, Arc::new(watch));
            let finished = self.shutdown.begun.run_until_cancelled(running).await;
            self.store_details(owner, id, &finished.ok_or_else(interrupted)??.report).await
        };
        let status = stored.await.unwrap_or_else(|why| JobStatus::Failed { why });
        let is_running = |status: &JobStatus| matches!(status, JobStatus::Running { .. });
        self.advance(owner, id, is_running, status).await.map(drop)
    }

    /// Returns the job if this call moved it on.
    async fn advance(
        &self,
        owner: &Owner,
        id: &JobId,
        is_ready: impl Fn(&JobStatus) -> bool,
        status: JobStatus,
    ) -> Result<Option<Job>> {
        let advance = |stored: &mut Option<Job>| {
            let job = stored.clone().map(|job| job.aged(self.clock.now()));
            let job = job.filter(|job| is_ready(&job.status));
            Ok(job.map(|job| stored.insert(Job { status: status.clone(), ..job }).clone()))
        };
        self.store.update(&records::backtest(owner, id), advance).await
    }
}

/// A job's share of the cores. In a common pool, a small sweep would wait for a large one to end.
fn threads() -> Result<ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    ThreadPoolBuilder::new().num_threads((cores / RUNNING_MAX).max(1)).build().map_err(internal)
}

fn interrupted() -> Refusal {
    Code::JobFailed.because("服务停止时任务还没有完成，请重新提交")
}
