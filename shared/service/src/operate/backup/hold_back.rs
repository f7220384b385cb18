//! Keeps a restored install from sending again what its source may have sent.

use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use panqian_messages::delivery::{Delivery, DeliveryKey};
use panqian_messages::profile::Profile;
use panqian_messages::report::{DailyReport, ReportKind};

use super::Backups;
use crate::outbox;

impl Backups {
    /// Closes what a tick would now send, since the backup cannot tell what was sent after it.
    pub(super) async fn hold_back(&self, profiles: &[Profile], made_at: Moment) -> Result<usize> {
        let (now, day) = (self.clock.now(), self.clock.now().date());
        if now <= made_at {
            return Ok(0);
        }
        let stored =
            self.store.list(&outbox::records::deliveries(day)).await?.into_iter().flatten();
        let open = stored.filter(|delivery| delivery.parts().any(|part| part.state.is_open()));
        let mut held: Vec<_> = open.collect();
        self.markets.forget_calendar().await;
        let is_trading_day = self.markets.calendar().await?.is_open(day) == Ok(true);
        for profile in profiles.iter().filter(|_| is_trading_day) {
            for session in DailyReport::ALL {
                let (user, kind) = (profile.user_id.clone(), ReportKind::Daily(session));
                let key = DeliveryKey { day, user, kind };
                let slot = profile.owed(session, day);
                if slot.is_some_and(|slot| (slot.from..=slot.deadline).contains(&now))
                    && self.store.get(&outbox::records::delivery(&key)).await?.is_none()
                {
                    held.push(Delivery::new(key, made_at));
                }
            }
        }
        for delivery in &mut held {
            delivery.deadline = delivery.deadline.min(made_at);
            delivery.age(now, |_| true);
            self.store.put(&outbox::records::delivery(&delivery.key), delivery).await?;
        }
        Ok(held.len())
    }
}
