//! When each ledger is valued again: as the day's prices come in, and ever later after a failure.

use futures::StreamExt;
use panqian_domain::calendar::Calendar;
use panqian_domain::refusal::Result;
use panqian_domain::time::{HOUR, MINUTE, Moment, Time, add_days, time};
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::publish::MARKET_TIMEOUT;
use super::{CurrentReport, Portfolios};
use crate::bus::Tally;
use crate::portfolio::records;

/// On a trading day: for the night's late values, the close, and the funds' values.
const ROUNDS: [Time; 3] = [time(7, 0, 0, 0), time(15, 40, 0, 0), time(22, 5, 0, 0)];
const USERS_AT_ONCE: usize = 8;
/// After so many failures in a row, it is a problem for the owner.
const FAILURES_BORNE: u32 = 3;
/// The notice names no more users than this.
const NAMED_MAX: usize = 5;

/// No ledger is due before this. It spares a tick the list of them.
#[derive(Debug, Serialize, Deserialize)]
pub struct NextRound(Moment);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct FailedValuation {
    failures: u32,
    retry_at: Moment,
}

impl FailedValuation {
    /// The wait doubles from a minute to an hour.
    fn after(earlier: Option<Self>, now: Moment) -> Self {
        let before = earlier.map_or(0, |setback| setback.failures);
        let wait = MINUTE.saturating_mul(2_i64.saturating_pow(before)).min(HOUR);
        Self { failures: before + 1, retry_at: now.plus(wait) }
    }
}

impl CurrentReport {
    pub(super) fn is_due(&self, calendar: &Calendar, now: Moment) -> bool {
        self.tries_left > 0 || round_after(calendar, self.valued_at) <= now
    }

    fn next_try(&self, calendar: &Calendar) -> Moment {
        match self.setback {
            Some(setback) => setback.retry_at,
            None if self.tries_left > 0 => self.valued_at,
            None => round_after(calendar, self.valued_at),
        }
    }

    fn keeps_failing(&self) -> bool {
        self.setback.is_some_and(|setback| setback.failures >= FAILURES_BORNE)
    }
}

fn round_after(calendar: &Calendar, moment: Moment) -> Moment {
    let days = (0..).map(|ahead| add_days(moment.date(), ahead));
    let mut rounds = (days.filter(|&day| calendar.is_open(day).unwrap_or(true)))
        .flat_map(|day| ROUNDS.map(|time| Moment::at(day, time)));
    rounds.find(|&round| round > moment).unwrap_or(moment)
}

impl Portfolios {
    /// The tick's share. What does not fit in one tick is left for the next.
    pub(crate) async fn publish_round(&self, tally: &mut Tally) -> Result<()> {
        let (calendar, now) = (self.markets.calendar().await?, self.clock.now());
        if self.store.get(&records::next_round()).await?.is_some_and(|next| now < next.0) {
            return Ok(());
        }
        let mut all = Vec::new();
        for stored in self.store.list(&records::current_reports()).await? {
            all.extend(stored.map_err(|error| {
                tracing::error!(%error, "report not readable");
                tally.problems += 1;
            }));
        }
        let (mut due, later): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|current| current.next_try(&calendar) <= now);
        if due.is_empty() {
            let tries = later.iter().map(|current| current.next_try(&calendar));
            let next = tries.fold(round_after(&calendar, now), Moment::min);
            return self.store.put(&records::next_round(), &NextRound(next)).await;
        }
        let failing = due.iter().filter(|current| current.keeps_failing());
        let failing: Vec<_> = failing.map(|current| current.user.clone()).collect();

        due.sort_by_key(|current| (current.keeps_failing(), current.valued_at));
        let stop_starting = Instant::now() + MARKET_TIMEOUT;
        let attempt = |CurrentReport { user, .. }| async move {
            let error = self.attempt(&user, now).await.err()?;
            tracing::error!(%user, %error, "report not published");
            Some(user)
        };
        let in_time = due.into_iter().take_while(|_| Instant::now() < stop_starting);
        let attempts = futures::stream::iter(in_time).map(attempt).buffer_unordered(USERS_AT_ONCE);
        let mut failed: Vec<_> = attempts.filter_map(std::future::ready).collect().await;
        tally.errors += failed.len();
        failed.retain(|user| failing.contains(user));
        tally.problems += failed.len();
        self.report_failing(&failed).await
    }

    /// The setback is written first, so that an attempt that kills the process counts too.
    /// A new report clears it.
    async fn attempt(&self, user: &Handle, now: Moment) -> Result<()> {
        let mark = |stored: &mut Option<CurrentReport>| {
            stored
                .iter_mut()
                .for_each(|it| it.setback = Some(FailedValuation::after(it.setback, now)));
            Ok(())
        };
        self.store.update(&records::current_report(user), mark).await?;
        self.publish_report(user, None).await.map(drop)
    }

    /// Without the cause, which may quote a ledger, since the owner's channel may be a group.
    async fn report_failing(&self, users: &[Handle]) -> Result<()> {
        if users.is_empty() {
            return Ok(());
        }
        let how = |user| format!("请运行 panqian portfolio publish --user {user} 查看原因。");
        let mut lines = vec![format!("{} 个账本连续估值失败，组合停在上一份报告。", users.len())];
        lines.extend(users.iter().take(NAMED_MAX).map(how));
        self.outbox.notify_owner("portfolio-unpublished", "组合估值失败", lines).await.map(drop)
    }
}
