//! A live order after its approval: a person enters it at their broker, and says what came of it.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::money::Price;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::{Fees, Fill, Side, fees};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};
use rust_decimal::Decimal;

use super::gate::WORKING_MAX;
use super::{Actor, Order, OrderId, OrderStatus, TradingBook};

/// On a day with no known price limits, a price this many times better than the order's is taken for
/// a misplaced point.
const SLIP_FACTOR: Decimal = Decimal::TWO;

/// What the broker reported. A part of the order closes it: the rest counts as withdrawn.
#[derive(Clone, Copy, Debug)]
pub struct BrokerExecution {
    /// `None` is the whole order.
    pub shares: Option<Shares>,
    pub price: Price,
    /// All fees together. `None` works them out.
    pub fees: Option<Money>,
}

impl BrokerExecution {
    /// Whether this is the fill that `order` has.
    pub fn matches(&self, order: &Order) -> bool {
        order.fill.is_some_and(|fill| {
            (fill.shares, fill.price) == (self.shares.unwrap_or(order.terms.quantity), self.price)
                && self.fees.is_none_or(|all| all.decimal() == fill.fees.total())
        })
    }
}

impl TradingBook {
    /// Marks a ticket's fill before the ledger hears of it. A repeat changes nothing.
    pub fn mark_fill(
        &mut self,
        id: &OrderId,
        execution: BrokerExecution,
        now: Moment,
    ) -> Result<Order> {
        let mut order = self.ticket(id)?.clone();
        let fill = match order.fill {
            None => self.fill_from(&order, execution, now.date())?,
            Some(marked) if execution.matches(&order) => marked,
            Some(_) => {
                return Err(Code::Conflict
                    .because(format!("这张工单已按另一组数字登记，请照原样再登记一次：{order}")));
            }
        };
        (order.status, order.fill) = (OrderStatus::Unknown, Some(fill));
        Ok(self.file(order))
    }

    /// The ledger has the fill.
    pub fn confirm_fill(&mut self, id: &OrderId, by: &Actor, now: Moment) -> Result<Order> {
        let mut order = self.ticket(id)?.clone();
        let fill = order.fill.ok_or_else(|| Code::Conflict.because("登记已被撤回，请重新登记"))?;
        if order.day >= now.date() {
            self.today.ticket_fills.push((order.terms.symbol, fill));
        }
        order.close(OrderStatus::Filled, format!("{by}登记"), now);
        Ok(self.file(order))
    }

    /// The ledger refused the fill, so the ticket is open again.
    pub fn unmark_fill(&mut self, id: &OrderId) -> Result<Order> {
        let order = Order { status: OrderStatus::Open, fill: None, ..self.ticket(id)?.clone() };
        Ok(self.file(order))
    }

    /// The fill is taken back out of the ledger, so the ticket waits to be recorded again.
    pub fn reopen_ticket(&mut self, mut order: Order, by: &Actor, now: Moment) -> Result<Order> {
        if !order.is_working() && self.working.len() >= WORKING_MAX {
            return Err(Code::QuotaExceeded.because(format!(
                "撤销这笔成交会重新打开工单 {}，而未了结的委托已有 {WORKING_MAX} 笔，请先了结一些",
                order.id
            )));
        }
        let fill = order.fill.take();
        if order.status == OrderStatus::Filled && order.day >= now.date() {
            let fills = &mut self.today.ticket_fills;
            let is_own = |&(symbol, other): &_| symbol == order.terms.symbol && Some(other) == fill;
            if let Some(at) = fills.iter().position(is_own) {
                fills.remove(at);
            }
        }
        (order.status, order.note) = (OrderStatus::Open, format!("{by}撤销"));
        (order.reopened_at, order.closed_at) = (Some(now), None);
        Ok(self.file(order))
    }

    /// Nothing of the ticket filled, and it is no longer at the broker.
    pub fn close_ticket(&mut self, id: &OrderId, by: &Actor, now: Moment) -> Result<Order> {
        let mut order = self.ticket(id)?.clone();
        if order.fill.is_some() {
            return Err(
                Code::Conflict.because(format!("这张工单已报告成交，请先完成登记：{order}"))
            );
        }
        order.close(OrderStatus::Cancelled, format!("{by}确认未成交"), now);
        Ok(self.file(order))
    }

    /// What today's tickets have bought or sold. The ledger no longer lists what they sold out.
    pub fn traded_by_ticket(&self, today: Date) -> impl Iterator<Item = Symbol> {
        let fills = self.today.ticket_fills.iter().filter(move |_| self.today.day == today);
        fills.map(|&(symbol, _)| symbol)
    }

    fn ticket(&self, id: &OrderId) -> Result<&Order> {
        match self.find(id)? {
            order if order.is_ticket() => Ok(order),
            order => Err(Code::Conflict.because(format!("这不是待登记的实盘工单：{order}"))),
        }
    }

    fn fill_from(&self, order: &Order, execution: BrokerExecution, today: Date) -> Result<Fill> {
        let (terms, price) = (order.terms, execution.price);
        let (side, shares) = (terms.side, execution.shares.unwrap_or(terms.quantity));
        if today < order.day {
            return Err(invalid(format!("这张工单 {} 才能成交", order.day)));
        }
        if shares.whole().is_none_or(|whole| whole == 0) || shares > terms.quantity {
            return Err(invalid(format!("成交数量应为 1 至 {} 的整数", terms.quantity)));
        }
        let is_beyond =
            |limit: &Price| if side == Side::Buy { price > *limit } else { price < *limit };
        if let Some(limit) = terms.limit_price.filter(is_beyond) {
            return Err(invalid(format!(
                "成交价 {price} 超出了批准的限价 {limit}。如确以别的条件成交，请关闭工单，再导入交割单"
            )));
        }
        if let Some(limits) = order.price_limits.as_ref().filter(|limits| !limits.contains(&price))
        {
            let [down, up] = [limits.start(), limits.end()].map(|&it| terms.symbol.show(it));
            return Err(invalid(format!(
                "成交价 {price} 不在 {} 的涨跌停范围 {down} 至 {up} 之内，疑为笔误。如确以这个价格成交，请关闭工单，再导入交割单",
                order.day
            )));
        }
        let is_far = |limit: &Price| {
            let (low, high) = (price.min(*limit), price.max(*limit));
            high.decimal() >= low.decimal() * SLIP_FACTOR
        };
        if let Some(limit) = terms.limit_price.filter(is_far) {
            return Err(invalid(format!(
                "成交价 {price} 与批准的限价 {limit} 相差过大，疑为笔误。如确以这个价格成交，请关闭工单，再导入交割单"
            )));
        }
        let gross = shares.at(price);
        let fees = match execution.fees {
            Some(all) if all < Money::ZERO => return Err(invalid("费用不能为负")),
            Some(all) => Fees {
                commission: all.decimal(),
                stamp_duty: Decimal::ZERO,
                transfer: Decimal::ZERO,
            },
            None => fees(
                terms.symbol,
                side,
                gross.decimal(),
                order.day,
                self.commission.unwrap_or_default(),
            ),
        };
        Ok(Fill { side, shares, price, gross, fees })
    }
}
