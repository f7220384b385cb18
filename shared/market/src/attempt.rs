//! How far one question to one provider has come, so that our own pacing is not taken for its delay.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::time::Instant;

tokio::task_local! {
    static CURRENT: Progress;
}

#[derive(Clone, Copy)]
pub enum Stage {
    /// Since then a request has waited for its turn.
    Queued(Instant),
    /// Then the newest request left.
    Sent(Instant),
}

#[derive(Clone)]
pub struct Progress(Arc<Mutex<Stage>>);

impl Progress {
    /// Follows every [`queued`] inside `attempt`.
    pub fn of<F: Future>(attempt: F) -> (Self, impl Future<Output = F::Output>) {
        let progress = Self(Arc::new(Mutex::new(Stage::Sent(Instant::now()))));
        (progress.clone(), CURRENT.scope(progress, attempt))
    }

    pub fn stage(&self) -> Stage {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A provider waits for its `turn` at a host through this, and sends its request straight after.
pub async fn queued(turn: impl Future<Output = ()>) {
    reach(Stage::Queued(Instant::now()));
    turn.await;
    reach(Stage::Sent(Instant::now()));
}

/// Outside a race, as in a checkup, nobody follows.
fn reach(stage: Stage) {
    let note = |progress: &Progress| {
        *progress.0.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    };
    CURRENT.try_with(note).ok();
}
