//! What sets work going: the clock, and events from other work.

use std::ops::Add;

use async_trait::async_trait;
use panqian_domain::refusal::Result;
use panqian_domain::time::Date;
use panqian_messages::delivery::DeliveryKey;
use serde::{Deserialize, Serialize};

use crate::job_id::{JobId, Owner};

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

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            queued: self.queued + other.queued,
            deferred: self.deferred + other.deferred,
            sent: self.sent + other.sent,
            problems: self.problems + other.problems,
            errors: self.errors + other.errors,
        }
    }
}
