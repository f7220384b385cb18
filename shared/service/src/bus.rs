//! What sets work going: the clock, and events from other work.

use std::time::Duration;

use async_trait::async_trait;
use panqian_domain::refusal::Result;
use panqian_domain::time::Date;
use panqian_messages::delivery::DeliveryKey;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::App;
use crate::research::backtests::{JobId, Owner};

/// An event may arrive twice or never, so each is safe to repeat and none is the only record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "detail-type", content = "detail")]
pub enum Event {
    DeliveriesDue {
        deliveries: Vec<DeliveryKey>,
    },
    RefreshWanted {},
    BacktestQueued {
        owner: Owner,
        job_id: JobId,
    },
    CheckupWanted {
        id: String,
    },
    /// For the owner's own rules. Nothing in Panqian acts on it.
    ReconcileFindings {
        day: Date,
        findings: usize,
    },
}

#[async_trait]
pub trait Bus: Send + Sync {
    /// An error means that some of `events` may not have been published.
    async fn publish(&self, events: &[Event]) -> Result<()>;
}

/// The figures of one run, which become metrics and alarms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Deliveries put on the bus.
    pub queued: usize,
    /// Deliveries that are due and wait for the next tick.
    pub deferred: usize,
    /// Messages that a channel took.
    pub sent: usize,
    /// What the owner should look at: a delivery that went wrong, a finding, a withheld day.
    pub problems: usize,
    /// Work that failed and will be tried again.
    pub errors: usize,
}

impl App {
    /// Acts on an event, and starts nothing that could outlast `time_left`.
    pub async fn handle(&self, event: Event, time_left: Duration) -> Result<Tally> {
        match event {
            Event::DeliveriesDue { deliveries } => {
                Ok(self.deliver_all(deliveries, Instant::now() + time_left).await)
            }
            Event::RefreshWanted {} => Ok(self.refresh().await?.tally()),
            Event::BacktestQueued { owner, job_id } => {
                self.work_on(&owner, &job_id, time_left).await.map(|()| Tally::default())
            }
            Event::CheckupWanted { id } => self.answer_checkup(id).await.map(|()| Tally::default()),
            Event::ReconcileFindings { .. } => Ok(Tally::default()),
        }
    }
}
