//! The minute's tick: finds what is due and puts it on the bus.
//!
//! It works from the table alone, so a missed tick or a lost event is made up by the next.

use std::collections::BTreeSet;
use std::time::Duration;

use panqian_domain::calendar::is_weekend;
use panqian_domain::delivery::DeliveryKey;
use panqian_domain::profile::{Profile, Schedule};
use panqian_domain::refusal::{Refusal, Result};
use panqian_domain::report::{ReportKind, Session};
use panqian_domain::signal::Window;
use panqian_domain::time::{Date, MINUTE, Moment};

use crate::App;
use crate::bus::{Event, Tally};
use crate::market::Origin;
use crate::research::INDICES;
use crate::store::Shelf;

/// A new AWS account runs ten functions at once. This leaves room for ticks and MCP calls.
const BATCHES_MAX: usize = 6;
const BATCH_MIN: usize = 25;
const BATCH_MAX: usize = 250;
const PREFETCH_PATIENCE: Duration = Duration::from_secs(40);

impl App {
    /// The day comes from `scheduled`, and deadlines from the real clock.
    pub async fn tick(&self, scheduled: Moment) -> Result<Tally> {
        let (day, now, mut tally) = (scheduled.date(), self.now(), Tally::default());
        let deliveries = readable(self.store.list(&Shelf::deliveries(day)).await?, &mut tally);
        let unfinished = deliveries.iter().filter(|delivery| delivery.has_work(now));
        let mut due: Vec<_> = unfinished.map(|delivery| delivery.key.clone()).collect();
        due.extend(self.unfinished_before(day).await?);

        match self.calendar().await?.is_open(day) {
            Ok(true) => {
                let profiles = readable(self.store.list(&Shelf::profiles()).await?, &mut tally);
                let begun: BTreeSet<_> = deliveries.iter().map(|delivery| &delivery.key).collect();
                due.extend(self.reports_due(day, &profiles, &begun).await?);
                if day == now.date() {
                    due.extend(self.alerts_due(&profiles, &begun).await?);
                }
            }
            Err(unknown)
                if !is_weekend(day) && now.time() >= Schedule::default().preferred_time =>
            {
                self.report_withheld(&unknown).await?;
                tally.problems += 1;
            }
            Ok(false) | Err(_) => {}
        }

        let batches = batches(&mut due, now);
        tally.queued = due.len().min(BATCHES_MAX * BATCH_MAX);
        tally.deferred = due.len() - tally.queued;
        self.bus.publish(&batches).await?;
        self.ask_for_refresh_if_due().await?;
        self.tick_orders(&mut tally).await?;
        self.publish_round(&mut tally).await?;
        Ok(tally)
    }

    pub(super) async fn report_withheld(&self, unknown: &Refusal) -> Result<bool> {
        let lines = vec![
            format!("{unknown}，今天的早报因此没有发送。"),
            "请运行 panqian refresh 更新交易日历。".into(),
        ];
        self.notify_owner("calendar-unknown", "早报已暂停", lines).await
    }

    /// Also loads the market data that they need, once for all users.
    async fn reports_due(
        &self,
        day: Date,
        profiles: &[Profile],
        begun: &BTreeSet<&DeliveryKey>,
    ) -> Result<Vec<DeliveryKey>> {
        let (now, mut due) = (self.now(), Vec::new());
        let (mut scored, mut quoted) = (BTreeSet::new(), BTreeSet::new());
        for (profile, session) in
            profiles.iter().flat_map(|profile| Session::ALL.map(|session| (profile, session)))
        {
            let Some(slot) = profile.owed(session, day).filter(|slot| slot.from <= now) else {
                continue;
            };
            let key = DeliveryKey {
                day,
                user: profile.user_id.clone(),
                kind: ReportKind::Daily(session),
            };
            if begun.contains(&key) {
                continue;
            }
            due.push(key);
            let symbols =
                || profile.positions.iter().chain(&*INDICES).filter(|_| now <= slot.deadline);
            scored.extend(symbols());
            quoted.extend(symbols().filter(|_| session == Session::Afternoon));
        }
        if self.origin() == Origin::Live && !scored.is_empty() {
            let desk = self.desk(PREFETCH_PATIENCE).await?;
            let (scored, quoted) = (Vec::from_iter(scored), Vec::from_iter(quoted));
            futures::join!(
                desk.signals(&scored, Window::default()),
                desk.quotes(&quoted),
                desk.suspended_today(Session::Morning, &scored)
            );
        }
        Ok(due)
    }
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
