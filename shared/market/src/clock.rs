//! The one source of "now", and values that hold for a while by it.

use std::sync::Arc;
use std::time::SystemTime;

use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use tokio::sync::Mutex;

#[derive(Clone)]
pub enum Clock {
    Real,
    /// Stands still at a chosen instant, under `--now`.
    Replay(Moment),
    /// Real life as a simulation runs it.
    Driven(Arc<dyn Fn() -> Moment + Send + Sync>),
}

impl Clock {
    pub fn now(&self) -> Moment {
        match self {
            Self::Real => {
                let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                Moment::from_unix(elapsed.as_secs().cast_signed())
                    .expect("the system clock is sane")
            }
            Self::Replay(moment) => *moment,
            Self::Driven(now) => now(),
        }
    }

    /// A replay's clock stands still, and a link would never run out by it.
    pub fn wall_time(&self) -> Moment {
        if self.is_replay() { Self::Real.now() } else { self.now() }
    }

    pub fn is_replay(&self) -> bool {
        matches!(self, Self::Replay(_))
    }
}

/// One value that is slow to load. Concurrent callers share a load, and a failure is not kept.
pub struct TtlCell<T>(Mutex<Option<(Moment, T)>>);

impl<T> Default for TtlCell<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> TtlCell<T> {
    /// `keep` gives the seconds for which a value holds.
    pub async fn or_load(
        &self,
        now: Moment,
        keep: impl FnOnce(&T) -> i64,
        load: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.or_renew(now, keep, |_| load).await
    }

    /// The same, for a load that can make use of the value that has run out.
    pub async fn or_renew<Load: Future<Output = Result<T>>>(
        &self,
        now: Moment,
        keep: impl FnOnce(&T) -> i64,
        renew: impl FnOnce(Option<T>) -> Load,
    ) -> Result<T> {
        let mut held = self.0.lock().await;
        match &*held {
            Some((until, value)) if now < *until => Ok(value.clone()),
            old => {
                let value = renew(old.as_ref().map(|(_, value)| value.clone())).await?;
                *held = Some((now.plus(keep(&value)), value.clone()));
                Ok(value)
            }
        }
    }

    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
