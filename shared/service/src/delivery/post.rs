//! Mark, send, confirm.

use std::time::Duration;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use panqian_messages::channel::{Channel, Pace};
use panqian_messages::delivery::{Delivery, DeliveryKey, PostOutcome, Recipient};
use panqian_messages::profile::Profile;
use panqian_messages::report::{RESEND_MARK, check_message};
use panqian_store::ids::{digest, random_id};
use tokio::time::{Instant, sleep};

use super::{Deliveries, Dispatch};
use crate::orders::{ticket_in, ticket_may_leave};
use crate::outbox::{MessageRecord, Text};
use crate::sender::{Address, Message, POST_TIMEOUT, Receipt};
use crate::{access, outbox};

/// A claim needs this much time left: for the post, and for the write after it.
pub const CLAIM_NEEDS: Duration = POST_TIMEOUT.saturating_add(Duration::from_secs(5));
const CONFIRM_TRIES: u32 = 4;
/// A turn that is no more than this many seconds off is waited for. A later one is left to a tick.
const SHORT_WAIT: i64 = 2;

/// One attempt's hold on one part.
struct Claim {
    index: usize,
    token: String,
    resends: usize,
    deadline: Moment,
}

impl Claim {
    fn message(&self, key: &DeliveryKey, channel_id: &str, text: &Text, now: Moment) -> Message {
        let (Self { index, resends, deadline, .. }, DeliveryKey { day, user, kind }) = (self, key);
        let mark = if *resends > 0 { RESEND_MARK } else { "" };
        Message {
            id: digest(&format!("{day} {user} {kind} {channel_id} {index} {resends}")),
            text: format!("{mark}{}", text.parts[*index]),
            now,
            deadline: *deadline,
        }
    }
}

impl Deliveries {
    /// Posts every part that is ready, on all channels side by side.
    pub(super) async fn send_parts(
        &self,
        key: &DeliveryKey,
        audit: &MessageRecord,
        stop_by: Instant,
    ) -> Result<Dispatch> {
        let recipients = audit.texts.iter().map(|(id, text)| async move {
            let mut sent = 0;
            while !self.shutdown.is_stopping()
                && Instant::now() + CLAIM_NEEDS <= stop_by
                && let Some((outcome, has_more)) = self.send_next(key, id, text).await?
            {
                sent += usize::from(outcome == PostOutcome::Sent);
                if !has_more {
                    break;
                }
            }
            Ok(sent)
        });
        let sent =
            futures::future::join_all(recipients).await.into_iter().sum::<Result<usize>>()?;
        let delivery = self.store.get(&outbox::records::delivery(key)).await?;
        if let Some(delivery) = delivery.as_ref().filter(|_| sent > 0) {
            self.backtests.keep_pushed_calls(delivery, &audit.draft.evidence).await;
        }
        Ok(Dispatch { skipped: None, sent, delivery })
    }

    /// Returns how the attempt ended, and whether another part is ready. `None` if none was made.
    async fn send_next(
        &self,
        key: &DeliveryKey,
        id: &str,
        text: &Text,
    ) -> Result<Option<(PostOutcome, bool)>> {
        // Read just before the claim, so that a user who has stopped pushes gets none.
        let profile = self.access.profile(&key.user).await?;
        let address = match wanted(&profile, key, id) {
            Some(channel) if text.has_amounts && !channel.shows_amounts => {
                Err(Code::NotSent.because("这条消息写有金额，而这个渠道现在不显示金额"))
            }
            Some(channel) => self.vault.unseal(&channel.sealed).await.and_then(|text| text.parse()),
            None => Err(Code::NotSent.because("推送已停止")),
        };
        // A key that cannot be fetched now is worth waiting for. One that does not fit is not.
        if let Err(refusal) = &address
            && refusal.code.is_transient()
        {
            return Err(refusal.clone());
        }
        let Some(claim) = self.claim(key, id, &profile).await? else { return Ok(None) };
        let Claim { index, token, .. } = &claim;

        let turn = self.wait_for_turn(id, text).await;
        if turn != Ok(None) {
            let not_before = turn.clone().ok().flatten().unwrap_or(self.clock.now());
            self.change_recipient(key, id, |recipient| {
                recipient.release(*index, token, not_before)
            })
            .await?;
            return turn.map(|_| None);
        }
        let message = claim.message(key, id, text, self.clock.now());
        let Receipt { outcome, reply } = match check_message(&message.text).and(address) {
            // The text was fitted to the format that the channel had then.
            Ok(address) => {
                self.sender.post(&Address { kind: text.channel, ..address }, &message).await
            }
            Err(refusal) => {
                tracing::error!(user = %key.user, kind = %key.kind, %refusal, "message refused");
                Receipt { outcome: PostOutcome::Failed, reply: refusal.message }
            }
        };
        let confirm = |recipient: &mut Recipient| {
            recipient.confirm(*index, token, outcome, &reply, self.clock.now())
        };
        Ok(Some((outcome, self.change_recipient(key, id, confirm).await?)))
    }

    /// Brings the delivery up to date, and marks the recipient's next part as ours if one is ready.
    async fn claim(&self, key: &DeliveryKey, id: &str, profile: &Profile) -> Result<Option<Claim>> {
        let token = random_id();
        let mark = |stored: &mut Option<Delivery>, may_leave: bool| {
            let (now, Some(delivery)) = (self.clock.now(), stored) else { return Ok(None) };
            delivery.age(now, |id| may_leave && wanted(profile, key, id).is_some());
            let deadline = delivery.deadline;
            Ok(delivery.recipient(id).and_then(|recipient| {
                let index = recipient.claim(&token, now)?;
                Some(Claim {
                    index,
                    token: token.clone(),
                    resends: recipient.parts[index].resends(),
                    deadline,
                })
            }))
        };
        let (place, Some(order)) = (outbox::records::delivery(key), ticket_in(key)) else {
            return self
                .store
                .update(&outbox::records::delivery(key), |stored| mark(stored, true))
                .await;
        };
        // A ticket is claimed together with the switches, so that none leaves after a disconnection.
        let mut transaction = self.store.begin();
        loop {
            let (mut stored, may_leave) = futures::try_join!(
                transaction.get(&place),
                ticket_may_leave(&transaction, &order)
            )?;
            let claim = mark(&mut stored, may_leave)?;
            stored.iter().try_for_each(|delivery| transaction.put(&place, delivery))?;
            if transaction.commit().await? {
                return Ok(claim);
            }
        }
    }

    /// Takes one of the turns that all users of an address share, or says when the next one is.
    async fn wait_for_turn(&self, id: &str, text: &Text) -> Result<Option<Moment>> {
        if !text.channel.is_paced() {
            return Ok(None);
        }
        let take = |stored: &mut Option<Pace>| {
            Ok(stored.get_or_insert_default().take_turn(text.channel, self.clock.now()).err())
        };
        match self.store.update(&access::records::pace(id), take).await? {
            Some(later) if later.since(self.clock.now()) <= SHORT_WAIT => {
                sleep(Duration::from_secs(SHORT_WAIT.unsigned_abs())).await;
                self.store.update(&access::records::pace(id), take).await
            }
            turn => Ok(turn),
        }
    }

    /// Records what became of a claim, and returns whether another part is ready.
    /// It is the write that is retried, never the send.
    async fn change_recipient(
        &self,
        key: &DeliveryKey,
        id: &str,
        change: impl Fn(&mut Recipient),
    ) -> Result<bool> {
        let change = |stored: &mut Option<Delivery>| {
            let recipient = stored.as_mut().and_then(|delivery| delivery.recipient(id));
            Ok(recipient.is_some_and(|recipient| {
                change(recipient);
                recipient.ready(self.clock.now()).is_some()
            }))
        };
        for failed in 1..CONFIRM_TRIES {
            match self.store.update(&outbox::records::delivery(key), change).await {
                Err(error) if error.code.is_transient() => {
                    sleep(Duration::from_millis(50 << failed)).await
                }
                done => return done,
            }
        }
        self.store.update(&outbox::records::delivery(key), change).await
    }
}

/// The channel, if the user still has it and wants the message.
fn wanted<'a>(profile: &'a Profile, key: &DeliveryKey, id: &str) -> Option<&'a Channel> {
    profile.channel(id).filter(|_| profile.wants(&key.kind))
}
