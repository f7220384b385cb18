//! Keeps the calendar and the symbol directory up to date.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use panqian_domain::calendar::Calendar;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{DAY, Date, HOUR, MINUTE, Moment, add_days};
use panqian_market::clock::Clock;
use panqian_market::live::replace_list;
use panqian_market::{DataKind, Origin, SymbolList};
use panqian_store::Store;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::bus::{Bus, Event, Tally};
use crate::market_view::{MARKET_TIMEOUT, Markets};
use crate::operate::records;
use crate::outbox::Outbox;

const WARN_DAYS: i64 = 31;
/// The exchange publishes a year at a time, in the December before it.
const MONTHS_AHEAD: usize = 14;
/// A list of some eighty pages, at a polite rate, from each of two providers.
const LIST_TIMEOUT: Duration = Duration::from_secs(200);
/// Between requests for a refresh, and the first wait after a failure.
const ASK_AGAIN: i64 = 30 * MINUTE;
/// Less than a day, so that the daily refresh seldom finds a download still waiting.
const BACK_OFF_MAX: i64 = 16 * HOUR;

const CALENDAR: &str = "calendar";

/// Which downloads a refresh makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fetch {
    /// Those that were not made today, and are not waiting after a failure.
    Due,
    /// Those that have never succeeded.
    Missing,
    All,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Refreshes {
    asked: Option<Moment>,
    warned: Option<Moment>,
    /// By the name of the [`RefreshResult`].
    #[serde(default)]
    downloads: BTreeMap<String, Download>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Download {
    succeeded: Option<Moment>,
    /// The tries since then. One is counted as it begins, so a crash backs off too.
    failures: u32,
    tried: Option<Moment>,
}

impl Download {
    fn is_wanted(self, fetch: Fetch, now: Moment) -> bool {
        let is_of_today = self.succeeded.is_some_and(|at| at.date() == now.date());
        match fetch {
            Fetch::Due => !is_of_today && !self.is_backing_off(now),
            Fetch::Missing => self.succeeded.is_none(),
            Fetch::All => true,
        }
    }

    /// Whether it was never made, or has missed its daily refresh.
    fn is_overdue(self, now: Moment) -> bool {
        is_older(self.succeeded, 2 * DAY, now) && !self.is_backing_off(now)
    }

    /// Each failure doubles the wait, since a provider bans those who keep asking.
    fn is_backing_off(self, now: Moment) -> bool {
        let Some(doublings) = self.failures.checked_sub(1) else { return false };
        let wait = ASK_AGAIN.saturating_mul(2_i64.saturating_pow(doublings)).min(BACK_OFF_MAX);
        !is_older(self.tried, wait, now)
    }
}

#[derive(Debug, Serialize)]
pub struct Refreshed {
    pub calendar_through: Date,
    pub calendar_ends_soon: bool,
    pub steps: Vec<RefreshResult>,
}

/// On an error, the last good copy stands.
#[derive(Debug, Serialize)]
pub struct RefreshResult {
    pub what: &'static str,
    pub entries: usize,
    pub error: Option<String>,
}

impl RefreshResult {
    fn new(what: &'static str, entries: Result<usize>) -> Self {
        let error = entries.as_ref().err().map(ToString::to_string);
        if let Some(error) = &error {
            tracing::warn!(what, error, "not refreshed");
        }
        Self { what, entries: entries.unwrap_or(0), error }
    }
}

impl Refreshed {
    pub fn tally(&self) -> Tally {
        let errors = self.steps.iter().filter(|step| step.error.is_some()).count();
        Tally { errors, problems: self.calendar_ends_soon.into(), ..Tally::default() }
    }
}

pub struct Upkeep {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) outbox: Arc<Outbox>,
}

impl Upkeep {
    /// The daily refresh.
    pub async fn refresh(&self) -> Result<Refreshed> {
        self.refresh_with(Fetch::Due).await
    }

    /// Own files bring their own symbols, and go online only for a calendar that is running out.
    /// A replay never goes online.
    pub async fn refresh_with(&self, fetch: Fetch) -> Result<Refreshed> {
        let today = self.clock.now().date();
        let ends_soon = |calendar: &Calendar| calendar.known_through() < add_days(today, WARN_DAYS);
        let is_live = self.markets.origin() == Origin::Live;
        let wants_calendar =
            is_live || (!self.store.is_replaying() && ends_soon(&*self.markets.calendar().await?));
        let mut downloads = Vec::new();
        if wants_calendar {
            downloads.push((CALENDAR, self.refresh_calendar(today).boxed()));
        }
        if is_live {
            downloads.extend(
                SymbolList::ALL.map(|list| (name_of(list), self.refresh_list(list).boxed())),
            );
        }
        let mut begun = Vec::new();
        for (what, download) in downloads {
            if self.begin_download(what, fetch).await? {
                begun.push(async move { RefreshResult::new(what, download.await) });
            }
        }
        let steps = join_all(begun).await;
        for step in steps.iter().filter(|step| step.error.is_none()) {
            let done = Download { succeeded: Some(self.clock.now()), ..Download::default() };
            self.note_refresh(|last| last.downloads.insert(step.what.to_owned(), done)).await?;
        }

        let calendar = self.markets.calendar().await?;
        let (calendar_through, calendar_ends_soon) =
            (calendar.known_through(), ends_soon(&calendar));
        if calendar_ends_soon {
            self.warn_of_calendar_end(calendar_through).await?;
        }
        Ok(Refreshed { calendar_through, calendar_ends_soon, steps })
    }

    /// Asks for a refresh if a list of the live directory is overdue.
    pub async fn ask_for_refresh_if_due(&self) -> Result<()> {
        let now = self.clock.now();
        let claim = |last: &mut Refreshes| {
            let download = |list| last.downloads.get(name_of(list)).copied().unwrap_or_default();
            let is_due = SymbolList::ALL.into_iter().any(|list| download(list).is_overdue(now))
                && is_older(last.asked, ASK_AGAIN, now);
            if is_due {
                last.asked = Some(now);
            }
            is_due
        };
        if self.markets.origin() == Origin::Live && self.note_refresh(claim).await? {
            self.bus.publish(&[Event::RefreshWanted {}]).await?;
        }
        Ok(())
    }

    /// Weekly is enough: the exchange itself publishes only in late December.
    async fn warn_of_calendar_end(&self, last_day: Date) -> Result<()> {
        let warned = self.store.get(&records::refreshes()).await?.and_then(|last| last.warned);
        let lines = vec![
            format!("交易日历只到 {last_day}，之后的早报会暂停发送。"),
            "交易所通常在 12 月下旬公布次年安排，届时会自动更新。".into(),
            "如果没有更新，请运行 panqian doctor 检查。".into(),
        ];
        if is_older(warned, 7 * DAY, self.clock.now())
            && self.outbox.notify_owner("calendar-ending", "交易日历即将到期", lines).await?
        {
            self.note_refresh(|last| last.warned = Some(self.clock.now())).await?;
        }
        Ok(())
    }

    /// Whether the download is wanted. If so it is recorded as begun, which keeps out a second.
    async fn begin_download(&self, what: &str, fetch: Fetch) -> Result<bool> {
        let now = self.clock.now();
        let begin = |last: &mut Refreshes| {
            let download = last.downloads.entry(what.to_owned()).or_default();
            let is_wanted = download.is_wanted(fetch, now);
            if is_wanted {
                (download.tried, download.failures) = (Some(now), download.failures + 1);
            }
            is_wanted
        };
        match self.note_refresh(begin).await {
            // The record only paces downloads, so one that cannot be read must not end them.
            Err(unreadable) if unreadable.code == Code::Internal => {
                self.store.put(&records::refreshes(), &Refreshes::default()).await?;
                self.note_refresh(begin).await
            }
            begun => begun,
        }
    }

    async fn note_refresh<T>(&self, note: impl Fn(&mut Refreshes) -> T) -> Result<T> {
        self.store
            .update(&records::refreshes(), |stored| Ok(note(stored.get_or_insert_default())))
            .await
    }

    async fn refresh_calendar(&self, today: Date) -> Result<usize> {
        let months = std::iter::successors(Some(today), |day| day.last_of_month().tomorrow().ok());
        let mut count = 0;
        for month in months.take(MONTHS_AHEAD) {
            let race =
                self.markets.providers.race(DataKind::Calendar, Instant::now() + MARKET_TIMEOUT);
            let days = race.first(|provider| provider.month(month)).await?;
            if days.is_empty() {
                break;
            }
            let publish = |stored: &mut Option<Calendar>| {
                stored.get_or_insert_default().publish(days.iter().copied());
                Ok(days.len())
            };
            count += self.store.update(&panqian_market::records::calendar(), publish).await?;
            self.markets.forget_calendar().await;
        }
        Ok(count)
    }

    async fn refresh_list(&self, list: SymbolList) -> Result<usize> {
        let race =
            self.markets.providers.race(DataKind::list_of(list), Instant::now() + LIST_TIMEOUT);
        let fetched = race.first(|provider| provider.list(list)).await?;
        let stored = replace_list(&self.store, list, fetched).await;
        self.markets.market.forget_directory().await;
        stored
    }
}

fn name_of(list: SymbolList) -> &'static str {
    match list {
        SymbolList::Stocks => "stocks",
        SymbolList::ListedFunds => "listed funds",
        SymbolList::OpenFunds => "open-end funds",
    }
}

fn is_older(last: Option<Moment>, seconds: i64, now: Moment) -> bool {
    last.is_none_or(|last| now.since(last) > seconds)
}
