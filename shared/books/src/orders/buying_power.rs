//! What an account has free for an order, once the other open orders have had their share.

use std::borrow::Cow;

use panqian_domain::amount::{Money, Weight};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::{BuyingPower, Costs, Side};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use rust_decimal::dec;

use super::{
    Currency, MarketSnapshot, Order, OrderId, OrderSource, OrderStatus, PaperAccount, Runner, Tier,
    TradingBook, TradingLimits,
};

impl TradingBook {
    pub fn limits_of(&self, account: Tier) -> Result<TradingLimits> {
        match account {
            Tier::Paper => Ok(self.paper_limits),
            Tier::Live => self.live_limits.ok_or_else(|| {
                Code::Forbidden.because("实盘未开启。须由管理员运行 panqian live on 并设定限额")
            }),
        }
    }

    /// What the gate would let one purchase come to, in an account that is worth what it opened with.
    pub fn largest_paper_purchase(&self, currency: Currency) -> Money {
        let (limits, worth) = (self.paper_limits, self.opening.cash.get(&currency));
        let part = Weight::of_percent(limits.position_pct.into());
        limits.order_max(currency).min(part.share_of(worth.copied().unwrap_or_default()))
    }

    /// The open orders of an account, which hold its cash and shares.
    pub fn reserved(
        &self,
        account: Tier,
        except: Option<&OrderId>,
    ) -> impl Iterator<Item = &Order> {
        self.working.iter().filter(move |order| {
            order.is_reserved() && order.terms.account == account && Some(&order.id) != except
        })
    }

    pub fn reserved_cash(&self, tier: Tier, currency: Currency, except: Option<&OrderId>) -> Money {
        let orders = self.reserved(tier, except).filter(|order| order.terms.currency() == currency);
        orders.map(Order::reserved_cash).sum()
    }

    /// What the other open orders leave for an order on `day`.
    pub fn buying_power(
        &self,
        account: &PaperAccount,
        tier: Tier,
        symbol: Symbol,
        day: Date,
        except: Option<&OrderId>,
    ) -> BuyingPower {
        let on_order = self.reserved(tier, except).map(|order| order.terms);
        let selling = on_order.filter(|terms| terms.symbol == symbol && terms.side == Side::Sell);
        let (currency, holding) = (Currency::of(symbol), account.holdings.get(&symbol));
        BuyingPower {
            cash: account.cash(currency) - self.reserved_cash(tier, currency, except),
            held: account.shares(symbol) - selling.map(|terms| terms.quantity).sum(),
            bought_today: holding.map(|holding| holding.bought_since(day)).unwrap_or_default(),
        }
    }

    /// An account, and the value of what it holds off the exchanges.
    pub fn account_of(
        &self,
        tier: Tier,
        snapshot: &MarketSnapshot,
    ) -> Result<(Cow<'_, PaperAccount>, Money)> {
        if tier == Tier::Paper {
            return Ok((Cow::Borrowed(&self.paper), Money::ZERO));
        }
        let mut ledger = snapshot.ledger()?.clone();
        for (symbol, fill) in &self.today.ticket_fills {
            ledger.account.holding(*symbol, "", self.today.day).note(fill, self.today.day);
        }
        Ok((Cow::Owned(ledger.account), ledger.unlisted))
    }

    /// A strategy's own cash, with a twentieth more for prices that rose while its orders waited.
    pub(super) fn strategy_may_spend(&self, order: &Order) -> Option<Money> {
        let runner = self.runner_of(order)?;
        let size = order.estimate.map(|it| it.gross).unwrap_or_default().max(runner.opening_cash);
        let leeway = size.decimal() / dec!(20);
        Some(runner.share.cash(runner.currency()) + Money::new(leeway))
    }

    /// A strategy's sales that still wait for a person, and that pay for its purchase `order`.
    pub(super) fn sales_ahead(&self, order: &Order) -> impl Iterator<Item = &Order> {
        let is_paid_so =
            matches!(order.source, OrderSource::Strategy(_)) && order.terms.side == Side::Buy;
        self.working.iter().filter(move |sale| {
            is_paid_so
                && sale.source == order.source
                && (sale.terms.side, sale.status) == (Side::Sell, OrderStatus::PendingApproval)
        })
    }

    pub(super) fn costs_of(&self, order: &Order) -> Costs {
        if let Some(runner) = self.runner_of(order) {
            return runner.strategy.costs;
        }
        let commission = self.commission.filter(|_| order.terms.symbol.is_on_exchange());
        Costs { commission, slippage_bps: 0 }
    }

    fn runner_of(&self, order: &Order) -> Option<&Runner> {
        let OrderSource::Strategy(name) = &order.source else { return None };
        self.runners.iter().find(|runner| runner.name == *name)
    }

    pub(super) fn placed_today(&self, account: Tier) -> u32 {
        self.today.placed.get(&account).copied().unwrap_or_default()
    }
}
