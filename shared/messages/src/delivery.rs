//! The state of one report on its way to one user.
//!
//! A channel can neither drop a repeat nor be asked what arrived, so a part is posted at most once.
//! Only what provably was not posted is tried again. Doubt is `unknown`, and is left to a person.

use std::collections::BTreeSet;
use std::fmt;

use panqian_domain::time::{Date, MINUTE, Moment};
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

pub use crate::channel::PostOutcome;
use crate::channel::{Channel, ChannelKind};
use crate::profile::{GRACE, Profile, Slot};
use crate::report::{DailyReport, ReportKind};

/// Longer than the push function may run, so that a holder whose lease is over is dead.
pub const LEASE: i64 = 3 * MINUTE;

/// What scheduled and manual triggers share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeliveryKey {
    pub day: Date,
    pub user: Handle,
    pub kind: ReportKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    #[serde(flatten)]
    pub key: DeliveryKey,
    pub deadline: Moment,
    /// Empty when the deadline passed before anything was written.
    #[serde(rename = "lanes")]
    pub recipients: Vec<Recipient>,
    /// Whether a person has accepted that nothing was written.
    waived: bool,
}

/// One channel that a message goes to, with its parts, which go in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipient {
    pub channel_id: String,
    /// What the channel was called when the message was written.
    pub channel_name: Handle,
    pub channel: ChannelKind,
    pub parts: Vec<MessagePart>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessagePart {
    pub state: DeliveryState,
    /// Of the attempt that holds or last held the claim.
    token: String,
    /// While pending, when it may go. While sending, when the lease ends.
    until: Moment,
    /// Whether a try before the resend may have arrived.
    #[serde(default)]
    in_doubt: bool,
    pub log: Vec<DeliveryLogEntry>,
}

/// In rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    Cancelled,
    Sent,
    /// A person has looked into it and wants no resend.
    Settled,
    Pending,
    Sending,
    Expired,
    Failed,
    Unknown,
}

impl DeliveryState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Sending)
    }

    pub fn needs_a_person(self) -> bool {
        self >= Self::Expired
    }
}

impl fmt::Display for DeliveryState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeliveryLogEntry {
    pub at: Moment,
    #[serde(flatten)]
    pub event: DeliveryEvent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum DeliveryEvent {
    Posted {
        token: String,
        outcome: PostOutcome,
        reply: String,
    },
    /// A person asked for it again.
    Reopened,
    Settled,
}

impl MessagePart {
    /// How often a person has asked for it again. After that it goes out marked 补发.
    pub fn resends(&self) -> usize {
        self.log.iter().filter(|entry| entry.event == DeliveryEvent::Reopened).count()
    }

    fn reopen(&mut self, now: Moment) {
        self.in_doubt |= self.state == DeliveryState::Unknown;
        (self.state, self.until) = (DeliveryState::Pending, now);
        self.log.push(DeliveryLogEntry { at: now, event: DeliveryEvent::Reopened });
    }

    /// A resend that comes to nothing says nothing about the try before it.
    fn give_up(&mut self, why: DeliveryState) {
        self.state = if self.in_doubt { DeliveryState::Unknown } else { why };
    }

    pub fn last_reply(&self) -> Option<&str> {
        self.log.iter().rev().find_map(|entry| match &entry.event {
            DeliveryEvent::Posted { reply, .. } => Some(reply.as_str()),
            _ => None,
        })
    }

    /// Whether it may have arrived twice without a person asking for that.
    pub fn was_repeated(&self) -> bool {
        let may_have_arrived = |entry: &&DeliveryLogEntry| {
            matches!(
                entry.event,
                DeliveryEvent::Posted { outcome: PostOutcome::Sent | PostOutcome::Unknown, .. }
            )
        };

        self.log.iter().filter(may_have_arrived).count() > 1 + self.resends()
    }
}

impl Recipient {
    pub fn new(channel: &Channel, parts: usize, now: Moment) -> Self {
        let part = MessagePart {
            state: DeliveryState::Pending,
            token: String::new(),
            until: now,
            in_doubt: false,
            log: Vec::new(),
        };
        Self {
            channel_id: channel.id.clone(),
            channel_name: channel.name.clone(),
            channel: channel.kind,
            parts: vec![part; parts],
        }
    }

    /// For a message that a person sends after its time, so that it goes out marked 补发.
    pub fn mark_as_resend(&mut self, now: Moment) {
        self.parts.iter_mut().for_each(|part| part.reopen(now));
    }

    /// The state of most concern.
    pub fn state(&self) -> DeliveryState {
        self.parts.iter().map(|part| part.state).max().unwrap_or(DeliveryState::Cancelled)
    }

    /// The part whose turn it is, if nobody holds it and its wait is over.
    pub fn ready(&self, now: Moment) -> Option<usize> {
        let index = self.parts.iter().position(|part| part.state.is_open())?;
        let is_held = self.parts.iter().any(|part| part.state == DeliveryState::Sending);
        (!is_held && self.parts[index].until <= now).then_some(index)
    }

    /// Marks the ready part as this attempt's. A repeat by the same attempt gets the same part.
    pub fn claim(&mut self, token: &str, now: Moment) -> Option<usize> {
        let mine = |part: &MessagePart| part.state == DeliveryState::Sending && part.token == token;
        if let Some(index) = self.parts.iter().position(mine) {
            return Some(index);
        }
        let index = self.ready(now)?;
        let part = &mut self.parts[index];
        (part.state, part.token, part.until) =
            (DeliveryState::Sending, token.to_owned(), now.plus(LEASE));
        Some(index)
    }

    /// Hands back a claim under which nothing was posted.
    pub fn release(&mut self, index: usize, token: &str, not_before: Moment) {
        let part = &mut self.parts[index];
        if part.state == DeliveryState::Sending && part.token == token {
            (part.state, part.until) = (DeliveryState::Pending, not_before);
        }
    }

    /// Records how an attempt ended. A repeat changes nothing.
    pub fn confirm(
        &mut self,
        index: usize,
        token: &str,
        outcome: PostOutcome,
        reply: &str,
        now: Moment,
    ) {
        let part = &mut self.parts[index];
        let event =
            DeliveryEvent::Posted { token: token.to_owned(), outcome, reply: reply.to_owned() };
        if part.log.iter().any(|entry| entry.event == event) {
            return;
        }
        part.log.push(DeliveryLogEntry { at: now, event });
        match (part.state, outcome) {
            _ if part.token != token => {}
            // Also after the lease, and after a person's request that has not yet been acted on.
            (_, PostOutcome::Sent) => part.state = DeliveryState::Sent,
            (DeliveryState::Sending, PostOutcome::Unknown) => part.state = DeliveryState::Unknown,
            (DeliveryState::Sending, PostOutcome::Retry(wait)) => {
                self.release(index, token, now.plus(wait.max(MINUTE)));
            }
            (DeliveryState::Sending, PostOutcome::Failed) => {
                let rest = self.parts[index..].iter_mut().filter(|part| part.state.is_open());
                rest.for_each(|part| part.give_up(DeliveryState::Failed));
            }
            _ => {}
        }
    }
}

impl Delivery {
    pub fn new(key: DeliveryKey, deadline: Moment) -> Self {
        Self { key, deadline, recipients: Vec::new(), waived: false }
    }

    /// The state of most concern.
    pub fn state(&self) -> DeliveryState {
        let unwritten = if self.waived { DeliveryState::Settled } else { DeliveryState::Expired };
        self.parts().map(|part| part.state).max().unwrap_or(unwritten)
    }

    pub fn parts(&self) -> impl Iterator<Item = &MessagePart> {
        self.recipients.iter().flat_map(|recipient| &recipient.parts)
    }

    pub fn recipient(&mut self, channel_id: &str) -> Option<&mut Recipient> {
        self.recipients.iter_mut().find(|recipient| recipient.channel_id == channel_id)
    }

    /// Whether a worker could post or close something now.
    pub fn has_work(&self, now: Moment) -> bool {
        let mut aged = self.clone();
        aged.age(now, |_| true);
        aged != *self || self.recipients.iter().any(|recipient| recipient.ready(now).is_some())
    }

    /// Whether some channel has been tried, certainly has none of it, and there is still time.
    pub fn is_held_up(&self, now: Moment) -> bool {
        let is_held_up = |Recipient { parts, .. }: &Recipient| {
            parts.iter().all(|part| part.state == DeliveryState::Pending)
                && parts.iter().any(|part| part.last_reply().is_some())
        };
        now <= self.deadline && self.recipients.iter().any(is_held_up)
    }

    /// Applies what time has done, and cancels what waits for a channel that is not `wanted`.
    pub fn age(&mut self, now: Moment, wanted: impl Fn(&str) -> bool) {
        for recipient in &mut self.recipients {
            for part in &mut recipient.parts {
                match part.state {
                    // Never back to pending: the holder may have posted it before dying.
                    DeliveryState::Sending if now > part.until => {
                        part.state = DeliveryState::Unknown
                    }
                    DeliveryState::Pending if !wanted(&recipient.channel_id) => {
                        part.give_up(DeliveryState::Cancelled)
                    }
                    DeliveryState::Pending if now > self.deadline => {
                        part.give_up(DeliveryState::Expired)
                    }
                    _ => {}
                }
            }
        }
    }

    /// A person asks again for the `chosen` parts. Those for a channel that is no longer `wanted`,
    /// such as a mistyped address since corrected, are cancelled.
    pub fn reopen(&mut self, chosen: Chosen<'_>, wanted: impl Fn(&str) -> bool, now: Moment) {
        for recipient in self.recipients.iter_mut().filter(|recipient| chosen.covers(recipient)) {
            for part in
                recipient.parts.iter_mut().filter(|part| chosen.states.contains(&part.state))
            {
                if wanted(&recipient.channel_id) {
                    self.deadline = self.deadline.max(now.plus(GRACE));
                    part.reopen(now);
                } else {
                    part.state = DeliveryState::Cancelled;
                }
            }
        }
    }

    /// A person closes the `chosen` parts, without a resend.
    pub fn settle(&mut self, chosen: Chosen<'_>, now: Moment) {
        self.waived = self.recipients.is_empty();
        let recipients = self.recipients.iter_mut().filter(|recipient| chosen.covers(recipient));
        let parts = recipients.flat_map(|recipient| &mut recipient.parts);
        for part in parts.filter(|part| chosen.states.contains(&part.state)) {
            part.state = DeliveryState::Settled;
            part.log.push(DeliveryLogEntry { at: now, event: DeliveryEvent::Settled });
        }
    }
}

/// The reports of a trading day that are owed, by the settings in force then, and have no record.
pub fn unrecorded(
    day: Date,
    profiles: &[Profile],
    recorded: &[Delivery],
) -> Vec<(DeliveryKey, Slot)> {
    let recorded: BTreeSet<_> = recorded.iter().map(|delivery| &delivery.key).collect();
    let mut unrecorded = Vec::new();
    for profile in profiles {
        for session in DailyReport::ALL {
            let Some(slot) = profile.owed(session, day) else { continue };
            let user = profile.user_id.clone();
            let key = DeliveryKey { day, user, kind: ReportKind::Daily(session) };
            if !recorded.contains(&key) {
                unrecorded.push((key, slot));
            }
        }
    }
    unrecorded
}

/// Those of them whose deadline has passed.
pub fn missed(
    day: Date,
    profiles: &[Profile],
    recorded: &[Delivery],
    now: Moment,
) -> Vec<(DeliveryKey, Slot)> {
    let mut missed = unrecorded(day, profiles, recorded);
    missed.retain(|(_, slot)| slot.deadline < now);
    missed
}

/// The parts that a person's decision is about.
#[derive(Clone, Copy, Debug)]
pub struct Chosen<'a> {
    pub states: &'a [DeliveryState],
    /// A channel's name, or `None` for all of them.
    pub channel: Option<&'a Handle>,
}

impl Chosen<'_> {
    pub fn covers(self, recipient: &Recipient) -> bool {
        self.channel.is_none_or(|name| *name == recipient.channel_name)
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::moment;

    use super::DeliveryState::*;
    use super::*;
    use crate::fixtures::channel;

    fn at(time: &str) -> Moment {
        moment(&format!("2026-03-09 {time}"))
    }

    /// Two parts, of which attempt `a` claimed the first at 08:42.
    fn claimed() -> Delivery {
        let (day, kind) = (at("08:42").date(), ReportKind::Daily(DailyReport::Morning));
        let mut delivery =
            Delivery::new(DeliveryKey { day, user: "u".parse().unwrap(), kind }, at("09:30"));
        delivery.recipients.push(Recipient::new(&channel(), 2, at("08:42")));
        assert_eq!(delivery.recipients[0].claim("a", at("08:42")), Some(0));
        delivery
    }

    fn ended(outcome: PostOutcome) -> Delivery {
        let mut delivery = claimed();
        delivery.recipients[0].confirm(0, "a", outcome, "", at("08:42"));
        delivery
    }

    fn all(states: &[DeliveryState]) -> Chosen<'_> {
        Chosen { states, channel: None }
    }

    fn states(delivery: &Delivery) -> Vec<DeliveryState> {
        delivery.parts().map(|part| part.state).collect()
    }

    #[test]
    fn a_claim_is_its_attempts_alone() {
        let recipient = &mut claimed().recipients[0];
        assert_eq!(recipient.claim("b", at("08:42")), None);
        assert_eq!(recipient.claim("a", at("08:42")), Some(0));
    }

    #[test]
    fn parts_go_in_order_and_a_refusal_stops_the_rest() {
        assert_eq!(ended(PostOutcome::Sent).recipients[0].ready(at("08:42")), Some(1));
        assert_eq!(ended(PostOutcome::Unknown).recipients[0].ready(at("08:42")), Some(1));
        assert_eq!(states(&ended(PostOutcome::Failed)), [Failed, Failed]);
    }

    #[test]
    fn a_retry_waits_a_minute_and_ends_at_the_deadline() {
        let mut delivery = ended(PostOutcome::Retry(0));
        assert!(!delivery.has_work(at("08:42:59")) && delivery.has_work(at("08:43")));
        delivery.age(at("09:30:01"), |_| true);
        assert_eq!(states(&delivery), [Expired, Expired]);
    }

    #[test]
    fn a_dead_holders_part_is_unknown_until_it_reports_or_a_person_decides() {
        let mut delivery = claimed();
        delivery.age(at("08:46"), |_| false);
        assert_eq!(states(&delivery), [Unknown, Cancelled]);

        let mut late = delivery.clone();
        late.recipients[0].confirm(0, "a", PostOutcome::Sent, "", at("08:47"));
        assert_eq!(late.state(), Sent);

        delivery.reopen(all(&[Failed, Expired]), |_| true, at("10:00"));
        assert_eq!(delivery.state(), Unknown);
        delivery.reopen(all(&[Unknown]), |_| true, at("10:00"));
        assert_eq!(delivery.recipients[0].claim("b", at("10:00")), Some(0));
        assert_eq!(delivery.recipients[0].parts[0].resends(), 1);
    }

    #[test]
    fn the_log_shows_a_second_post_but_not_a_second_confirmation() {
        let mut delivery = ended(PostOutcome::Sent);
        delivery.recipients[0].confirm(0, "a", PostOutcome::Sent, "", at("08:43"));
        assert!(!delivery.recipients[0].parts[0].was_repeated());
        delivery.recipients[0].confirm(0, "b", PostOutcome::Sent, "", at("08:43"));
        assert!(delivery.recipients[0].parts[0].was_repeated());
    }
}
