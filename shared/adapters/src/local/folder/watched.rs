//! Values read from files, kept by the first path until any of the paths changes or room runs out.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use panqian_domain::refusal::Result;
use quick_cache::Weighter;

type Stamps = Vec<Option<(SystemTime, u64)>>;
type Held<T> = quick_cache::unsync::Cache<PathBuf, (Stamps, T), Size<T>>;

pub struct Watched<T>(Mutex<Held<T>>);

struct Size<T>(fn(&T) -> usize);

impl<T> Weighter<PathBuf, (Stamps, T)> for Size<T> {
    fn weight(&self, _: &PathBuf, (_, value): &(Stamps, T)) -> u64 {
        self.0(value) as u64
    }
}

/// For one file, whose name may change.
impl<T> Default for Watched<T> {
    fn default() -> Self {
        Self::bounded(4, |_| 1)
    }
}

impl<T> Watched<T> {
    /// The sizes of what it keeps add up to no more than `size_max`.
    pub fn bounded(size_max: u64, size: fn(&T) -> usize) -> Self {
        let usual_count = size_max.min(1_000) as usize;
        Self(Held::with_weighter(usual_count, size_max, Size(size)).into())
    }
}

impl<T: Clone> Watched<T> {
    /// Holds no lock while it reads, so that several files can be read at once.
    pub fn get(&self, paths: &[&PathBuf], read: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(value) = self.current(paths) {
            return Ok(value);
        }
        // Stamped first, so that a change during the read shows on the next call.
        let (stamps, value) = (stamps(paths), read()?);
        self.held().insert(paths[0].clone(), (stamps, value.clone()));
        Ok(value)
    }

    pub fn current(&self, paths: &[&PathBuf]) -> Option<T> {
        let (stamps, held) = (stamps(paths), self.held());
        held.get(paths[0]).filter(|(seen, _)| *seen == stamps).map(|(_, value)| value.clone())
    }

    fn held(&self) -> MutexGuard<'_, Held<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn stamps(paths: &[&PathBuf]) -> Stamps {
    let stamp = |path: &&PathBuf| {
        path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())))
    };
    paths.iter().map(stamp).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn no_more_is_kept_than_fits_and_the_rest_is_read_again() {
        let (watched, value) = (Watched::bounded(1_000, |_| 100), Arc::new(()));
        for file in (0..50).chain(0..50) {
            watched.get(&[&format!("{file}.csv").into()], || Ok(value.clone())).unwrap();
        }
        assert!((5..=10).contains(&(Arc::strong_count(&value) - 1)));
    }
}
