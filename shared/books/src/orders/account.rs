//! Cash and holdings, and what fills and corporate actions do to them.

use std::collections::BTreeMap;

use panqian_domain::amount::{Money, Shares};
use panqian_domain::quote::Quote;
use panqian_domain::rules::{Fill, Side, entitlement};
use panqian_domain::series::Series;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use serde::{Deserialize, Serialize};

use super::Currency;

/// An action that a feed lists up to this many bars late is still booked.
const LATE_BARS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PaperAccount {
    pub cash: BTreeMap<Currency, Money>,
    /// One that was sold stays, with no shares, while a dividend may still be owed on it.
    pub holdings: BTreeMap<Symbol, PaperHolding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaperHolding {
    pub name: String,
    pub shares: Shares,
    /// What the shares still held cost, with fees.
    pub cost: Money,
    /// Corporate actions up to this ex-date have been booked.
    pub settled_through: Date,
    /// Today's trades, and those since `settled_through`. Feeds report an action only after its
    /// day, and these tell what was held on its eve.
    moves: BTreeMap<Date, Move>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Move {
    bought: Shares,
    sold: Shares,
    cash: Money,
}

/// What one corporate action added to an account.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payout {
    pub symbol: Symbol,
    pub ex_date: Date,
    pub shares: Shares,
    pub cash: Money,
}

impl PaperAccount {
    pub fn cash(&self, currency: Currency) -> Money {
        self.cash.get(&currency).copied().unwrap_or_default()
    }

    pub fn shares(&self, symbol: Symbol) -> Shares {
        self.holdings.get(&symbol).map_or(Shares::ZERO, |holding| holding.shares)
    }

    /// The holdings that have shares.
    pub fn held(&self) -> impl Iterator<Item = (Symbol, &PaperHolding)> {
        let holdings = self.holdings.iter().map(|(&symbol, holding)| (symbol, holding));
        holdings.filter(|(_, holding)| holding.shares.is_positive())
    }

    pub(super) fn holding(&mut self, symbol: Symbol, name: &str, day: Date) -> &mut PaperHolding {
        self.holdings.entry(symbol).or_insert_with(|| PaperHolding {
            name: name.to_owned(),
            shares: Shares::ZERO,
            cost: Money::ZERO,
            settled_through: day,
            moves: BTreeMap::new(),
        })
    }

    pub(super) fn book(&mut self, symbol: Symbol, name: &str, fill: &Fill, day: Date) {
        *self.cash.entry(Currency::of(symbol)).or_default() += fill.cash();
        let holding = self.holding(symbol, name, day);
        holding.note(fill, day);
        match fill.side {
            Side::Buy => {
                holding.cost -= fill.cash();
                holding.shares += fill.shares;
            }
            Side::Sell => {
                let part = fill.shares.decimal().checked_div(holding.shares.decimal());
                holding.cost -= Money::new(holding.cost.decimal() * part.unwrap_or_default());
                holding.shares -= fill.shares;
            }
        }
    }

    /// Books the actions that have gone ex by `today` and that the holding has not had.
    pub(super) fn settle(&mut self, series: &Series, today: Date) -> Vec<Payout> {
        let symbol = series.symbol();
        let Some(holding) = self.holdings.get_mut(&symbol) else { return Vec::new() };
        let payouts = holding.settle(series, today);
        if holding.shares.is_zero() && holding.moves.is_empty() {
            self.holdings.remove(&symbol);
        }
        let paid = payouts.iter().map(|payout| payout.cash).sum();
        *self.cash.entry(Currency::of(symbol)).or_default() += paid;
        payouts
    }
}

impl PaperHolding {
    pub fn bought_since(&self, day: Date) -> Shares {
        self.moves.range(day..).map(|(_, traded)| traded.bought).sum()
    }

    /// Whether it has a part in the account's worth, or in the gain of `today`.
    pub fn counts_on(&self, today: Date) -> bool {
        self.shares.is_positive() || self.moves.contains_key(&today)
    }

    /// The gain since the last close, with the day's trades and their fees.
    pub fn gain_on(&self, today: Date, quote: &Quote) -> Money {
        let traded = self.moves.get(&today).copied().unwrap_or_default();
        let before = quote.prev_close.filter(|_| quote.as_of.date() == today);
        let overnight = self.shares - traded.bought + traded.sold;
        self.shares.at(quote.price) + traded.cash - overnight.at(before.unwrap_or(quote.price))
    }

    pub(super) fn note(&mut self, fill: &Fill, day: Date) {
        let traded = self.moves.entry(day).or_default();
        traded.cash += fill.cash();
        *(if fill.side == Side::Buy { &mut traded.bought } else { &mut traded.sold }) +=
            fill.shares;
    }

    fn settle(&mut self, series: &Series, today: Date) -> Vec<Payout> {
        let (Some(actions), mut payouts) = (series.actions(), Vec::new()) else {
            return Vec::new();
        };
        let since = self.settled_through;
        for action in actions.iter().filter(|due| since < due.ex_date && due.ex_date <= today) {
            let ex_date = action.ex_date;
            let traded = self.moves.range(ex_date..).map(|(_, traded)| traded.bought - traded.sold);
            let held = self.shares - traded.sum();
            let eve = series.bars().iter().rfind(|bar| bar.date < ex_date);
            let Some(due) = eve.and_then(|eve| entitlement(held, eve.close, action.effect)) else {
                return payouts;
            };
            let shares = (due.shares - held).max(-self.shares);
            self.shares += shares;
            self.settled_through = ex_date;
            let payout = Payout { symbol: series.symbol(), ex_date, shares, cash: due.cash };
            payouts.extend(held.is_positive().then_some(payout));
        }
        let sure = series.bars().iter().rev().nth(LATE_BARS).map(|bar| bar.date);
        self.settled_through = self.settled_through.max(sure.unwrap_or(Date::MIN));
        self.moves.retain(|&day, _| day > self.settled_through || day >= today);
        payouts
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{payout, price, series, symbol};
    use panqian_domain::rules::Fees;
    use panqian_domain::time::date;

    use super::*;

    fn traded(trades: &[(i8, Side, i64)]) -> PaperAccount {
        let mut account = PaperAccount::default();
        for &(day, side, shares) in trades {
            let (shares, price) = (Shares::from(shares), price("10"));
            let fill = Fill { side, shares, price, gross: shares.at(price), fees: Fees::default() };
            account.book(symbol("600036.SH"), "", &fill, date(2026, 10, day));
        }
        account
    }

    /// 0.50 and half a new share for each share, ex on 10-13, as learned on 10-14, after its bar.
    #[track_caller]
    fn check(trades: &[(i8, Side, i64)], shares: i64, dividend: i64) {
        let series = payout(series("600036.SH", &[10.0, 10.0, 6.33]), 2, "0.5", "0.5");
        let mut account = traded(trades);
        let before = account.cash(Currency::Cny);
        let unlisted = series.clone().with_actions(Vec::new());
        assert_eq!(account.settle(&unlisted, date(2026, 10, 13)), []);
        for _ in 0..2 {
            account.settle(&series, date(2026, 10, 14));
            assert_eq!(account.shares(series.symbol()), shares.into());
            assert_eq!(account.cash(Currency::Cny) - before, dividend.into());
        }
    }

    #[test]
    fn an_action_is_paid_once_on_what_was_held_on_its_eve() {
        check(&[(12, Side::Buy, 200)], 300, 100);
        check(&[(13, Side::Buy, 200)], 200, 0);
        check(&[(9, Side::Buy, 200), (13, Side::Buy, 100)], 400, 100);
        check(&[(9, Side::Buy, 200), (13, Side::Sell, 200)], 100, 100);
        check(&[(9, Side::Buy, 200), (12, Side::Sell, 200)], 0, 0);
    }
}
