//! How far a pass over the records has come: in place on a terminal, and as a line now and then
//! in a log.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};
use panqian_service::operate::backup::Stage;

const LOG_EVERY: Duration = Duration::from_secs(2);

/// It leaves the terminal when it is dropped.
pub struct Meter {
    spinner: ProgressBar,
    logged_at: Mutex<Instant>,
    /// How many records there are to write, where that is known.
    to_write: Option<usize>,
}

impl Meter {
    pub fn new() -> Self {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        Self { spinner, logged_at: Instant::now().into(), to_write: None }
    }

    pub fn for_writing(records: usize) -> Self {
        Self { to_write: Some(records), ..Self::new() }
    }

    pub fn watch(self) -> impl Fn(Stage, usize) + Sync {
        move |stage, done| self.show(stage, done)
    }

    fn show(&self, stage: Stage, done: usize) {
        let text = match (stage, self.to_write) {
            (Stage::Writing, Some(total)) => format!("Writing: {done} of {total} records"),
            _ => format!("{stage:?}: {done} records"),
        };
        if !self.spinner.is_hidden() {
            return self.spinner.set_message(text);
        }
        let mut logged_at = self.logged_at.lock().unwrap_or_else(PoisonError::into_inner);
        if logged_at.elapsed() >= LOG_EVERY {
            eprintln!("{text}");
            *logged_at = Instant::now();
        }
    }
}
