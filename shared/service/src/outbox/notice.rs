//! A short word to one user, outside the schedule.

use panqian_domain::refusal::{Refusal, Result};
use panqian_domain::time::Moment;
use panqian_market::Origin;
use panqian_messages::delivery::DeliveryKey;
use panqian_messages::evidence::Evidence;
use panqian_messages::profile::{GRACE, Profile};
use panqian_messages::report::{Report, ReportKind, SAMPLE_MARK};

use super::Outbox;
use super::prepare::Timing;
use crate::bus::Event;
use crate::outbox;
use crate::outbox::Draft;

pub(crate) struct Notification {
    /// It has no sum and no quantity.
    pub plain: Wording,
    /// Goes in its place to the channels for which amounts are on.
    pub with_amounts: Option<Wording>,
}

pub(crate) struct Wording {
    pub subject: String,
    pub lines: Vec<String>,
}

impl Outbox {
    /// Queues it under `key`, where a repeat adds nothing. The function that pushes then sends it.
    pub(crate) async fn notify(
        &self,
        key: DeliveryKey,
        profile: &Profile,
        notice: Notification,
        deadline: Moment,
    ) -> Result<()> {
        let report = |Wording { subject, lines }| {
            let mut report = Report::notice(key.day, &subject, lines);
            if self.markets.origin() == Origin::Sample {
                report.title.insert_str(0, SAMPLE_MARK);
            }
            report
        };
        let mut draft = Draft::new(report(notice.plain), Evidence::new(key.day));
        draft.report_with_amounts = notice.with_amounts.map(report);
        self.prepare(&key, profile, &draft, deadline, Timing::OnTime).await?;
        self.bus.publish(&[Event::DeliveriesDue { deliveries: vec![key] }]).await
    }

    /// Tells the owner, once a day for each `topic`. Returns whether this call was that once.
    ///
    /// It only queues the message, so that no function but the one that pushes needs the channel key.
    pub(crate) async fn notify_owner(
        &self,
        topic: &str,
        subject: &str,
        lines: Vec<String>,
    ) -> Result<bool> {
        let Some(user) = self.access.owner().await? else { return Ok(false) };
        let (profile, now) = (self.access.profile(&user).await?, self.clock.now());
        let key = DeliveryKey { day: now.date(), user, kind: ReportKind::Notice(topic.to_owned()) };
        if !profile.takes_pushes()
            || self.store.get(&outbox::records::delivery(&key)).await?.is_some()
        {
            return Ok(false);
        }
        let plain = Wording { subject: subject.to_owned(), lines };
        self.notify(key, &profile, Notification { plain, with_amounts: None }, now.plus(GRACE))
            .await
            .map(|()| true)
    }

    pub(crate) async fn report_withheld(&self, unknown: &Refusal) -> Result<bool> {
        let lines = vec![
            format!("{unknown}，今天的早报因此没有发送。"),
            "请运行 panqian refresh 更新交易日历。".into(),
        ];
        self.notify_owner("calendar-unknown", "早报已暂停", lines).await
    }
}
