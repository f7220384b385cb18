//! What a person sees of deliveries, and decides about those that went wrong.

use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_messages::delivery::{Chosen, Delivery, DeliveryKey, DeliveryState, missed};

use super::{Deliveries, Dispatch, SendOptions};
use crate::outbox::MessageRecord;
use crate::{access, outbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Sends what certainly did not arrive.
    SendMissing,
    /// Also sends what may have arrived, at the risk of a repeat.
    SendUnknownToo,
    /// Closes it without sending.
    Settle,
}

impl Remedy {
    fn states(self) -> &'static [DeliveryState] {
        match self {
            Self::SendMissing => &[DeliveryState::Failed, DeliveryState::Expired],
            Self::SendUnknownToo | Self::Settle => {
                &[DeliveryState::Failed, DeliveryState::Expired, DeliveryState::Unknown]
            }
        }
    }
}

impl Deliveries {
    /// As they stand now: a lease or a deadline that has run out shows without waiting for a tick,
    /// and so does a report that was owed and never begun.
    pub async fn deliveries(&self, day: Date) -> Result<Vec<Delivery>> {
        let stored = self.store.list(&outbox::records::deliveries(day)).await?;
        let mut deliveries = stored.into_iter().collect::<Result<Vec<_>>>()?;
        deliveries.iter_mut().for_each(|delivery| delivery.age(self.clock.now(), |_| true));
        if self.markets.calendar().await?.is_open(day) == Ok(true) {
            let profiles = self.store.list(&access::records::profiles()).await?;
            let profiles: Vec<_> = profiles.into_iter().flatten().collect();
            let missed = missed(day, &profiles, &deliveries, self.clock.now());
            deliveries
                .extend(missed.into_iter().map(|(key, slot)| Delivery::new(key, slot.deadline)));
        }
        Ok(deliveries)
    }

    pub async fn delivery(&self, key: &DeliveryKey) -> Result<Delivery> {
        if let Some(mut stored) = self.store.get(&outbox::records::delivery(key)).await? {
            stored.age(self.clock.now(), |_| true);
            return Ok(stored);
        }
        // It may be a report that was owed and never begun.
        let found = self.deliveries(key.day).await?.into_iter().find(|it| it.key == *key);
        found.ok_or_else(|| Code::NotFound.because("没有这条推送记录"))
    }

    pub async fn audit(&self, key: &DeliveryKey) -> Result<Option<MessageRecord>> {
        self.store.get(&outbox::records::message(key)).await
    }

    /// For the channel of that name, or for all of them.
    pub async fn remedy(
        &self,
        key: &DeliveryKey,
        channel: Option<&Handle>,
        remedy: Remedy,
        terms: SendOptions<'_>,
    ) -> Result<Dispatch> {
        let chosen = Chosen { states: remedy.states(), channel };
        let shown = self.delivery(key).await?;
        if remedy == Remedy::Settle {
            return self.settle(shown, chosen).await;
        }
        let profile = self.access.profile(&key.user).await?;
        if !profile.wants(&key.kind) {
            let why = if profile.schedule.push_enabled {
                "已删除这条提醒"
            } else {
                "已关闭推送"
            };
            return Err(invalid(format!("{} {why}，不能补发", key.user)));
        }
        // A report that was never begun gets its record first, so that it too goes out marked.
        self.change_delivery(shown, |_| {}).await?;
        self.resend(key, &profile, chosen, terms).await
    }

    async fn settle(&self, shown: Delivery, chosen: Chosen<'_>) -> Result<Dispatch> {
        let settle = |delivery: &mut Delivery| {
            delivery.age(self.clock.now(), |_| true);
            delivery.settle(chosen, self.clock.now());
        };
        let delivery = self.change_delivery(shown, settle).await?;
        Ok(Dispatch { delivery: Some(delivery), ..Dispatch::default() })
    }

    async fn change_delivery(
        &self,
        if_unrecorded: Delivery,
        change: impl Fn(&mut Delivery),
    ) -> Result<Delivery> {
        let change = |stored: &mut Option<Delivery>| {
            let delivery = stored.get_or_insert_with(|| if_unrecorded.clone());
            change(delivery);
            Ok(delivery.clone())
        };
        self.store.update(&outbox::records::delivery(&if_unrecorded.key), change).await
    }
}
