//! Sending at a person's word, and keeping the ticks at it until it has gone or its time is up.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::time::{Date, Moment};
use panqian_messages::delivery::{Chosen, Delivery, DeliveryKey, LEASE, Recipient};
use panqian_messages::profile::{GRACE, Profile};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Deliveries, Dispatch, SendOptions};
use crate::delivery::records;
use crate::outbox;
use crate::outbox::Timing;

/// How long after it was opened a message may still need a tick, to send it or to close it.
const OPEN_FOR: i64 = GRACE + 2 * LEASE;

/// The past days that have a resend under way, each with when it was last asked for.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resends {
    days: BTreeMap<Date, Moment>,
}

impl Resends {
    fn drop_ended(&mut self, now: Moment) {
        self.days.retain(|_, asked_at| now <= asked_at.plus(OPEN_FOR));
    }
}

impl Deliveries {
    /// Sends the `chosen` parts again, and the whole message to each channel that never had it.
    pub(super) async fn resend(
        &self,
        key: &DeliveryKey,
        profile: &Profile,
        chosen: Chosen<'_>,
        terms: SendOptions<'_>,
    ) -> Result<Dispatch> {
        let (now, stop_by) = (self.clock.now(), Instant::now() + terms.time);
        if profile.channels.is_empty() {
            return Err(invalid(format!("{} 还没有推送渠道，请先添加一个", key.user)));
        }
        let draft = match self.store.get(&outbox::records::message(key)).await? {
            Some(audit) => audit.draft,
            None if key.day == now.date() => {
                self.draft(key, profile, terms, None).await?.ok_or_else(nothing_written)?
            }
            None => return Err(nothing_written()),
        };
        if key.day < now.date() {
            self.note_resend(key.day).await?;
        }
        let reopen = |stored: &mut Option<Delivery>| {
            if let Some(delivery) = stored {
                delivery.age(now, |_| true);
                delivery.reopen(chosen, |id| profile.channel(id).is_some(), now);
            }
            Ok(stored.clone())
        };
        let earlier = self.store.update(&outbox::records::delivery(key), reopen).await?;
        let timing = if earlier.is_some() { Timing::Resend } else { Timing::OnTime };
        let addressed = addressed(profile, earlier.as_ref(), chosen);
        let audit = self.outbox.prepare(key, &addressed, &draft, now.plus(GRACE), timing).await?;
        self.send_parts(key, &audit, stop_by).await
    }

    /// What is left to do of other days than the tick's own: a person's resend, or a message from
    /// just before midnight.
    pub(crate) async fn unfinished_before(&self, today: Date) -> Result<Vec<DeliveryKey>> {
        let now = self.clock.now();
        let mut resends = self.store.get(&records::resends()).await?.unwrap_or_default();
        resends.drop_ended(now);
        let mut days: BTreeSet<_> = resends.days.into_keys().collect();
        days.insert(now.plus(-OPEN_FOR).date());
        let mut unfinished = Vec::new();
        for &day in days.range(..today) {
            let readable =
                self.store.list(&outbox::records::deliveries(day)).await?.into_iter().flatten();
            unfinished.extend(readable.filter(|it| it.has_work(now)).map(|it| it.key));
        }
        Ok(unfinished)
    }

    async fn note_resend(&self, day: Date) -> Result<()> {
        let note = |stored: &mut Option<Resends>| {
            let resends = stored.get_or_insert_default();
            resends.drop_ended(self.clock.now());
            resends.days.insert(day, self.clock.now());
            Ok(())
        };
        self.store.update(&records::resends(), note).await
    }
}

/// The profile with only the channels that a resend may open a recipient for. A resend to one channel
/// reaches no other, unless that one is gone and others have taken its place.
fn addressed(profile: &Profile, earlier: Option<&Delivery>, chosen: Chosen<'_>) -> Profile {
    let is_replaced = |recipient: &Recipient| {
        chosen.covers(recipient) && profile.channel(&recipient.channel_id).is_none()
    };
    let mut addressed = profile.clone();
    if let Some(name) = chosen.channel
        && !earlier.is_some_and(|delivery| delivery.recipients.iter().any(is_replaced))
    {
        addressed.channels.retain(|channel| channel.name == *name);
    }
    addressed
}

fn nothing_written() -> Refusal {
    Code::NotFound.because("当时没有生成这条消息，无法补发")
}
