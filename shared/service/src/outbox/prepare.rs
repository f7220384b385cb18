//! Writes a report down before anything is sent. The first writer's text is what everyone sends.

use std::collections::BTreeMap;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use panqian_market::Origin;
use panqian_messages::channel::{Channel, ChannelKind};
use panqian_messages::delivery::{Delivery, DeliveryKey, Recipient};
use panqian_messages::profile::Profile;
use panqian_store::installation;
use serde::{Deserialize, Serialize};

use super::Outbox;
use crate::outbox;
use crate::outbox::Draft;

/// What a message was written from, and its exact text. Channels' replies are in the [`Delivery`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageRecord {
    pub written_at: Moment,
    #[serde(flatten)]
    pub draft: Draft,
    /// By channel id.
    pub texts: BTreeMap<String, Text>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Text {
    pub channel: ChannelKind,
    pub parts: Vec<String>,
    pub has_amounts: bool,
}

impl Text {
    fn of(draft: &Draft, channel: &Channel) -> Self {
        let kind = channel.kind;
        let report = if channel.shows_amounts { &draft.with_amounts() } else { &draft.report };
        Self {
            channel: kind,
            parts: report.parts(kind.format(), kind.bytes_max()),
            has_amounts: *report != draft.report,
        }
    }
}

/// Whether a channel that gets a message for the first time is told that it is late.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Timing {
    OnTime,
    Resend,
}

impl Outbox {
    /// Stores `draft` unless one is stored, then opens a recipient for each channel that has none.
    pub(crate) async fn prepare(
        &self,
        key: &DeliveryKey,
        profile: &Profile,
        draft: &Draft,
        deadline: Moment,
        timing: Timing,
    ) -> Result<MessageRecord> {
        self.check_home_is_real().await?;
        let now = self.clock.now();
        let write = |stored: &mut Option<MessageRecord>| {
            let first =
                || MessageRecord { written_at: now, draft: draft.clone(), texts: BTreeMap::new() };
            let audit = stored.get_or_insert_with(first);
            for channel in &profile.channels {
                let text = || Text::of(&audit.draft, channel);
                audit.texts.entry(channel.id.clone()).or_insert_with(text);
            }
            Ok(audit.clone())
        };
        let audit = self.store.update(&outbox::records::message(key), write).await?;
        let open = |stored: &mut Option<Delivery>| {
            let delivery = stored.get_or_insert_with(|| Delivery::new(key.clone(), deadline));
            for channel in &profile.channels {
                if delivery.recipient(&channel.id).is_some() {
                    continue;
                }
                let mut recipient =
                    Recipient::new(channel, audit.texts[&channel.id].parts.len(), now);
                if timing == Timing::Resend {
                    recipient.mark_as_resend(now);
                }
                delivery.recipients.push(recipient);
                delivery.deadline = delivery.deadline.max(deadline);
            }
            Ok(())
        };
        self.store.update(&outbox::records::delivery(key), open).await?;
        Ok(audit)
    }

    /// A replay may have used any day's key, and real pushes would then be skipped.
    async fn check_home_is_real(&self) -> Result<()> {
        if self.markets.origin() == Origin::Live
            && self.store.get(&installation()).await?.is_some_and(|home| home.is_replay)
        {
            return Err(Code::ReplayRefused
                .because("这个数据目录是在 --now 或示例行情下建立的，不能发送真实推送。请用 --home 另选一个目录"));
        }
        Ok(())
    }
}
