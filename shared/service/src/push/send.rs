//! Mark, send, confirm.

use std::time::Duration;

use futures::StreamExt;
use panqian_domain::channel::{Channel, Pace};
use panqian_domain::delivery::{Delivery, DeliveryKey, Lane, Outcome, State};
use panqian_domain::profile::{GRACE, Handle, Profile};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::report::{RESEND_MARK, ReportKind, Session, check_message};
use panqian_domain::time::Moment;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::{Address, Audit, Message, POST_TIMEOUT, Receipt, Text};
use crate::App;
use crate::briefing::Draft;
use crate::bus::Tally;
use crate::store::Key;
use crate::vault::random_id;

const USERS_AT_ONCE: usize = 16;
/// No model waits on a push, so it can give a long list of holdings time to load.
const PATIENCE: Duration = Duration::from_secs(30);
/// A claim needs this much time left: for the post, and for the write after it.
const CLAIM_NEEDS: Duration = POST_TIMEOUT.saturating_add(Duration::from_secs(5));
const CONFIRM_TRIES: u32 = 4;
/// A turn that is no more than this many seconds off is waited for. A later one is left to a tick.
const SHORT_WAIT: i64 = 2;
/// How long a person's own request may run.
pub(super) const BY_HAND: Duration = Duration::from_secs(120);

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

impl App {
    /// A person sends today's report. It shares the schedule's key, and is bound by no hour.
    pub async fn send_now(&self, user: &Handle, session: Session) -> Result<Dispatch> {
        let (profile, now) = (self.profile(user).await?, self.now());
        let key =
            DeliveryKey { day: now.date(), user: user.clone(), kind: ReportKind::Daily(session) };
        match self.calendar().await?.is_open(key.day) {
            Ok(true) => {}
            Ok(false) => return Ok(Dispatch::skipped(format!("{} 休市，不推送", key.day))),
            Err(unknown) => return self.report_withheld(&unknown).await.and(Err(unknown)),
        }
        if !profile.schedule.push_enabled {
            return Ok(Dispatch::skipped(format!("{user} 已关闭推送")));
        }
        self.resend(&key, &profile, &[State::Expired, State::Cancelled]).await
    }

    /// Sends what is missing at a person's word: what was never written, and the `chosen` states.
    pub(super) async fn resend(
        &self,
        key: &DeliveryKey,
        profile: &Profile,
        chosen: &[State],
    ) -> Result<Dispatch> {
        let (now, stop_by) = (self.now(), Instant::now() + BY_HAND);
        if profile.channels.is_empty() {
            let user = &key.user;
            return Err(invalid(format!(
                "{user} 没有推送渠道，请运行 panqian user set {user} --channel wecom:地址"
            )));
        }
        let draft = match self.store.get(&Key::audit(key)).await? {
            Some(audit) => audit.draft,
            None if key.day == now.date() => {
                self.draft(key, profile).await?.ok_or_else(nothing_written)?
            }
            None => return Err(nothing_written()),
        };
        let reopen = |stored: &mut Option<Delivery>| {
            if let Some(delivery) = stored {
                delivery.age(now, |_| true);
                delivery.reopen(chosen, |id| wanted(profile, id).is_some(), now);
            }
            Ok(())
        };
        self.store.update(&Key::delivery(key), reopen).await?;
        let audit = self.prepare(key, profile, &draft, now.plus(GRACE)).await?;
        self.send_parts(key, &audit, stop_by).await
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
        if Instant::now() + CLAIM_NEEDS > stop_by {
            return Ok(Dispatch::skipped("留待下一轮"));
        }
        if let Some(delivery) = self.store.get(&Key::delivery(key)).await? {
            return match self.store.get(&Key::audit(key)).await? {
                Some(audit) if delivery.has_work(self.now()) => {
                    self.send_parts(key, &audit, stop_by).await
                }
                _ => Ok(Dispatch::skipped("已经处理过")),
            };
        }
        let profile = self.profile(&key.user).await?;
        let Some(deadline) = self.deadline(key, &profile).await? else {
            return Ok(Dispatch::skipped("不在推送之列"));
        };
        if self.now() > deadline {
            let expire = |stored: &mut Option<Delivery>| {
                Ok(stored.get_or_insert_with(|| Delivery::new(key.clone(), deadline)).clone())
            };
            let delivery = self.store.update(&Key::delivery(key), expire).await?;
            return Ok(Dispatch { delivery: Some(delivery), ..Dispatch::default() });
        }
        let Some(draft) = self.draft(key, &profile).await? else {
            return Ok(Dispatch::skipped("提醒条件已不满足"));
        };
        let audit = self.prepare(key, &profile, &draft, deadline).await?;
        self.send_parts(key, &audit, stop_by).await
    }

    /// `None` if the schedule does not owe it now. An event is only a hint, and may be old.
    async fn deadline(&self, key: &DeliveryKey, profile: &Profile) -> Result<Option<Moment>> {
        let (now, is_open) = (self.now(), self.calendar().await?.is_open(key.day)?);
        Ok(match &key.kind {
            _ if !is_open => None,
            ReportKind::Daily(session) => profile
                .owed(*session, key.day)
                .filter(|slot| slot.from <= now)
                .map(|slot| slot.deadline),
            ReportKind::Alert(_) if key.day == now.date() && profile.takes_pushes() => {
                Some(now.plus(GRACE))
            }
            ReportKind::Alert(_) | ReportKind::Notice(_) => None,
        })
    }

    async fn draft(&self, key: &DeliveryKey, profile: &Profile) -> Result<Option<Draft>> {
        let desk = self.desk(PATIENCE).await?;
        match &key.kind {
            ReportKind::Daily(session) => desk
                .daily_report(*session, key.day, &profile.positions, profile.risk_level)
                .await
                .map(Some),
            ReportKind::Alert(id) => self.alert_report(&desk, profile, id).await,
            ReportKind::Notice(_) => Ok(None),
        }
    }

    /// Posts every part that is ready, on all channels side by side.
    async fn send_parts(
        &self,
        key: &DeliveryKey,
        audit: &Audit,
        stop_by: Instant,
    ) -> Result<Dispatch> {
        let lanes = audit.texts.iter().map(|(id, text)| async move {
            let mut sent = 0;
            while Instant::now() + CLAIM_NEEDS <= stop_by
                && let Some((outcome, has_more)) = self.send_next(key, id, text).await?
            {
                sent += usize::from(outcome == Outcome::Sent);
                if !has_more {
                    break;
                }
            }
            Ok(sent)
        });
        let sent = futures::future::join_all(lanes).await.into_iter().sum::<Result<usize>>()?;
        Ok(Dispatch { skipped: None, sent, delivery: self.store.get(&Key::delivery(key)).await? })
    }

    /// Returns how the attempt ended, and whether another part is ready. `None` if none was made.
    async fn send_next(
        &self,
        key: &DeliveryKey,
        id: &str,
        text: &Text,
    ) -> Result<Option<(Outcome, bool)>> {
        // Read just before the claim, so that a user who has stopped pushes gets none.
        let profile = self.profile(&key.user).await?;
        let address = match wanted(&profile, id) {
            Some(channel) => Some(Address {
                kind: text.channel,
                ..self.vault.unseal(&channel.sealed).await?.parse()?
            }),
            None => None,
        };
        let token = random_id();
        let mark = |stored: &mut Option<Delivery>| {
            let (now, Some(delivery)) = (self.now(), stored) else { return Ok(None) };
            delivery.age(now, |id| wanted(&profile, id).is_some());
            let deadline = delivery.deadline;
            Ok(delivery.lane(id).and_then(|lane| {
                let index = lane.claim(&token, now)?;
                Some((index, lane.parts[index].resends(), deadline))
            }))
        };
        let (Some((index, resends, deadline)), Some(address)) =
            (self.store.update(&Key::delivery(key), mark).await?, address)
        else {
            return Ok(None);
        };

        let turn = self.wait_for_turn(id, text).await;
        if turn != Ok(None) {
            let not_before = turn.clone().ok().flatten().unwrap_or(self.now());
            self.change_lane(key, id, |lane| lane.release(index, &token, not_before)).await?;
            return turn.map(|_| None);
        }
        let mark = if resends > 0 { RESEND_MARK } else { "" };
        let message = Message {
            id: self
                .vault
                .fingerprint(&format!("{key:?} {id} {index} {resends}"))
                .await
                .unwrap_or(token.clone()),
            text: format!("{mark}{}", text.parts[index]),
            now: self.now(),
            deadline,
        };
        let Receipt { outcome, reply } = match check_message(&message.text) {
            Ok(()) => self.courier.post(&address, &message).await,
            Err(refusal) => {
                tracing::error!(user = %key.user, kind = %key.kind, %refusal, "message refused");
                Receipt { outcome: Outcome::Failed, reply: refusal.message }
            }
        };
        let confirm = |lane: &mut Lane| lane.confirm(index, &token, outcome, &reply, self.now());
        Ok(Some((outcome, self.change_lane(key, id, confirm).await?)))
    }

    /// Takes one of the turns that all users of an address share, or says when the next one is.
    async fn wait_for_turn(&self, id: &str, text: &Text) -> Result<Option<Moment>> {
        if !text.channel.is_paced() {
            return Ok(None);
        }
        let take = |stored: &mut Option<Pace>| {
            Ok(stored.get_or_insert_default().take_turn(text.channel, self.now()).err())
        };
        match self.store.update(&Key::pace(id), take).await? {
            Some(later) if later.since(self.now()) <= SHORT_WAIT => {
                sleep(Duration::from_secs(SHORT_WAIT.unsigned_abs())).await;
                self.store.update(&Key::pace(id), take).await
            }
            turn => Ok(turn),
        }
    }

    /// Records what became of a claim, and returns whether another part is ready.
    /// It is the write that is retried, never the send.
    async fn change_lane(
        &self,
        key: &DeliveryKey,
        id: &str,
        change: impl Fn(&mut Lane),
    ) -> Result<bool> {
        let change = |stored: &mut Option<Delivery>| {
            let lane = stored.as_mut().and_then(|delivery| delivery.lane(id));
            Ok(lane.is_some_and(|lane| {
                change(lane);
                lane.ready(self.now()).is_some()
            }))
        };
        for failed in 1..CONFIRM_TRIES {
            match self.store.update(&Key::delivery(key), change).await {
                Err(error) if error.code.is_passing() => {
                    sleep(Duration::from_millis(50 << failed)).await
                }
                done => return done,
            }
        }
        self.store.update(&Key::delivery(key), change).await
    }
}

fn wanted<'a>(profile: &'a Profile, id: &str) -> Option<&'a Channel> {
    profile.channels.iter().find(|channel| channel.id == id && profile.schedule.push_enabled)
}

fn nothing_written() -> Refusal {
    Code::NotFound.because("当时没有生成这条消息，无法补发")
}
