//! What this install can reach, and how fast.

use std::sync::Arc;
use std::time::Duration;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Date;
use panqian_market::clock::Clock;
use panqian_market::{Origin, Probe, probe_all};
use panqian_store::Store;
use panqian_store::ids::random_id;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::access::Access;
use crate::bus::{Bus, Event};
use crate::market_view::{MARKET_TIMEOUT, Markets};
use crate::operate::records;

const ANSWER_WITHIN: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkup {
    id: String,
    pub store_ms: u128,
    pub calendar_through: Date,
    pub directory_entries: usize,
    pub directory_complete: bool,
    /// Empty unless the market is live.
    pub probes: Vec<Probe>,
}

impl Checkup {
    /// The needs for which no provider works.
    pub fn unmet(&self) -> Vec<&str> {
        let is_met = |need: &&str| {
            self.probes.iter().any(|probe| probe.need == *need && probe.error.is_none())
        };
        let needs = self.probes.iter().map(|probe| probe.need.as_str());
        let mut unmet: Vec<_> = needs.filter(|need| !is_met(need)).collect();
        unmet.dedup();
        unmet
    }
}

pub struct Doctor {
    pub(crate) store: Store,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) clock: Clock,
    pub(crate) markets: Arc<Markets>,
    pub(crate) access: Arc<Access>,
}

impl Doctor {
    /// Asks each provider directly, past the cache and the circuit breaker.
    pub async fn checkup(&self) -> Result<Checkup> {
        let started = Instant::now();
        self.access.owner().await?;
        let store_ms = started.elapsed().as_millis();
        let directory = self.markets.market.directory(self.clock.now()).await?;
        let context = self.markets.context(MARKET_TIMEOUT).await?;
        let probes = match self.markets.origin() {
            Origin::Live => probe_all(&self.markets.providers, &context).await,
            Origin::Folder | Origin::Sample => Vec::new(),
        };
        Ok(Checkup {
            id: String::new(),
            store_ms,
            calendar_through: context.calendar.known_through(),
            directory_entries: directory.symbols().count(),
            directory_complete: directory.is_complete(),
            probes,
        })
    }

    /// The checkup as whatever listens on the bus sees it: on a stack, the calendar function.
    pub async fn remote_checkup(&self) -> Result<Checkup> {
        let (id, deadline) = (random_id(), Instant::now() + ANSWER_WITHIN);
        self.bus.publish(&[Event::CheckupWanted { id: id.clone() }]).await?;
        while Instant::now() < deadline {
            sleep(Duration::from_millis(500)).await;
            if let Some(checkup) =
                self.store.get(&records::checkup()).await?.filter(|done| done.id == id)
            {
                return Ok(checkup);
            }
        }
        Err(Code::Internal.because("calendar 函数没有应答，请查看它的日志"))
    }

    pub(crate) async fn answer_checkup(&self, id: String) -> Result<()> {
        self.store.put(&records::checkup(), &Checkup { id, ..self.checkup().await? }).await
    }
}
