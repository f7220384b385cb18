//! The minute's tick: puts what is due on the bus, and then runs its other jobs side by side.
//!
//! It works from the table alone, so a missed tick or a lost event is made up by the next.
//! A job that fails, panics or hangs stops no other.

use std::collections::BTreeSet;
use std::ops::Add;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use panqian_domain::calendar::is_weekend;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::time::{Date, MINUTE, Moment};
use panqian_messages::delivery::{Delivery, DeliveryKey, unrecorded};
use panqian_messages::profile::{Profile, Schedule};
use tokio::time::timeout;

use super::Scheduler;
use crate::bus::{Event, Tally};
use crate::{access, outbox};

/// A new AWS account runs ten functions at once. This leaves room for ticks and MCP calls.
const BATCHES_MAX: usize = 6;
const BATCH_MIN: usize = 25;
const BATCH_MAX: usize = 250;
/// Each job ends itself well before this. The function has 150 seconds.
const JOB_TIMEOUT: Duration = Duration::from_secs(100);

/// What a tick does once the deliveries that are due are on the bus.
#[derive(Clone, Copy, Debug)]
enum Job {
    Alerts,
    Orders,
    Valuation,
    Refresh,
    Prefetch,
}

impl Job {
    const ALL: [Self; 5] =
        [Self::Alerts, Self::Orders, Self::Valuation, Self::Refresh, Self::Prefetch];
}

/// What the tick has read of its day. A day that does not trade has no profiles.
#[derive(Default)]
struct Day {
    deliveries: Vec<Delivery>,
    profiles: Vec<Profile>,
}

impl Day {
    fn begun(&self) -> BTreeSet<&DeliveryKey> {
        self.deliveries.iter().map(|delivery| &delivery.key).collect()
    }
}

impl Scheduler {
    /// The day comes from `scheduled`, and deadlines from the real clock.
    /// It fails only if deliveries could not be queued, which is what its heartbeat stands for.
    pub async fn tick(&self, scheduled: Moment) -> Result<Tally> {
        let (mut tally, mut day) = (Tally::default(), Day::default());
        let queued = isolated(self.queue_deliveries(scheduled.date(), &mut day, &mut tally)).await;
        // A tick that comes a day late has only that day's deliveries to expire.
        if scheduled.date() != self.clock.now().date() {
            day = Day::default();
        }
        let tallies = join_all(Job::ALL.map(|job| self.tally_of(job, &day))).await;
        queued.map(|()| tallies.into_iter().fold(tally, Add::add))
    }

    async fn run_tick_job(&self, job: Job, day: &Day, tally: &mut Tally) -> Result<()> {
        match job {
            Job::Alerts if day.profiles.is_empty() => Ok(()),
            Job::Alerts => {
                self.queue(self.deliveries.alerts_due(&day.profiles, &day.begun()).await?, tally)
                    .await
            }
            Job::Orders => self.orders.tick_orders(tally).await,
            Job::Valuation => self.portfolios.publish_round(tally).await,
            Job::Refresh => self.upkeep.ask_for_refresh_if_due().await,
            Job::Prefetch => self.briefings.prefetch(&day.profiles).await,
        }
    }

    async fn tally_of(&self, job: Job, day: &Day) -> Tally {
        let mut tally = Tally::default();
        if let Err(error) = isolated(self.run_tick_job(job, day, &mut tally)).await {
            tracing::error!(?job, %error, "job failed, and runs again on the next tick");
            if error.code.is_transient() {
                tally.errors += 1;
            } else {
                tally.problems += 1;
            }
        }
        tally
    }

    /// Asks nothing of the market. What one source of deliveries cannot find holds up no other's.
    async fn queue_deliveries(&self, date: Date, day: &mut Day, tally: &mut Tally) -> Result<()> {
        day.deliveries =
            readable(self.store.list(&outbox::records::deliveries(date)).await?, tally);
        let now = self.clock.now();
        let unfinished = day.deliveries.iter().filter(|delivery| delivery.has_work(now));
        let mut due: Vec<_> = unfinished.map(|delivery| delivery.key.clone()).collect();

        let profiles = self.profiles_to_brief(date, tally).await.map(|it| day.profiles = it);
        due.extend(reports_due(date, day, now));
        let earlier = self.deliveries.unfinished_before(date).await.map(|keys| due.extend(keys));
        self.queue(due, tally).await.and(profiles).and(earlier)
    }

    /// Nobody is briefed on a day that is closed, or that the calendar does not know.
    async fn profiles_to_brief(&self, date: Date, tally: &mut Tally) -> Result<Vec<Profile>> {
        match self.markets.calendar().await?.is_open(date) {
            Ok(true) => {
                return Ok(readable(self.store.list(&access::records::profiles()).await?, tally));
            }
            Err(unknown)
                if !is_weekend(date)
                    && self.clock.now().time() >= Schedule::default().preferred_time =>
            {
                self.outbox.report_withheld(&unknown).await?;
                tally.problems += 1;
            }
            Ok(false) | Err(_) => {}
        }
        Ok(Vec::new())
    }

    async fn queue(&self, mut due: Vec<DeliveryKey>, tally: &mut Tally) -> Result<()> {
        let batches = batches(&mut due, self.clock.now());
        tally.queued = due.len().min(BATCHES_MAX * BATCH_MAX);
        tally.deferred = due.len() - tally.queued;
        self.bus.publish(&batches).await
    }
}

/// Turns a panic or a hang into an error.
async fn isolated(work: impl Future<Output = Result<()>>) -> Result<()> {
    match timeout(JOB_TIMEOUT, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(done)) => done,
        Ok(Err(_)) => Err(Code::Internal.because("任务异常中止")),
        Err(_) => Err(Code::Internal.because("任务超时")),
    }
}

fn reports_due(date: Date, day: &Day, now: Moment) -> Vec<DeliveryKey> {
    let owed = unrecorded(date, &day.profiles, &day.deliveries).into_iter();
    owed.filter(|(_, slot)| slot.from <= now).map(|(key, _)| key).collect()
}

fn batches(due: &mut [DeliveryKey], now: Moment) -> Vec<Event> {
    // Each minute starts elsewhere, so that deliveries which keep failing cannot hold up the rest.
    if due.len() > BATCHES_MAX * BATCH_MAX {
        let minute = (now.unix() / MINUTE) as usize;
        due.rotate_left(minute * BATCHES_MAX * BATCH_MAX % due.len());
    }
    let size = due.len().div_ceil(BATCHES_MAX).clamp(BATCH_MIN, BATCH_MAX);
    let batch = |keys: &[DeliveryKey]| Event::DeliveriesDue { deliveries: keys.to_vec() };
    due.chunks(size).take(BATCHES_MAX).map(batch).collect()
}

fn readable<R>(records: Vec<Result<R>>, tally: &mut Tally) -> Vec<R> {
    let mut report = |error: &Refusal| {
        tracing::error!(%error, "record passed over");
        tally.problems += 1;
    };

    records.into_iter().filter_map(|record| record.inspect_err(&mut report).ok()).collect()
}
