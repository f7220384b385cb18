//! What Lambda, the bus and the Scheduler do on AWS.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use panqian_domain::refusal;
use panqian_domain::time::{MINUTE, Moment, Time, add_days, time};
use panqian_service::App;
use panqian_service::bus::{Event, Tally};
use panqian_service::operate::reconcile::NIGHTLY_AT;
use panqian_service::sender::POST_TIMEOUT;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::install::{EVENT_TIME, Local};
use crate::output::Done;

/// The same hour as the schedule in `template.yaml`.
const REFRESH_AT: Time = time(7, 0, 0, 0);
/// A post that is cut off would be left unknown, so one that was just claimed gets time to end.
pub const GRACE: Duration = POST_TIMEOUT.saturating_add(Duration::from_secs(5));

pub struct Work {
    app: Arc<App>,
    local: Option<Local>,
}

impl Work {
    pub fn new(app: Arc<App>, local: Option<Local>) -> Self {
        Self { app, local }
    }

    /// Works until `server` ends or the app is stopped, and lets what has begun end.
    pub async fn beside(
        mut self,
        server: impl Future<Output = Result<()>>,
        with_schedules: bool,
    ) -> Result<Done> {
        let (app, mut server) = (self.app.clone(), pin!(server));
        let ended = tokio::select! {
            biased;
            () = app.shutdown.until_stopping() => None,
            () = self.keep_going(with_schedules) => None,
            served = &mut server => Some(served),
        };
        app.shutdown.stop();
        let deadline = Instant::now() + GRACE;
        let served = match ended {
            Some(served) => served,
            None => timeout_at(deadline, server).await.unwrap_or(Ok(())),
        };
        if timeout_at(deadline, app.shutdown.until_idle()).await.is_err() {
            tracing::warn!("stopped with work unfinished");
        }
        served.map(|()| Done::Well)
    }

    async fn keep_going(&mut self, with_schedules: bool) {
        let Some(Local { mut inbox, is_replay, .. }) = self.local.take() else {
            return std::future::pending().await;
        };
        let (mut last, mut next) = (self.app.clock.now(), Instant::now());
        if !with_schedules {
            self.start("refresh", |app| async move {
                app.upkeep.ask_for_refresh_if_due().await.map(|()| Tally::default())
            });
        } else if !is_replay {
            self.audit(last_night(last));
        }
        loop {
            tokio::select! {
                Some(event) = inbox.recv() => self.handle(event),
                () = sleep_until(next), if with_schedules => {
                    let now = self.app.clock.now();
                    self.fire_schedules(last, now);
                    let to_the_minute = (MINUTE - now.unix() % MINUTE).unsigned_abs();
                    (last, next) = (now, Instant::now() + Duration::from_secs(to_the_minute));
                }
                else => return std::future::pending().await,
            }
        }
    }

    fn fire_schedules(&self, last: Moment, now: Moment) {
        let has_come = |hour| (last.plus(1)..=now).contains(&Moment::at(now.date(), hour));
        self.start("tick", move |app| async move { app.scheduler.tick(now).await });
        self.start("backtests", |app| async move {
            app.backtests.resume_backtests().await.map(|()| Tally::default())
        });
        if has_come(REFRESH_AT) {
            self.handle(Event::RefreshWanted {});
        }
        if last_night(now) > last {
            self.audit(last_night(now));
        }
    }

    fn audit(&self, night: Moment) {
        self.start("reconcile", move |app| async move { app.audits.nightly(night).await });
        // On AWS the table's time to live does this.
        self.start("prune", |app| async move {
            app.backups.prune(&|_, _| {}).await.map(|_| Tally::default())
        });
    }

    fn handle(&self, event: Event) {
        self.start("event", |app| async move { app.scheduler.handle(event, EVENT_TIME).await });
    }

    fn start<Job>(&self, job: &'static str, run: impl FnOnce(Arc<App>) -> Job)
    where
        Job: Future<Output = refusal::Result<Tally>> + Send + 'static,
    {
        let running = run(self.app.clone());
        self.app.shutdown.spawn(async move {
            match running.await {
                Ok(Tally { sent: 0, .. }) => {}
                Ok(Tally { sent, .. }) => tracing::info!(sent, "delivered"),
                Err(error) => tracing::error!(job, %error, "failed"),
            }
        });
    }
}

/// When the audit was last due. A machine that was off or asleep then makes up for it.
fn last_night(now: Moment) -> Moment {
    Moment::at(add_days(now.date(), if now.time() < NIGHTLY_AT { -1 } else { 0 }), NIGHTLY_AT)
}
