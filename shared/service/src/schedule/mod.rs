//! What the clock and the bus set going.

mod tick;

use std::sync::Arc;
use std::time::Duration;

use panqian_domain::refusal::Result;
use panqian_market::clock::Clock;
use panqian_store::Store;
use tokio::time::Instant;

use crate::briefing::Briefings;
use crate::bus::{Bus, Event, Tally};
use crate::delivery::Deliveries;
use crate::market_view::Markets;
use crate::operate::doctor::Doctor;
use crate::operate::refresh::Upkeep;
use crate::orders::Orders;
use crate::outbox::Outbox;
use crate::portfolio::Portfolios;
use crate::research::backtests::Backtests;

pub struct Scheduler {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) portfolios: Arc<Portfolios>,
    pub(crate) orders: Arc<Orders>,
    pub(crate) backtests: Arc<Backtests>,
    pub(crate) briefings: Arc<Briefings>,
    pub(crate) deliveries: Arc<Deliveries>,
    pub(crate) upkeep: Arc<Upkeep>,
    pub(crate) doctor: Arc<Doctor>,
}

impl Scheduler {
    /// Acts on an event, and starts nothing that could outlast `time_left`.
    pub async fn handle(&self, event: Event, time_left: Duration) -> Result<Tally> {
        match event {
            Event::DeliveriesDue { deliveries } => {
                Ok(self.deliveries.deliver_all(deliveries, Instant::now() + time_left).await)
            }
            Event::RefreshWanted {} => Ok(self.upkeep.refresh().await?.tally()),
            Event::BacktestQueued { owner, job_id } => {
                self.backtests.work_on(&owner, &job_id, time_left).await.map(|()| Tally::default())
            }
            Event::CheckupWanted { id } => {
                self.doctor.answer_checkup(id).await.map(|()| Tally::default())
            }
            Event::ReconcileFindings { .. } => Ok(Tally::default()),
        }
    }
}
