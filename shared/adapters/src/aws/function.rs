//! What the Lambda functions share: start-up, their two kinds of trigger, and metrics.

use std::time::{Duration, SystemTime};

use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::Moment;
use panqian_service::App;
use panqian_service::bus::{Event, Tally};
use serde::Deserialize;
use serde_json::json;

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a schedule's `scheduled_time`, or an event from Panqian's bus")]
pub enum Trigger {
    Schedule { scheduled_time: Moment },
    Bus(Event),
}

pub struct Function {
    pub app: App,
    stack: String,
    name: &'static str,
}

impl Function {
    /// Builds the clients, once a cold start. `name` prefixes the function's metrics.
    pub async fn start(name: &'static str) -> Result<Self> {
        crate::start_logging(tracing::Level::INFO);
        let stack =
            std::env::var("PANQIAN_STACK").map_err(|_| invalid("PANQIAN_STACK is not set"))?;
        Ok(Self { app: App::new(super::ports(&stack).await?), stack, name })
    }

    /// Runs `on_schedule` or handles the event, and prints the figures as CloudWatch metrics.
    pub async fn answer(
        &self,
        trigger: Trigger,
        deadline: SystemTime,
        on_schedule: impl AsyncFnOnce(&App, Moment) -> Result<Tally>,
    ) -> Result<Tally> {
        let is_scheduled = matches!(trigger, Trigger::Schedule { .. });
        let tally = match trigger {
            Trigger::Schedule { scheduled_time } => on_schedule(&self.app, scheduled_time).await,
            Trigger::Bus(event) => {
                let time_left =
                    deadline.duration_since(SystemTime::now()).unwrap_or(Duration::ZERO);
                self.app.handle(event, time_left).await
            }
        };
        let tally = tally.inspect_err(|error| tracing::error!(%error, "failed"))?;
        println!("{}", self.metrics(tally, is_scheduled));
        Ok(tally)
    }

    /// CloudWatch's embedded format. A schedule that never fires logs no error, so each run beats.
    fn metrics(&self, tally: Tally, is_scheduled: bool) -> serde_json::Value {
        let heartbeat = format!("{}Heartbeat", self.name);
        let units =
            ["Sent", "Problems", &heartbeat].map(|name| json!({"Name": name, "Unit": "Count"}));
        json!({
            "_aws": {
                "Timestamp": self.app.now().unix() * 1000,
                "CloudWatchMetrics": [{"Namespace": "Panqian", "Dimensions": [["Stack"]], "Metrics": units}],
            },
            "Stack": self.stack,
            "Sent": tally.sent,
            "Problems": tally.problems,
            heartbeat: usize::from(is_scheduled),
            "Queued": tally.queued,
            "Errors": tally.errors,
        })
    }
}
