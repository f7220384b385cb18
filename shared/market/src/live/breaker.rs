//! Leaves a failing provider alone for a while. Each process learns this for itself.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use panqian_domain::quote::Source;
use panqian_domain::time::{MINUTE, Moment};

use crate::clock::Clock;

const FAILURES_TO_OPEN: u32 = 3;
/// Short, or a few seconds without a network would leave no provider to ask for a minute.
const FIRST_REST: i64 = 4;
const LONGEST_REST: i64 = MINUTE;

/// By source and kind of data, since a provider's services are on different hosts and fail apart.
type Streaks = HashMap<(Source, &'static str), FailureStreak>;

pub struct Breaker {
    clock: Clock,
    streaks: Mutex<Streaks>,
}

/// Since a service last answered.
#[derive(Default)]
struct FailureStreak {
    failures: u32,
    /// In seconds.
    last_rest: i64,
    rests_until: Option<Moment>,
}

impl FailureStreak {
    fn is_resting(&self, now: Moment) -> bool {
        self.rests_until.is_some_and(|until| now < until)
    }
}

impl Breaker {
    pub fn new(clock: Clock) -> Self {
        Self { clock, streaks: Mutex::default() }
    }

    pub fn is_resting(&self, source: Source, need: &'static str) -> bool {
        let now = self.clock.now();
        self.streaks().get(&(source, need)).is_some_and(|streak| streak.is_resting(now))
    }

    pub fn succeeded(&self, source: Source, need: &'static str) {
        self.streaks().remove(&(source, need));
    }

    /// The streak outlives a rest, so that one more failure after it starts one twice as long.
    pub fn failed(&self, source: Source, need: &'static str) {
        let (now, mut streaks) = (self.clock.now(), self.streaks());
        let streak = streaks.entry((source, need)).or_default();
        streak.failures += 1;
        if streak.failures < FAILURES_TO_OPEN || streak.is_resting(now) {
            return;
        }
        streak.last_rest = (streak.last_rest * 2).clamp(FIRST_REST, LONGEST_REST);
        let until = now.plus(streak.last_rest);
        streak.rests_until = Some(until);
        tracing::warn!(?source, need, %until, "provider keeps failing and is left alone");
    }

    fn streaks(&self) -> MutexGuard<'_, Streaks> {
        self.streaks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
