//! Whose job runs next. It is one record, so the order holds across processes and on the stack.

use std::collections::HashSet;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{MINUTE, Moment};
use serde::{Deserialize, Serialize};

use crate::job_id::{JobId, Owner};

/// With a morning's fan-out, this stays within the ten functions that a new AWS account runs at once.
pub(super) const RUNNING_MAX: usize = 2;
const PLACES: usize = 1_000;
/// A job whose event has not arrived by then is offered again.
const OFFER_TIME: i64 = MINUTE;

/// Users take turns, and each has at most one job running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BacktestQueue {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    owner: Owner,
    id: JobId,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Waiting,
    /// Its event is on the bus.
    Offered {
        until: Moment,
    },
    Running {
        until: Moment,
    },
}

impl BacktestQueue {
    /// Nobody may hold more places than are left free, so a newcomer finds one.
    pub(super) fn check_room(&self, owner: &Owner) -> Result<()> {
        let held = self.entries.iter().filter(|entry| entry.owner.group() == owner.group()).count();
        if held < PLACES.saturating_sub(self.entries.len()) {
            return Ok(());
        }
        let why = format!("回测队列已满，其中有你的 {held} 个。请等排队的回测完成后再提交");
        Err(Code::RateLimited.because(why))
    }

    pub(super) fn add(&mut self, owner: &Owner, id: &JobId) -> Result<()> {
        self.check_room(owner)?;
        self.entries.push(Entry { owner: owner.clone(), id: id.clone(), state: State::Waiting });
        Ok(())
    }

    /// The jobs that may start now. Those of a lost event or a dead worker are among them again.
    pub(super) fn offer(&mut self, now: Moment) -> Vec<(Owner, JobId)> {
        let mut busy = HashSet::new();
        for Entry { owner, state, .. } in &mut self.entries {
            match *state {
                State::Offered { until } | State::Running { until } if now <= until => {
                    busy.insert(owner.group().to_owned());
                }
                _ => *state = State::Waiting,
            }
        }
        let mut offered = Vec::new();
        for Entry { owner, id, state } in &mut self.entries {
            if busy.len() < RUNNING_MAX && busy.insert(owner.group().to_owned()) {
                *state = State::Offered { until: now.plus(OFFER_TIME) };
                offered.push((owner.clone(), id.clone()));
            }
        }
        offered
    }

    /// Whether the job was on offer, and is now the caller's to run.
    pub(super) fn claim(&mut self, id: &JobId, until: Moment) -> bool {
        match self.entries.iter_mut().find(|entry| entry.id == *id) {
            Some(Entry { state: state @ State::Offered { .. }, .. }) => {
                *state = State::Running { until };
                true
            }
            _ => false,
        }
    }

    /// The owner's other jobs go behind everyone else's.
    pub(super) fn finish(&mut self, owner: &Owner, id: &JobId) {
        self.entries.retain(|entry| entry.id != *id);
        self.entries.sort_by_key(|entry| entry.owner.group() == owner.group());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::access::subject::Subject;

    fn user(name: &str) -> Owner {
        Owner::from(&name.parse().unwrap())
    }

    /// How many of its jobs the queue takes before it refuses one.
    fn fill(queue: &mut BacktestQueue, owner: impl Fn(usize) -> Owner) -> usize {
        let id = "job".parse().unwrap();
        (0..).take_while(|&number| queue.add(&owner(number), &id).is_ok()).count()
    }

    #[test]
    fn each_user_gets_half_of_the_free_places_and_guests_count_as_one() {
        let mut queue = BacktestQueue::default();
        assert_eq!(fill(&mut queue, |_| user("first")), 500);
        assert_eq!(fill(&mut queue, |number| Some(Subject::Guest(number.to_string())).into()), 250);
        assert_eq!(fill(&mut queue, |_| user("third")), 125);
        assert_eq!(fill(&mut queue, |number| user(&format!("u{number}"))), 125);
    }
}
