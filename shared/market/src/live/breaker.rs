//! Leaves a failing provider alone for a while. Instances share what they learn through the table.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use panqian_domain::quote::Source;
use panqian_domain::time::{MINUTE, Moment};
use panqian_store::Store;
use serde::{Deserialize, Serialize};

use crate::clock::{Clock, TtlCell};
use crate::{DataKind, records};

const FAILURES_TO_OPEN: u32 = 3;
/// Short, or a few seconds without a network would leave no provider to ask for a minute.
const FIRST_REST: i64 = 4;
const LONGEST_REST: i64 = MINUTE;
/// How many seconds old this instance's view of the others may be.
const VIEW_HOLDS: i64 = 10;

/// Until when each service rests. A provider's services are on different hosts, and fail apart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outages(BTreeMap<Source, BTreeMap<DataKind, Moment>>);

impl Outages {
    fn includes(&self, source: Source, need: DataKind, now: Moment) -> bool {
        self.0.get(&source).and_then(|needs| needs.get(&need)).is_some_and(|&until| now < until)
    }

    fn add(&mut self, source: Source, need: DataKind, until: Moment) {
        let known = self.0.entry(source).or_default().entry(need).or_insert(until);
        *known = until.max(*known);
    }
}

pub struct Breaker {
    store: Store,
    clock: Clock,
    shared: TtlCell<Outages>,
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    streaks: BTreeMap<(Source, DataKind), Streak>,
    outages: Outages,
}

/// Since a service last answered.
#[derive(Default)]
struct Streak {
    failures: u32,
    /// In seconds.
    last_rest: i64,
}

impl Breaker {
    pub fn new(store: Store, clock: Clock) -> Self {
        Self { store, clock, shared: TtlCell::default(), own: Mutex::default() }
    }

    pub async fn resting(&self, need: DataKind) -> Vec<Source> {
        let now = self.clock.now();
        // Without the table, each instance still learns for itself.
        let load = async {
            Ok(self.store.get(&records::outages()).await.ok().flatten().unwrap_or_default())
        };
        let shared = self.shared.or_load(now, |_| VIEW_HOLDS, load).await.unwrap_or_default();
        let own = self.own();
        let rests = |source: &Source| {
            [&shared, &own.outages].iter().any(|known| known.includes(*source, need, now))
        };
        need.order().iter().copied().filter(rests).collect()
    }

    pub fn succeeded(&self, source: Source, need: DataKind) {
        self.own().streaks.remove(&(source, need));
    }

    /// The streak outlives a rest, so that one more failure after it starts one twice as long.
    pub async fn failed(&self, source: Source, need: DataKind) {
        let now = self.clock.now();
        let until = {
            let Own { streaks, outages } = &mut *self.own();
            let streak = streaks.entry((source, need)).or_default();
            streak.failures += 1;
            if streak.failures < FAILURES_TO_OPEN || outages.includes(source, need, now) {
                return;
            }
            streak.last_rest = (streak.last_rest * 2).clamp(FIRST_REST, LONGEST_REST);
            outages.add(source, need, now.plus(streak.last_rest));
            now.plus(streak.last_rest)
        };
        tracing::warn!(?source, ?need, %until, "provider keeps failing and is left alone");
        let share = |stored: &mut Option<Outages>| {
            stored.get_or_insert_default().add(source, need, until);
            Ok(())
        };
        if let Err(error) = self.store.update(&records::outages(), share).await {
            tracing::warn!(%error, "outage not shared");
        }
    }

    fn own(&self) -> MutexGuard<'_, Own> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
