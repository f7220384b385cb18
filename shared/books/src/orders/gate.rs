//! The one decision gate. It allows, cautions or rejects, and never changes an order.
//!
//! It fails closed: a paper fill can only be had from a [`Cleared`], which only this module makes.

use std::fmt::Display;
use std::ops::RangeInclusive;

use panqian_domain::amount::Money;
use panqian_domain::money::{Price, round_half_up};
use panqian_domain::quote::{Quote, TradingState};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::rules::{self, BuyingPower, Fill, Rulebook, Side, TradingSession, Unfilled};
use rust_decimal::{Decimal, dec};

use super::snapshot::session;
use super::wording::unfilled;
use super::{
    Check, Choice, Currency, GateReason, MarketSnapshot, Order, OrderSource, PaperAccount, Review,
    ReviewStage, ReviewedQuote, Tier, TradingBook, TradingLimits, count,
};

/// With these, a book fits in one item, and cancelling everything in one transaction.
const HOLDINGS_MAX: usize = 50;
pub(super) const WORKING_MAX: usize = 40;
/// A limit price so many percent from the market is worth a second look.
const GAP_TO_MENTION: Decimal = dec!(5);
/// One that gives away so many percent is taken for a slip. A main-board limit lies within it.
const GAP_TO_REFUSE: Decimal = dec!(15);

/// An order that has just passed, with the market and the means that it passed on.
pub(super) struct Cleared {
    rulebook: Rulebook,
    order: rules::FillRequest,
    session: TradingSession,
    buying_power: BuyingPower,
    pub estimate: Fill,
    pub is_trading: bool,
}

impl Cleared {
    pub fn fill(&self) -> Result<Fill, Unfilled> {
        self.rulebook.fill(self.order, self.session, self.buying_power)
    }

    pub fn price_limits(&self) -> Option<RangeInclusive<Price>> {
        self.session.limits.map(|limits| limits.down..=limits.up)
    }
}

/// Whether a resting paper order has waited long enough: it can fill now, or it never will.
pub(super) fn is_reached(book: &TradingBook, order: &Order, snapshot: &MarketSnapshot) -> bool {
    let mut gate = Gate { book, order, snapshot, reasons: Vec::new() };
    let quote = snapshot.fresh_quote(order.terms.symbol).ok();
    let checked = quote
        .filter(|quote| quote.state == TradingState::Trading)
        .and_then(|quote| gate.rules(book.paper(), quote).ok());
    checked.is_some_and(|cleared| {
        cleared.is_none_or(|cleared| !cleared.fill().is_err_and(Unfilled::may_wait))
    })
}

pub(super) fn review(
    book: &TradingBook,
    order: &Order,
    stage: ReviewStage,
    snapshot: &MarketSnapshot,
) -> (Review, Option<Cleared>) {
    let mut gate = Gate { book, order, snapshot, reasons: Vec::new() };
    let cleared = gate.run(stage).unwrap_or_else(|unknown| {
        gate.reject(Check::Data, unknown);
        None
    });
    let choice = gate.reasons.iter().map(|reason| reason.choice).max().unwrap_or(Choice::Allow);
    let seen = |&Quote { price, as_of, source, .. }: &Quote| ReviewedQuote { price, as_of, source };
    let quote = snapshot.quote(order.terms.symbol).ok().map(seen);
    let review = Review { stage, at: snapshot.now, choice, reasons: gate.reasons, quote };
    (review, cleared.filter(|_| choice != Choice::Reject))
}

struct Gate<'a> {
    book: &'a TradingBook,
    order: &'a Order,
    snapshot: &'a MarketSnapshot,
    reasons: Vec<GateReason>,
}

impl Gate<'_> {
    /// An error is something that could not be found out.
    fn run(&mut self, stage: ReviewStage) -> Result<Option<Cleared>> {
        let (book, snapshot, terms) = (self.book, self.snapshot, self.order.terms);
        let limits = book.limits_of(terms.account)?;
        snapshot.fresh_quote(terms.symbol)?;
        let quote = &snapshot.quote_for(terms.symbol, self.order.day)?;
        let (account, unlisted) = book.account_of(terms.account, snapshot)?;
        if (terms.account, terms.side) == (Tier::Live, Side::Buy) {
            snapshot.ledger()?.cash_as_of.clone()?;
        }
        let Some(cleared) = self.rules(&account, quote)? else { return Ok(None) };
        if self.order.source == OrderSource::Flatten {
            return Ok(Some(cleared));
        }
        self.price(quote);
        self.size(cleared.estimate.gross, limits);
        if terms.side == Side::Buy {
            let (worth, gain) = self.valued(&account)?;
            self.concentration(&account, quote, cleared.estimate.gross, worth + unlisted, limits);
            self.daily_loss(gain, worth + unlisted, limits);
        }
        if stage == ReviewStage::Proposal {
            self.rate(limits);
        }
        Ok(Some(cleared))
    }

    fn rules(&mut self, account: &PaperAccount, quote: &Quote) -> Result<Option<Cleared>> {
        let Order { terms, day, .. } = self.order;
        // Until it is booked, a sale would part with the old count at the new price.
        if self.snapshot.awaits_merger(terms.symbol) {
            return Err(Code::AdjustmentUnavailable.because("今日份额折算，折算比例收盘后才能取到"));
        }
        let rulebook = Rulebook::new(terms.symbol, &quote.name, self.book.costs_of(self.order))?;
        let mut buying_power = self.book.buying_power(
            account,
            terms.account,
            terms.symbol,
            *day,
            Some(&self.order.id),
        );
        buying_power.cash = buying_power
            .cash
            .min(self.book.strategy_may_spend(self.order).unwrap_or(buying_power.cash));
        if self.order.decision.is_none() {
            buying_power.cash +=
                self.book.sales_ahead(self.order).filter_map(Order::expected_cash).sum();
        }
        let (order, session) = (terms.for_the_rules(), session(quote, *day));
        let is_trading =
            self.snapshot.is_trading(terms.symbol) && quote.state == TradingState::Trading;
        match rulebook.admit(order, session, buying_power) {
            Ok(estimate) => {
                Ok(Some(Cleared { rulebook, order, session, buying_power, estimate, is_trading }))
            }
            Err(broken) => {
                let reserved = account.shares(terms.symbol) - buying_power.held;
                let aside = match terms.side == Side::Sell && reserved.is_positive() {
                    true => {
                        format!("（另有 {}已被未成交的委托占用）", count(terms.symbol, reserved))
                    }
                    false => String::new(),
                };
                self.reject(Check::Rules, unfilled(terms.symbol, broken) + &aside);
                Ok(None)
            }
        }
    }

    fn price(&mut self, quote: &Quote) {
        let terms = self.order.terms;
        if let Some(premium) = quote.premium_pct
            && premium.decimal() > GAP_TO_MENTION
            && terms.side == Side::Buy
        {
            self.caution(Check::Price, format!("现价比净值高，溢价率 {premium}"));
        }
        let Some(gap) = terms.limit_price.map(|limit| limit.change_from(quote.price)) else {
            return;
        };
        let given_away = if terms.side == Side::Buy { gap.decimal() } else { -gap.decimal() };
        let text = format!("限价偏离{} {} 达 {gap}", quote.label(), terms.symbol.show(quote.price));
        if given_away > GAP_TO_REFUSE {
            self.reject(Check::Price, format!("{text}，疑为笔误"));
        } else if given_away.abs() > GAP_TO_MENTION {
            self.caution(Check::Price, text);
        }
    }

    fn size(&mut self, gross: Money, limits: TradingLimits) {
        let currency = self.order.terms.currency();
        let most = limits.order_max(currency);
        if gross > most {
            self.reject(
                Check::Size,
                format!("金额 {gross} {currency}，超过单笔上限 {most} {currency}"),
            );
        }
    }

    /// The account's worth and the day's gain, in the order's currency.
    fn valued(&self, account: &PaperAccount) -> Result<(Money, Money)> {
        let (currency, today) = (self.order.terms.currency(), self.snapshot.now.date());
        let (mut worth, mut gain) = (account.cash(currency), Money::ZERO);
        let own = account.holdings.iter().filter(|(held, _)| Currency::of(**held) == currency);
        for (&symbol, holding) in own.filter(|(_, holding)| holding.counts_on(today)) {
            match self.snapshot.quote_for(symbol, today) {
                Ok(quote) => {
                    worth += holding.shares.at(quote.price);
                    gain += holding.gain_on(today, &quote);
                }
                // What is delisted counts for nothing, which only tightens the limits.
                Err(why) if matches!(why.code, Code::NotListed | Code::NoData) => {}
                Err(why) => {
                    return Err(Refusal {
                        message: format!("持仓 {symbol} 无法估值：{why}"),
                        ..why
                    });
                }
            }
        }
        Ok((worth, gain))
    }

    fn concentration(
        &mut self,
        account: &PaperAccount,
        quote: &Quote,
        gross: Money,
        worth: Money,
        limits: TradingLimits,
    ) {
        let (Order { id, terms, .. }, most) = (self.order, limits.position_pct);
        let others = self.book.reserved(terms.account, Some(id));
        let on_order: Money = others
            .filter(|other| other.terms.symbol == terms.symbol)
            .map(Order::reserved_cash)
            .sum();
        let held = account.shares(terms.symbol);
        let share = percent(held.at(quote.price) + on_order + gross, worth);
        if share > most.into() {
            self.reject(
                Check::Concentration,
                format!("买入后将占账户的 {share:.2}%，超过上限 {most}%"),
            );
        }
        if terms.account == Tier::Paper && held.is_zero() && account.held().count() >= HOLDINGS_MAX
        {
            self.reject(Check::Concentration, format!("模拟盘最多同时持有 {HOLDINGS_MAX} 只"));
        }
    }

    fn daily_loss(&mut self, gain: Money, worth: Money, limits: TradingLimits) {
        let (lost, most) = (percent(-gain, worth - gain), limits.daily_loss_pct);
        if gain < Money::ZERO && lost >= most.into() {
            self.reject(
                Check::DailyLoss,
                format!("今日已亏损 {lost:.2}%，达到上限 {most}%，不再买入"),
            );
        }
    }

    fn rate(&mut self, limits: TradingLimits) {
        let most = limits.orders_a_day;
        if self.book.placed_today(self.order.terms.account) >= most {
            self.reject(Check::Rate, format!("今日已有 {most} 笔委托，达到每日上限"));
        }
        if self.book.working().len() >= WORKING_MAX {
            self.reject(Check::Rate, format!("未了结的委托已有 {WORKING_MAX} 笔，请先撤销一些"));
        }
    }

    fn caution(&mut self, check: Check, text: impl Display) {
        self.reasons.push(GateReason { check, choice: Choice::Caution, text: text.to_string() });
    }

    fn reject(&mut self, check: Check, text: impl Display) {
        self.reasons.push(GateReason { check, choice: Choice::Reject, text: text.to_string() });
    }
}

/// Any part of nothing is over every limit.
fn percent(part: Money, whole: Money) -> Decimal {
    match whole.is_positive() {
        true => round_half_up(part.decimal() / whole.decimal() * dec!(100), 2),
        false => dec!(999),
    }
}
