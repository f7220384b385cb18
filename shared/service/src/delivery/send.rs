//! What each trigger is owed: the schedule's events, and a person's own request.

use std::time::Duration;

use futures::StreamExt;
use panqian_domain::refusal::Result;
use panqian_domain::time::MINUTE;
use panqian_domain::user::Handle;
use panqian_messages::delivery::{Chosen, Delivery, DeliveryKey, DeliveryState};
use panqian_messages::profile::{GRACE, Profile, Slot};
use panqian_messages::report::{DailyReport, ReportKind};
use serde::Serialize;
use tokio::time::Instant;

use super::Deliveries;
use super::post::CLAIM_NEEDS;
use crate::briefing::narration::{NARRATION_TIMEOUT, Voice};
use crate::bus::Tally;
use crate::outbox;
use crate::outbox::{Draft, Timing};

const USERS_AT_ONCE: usize = 16;

/// How long a trigger may take, and who phrases a briefing that it writes.
#[derive(Clone, Copy)]
pub struct SendOptions<'a> {
    pub voice: Voice<'a>,
    /// For market data.
    pub timeout: Duration,
    /// For everything. What is left then is found by a tick.
    pub time: Duration,
}

impl SendOptions<'_> {
    /// No model waits on these, so a long list of holdings gets time to load.
    pub const UNHURRIED: Self = Self {
        voice: Voice::Workflow,
        timeout: Duration::from_secs(30),
        time: Duration::from_secs(120),
    };
}

/// What one trigger did.
#[derive(Debug, Default, Serialize)]
pub struct Dispatch {
    /// Why nothing is owed, if so.
    pub skipped: Option<String>,
    /// The messages that this trigger got through, and not another.
    pub sent: usize,
    pub delivery: Option<Delivery>,
}

impl Dispatch {
    fn skipped(why: impl Into<String>) -> Self {
        Self { skipped: Some(why.into()), ..Self::default() }
    }

    pub fn needs_a_person(&self) -> bool {
        self.delivery.as_ref().is_some_and(|delivery| delivery.state().needs_a_person())
    }
}

impl Deliveries {
    /// A person sends today's report. It shares the schedule's key, and is bound by no hour.
    pub async fn send_now(
        &self,
        user: &Handle,
        session: DailyReport,
        terms: SendOptions<'_>,
    ) -> Result<Dispatch> {
        let (profile, now) = (self.access.profile(user).await?, self.clock.now());
        let key =
            DeliveryKey { day: now.date(), user: user.clone(), kind: ReportKind::Daily(session) };
        match self.markets.calendar().await?.is_open(key.day) {
            Ok(true) => {}
            Ok(false) => return Ok(Dispatch::skipped(format!("{} 休市，不推送", key.day))),
            Err(unknown) => return self.outbox.report_withheld(&unknown).await.and(Err(unknown)),
        }
        if !profile.schedule.push_enabled {
            return Ok(Dispatch::skipped(format!("{user} 已关闭推送")));
        }
        let chosen =
            Chosen { states: &[DeliveryState::Expired, DeliveryState::Cancelled], channel: None };
        self.resend(&key, &profile, chosen, terms).await
    }

    /// Handles a batch from the bus. One user's failure touches no other, and the next tick finds
    /// whatever is left.
    pub(crate) async fn deliver_all(&self, keys: Vec<DeliveryKey>, stop_by: Instant) -> Tally {
        let deliver = |key| async move { (self.deliver(&key, stop_by).await, key) };
        let mut done = futures::stream::iter(keys).map(deliver).buffer_unordered(USERS_AT_ONCE);
        let mut tally = Tally::default();
        while let Some((dispatch, DeliveryKey { day, user, kind })) = done.next().await {
            match dispatch {
                Ok(dispatch) => {
                    tally.sent += dispatch.sent;
                    if dispatch.needs_a_person() {
                        tracing::warn!(%day, %user, %kind, "delivery needs a person: see `panqian push list`");
                        tally.problems += 1;
                    }
                }
                Err(error) => {
                    tracing::error!(%day, %user, %kind, %error, "delivery will be tried again");
                    tally.errors += 1;
                }
            }
        }
        tally
    }

    async fn deliver(&self, key: &DeliveryKey, stop_by: Instant) -> Result<Dispatch> {
        let needs = SendOptions::UNHURRIED.timeout + NARRATION_TIMEOUT + CLAIM_NEEDS;
        if self.shutdown.is_stopping() || Instant::now() + needs > stop_by {
            return Ok(Dispatch::skipped("留待下一轮"));
        }
        if let Some(delivery) = self.store.get(&outbox::records::delivery(key)).await? {
            return match self.store.get(&outbox::records::message(key)).await? {
                // Its address may have been mended meanwhile.
                Some(audit) if delivery.is_held_up(self.clock.now()) => {
                    let profile = self.access.profile(&key.user).await?;
                    let is_resend = delivery.parts().any(|part| part.resends() > 0);
                    let timing = if is_resend { Timing::Resend } else { Timing::OnTime };
                    let audit = self
                        .outbox
                        .prepare(key, &profile, &audit.draft, delivery.deadline, timing)
                        .await?;
                    self.send_parts(key, &audit, stop_by).await
                }
                Some(audit) if delivery.has_work(self.clock.now()) => {
                    self.send_parts(key, &audit, stop_by).await
                }
                _ => Ok(Dispatch::skipped("已经处理过")),
            };
        }
        let profile = self.access.profile(&key.user).await?;
        let Some(slot @ Slot { deadline, .. }) = self.slot(key, &profile).await? else {
            return Ok(Dispatch::skipped("不在推送之列"));
        };
        if self.clock.now() > deadline {
            let expire = |stored: &mut Option<Delivery>| {
                Ok(stored.get_or_insert_with(|| Delivery::new(key.clone(), deadline)).clone())
            };
            let delivery = self.store.update(&outbox::records::delivery(key), expire).await?;
            return Ok(Dispatch { delivery: Some(delivery), ..Dispatch::default() });
        }
        // A model is never the reason for missing a deadline.
        let voice = if deadline.since(self.clock.now()) > 2 * MINUTE {
            Voice::Workflow
        } else {
            Voice::Template
        };
        let Some(draft) = self
            .draft(key, &profile, SendOptions { voice, ..SendOptions::UNHURRIED }, Some(slot))
            .await?
        else {
            return Ok(Dispatch::skipped("行情还没有到齐，或提醒条件已不满足"));
        };
        let audit = self.outbox.prepare(key, &profile, &draft, deadline, Timing::OnTime).await?;
        self.send_parts(key, &audit, stop_by).await
    }

    /// `None` if the schedule does not owe it now. An event is only a hint, and may be old.
    async fn slot(&self, key: &DeliveryKey, profile: &Profile) -> Result<Option<Slot>> {
        let (now, is_open) = (self.clock.now(), self.markets.calendar().await?.is_open(key.day)?);
        Ok(match &key.kind {
            _ if !is_open => None,
            ReportKind::Daily(session) => {
                profile.owed(*session, key.day).filter(|slot| slot.from <= now)
            }
            ReportKind::Alert(_) if key.day == now.date() && profile.takes_pushes() => {
                Some(Slot { from: now, deadline: now.plus(GRACE) })
            }
            ReportKind::Alert(_) | ReportKind::Notice(_) => None,
        })
    }

    /// With the schedule's `slot` it waits for data that is late.
    pub(super) async fn draft(
        &self,
        key: &DeliveryKey,
        profile: &Profile,
        terms: SendOptions<'_>,
        slot: Option<Slot>,
    ) -> Result<Option<Draft>> {
        let market_view = self.markets.view(terms.timeout).await?;
        match &key.kind {
            ReportKind::Daily(session) => {
                let valuing = market_view.without_new_disclosures();
                let portfolio = self.portfolios.report_for_message(&key.user, &valuing).await?;
                let mut draft = self
                    .briefings
                    .daily_report(&market_view, *session, key.day, profile, portfolio)
                    .await?;
                if slot.is_some_and(|slot| {
                    self.briefings.waits_for_data(&draft.evidence, *session, slot)
                }) {
                    return Ok(None);
                }
                if *session == DailyReport::Morning {
                    self.briefings.narrate(&mut draft, key.day, terms.voice).await;
                }
                Ok(Some(draft))
            }
            ReportKind::Alert(id) => self.alert_report(&market_view, profile, id).await,
            ReportKind::Notice(_) => Ok(None),
        }
    }
}
