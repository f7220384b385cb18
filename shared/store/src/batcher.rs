//! Lets the writers who arrive during one write share the next.
//!
//! A local store syncs the disk for each write, and this makes that one sync for many calls. A lone
//! caller, as on Lambda, waits for nobody.

use std::sync::{Mutex, PoisonError};

use tokio::sync::oneshot;

/// As many as one transaction takes.
const SIZE_MAX: usize = 100;

pub(super) struct WriteBatcher<T, R> {
    waiting: Mutex<Vec<(T, oneshot::Sender<R>)>>,
    writing: tokio::sync::Mutex<()>,
}

impl<T, R> Default for WriteBatcher<T, R> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), writing: tokio::sync::Mutex::default() }
    }
}

impl<T: Clone, R> WriteBatcher<T, R> {
    /// Whoever finds no write under way calls `write` for all who wait, and gives each its own answer.
    pub async fn join<Written>(&self, item: T, write: impl Fn(Vec<T>) -> Written) -> R
    where
        Written: Future<Output = Vec<R>>,
    {
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        // Again only if the caller who was writing for this one was cancelled.
        loop {
            let (sender, mut receiver) = oneshot::channel();
            waiting().push((item.clone(), sender));
            let answer = loop {
                let _writing = tokio::select! {
                    biased;
                    answer = &mut receiver => break answer,
                    writing = self.writing.lock() => writing,
                };
                let (items, senders): (Vec<_>, Vec<_>) = {
                    let mut waiting = waiting();
                    let size = waiting.len().min(SIZE_MAX);
                    waiting.drain(..size).unzip()
                };
                if !items.is_empty() {
                    senders
                        .into_iter()
                        .zip(write(items).await)
                        .for_each(|(to, answer)| _ = to.send(answer));
                }
            };
            if let Ok(answer) = answer {
                return answer;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn writers_share_writes_and_outlive_a_cancelled_leader() {
        let (batcher, writes) = (WriteBatcher::default(), AtomicUsize::new(0));
        let double = |items: Vec<usize>| async {
            writes.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            items.into_iter().map(|item| item * 2).collect()
        };
        assert_eq!(batcher.join(999, double).now_or_never(), None);
        let answers =
            futures::future::join_all((0..250).map(|item| batcher.join(item, double))).await;
        assert_eq!(answers, (0..500).step_by(2).collect::<Vec<_>>());
        assert!(writes.into_inner() <= 5);
    }
}
