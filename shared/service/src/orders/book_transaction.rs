//! One change to one book, made only if neither the book nor a switch has changed meanwhile.

use panqian_books::orders::{MarketSnapshot, Payout, Switches, TradingBook};
use panqian_domain::refusal::Result;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_store::Transaction;
use serde::{Deserialize, Serialize};

use super::snapshot_request::SnapshotRequest;
use super::{Due, Orders};
use crate::access;
use crate::orders::records;

/// The corporate actions that one change booked.
#[derive(Debug, Serialize, Deserialize)]
pub struct Payouts {
    pub round: u32,
    pub paid: Vec<Payout>,
}

/// [`open`](Self::open), change the book and [`close`](Self::close), until that holds.
pub(super) struct BookTransaction<'a> {
    orders: &'a Orders,
    user: &'a Handle,
    pub transaction: Transaction<'a>,
    pub switches: Switches,
    /// Kept from one attempt to the next.
    pub snapshot: MarketSnapshot,
    was_due: Option<Moment>,
}

impl Orders {
    pub(super) async fn book_transaction<'a>(
        &'a self,
        user: &'a Handle,
    ) -> Result<BookTransaction<'a>> {
        Ok(BookTransaction {
            orders: self,
            user,
            transaction: self.store.begin(),
            switches: Switches::default(),
            snapshot: MarketSnapshot::new(self.clock.now(), self.markets.calendar().await?),
            was_due: None,
        })
    }

    /// Runs `change` on the user's book, again if need be, and then posts what it has to tell.
    pub(super) async fn change_book<T>(
        &self,
        user: &Handle,
        snapshot_request: impl Fn(&TradingBook, &MarketSnapshot) -> SnapshotRequest,
        mut change: impl FnMut(&mut TradingBook, &mut BookTransaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut book_transaction = self.book_transaction(user).await?;
        loop {
            let mut book = book_transaction.open(&snapshot_request).await?;
            let answer = change(&mut book, &mut book_transaction)?;
            if book_transaction.close(&book).await? {
                self.send_notifications(&book).await;
                return Ok(answer);
            }
        }
    }

    /// As it was last stored. A user who has never ordered has an untouched one.
    pub(super) async fn stored_book(&self, user: &Handle) -> Result<TradingBook> {
        match self.store.get(&records::order_book(user)).await? {
            Some(book) => Ok(book),
            None => self.new_book(user).await,
        }
    }

    async fn new_book(&self, user: &Handle) -> Result<TradingBook> {
        self.access.profile(user).await.map(|_| TradingBook::new(user.clone(), self.clock.now()))
    }
}

impl BookTransaction<'_> {
    pub async fn open(
        &mut self,
        snapshot_request: impl Fn(&TradingBook, &MarketSnapshot) -> SnapshotRequest,
    ) -> Result<TradingBook> {
        let stored = self.read().await?;
        self.take_up(stored, snapshot_request).await
    }

    /// The first half of [`open`](Self::open), for a caller who has more to read beside it.
    pub async fn read(&self) -> Result<(Option<TradingBook>, Switches)> {
        let key = records::order_book(self.user);
        futures::try_join!(self.transaction.get(&key), switches_in(&self.transaction, self.user))
    }

    /// The second half.
    pub async fn take_up(
        &mut self,
        (stored, switches): (Option<TradingBook>, Switches),
        snapshot_request: impl Fn(&TradingBook, &MarketSnapshot) -> SnapshotRequest,
    ) -> Result<TradingBook> {
        let orders = self.orders;
        let mut book = match stored {
            Some(book) => book,
            None => {
                orders.expect_drills(&mut self.transaction).await?;
                orders.new_book(self.user).await?
            }
        };
        (self.switches, self.was_due, self.snapshot.now) =
            (switches, book.next_due(), orders.clock.now());
        let snapshot_request = snapshot_request(&book, &self.snapshot);
        orders.look_afresh(&book, snapshot_request, &mut self.snapshot).await;
        book.catch_up(&self.snapshot);
        Ok(book)
    }

    pub async fn close(&mut self, book: &TradingBook) -> Result<bool> {
        put_book(&mut self.transaction, book, self.was_due)?;
        self.transaction.commit().await
    }
}

/// The book, with all that has happened to it since it was read and was due at `was_due`.
pub(super) fn put_book(
    transaction: &mut Transaction<'_>,
    book: &TradingBook,
    was_due: Option<Moment>,
) -> Result<()> {
    let user = &book.user;
    transaction.put(&records::order_book(user), book)?;
    for (id, order) in &book.changed {
        transaction.put(&records::order(id), order)?;
    }
    if !book.payouts.is_empty() {
        let payouts = Payouts { round: book.opening.round, paid: book.payouts.clone() };
        transaction.put(&records::payouts(user), &payouts)?;
    }
    let key = records::order_due(Some(user));
    match book.next_due() {
        due if due == was_due => {}
        Some(at) => transaction.put(&key, &Due { user: Some(user.clone()), at })?,
        None => transaction.remove(&key),
    }
    Ok(())
}

/// What binds `user`. Throwing a switch after this makes the transaction fail.
pub(crate) async fn switches_in(transaction: &Transaction<'_>, user: &Handle) -> Result<Switches> {
    let [own, everyones] = [Some(user), None].map(access::records::switches);
    let (own, everyones) = futures::try_join!(transaction.get(&own), transaction.get(&everyones))?;
    Ok(own.unwrap_or_default().and(everyones.unwrap_or_default()))
}
