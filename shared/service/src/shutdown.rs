//! Stopping a server: it begins nothing new, and what it has begun gets time to end.

use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Shutdown {
    pub(crate) begun: CancellationToken,
    /// Each task holds a receiver for as long as it runs.
    tasks: watch::Sender<()>,
}

impl Shutdown {
    /// From here on no part of a message is claimed, and no backtest goes on.
    pub fn stop(&self) {
        self.begun.cancel();
    }

    /// Never on Lambda, where each invocation has a deadline instead.
    pub fn is_stopping(&self) -> bool {
        self.begun.is_cancelled()
    }

    /// Ends once [`Self::stop`] has been called.
    pub async fn until_stopping(&self) {
        self.begun.cancelled().await;
    }

    /// Runs `work` to its end even if the caller is dropped, as when a client hangs up.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let running = self.tasks.subscribe();
        tokio::spawn(async move {
            let _running = running;
            work.await
        })
    }

    /// Ends once nothing that [`Self::spawn`] started is running.
    pub async fn until_idle(&self) {
        self.tasks.closed().await;
    }
}
