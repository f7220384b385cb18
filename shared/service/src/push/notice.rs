//! A short word to one user, outside the schedule.

use panqian_domain::delivery::DeliveryKey;
use panqian_domain::evidence::Evidence;
use panqian_domain::profile::Profile;
use panqian_domain::refusal::Result;
use panqian_domain::report::Report;
use panqian_domain::time::Moment;

use crate::App;
use crate::briefing::Draft;
use crate::bus::Event;
use crate::market::Origin;

impl App {
    /// Queues it under `key`, where a repeat adds nothing. The function that pushes then sends it.
    pub(crate) async fn notify(
        &self,
        key: DeliveryKey,
        profile: &Profile,
        subject: &str,
        lines: Vec<String>,
        deadline: Moment,
    ) -> Result<()> {
        let mut report = Report::notice(key.day, subject, lines);
        if self.origin() == Origin::Sample {
            report.title.insert_str(0, "【示例数据】");
        }
        self.prepare(&key, profile, &Draft::new(report, Evidence::new(key.day)), deadline).await?;
        self.bus.publish(&[Event::DeliveriesDue { deliveries: vec![key] }]).await
    }
}
