//! Leaves a failing provider alone for a while. Instances share what they learn through the table.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use panqian_domain::quote::Source;
use panqian_domain::time::{MINUTE, Moment};
use serde::{Deserialize, Serialize};

use crate::clock::{Clock, Remembered};
use crate::market::Need;
use crate::store::{Key, Store};

const FAILURES_TO_OPEN: u32 = 3;
const REST: i64 = MINUTE;
/// How many seconds old this instance's view of the others may be.
const VIEW_HOLDS: i64 = 10;

/// Until when each service rests. A provider's services are on different hosts, and fail apart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outages(BTreeMap<Source, BTreeMap<Need, Moment>>);

impl Outages {
    fn includes(&self, source: Source, need: Need, now: Moment) -> bool {
        self.0.get(&source).and_then(|needs| needs.get(&need)).is_some_and(|&until| now < until)
    }

    fn add(&mut self, source: Source, need: Need, until: Moment) {
        self.0.entry(source).or_default().insert(need, until);
    }
}

pub struct Breaker {
    store: Store,
    clock: Clock,
    shared: Remembered<Outages>,
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    failures: BTreeMap<(Source, Need), u32>,
    outages: Outages,
}

impl Breaker {
    pub fn new(store: Store, clock: Clock) -> Self {
        Self { store, clock, shared: Remembered::default(), own: Mutex::default() }
    }

    pub async fn resting(&self, need: Need) -> Vec<Source> {
        let now = self.clock.now();
        // Without the table, each instance still learns for itself.
        let load =
            async { Ok(self.store.get(&Key::outages()).await.ok().flatten().unwrap_or_default()) };
        let shared = self.shared.or_load(now, |_| VIEW_HOLDS, load).await.unwrap_or_default();
        let own = self.own();
        let rests = |source: &Source| {
            [&shared, &own.outages].iter().any(|known| known.includes(*source, need, now))
        };
        need.order().iter().copied().filter(rests).collect()
    }

    pub fn succeeded(&self, source: Source, need: Need) {
        self.own().failures.remove(&(source, need));
    }

    /// The count outlives a rest, so that one more failure after it starts the next.
    pub async fn failed(&self, source: Source, need: Need) {
        let now = self.clock.now();
        {
            let mut own = self.own();
            let failures = own.failures.entry((source, need)).or_default();
            *failures += 1;
            if *failures < FAILURES_TO_OPEN || own.outages.includes(source, need, now) {
                return;
            }
            own.outages.add(source, need, now.plus(REST));
        }
        tracing::warn!(?source, ?need, "provider keeps failing and is left alone for a minute");
        let share = |stored: &mut Option<Outages>| {
            stored.get_or_insert_default().add(source, need, now.plus(REST));
            Ok(())
        };
        if let Err(error) = self.store.update(&Key::outages(), share).await {
            tracing::warn!(%error, "outage not shared");
        }
    }

    fn own(&self) -> MutexGuard<'_, Own> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
