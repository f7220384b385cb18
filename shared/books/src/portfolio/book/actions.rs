//! What the market's dividends, splits and income do to a book.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::money::{Price, round_half_up};
use panqian_domain::rules::{Entitlement, entitlement};
use panqian_domain::series::Effect;
use panqian_domain::time::{Date, add_days};
use rust_decimal::{Decimal, dec};

use super::{AccountBook, Closes};
use crate::portfolio::Security;
use crate::portfolio::account::BOOKING_DAYS;
use crate::portfolio::position::DayTrades;

const DIVIDEND_TAXES: [Decimal; 3] = [Decimal::ZERO, dec!(0.1), dec!(0.2)];
const UNCLEAR_ACTION: &str = "导入之后有分红或拆分，行情没有给出明细，份额按再投资估算";

impl<'a> AccountBook<'a> {
    pub(super) fn go_ex(
        &mut self,
        security: &'a Security,
        date: Date,
        effect: Effect,
        closes: Closes,
    ) {
        let reinvests = self.stated.get(security).is_some_and(|(_, held)| held.reinvests);
        let Some(position) = self.positions.get_mut(security) else { return };
        // A table may date a fund's trade by its dealing day, which shows in the price.
        let is_dealt_ex = |trades: &DayTrades| {
            let gap = |nav: Price| (trades.shares.at(nav) + trades.cash).abs();
            trades.date == date && closes.on.is_some_and(|on| gap(on) < gap(closes.before))
        };
        let dealt_ex =
            position.last_traded.filter(is_dealt_ex).map(|it| it.shares).unwrap_or_default();
        let entitled = position.shares - dealt_ex;
        if !entitled.is_positive() {
            return;
        }
        let due = match security.is_open_fund() {
            true => fund_entitlement(entitled, effect, closes.on.filter(|_| reinvests)),
            false => entitlement(entitled, closes.before, effect),
        };
        if due.is_none() || matches!(effect, Effect::Ratio(_)) {
            position.estimate = Some(UNCLEAR_ACTION);
        }
        if let Some(Entitlement { mut shares, mut cash }) = due {
            let booked = date..=add_days(date, BOOKING_DAYS);
            for row in self.lookalikes.iter().filter(|row| booked.contains(&row.date)) {
                let is_net = |tax: Decimal| {
                    (cash.decimal() * (Decimal::ONE - tax) - row.cash.decimal()).abs()
                        < Decimal::ONE
                };
                match &row.security {
                    None if DIVIDEND_TAXES.into_iter().any(is_net) => cash = Money::ZERO,
                    Some(of) if of == security && entitled + row.shares == shares => {
                        shares = entitled
                    }
                    _ => {}
                }
            }
            let is_dividend =
                matches!(effect, Effect::Payout { new_shares, .. } if new_shares.is_zero());
            position.reinvested = is_dividend.then_some((date, position.shares));
            position.shares = shares + dealt_ex;
            position.receive(cash);
            self.dividends_due += cash;
        }
    }

    pub(super) fn accrue(&mut self, security: &Security, per_10k: Decimal) {
        if let Some(position) = self.positions.get_mut(security) {
            let income = position.shares.decimal() * per_10k / dec!(10000);
            position.shares += Shares::new(round_half_up(income, 2));
        }
    }
}

/// A fund's units go to two places, where a share is whole.
fn fund_entitlement(
    held: Shares,
    effect: Effect,
    reinvest_at: Option<Price>,
) -> Option<Entitlement> {
    let held = held.decimal();
    let (units, cash) = match effect {
        Effect::Payout { cash, new_shares } => {
            (held.checked_mul(Decimal::ONE + new_shares)?, Money::checked(held.checked_mul(cash)?)?)
        }
        Effect::Ratio(ratio) => (held.checked_div(ratio)?, Money::ZERO),
    };
    let (units, cash) = reinvest_at
        .map_or((units, cash), |nav| (units + cash.decimal() / nav.decimal(), Money::ZERO));
    Some(Entitlement { shares: Shares::checked(round_half_up(units, 2))?, cash })
}
