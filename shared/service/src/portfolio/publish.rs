//! The producer: a report after each change of the ledger, and as each day's prices come in.

use std::time::Duration;

use futures::StreamExt;
use panqian_domain::calendar::Calendar;
use panqian_domain::portfolio::{PortfolioReport, Producer};
use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::{Date, Moment, Time, add_days, time};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::books::Books;
use super::{Published, Valuation};
use crate::App;
use crate::bus::Tally;
use crate::research::Desk;
use crate::store::{Key, Shelf};

/// On a trading day: for the night's late values, the close, and the funds' values.
const ROUNDS: [Time; 3] = [time(7, 0, 0, 0), time(15, 40, 0, 0), time(22, 5, 0, 0)];
/// An upload through API Gateway has 30 seconds in all.
const PATIENCE: Duration = Duration::from_secs(18);
/// How often a report is made again, a tick apart, while a provider is down or slow.
const TRIES: u8 = 10;
const USERS_AT_ONCE: usize = 8;

/// The report that readers get.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Current {
    user: Handle,
    /// Of the ledger that it was made from.
    revision: u64,
    valued_at: Moment,
    /// Above zero while prices are missing that may yet come.
    tries_left: u8,
    pub(super) report: Valuation,
}

/// The last round that every ledger has had. It spares a tick the list of them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Round(Moment);

impl Current {
    fn is_due(&self, round: Moment) -> bool {
        self.valued_at < round || self.tries_left > 0
    }
}

/// A report that is not filed yet.
struct Made {
    published: Published,
    is_new: bool,
    may_improve: bool,
}

fn last_round(calendar: &Calendar, now: Moment) -> Moment {
    let days = (0..).map(|back| add_days(now.date(), -back));
    let mut rounds = (days.filter(|&day| calendar.is_open(day).unwrap_or(true)))
        .flat_map(|day| ROUNDS.iter().rev().map(move |&time| Moment::at(day, time)));
    rounds.find(|&round| round <= now).unwrap_or(now)
}

impl App {
    /// Values the ledger now, or as it stood at the close of a past `date`.
    pub async fn publish_report(&self, user: &Handle, date: Option<Date>) -> Result<Published> {
        let books = self.open_books(user).await?;
        if books.ledger.revision == 0 {
            return self.report(user, None).await;
        }
        let Some(date) = date else { return self.publish(user, &books).await };
        let (desk, accounts) = (self.desk(PATIENCE).await?, books.accounts());
        if date >= Producer::date_for(&accounts, desk.calendar(), desk.now()) {
            let published = self.publish(user, &books).await?;
            return match published.report.snapshot_date {
                latest if latest == date => Ok(published),
                latest => Err(invalid(format!("{date} 还没有收盘，最新的快照是 {latest}"))),
            };
        }
        if let Some(late) = accounts.iter().find(|account| account.is_unknown_on(date)) {
            return Err(
                Code::NoSnapshot.because(format!("账户“{}”没有 {date} 或更早的记录", late.name))
            );
        }
        let made = make(&desk, &books, Some(date), None, false).await?;
        self.store_report(user, &made.published).await?;
        self.store.put(&Key::valuation(user, date), &made.published.valuation()).await?;
        Ok(made.published)
    }

    /// The report as of the last round. One that is overdue is made here, and not stored.
    pub(crate) async fn report_for_briefing(
        &self,
        user: &Handle,
        desk: &Desk<'_>,
    ) -> Result<Option<PortfolioReport>> {
        let Some(current) = self.store.get(&Key::current_report(user)).await? else {
            return Ok(None);
        };
        let latest = self.open_report(user, &current.report).await?;
        if !current.is_due(last_round(desk.calendar(), desk.now())) {
            return Ok(Some(latest.report));
        }
        let made = make(desk, &self.open_books(user).await?, None, Some(latest), true).await?;
        Ok(Some(made.published.report))
    }

    /// The tick's share. What does not fit in one tick is left for the next.
    pub(crate) async fn publish_round(&self, tally: &mut Tally) -> Result<()> {
        let round = last_round(&*self.calendar().await?, self.now());
        if self.store.get(&Key::round()).await?.is_some_and(|done| done.0 >= round) {
            return Ok(());
        }
        let all = self.store.list(&Shelf::current_reports()).await?.into_iter().flatten();
        let mut due: Vec<_> = all.filter(|current| current.is_due(round)).collect();
        if due.is_empty() {
            return self.store.put(&Key::round(), &Round(round)).await;
        }
        due.sort_by_key(|current| current.valued_at);
        let stop_starting = Instant::now() + PATIENCE;
        let publish = |Current { user, .. }| async move {
            let published = self.publish_report(&user, None).await;
            published
                .inspect_err(|error| tracing::error!(%user, %error, "report not published"))
                .is_ok()
        };
        let in_time = due.into_iter().take_while(|_| Instant::now() < stop_starting);
        let done: Vec<_> = futures::stream::iter(in_time)
            .map(publish)
            .buffer_unordered(USERS_AT_ONCE)
            .collect()
            .await;
        tally.errors += done.iter().filter(|&&is_done| !is_done).count();
        Ok(())
    }

    pub(super) async fn publish(&self, user: &Handle, books: &Books) -> Result<Published> {
        let (desk, current) =
            (self.desk(PATIENCE).await?, self.store.get(&Key::current_report(user)).await?);
        let previous = match &current {
            // A damaged report must not stand in the way of the one that replaces it.
            Some(current) => self.open_report(user, &current.report).await.ok(),
            None => None,
        };
        let tries_left = current.map_or(0, |current| current.tries_left);
        let made = make(&desk, books, None, previous, tries_left == 0).await?;
        let tries_left =
            if made.may_improve { tries_left.checked_sub(1).unwrap_or(TRIES) } else { 0 };
        if made.is_new {
            self.store_report(user, &made.published).await?;
        }
        self.make_current(user, books.ledger.revision, &made.published, tries_left).await?;
        Ok(made.published)
    }

    /// After a change that came to nothing: publishes only what a crash left unpublished.
    pub(super) async fn publish_if_behind(
        &self,
        user: &Handle,
        books: &Books,
    ) -> Result<Published> {
        match self.store.get(&Key::current_report(user)).await? {
            Some(current) if current.revision >= books.ledger.revision => {
                self.open_report(user, &current.report).await
            }
            _ => self.publish(user, books).await,
        }
    }

    /// Unless a report of a newer ledger got there first.
    pub(super) async fn make_current(
        &self,
        user: &Handle,
        revision: u64,
        published: &Published,
        tries_left: u8,
    ) -> Result<()> {
        let new = Current {
            user: user.clone(),
            revision,
            valued_at: self.now(),
            tries_left,
            report: published.valuation(),
        };
        let swap = |stored: &mut Option<Current>| {
            let is_newer = stored.as_ref().is_none_or(|old| old.revision <= revision);
            if is_newer {
                *stored = Some(new.clone());
            }
            Ok(is_newer)
        };
        if self.store.update(&Key::current_report(user), swap).await? {
            self.store.put(&Key::valuation(user, new.report.date), &new.report).await?;
        }
        match tries_left {
            0 => Ok(()),
            _ => self.store.remove(&Key::round()).await,
        }
    }
}

async fn make(
    desk: &Desk<'_>,
    books: &Books,
    date: Option<Date>,
    previous: Option<Published>,
    trusts_past: bool,
) -> Result<Made> {
    let (accounts, calendar, now) = (books.accounts(), desk.calendar(), desk.now());
    let producer = Producer {
        ledger: &books.ledger,
        accounts: &accounts,
        date: date.unwrap_or_else(|| Producer::date_for(&accounts, calendar, now)),
        previous: previous.as_ref().map(|previous| &previous.report),
        calendar,
        now,
        trusts_past,
    };
    let (market, may_improve) = desk.listings(producer.wanted()).await;
    let report = producer.report(&market);
    let says_the_same = |old: &Published| {
        let PortfolioReport { report_id, generated_at, .. } = &old.report;
        old.report
            == PortfolioReport {
                report_id: report_id.clone(),
                generated_at: *generated_at,
                ..report.clone()
            }
    };
    Ok(match previous.filter(says_the_same) {
        Some(published) => Made { published, is_new: false, may_improve },
        None => Made { published: Published::new(report)?, is_new: true, may_improve },
    })
}
