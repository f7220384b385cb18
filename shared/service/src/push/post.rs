//! Mark, send, confirm.

use std::time::Duration;

use panqian_domain::channel::{Channel, Pace};
use panqian_domain::delivery::{Delivery, DeliveryKey, Lane, Outcome};
use panqian_domain::profile::Profile;
use panqian_domain::refusal::Result;
use panqian_domain::report::{RESEND_MARK, check_message};
use panqian_domain::time::Moment;
use tokio::time::{Instant, sleep};

use super::{Address, Audit, Dispatch, Message, POST_TIMEOUT, Receipt, Text};
use crate::App;
use crate::store::Key;
use crate::vault::random_id;

/// A claim needs this much time left: for the post, and for the write after it.
pub const CLAIM_NEEDS: Duration = POST_TIMEOUT.saturating_add(Duration::from_secs(5));
const CONFIRM_TRIES: u32 = 4;
/// A turn that is no more than this many seconds off is waited for. A later one is left to a tick.
const SHORT_WAIT: i64 = 2;

impl App {
    /// Posts every part that is ready, on all channels side by side.
    pub(super) async fn send_parts(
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

/// The channel, if the user still has it and takes pushes.
pub fn wanted<'a>(profile: &'a Profile, id: &str) -> Option<&'a Channel> {
    profile.channels.iter().find(|channel| channel.id == id && profile.schedule.push_enabled)
}
