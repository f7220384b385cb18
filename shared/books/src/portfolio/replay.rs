//! The accounts' books on one day, before anything is known of the market.

use std::collections::HashMap;

use panqian_domain::calendar::Calendar;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};

use super::book::AccountBook;
use super::{LedgerAccount, Listing};

pub struct Replay<'a> {
    pub accounts: &'a [LedgerAccount<'a>],
    pub date: Date,
    /// One for each account.
    pub(super) books: Vec<AccountBook<'a>>,
}

impl<'a> Replay<'a> {
    pub fn until(accounts: &'a [LedgerAccount<'a>], date: Date) -> Self {
        Self { accounts, date, books: books(accounts, &HashMap::new(), date) }
    }

    pub fn latest(accounts: &'a [LedgerAccount<'a>], calendar: &Calendar, now: Moment) -> Self {
        Self::until(accounts, Self::latest_date(accounts, calendar, now))
    }

    /// The day that a report made at `now` is for: the last close, or today if the books have it.
    pub fn latest_date(accounts: &[LedgerAccount<'_>], calendar: &Calendar, now: Moment) -> Date {
        let dates = accounts.iter().flat_map(|account| account.events.iter().map(|event| event.0));
        let newest = dates.filter(|&date| date <= now.date()).max();
        calendar.last_final(Symbol::CSI_300, now).max(newest.unwrap_or(Date::MIN))
    }
}

/// With the dividends and splits of `market`.
pub(super) fn books<'a>(
    accounts: &[LedgerAccount<'a>],
    market: &HashMap<Symbol, Listing>,
    day: Date,
) -> Vec<AccountBook<'a>> {
    let mut books: Vec<_> =
        accounts.iter().map(|account| AccountBook::new(account, market)).collect();
    books.iter_mut().for_each(|book| book.advance_to(day));
    books
}
