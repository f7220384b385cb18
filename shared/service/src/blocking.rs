//! Long computing, kept off the threads that answer requests and send pushes.

use std::future::poll_fn;

use tokio::runtime::{Handle, RuntimeFlavor};

/// Hands this thread's other tasks to another thread first.
pub(crate) fn run<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        // A function has one thread, and one invocation at a time.
        _ => work(),
    }
}

/// The same, for work that computes between its reads and writes.
pub(crate) fn run_async<F: Future>(work: F) -> impl Future<Output = F::Output> {
    let mut work = Box::pin(work);
    poll_fn(move |context| run(|| work.as_mut().poll(context)))
}
