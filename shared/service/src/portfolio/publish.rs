//! Making a report from the ledger, and putting it where readers get it.

use std::time::Duration;

use panqian_books::portfolio::{Ledger, PortfolioReport, Producer, Replay};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::{Date, Moment};
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

use super::books::Books;
use super::rounds::FailedValuation;
use super::{Portfolios, Published, Valuation};
use crate::blocking;
use crate::market_view::MarketView;
use crate::portfolio::records;

/// An upload through API Gateway has 30 seconds in all.
pub(super) const MARKET_TIMEOUT: Duration = Duration::from_secs(18);
/// How often a report is made again, a tick apart, while a provider is down or slow. Each try
/// loads some 18 funds, so these cover a ledger of 500.
const TRIES: u8 = 30;

/// The report that readers get.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CurrentReport {
    pub(super) user: Handle,
    /// Of the ledger that it was made from.
    revision: u64,
    pub(super) valued_at: Moment,
    /// Above zero while prices are missing that may yet come.
    pub(super) tries_left: u8,
    /// Set while the schedule fails to replace it.
    pub(super) setback: Option<FailedValuation>,
    pub(super) report: Valuation,
}

/// A report that is not filed yet.
struct UnfiledReport {
    published: Published,
    is_new: bool,
    may_improve: bool,
}

impl Portfolios {
    /// Values the ledger now, or as it stood at the close of a past `date`.
    pub async fn publish_report(&self, user: &Handle, date: Option<Date>) -> Result<Published> {
        blocking::run_async(self.value_ledger(user, date)).await
    }

    async fn value_ledger(&self, user: &Handle, date: Option<Date>) -> Result<Published> {
        let books = self.open_books(user).await?;
        if books.ledger.revision == 0 {
            return self.report(user, None).await;
        }
        let (market_view, accounts) = (self.markets.view(MARKET_TIMEOUT).await?, books.accounts());
        let latest = Replay::latest_date(&accounts, market_view.calendar(), market_view.now());
        let date = date.unwrap_or(latest);
        if date > latest {
            return Err(invalid(format!("{date} 还没有收盘，最新的快照是 {latest}")));
        }
        let replay = Replay::until(&accounts, date);
        if date == latest {
            return self.publish(&market_view, user, &books.ledger, &replay).await;
        }
        if let Some(late) = accounts.iter().find(|account| account.is_unknown_on(date)) {
            return Err(Code::NoSnapshot.because(format!(
                "账户“{}”在 {date} 的持仓未知。请导入那天的持仓表，或涵盖那天的交割单",
                late.name
            )));
        }
        let past = make(&market_view, &books.ledger, &replay, None, false).await?.published;
        self.file_past_report(user, &past).await?;
        Ok(past)
    }

    /// For a message that is sent, whose audit names the report. One that is due is published first.
    pub async fn report_for_message(
        &self,
        user: &Handle,
        market_view: &MarketView<'_>,
    ) -> Result<Option<PortfolioReport>> {
        self.report_of_last_round(user, market_view, true).await
    }

    /// For a preview, which writes nothing. One that is due is made for the occasion.
    pub(crate) async fn report_for_briefing(
        &self,
        user: &Handle,
        market_view: &MarketView<'_>,
    ) -> Result<Option<PortfolioReport>> {
        self.report_of_last_round(user, market_view, false).await
    }

    async fn report_of_last_round(
        &self,
        user: &Handle,
        market_view: &MarketView<'_>,
        may_publish: bool,
    ) -> Result<Option<PortfolioReport>> {
        let Some(current) = self.store.get(&records::current_report(user)).await? else {
            return Ok(None);
        };
        let stored = || self.open_report(user, &current.report.hash);
        let renewed = async {
            let books = self.open_books(user).await?;
            let (ledger, accounts) = (&books.ledger, books.accounts());
            let replay = Replay::latest(&accounts, market_view.calendar(), market_view.now());
            if may_publish {
                return self.publish(market_view, user, ledger, &replay).await;
            }
            Ok(make(market_view, ledger, &replay, stored().await.ok(), true).await?.published)
        };
        let published = match current.is_due(market_view.calendar(), market_view.now()) {
            false => stored().await,
            true => match blocking::run_async(renewed).await {
                // The last report says which day it is of, and is better than no message.
                Err(error) if !error.code.is_transient() => {
                    tracing::warn!(%user, %error, "briefing has the last report");
                    stored().await
                }
                renewed => renewed,
            },
        };
        Ok(Some(published?.report))
    }

    /// Changes the ledger, and publishes what it then says.
    pub(super) async fn amend_and_publish<T>(
        &self,
        user: &Handle,
        change: impl FnMut(&mut Books) -> Result<T>,
    ) -> Result<(T, Published)> {
        blocking::run_async(async {
            let (answer, books) = self.amend(user, change).await?;
            let (accounts, calendar) = (books.accounts(), self.markets.calendar().await?);
            let replay = Replay::latest(&accounts, &calendar, self.clock.now());
            Ok((answer, self.publish_if_behind(user, &books.ledger, &replay).await?))
        })
        .await
    }

    /// A change that came to nothing leaves the report as it is, unless a crash left it behind.
    pub(super) async fn publish_if_behind(
        &self,
        user: &Handle,
        ledger: &Ledger,
        replay: &Replay<'_>,
    ) -> Result<Published> {
        if let Some(current) = self.store.get(&records::current_report(user)).await?
            && current.revision >= ledger.revision
            && let Ok(published) = self.open_report(user, &current.report.hash).await
        {
            return Ok(published);
        }
        self.publish(&self.markets.view(MARKET_TIMEOUT).await?, user, ledger, replay).await
    }

    /// Files a report that was made elsewhere. It is the latest unless the ledger has later records.
    pub(super) async fn adopt(
        &self,
        user: &Handle,
        ledger: &Ledger,
        replay: &Replay<'_>,
        given: Published,
    ) -> Result<Published> {
        if replay.accounts.iter().any(|account| account.goes_beyond(given.report.snapshot_date)) {
            self.file_past_report(user, &given).await?;
            return self.publish_if_behind(user, ledger, replay).await;
        }
        self.store_report(user, &given).await?;
        self.make_current(user, ledger.revision, &given, 0).await?;
        Ok(given)
    }

    async fn publish(
        &self,
        market_view: &MarketView<'_>,
        user: &Handle,
        ledger: &Ledger,
        replay: &Replay<'_>,
    ) -> Result<Published> {
        let current = self.store.get(&records::current_report(user)).await?;
        let previous = match &current {
            // A damaged report must not stand in the way of the one that replaces it.
            Some(current) => self.open_report(user, &current.report.hash).await.ok(),
            None => None,
        };
        let tries_left = current.map_or(0, |current| current.tries_left);
        let made = make(market_view, ledger, replay, previous, tries_left == 0).await?;
        let tries_left =
            if made.may_improve { tries_left.checked_sub(1).unwrap_or(TRIES) } else { 0 };
        if made.is_new {
            self.store_report(user, &made.published).await?;
        }
        self.make_current(user, ledger.revision, &made.published, tries_left).await?;
        Ok(made.published)
    }

    /// Unless a report of a newer ledger got there first.
    async fn make_current(
        &self,
        user: &Handle,
        revision: u64,
        published: &Published,
        tries_left: u8,
    ) -> Result<()> {
        let new = CurrentReport {
            user: user.clone(),
            revision,
            valued_at: self.clock.now(),
            tries_left,
            setback: None,
            report: published.valuation(),
        };
        let swap = |stored: &mut Option<CurrentReport>| {
            let is_newer = stored.as_ref().is_none_or(|old| old.revision <= revision);
            if is_newer {
                *stored = Some(new.clone());
            }
            Ok(is_newer)
        };
        if self.store.update(&records::current_report(user), swap).await? {
            self.store.put(&records::valuation(user, new.report.date), &new.report).await?;
        }
        match tries_left {
            0 => Ok(()),
            _ => self.store.remove(&records::next_round()).await,
        }
    }
}

async fn make(
    market_view: &MarketView<'_>,
    ledger: &Ledger,
    replay: &Replay<'_>,
    previous: Option<Published>,
    trusts_past: bool,
) -> Result<UnfiledReport> {
    let producer = Producer {
        ledger,
        replay,
        calendar: market_view.calendar(),
        now: market_view.now(),
        previous: previous.as_ref().map(|previous| &previous.report),
        trusts_past,
    };
    let (market, may_improve) = market_view.listings(producer.wanted()).await;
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
        Some(published) => UnfiledReport { published, is_new: false, may_improve },
        None => UnfiledReport { published: Published::new(report)?, is_new: true, may_improve },
    })
}
