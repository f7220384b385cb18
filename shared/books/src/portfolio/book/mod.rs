//! An account's history, replayed up to a day.

mod actions;
mod untimed;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use panqian_domain::amount::Money;
use panqian_domain::money::Price;
use panqian_domain::series::Effect;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Time, add_days};
use rust_decimal::Decimal;

use super::account::{AccountEvent, LedgerAccount};
use super::position::Position;
use super::{Held, HoldingPrices, Listing, Operation, Security, Snapshot, StatementEntry};

pub(super) struct AccountBook<'a> {
    /// Newest first, so that the next is popped.
    to_come: Vec<(Date, Time, BookingStep<'a>)>,
    /// Rows that may be an action under another name: income with no code, or shares moved in.
    lookalikes: Vec<&'a StatementEntry>,
    keeps_cash: bool,
    /// The owner lists deposits and withdrawals alone, and snapshots stand for the trades.
    lists_flows_only: bool,
    is_untouched: bool,
    pub positions: BTreeMap<&'a Security, Position>,
    /// Each security's row in the newest snapshot that had one, with that snapshot's date.
    pub stated: HashMap<&'a Security, (Date, &'a Held)>,
    pub cash: Option<CashBalance>,
    pub dividends_due: Money,
    /// Reverse repos that have not come back.
    lent: Vec<&'a StatementEntry>,
    /// Money put in, by day. Withdrawals are negative.
    pub flows: BTreeMap<Date, Money>,
    /// What the trades fail to explain. Holdings that come before any trade are no broken history.
    pub unexplained: BTreeSet<&'a Security>,
    has_trades: bool,
    /// How many snapshots differed from what the history had led to.
    pub surprises: usize,
    has_unexplained_cash: bool,
    /// The day of the last statement's closing balance.
    balanced_on: Option<Date>,
    /// The days between two statements, of which the second does not go on from the first's balance.
    pub missed: Option<(Date, Date)>,
    /// Whether anyone has said what it is worth, by a snapshot or a balance.
    is_counted: bool,
    last_snapshot: Option<Date>,
}

#[derive(Clone, Copy)]
pub(super) struct CashBalance {
    pub amount: Money,
    pub as_of: Date,
    /// Whether it came from trades, so that trades which are missing would make it wrong.
    is_from_trades: bool,
}

#[derive(Clone, Copy)]
enum BookingStep<'a> {
    Own(AccountEvent<'a>),
    Action(&'a Security, Effect, Closes),
    /// For 10,000 units of a money fund.
    Income(&'a Security, Decimal),
    /// A trade with no time was taken to be in a list of holdings, and may have come after it.
    Doubt(&'a Security),
}

/// Around an ex-date.
#[derive(Clone, Copy)]
struct Closes {
    before: Price,
    /// A dividend is reinvested at this.
    on: Option<Price>,
}

impl<'a> AccountBook<'a> {
    pub fn new(account: &LedgerAccount<'a>, market: &HashMap<Symbol, Listing>) -> Self {
        let mut to_come = Vec::new();
        let began = account.events.first().map_or(Date::MAX, |event| event.0);
        for &security in account.names.keys() {
            let is_later = |date: Date| date > began && !account.has_booked(security, date);
            match security.symbol().and_then(|symbol| market.get(&symbol)).map(|it| &it.prices) {
                Some(HoldingPrices::Daily(series)) => {
                    let actions = series.actions().unwrap_or_default().iter();
                    for action in actions.filter(|action| is_later(action.ex_date)) {
                        let bars = series.bars();
                        let at = bars.partition_point(|bar| bar.date < action.ex_date);
                        let on = bars.get(at).filter(|bar| bar.date == action.ex_date);
                        let closes = Closes {
                            before: bars[at.saturating_sub(1)].close,
                            on: on.map(|bar| bar.close),
                        };
                        to_come.push((
                            action.ex_date,
                            Time::MIN,
                            BookingStep::Action(security, action.effect, closes),
                        ));
                    }
                }
                Some(HoldingPrices::Income(days)) => to_come.extend(
                    (days
                        .iter()
                        .filter(|(date, _)| *date > began && !account.speaks_for(security, *date)))
                    .map(|&(date, income)| {
                        (date, Time::MAX, BookingStep::Income(security, income))
                    }),
                ),
                Some(HoldingPrices::Missing(_)) | None => {}
            }
        }
        to_come.extend(
            account.events.iter().map(|&(day, at, event)| (day, at, BookingStep::Own(event))),
        );
        // A fund's units that are confirmed on an ex-date were dealt the day before.
        to_come.sort_by_key(|&(date, time, step)| match step {
            BookingStep::Action(security, ..) if security.is_open_fund() => (date, Time::MAX, true),
            _ => (date, time, false),
        });
        to_come.reverse();
        let is_lookalike = |entry: &&StatementEntry| {
            matches!(
                (entry.operation, &entry.security),
                (Operation::Income, None) | (Operation::TransferIn, _)
            )
        };
        let opens_with_flow =
            matches!(account.events.first(), Some((.., AccountEvent::Imported(_))));
        Self {
            to_come,
            lookalikes: account.entries().filter(is_lookalike).collect(),
            keeps_cash: account.keeps_cash(),
            lists_flows_only: opens_with_flow
                && account.entries().all(|entry| entry.operation.is_transfer_of_cash()),
            is_untouched: true,
            positions: BTreeMap::new(),
            stated: HashMap::new(),
            cash: None,
            dividends_due: Money::ZERO,
            lent: Vec::new(),
            flows: BTreeMap::new(),
            unexplained: BTreeSet::new(),
            has_trades: false,
            surprises: 0,
            has_unexplained_cash: false,
            balanced_on: None,
            missed: None,
            is_counted: false,
            last_snapshot: None,
        }
    }

    pub fn advance_to(&mut self, day: Date) {
        self.advance_while(|&(date, ..)| date <= day);
    }

    /// A fill comes before a list of holdings of the same instant.
    pub fn advance_to_fill(&mut self, day: Date, instant: Time) {
        self.advance_while(|&(date, time, step)| {
            (date, time, matches!(step, BookingStep::Own(AccountEvent::Snapshot(_))))
                <= (day, instant, false)
        });
    }

    fn advance_while(&mut self, has_come: impl Fn(&(Date, Time, BookingStep<'a>)) -> bool) {
        while let Some((date, _, step)) = self.to_come.pop_if(|next| has_come(next)) {
            match step {
                BookingStep::Own(AccountEvent::Imported(entry) | AccountEvent::Untimed(entry)) => {
                    self.enter(entry, true)
                }
                BookingStep::Own(AccountEvent::Recorded(entry)) => self.enter(entry, false),
                BookingStep::Own(AccountEvent::Snapshot(snapshot)) => {
                    self.restate_among_untimed_rows(snapshot)
                }
                BookingStep::Own(AccountEvent::Balance(amount, from)) => {
                    self.close_statement(from, date, amount)
                }
                BookingStep::Own(AccountEvent::Cash(amount)) => self.take_owners_cash(date, amount),
                BookingStep::Action(security, effect, closes) => {
                    self.go_ex(security, date, effect, closes)
                }
                BookingStep::Income(security, per_10k) => self.accrue(security, per_10k),
                BookingStep::Doubt(security) => self.doubt(security),
            }
        }
    }

    pub fn open(&self) -> impl Iterator<Item = (&'a Security, &Position)> {
        let all = self.positions.iter().map(|(&security, position)| (security, position));
        all.filter(|(_, position)| position.shares.is_positive())
    }

    pub fn lent(&self) -> Money {
        self.lent.iter().map(|loan| -loan.cash).sum()
    }

    /// `None` also for a sum below zero, which only a missing deposit can give.
    pub fn known_cash(&self) -> Option<CashBalance> {
        self.cash.filter(|cash| cash.amount >= Money::ZERO)
    }

    pub fn is_emptied(&self) -> bool {
        self.open().next().is_none() && self.cash.is_some_and(|cash| cash.amount.is_zero())
    }

    pub fn lacks_cash(&self) -> bool {
        self.keeps_cash && !self.is_untouched && self.known_cash().is_none()
    }

    /// Whether the flows are all that ever went in and out.
    pub fn has_all_flows(&self) -> bool {
        let is_explained =
            self.unexplained.is_empty() && self.surprises == 0 && !self.has_unexplained_cash;
        !self.lacks_cash() && if self.lists_flows_only { self.is_counted } else { is_explained }
    }

    /// Whether the positions are known on `day`, to which the book has advanced.
    pub fn is_known_on(&self, day: Date) -> bool {
        !self.lists_flows_only
            || self.last_snapshot == Some(day)
            || self.flows.range(..day).next().is_none()
    }

    fn enter(&mut self, entry: &'a StatementEntry, is_imported: bool) {
        if std::mem::take(&mut self.is_untouched) && self.keeps_cash {
            self.cash =
                Some(CashBalance { amount: Money::ZERO, as_of: entry.date, is_from_trades: true });
        }
        if let Some(cash) = &mut self.cash {
            cash.amount += entry.cash;
            if is_imported {
                (cash.as_of, cash.is_from_trades) = (entry.date, true);
            }
        }
        let flow = match self.keeps_cash {
            true => entry.operation.is_transfer_of_cash().then_some(entry.cash),
            false => (!matches!(entry.operation, Operation::Lend | Operation::Repay))
                .then_some(-entry.cash),
        };
        if let Some(flow) = flow.filter(|flow| !flow.is_zero()) {
            *self.flows.entry(entry.date).or_default() += flow;
        }
        match (entry.operation, &entry.security) {
            (Operation::Lend, _) if self.keeps_cash => self.lent.push(entry),
            (Operation::Lend, _) => {}
            (Operation::Repay, _) => {
                // A row may be dated by its clearing, before a weekend.
                let may_be_due = |loan: &StatementEntry| {
                    loan.term.is_none() || loan.due() <= add_days(entry.date, 3)
                };
                let due = self.lent.iter().enumerate().filter(|(_, loan)| may_be_due(loan));
                if let Some((at, _)) = due.min_by_key(|(_, loan)| loan.shares != entry.shares) {
                    self.lent.remove(at);
                }
            }
            (operation, Some(security)) => {
                self.has_trades = true;
                // A dividend may come after the sale, but not without a purchase.
                let is_unseen =
                    operation == Operation::Income && !self.positions.contains_key(security);
                if !self.positions.entry(security).or_default().apply(entry) || is_unseen {
                    self.unexplained.insert(security);
                }
            }
            (_, None) => {}
        }
    }

    fn restate(&mut self, snapshot: &'a Snapshot) {
        let listed: HashMap<_, _> =
            snapshot.positions.iter().map(|held| (&held.security, held)).collect();
        for (&security, &held) in &listed {
            self.positions.entry(security).or_default();
            self.stated.insert(security, (snapshot.date, held));
        }
        let mut agrees = true;
        for (&security, position) in &mut self.positions {
            if !position.restate(listed.get(security).copied()) {
                self.unexplained.extend(self.has_trades.then_some(security));
                agrees = false;
            }
        }
        self.surprises += usize::from(!agrees);
        // Other holdings mean trades, which have moved any earlier cash figure.
        let is_first = self.last_snapshot.is_none();
        let stands = |cash: &CashBalance| {
            agrees || (!cash.is_from_trades && (is_first || cash.as_of >= snapshot.date))
        };
        match snapshot.cash {
            Some(amount) => {
                let as_of = snapshot.cash_as_of.unwrap_or(Date::MAX).min(snapshot.date);
                self.restate_cash(as_of, amount, false)
            }
            None => self.cash = self.cash.filter(stands),
        }
        // What was due has been paid into the account, wherever that is counted.
        let paid = std::mem::take(&mut self.dividends_due);
        self.cash.iter_mut().for_each(|cash| cash.amount += paid);
        (self.is_untouched, self.is_counted) = (false, true);
        (self.last_snapshot, self.balanced_on, self.missed) = (Some(snapshot.date), None, None);
        // A repo that is still out is in its cash or among its rows, and any other has come back.
        if !agrees || snapshot.cash.is_some() {
            self.lent.clear();
        }
    }

    fn restate_cash(&mut self, as_of: Date, amount: Money, is_from_trades: bool) {
        let due = std::mem::take(&mut self.dividends_due);
        self.has_unexplained_cash |=
            self.cash.map_or(Money::ZERO, |cash| cash.amount) + due != amount;
        self.cash = Some(CashBalance { amount, as_of, is_from_trades });
        (self.is_untouched, self.is_counted) = (false, true);
    }

    fn close_statement(&mut self, from: Date, to: Date, balance: Money) {
        let follows = self.cash.is_some_and(|cash| cash.amount + self.dividends_due == balance);
        if let Some(before) = self.balanced_on.replace(to).filter(|&it| !follows && it < from) {
            self.missed.get_or_insert((before, from));
        }
        self.restate_cash(to, balance, true);
    }

    fn take_owners_cash(&mut self, date: Date, amount: Money) {
        // A repo that has come back is in the new figure.
        self.lent.retain(|loan| date < loan.due());
        // The new figure has the dividends that were due. Where nothing was ever held, it is a
        // bank balance, and each change is money put in or taken out.
        let mut known = self.cash.map_or(Money::ZERO, |cash| cash.amount);
        known += std::mem::take(&mut self.dividends_due);
        if self.positions.is_empty() && !self.lists_flows_only && amount != known {
            *self.flows.entry(date).or_default() += amount - known;
            known = amount;
        }
        self.cash = Some(CashBalance { amount: known, as_of: date, is_from_trades: false });
        self.restate_cash(date, amount, false);
    }
}
