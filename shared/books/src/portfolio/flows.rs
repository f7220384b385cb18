//! The money that went in and out, with what the books were worth at each flow.

use std::collections::{BTreeMap, HashMap};

use panqian_domain::amount::Money;
use panqian_domain::calendar::Calendar;
use panqian_domain::money::Price;
use panqian_domain::time::{Date, add_days};
use rust_decimal::{Decimal, dec};

use super::book::AccountBook;
use super::position::Position;
use super::prices::{PriceTable, trading_day};
use super::replay::books;
use super::{CashFlow, LedgerAccount, Operation, Security, StatementEntry};

pub(super) struct Valuer<'a> {
    pub market: &'a PriceTable,
    pub calendar: &'a Calendar,
}

impl Valuer<'_> {
    /// Empty unless the books have every flow.
    pub fn flows(
        &self,
        accounts: &[LedgerAccount<'_>],
        at_end: &[AccountBook<'_>],
    ) -> Vec<CashFlow> {
        if !at_end.iter().all(AccountBook::has_all_flows) {
            return Vec::new();
        }
        let mut amounts = BTreeMap::<Date, Money>::new();
        for (&date, &amount) in at_end.iter().flat_map(|book| &book.flows) {
            *amounts.entry(date).or_default() += amount;
        }
        let mut bought_with = HashMap::<_, Vec<_>>::new();
        for entry in accounts
            .iter()
            .flat_map(LedgerAccount::entries)
            .filter(|it| it.operation == Operation::Buy)
        {
            if amounts.get(&entry.date).is_some_and(|amount| amount.is_positive()) {
                bought_with.entry(entry.date).or_default().push(entry);
            }
        }
        let mut books = books(accounts, self.market, Date::MIN);
        let mut worth_on = |date| -> Option<Money> {
            books.iter_mut().for_each(|book| book.advance_to(date));
            books.iter().map(|book| self.worth(book, date)).sum()
        };
        let flow = |(date, amount): (Date, Money)| {
            let trades = bought_with.remove(&date).unwrap_or_default();
            // A fund's units are confirmed on the day after the one whose value they cost.
            let funds =
                trades.iter().filter(|it| it.security.as_ref().is_some_and(Security::is_open_fund));
            let is_for_funds = funds.map(|it| -it.cash.decimal()).sum::<Decimal>()
                > amount.abs().decimal() * dec!(0.9);
            let on_the_eve = is_for_funds.then(|| worth_on(add_days(date, -1))).flatten();
            let worth = worth_on(date);
            let without_trades = || Some(worth? - amount - self.made_by(&trades)?);
            let before = on_the_eve.or_else(without_trades).filter(|_| !trades.is_empty());
            CashFlow { date, amount, worth, before }
        };
        amounts.into_iter().filter(|(_, amount)| !amount.is_zero()).map(flow).collect()
    }

    /// At that day's own prices, or not at all.
    fn worth(&self, book: &AccountBook<'_>, date: Date) -> Option<Money> {
        let priced_on = trading_day(self.calendar, date);
        let value = |(security, position): (&Security, &Position)| {
            let stated = || book.stated.get(security).filter(|(on, _)| *on == date)?.1.price;
            Some(position.shares.at(self.close(security, priced_on).or_else(stated)?))
        };
        let cash = book.cash.map(|cash| cash.amount).unwrap_or_default();
        let holdings: Option<Money> = book.open().map(value).sum();
        Some(holdings.filter(|_| book.is_known_on(date))? + cash + book.lent() + book.dividends_due)
    }

    /// What purchases had made by their day's close, after fees.
    fn made_by(&self, trades: &[&StatementEntry]) -> Option<Money> {
        let made = |trade: &&StatementEntry| {
            let day = trading_day(self.calendar, trade.date);
            Some(trade.share_change().at(self.close(trade.security.as_ref()?, day)?) + trade.cash)
        };
        trades.iter().map(made).sum()
    }

    fn close(&self, security: &Security, day: Date) -> Option<Price> {
        self.market.get(&security.symbol()?)?.close_on(day)
    }
}
