//! The orders' share of each minute's tick. With nothing to do it is one query.

use std::time::Duration;

use futures::StreamExt;
use panqian_books::orders::{MarketSnapshot, TradingBook};
use panqian_domain::refusal::Result;
use panqian_domain::time::{MINUTE, Moment};
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Orders;
use super::book_transaction::BookTransaction;
use super::snapshot_request::SnapshotRequest;
use crate::bus::Tally;
use crate::orders::records;

const USERS_AT_ONCE: usize = 16;
/// No book is begun after this, so that the tick ends well within its function's time.
const TIME_MAX: Duration = Duration::from_secs(30);

/// From when a tick has something to do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Due {
    /// `None` for the reminder of a drill.
    pub(super) user: Option<Handle>,
    pub(super) at: Moment,
}

impl Orders {
    /// Fills what the market has reached, expires what is over, runs strategies, and posts what is untold.
    pub async fn tick_orders(&self, tally: &mut Tally) -> Result<()> {
        let (now, stop_by) = (self.clock.now(), Instant::now() + TIME_MAX);
        let mut due = self.store.list(&records::orders_due()).await?;
        due.retain(|due| due.as_ref().map_or(true, |due| due.at <= now));
        // Each minute starts elsewhere, so that nobody is always last.
        let first = ((now.unix() / MINUTE) as usize * USERS_AT_ONCE).checked_rem(due.len());
        due.rotate_left(first.unwrap_or_default());
        let tend = |due: Result<Due>| async move {
            match due?.user {
                _ if Instant::now() > stop_by => Ok(()),
                Some(user) => self.tend(&user, stop_by).await,
                None => self.remind_of_drill().await,
            }
        };
        let done: Vec<_> =
            futures::stream::iter(due).map(tend).buffer_unordered(USERS_AT_ONCE).collect().await;
        for error in done.into_iter().filter_map(Result::err) {
            tracing::error!(%error, "orders will be tended again");
            *(if error.code.is_transient() { &mut tally.errors } else { &mut tally.problems }) += 1;
        }
        Ok(())
    }

    async fn tend(&self, user: &Handle, stop_by: Instant) -> Result<()> {
        let snapshot_request = |book: &TradingBook, snapshot: &MarketSnapshot| {
            SnapshotRequest::for_orders(book, book.resting(snapshot).map(|order| order.terms))
        };
        let work = |book: &mut TradingBook, book_transaction: &mut BookTransaction<'_>| {
            book.work(&book_transaction.snapshot);
            book.skip_missed_runs(&book_transaction.snapshot);
            let due =
                book.runners().iter().filter(|runner| runner.is_due(&book_transaction.snapshot));
            Ok(Vec::from_iter(due.map(|runner| runner.name.clone())))
        };
        let due = self.change_book(user, snapshot_request, work).await?;
        for strategy in due.into_iter().take_while(|_| Instant::now() <= stop_by) {
            self.run_strategy(user, &strategy).await?;
        }
        Ok(())
    }
}
