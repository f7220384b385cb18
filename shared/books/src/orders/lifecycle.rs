//! Every way in which an order moves, from its proposal to its fill.

use panqian_domain::amount::Money;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{MINUTE, Moment};
use serde::{Deserialize, Serialize};

use super::gate::{self, Cleared};
use super::snapshot::TradingHours;
use super::wording::unfilled;
use super::{
    Actor, Currency, Decision, MarketSnapshot, Order, OrderId, OrderNotification, OrderSource,
    OrderStatus, OrderTerms, Review, ReviewStage, Switches, Tier, TradingBook,
};

/// How long a request waits for a person, counted from when its market trades.
const DECISION_TIME: i64 = 30 * MINUTE;
const PENDING_MAX: usize = 10;
/// No limit counts a rejection, so without this an agent in a loop would add records without end.
const REJECTIONS_KEPT_A_DAY: u32 = 100;

pub struct Proposal {
    pub terms: OrderTerms,
    pub source: OrderSource,
    pub client_order_id: Option<String>,
    /// Random, for the order's id.
    pub salt: u16,
}

/// A person's approval, given ahead, of one token's paper orders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandingApproval {
    pub by: Actor,
    pub until: Moment,
    pub currency: Currency,
    pub order_max: Money,
    pub day_max: Money,
}

impl TradingBook {
    /// Records a request with the gate's word on it. Nothing is reserved, and nothing fills.
    pub fn propose(
        &mut self,
        proposal: Proposal,
        switches: &Switches,
        snapshot: &MarketSnapshot,
    ) -> Result<Order> {
        let Proposal { terms, source, client_order_id, salt } = proposal;
        terms.check()?;
        switches.admit(&source, terms.account)?;
        self.limits_of(terms.account)?;
        let is_pending =
            |order: &&Order| order.status == OrderStatus::PendingApproval && order.source == source;
        if self.working.iter().filter(is_pending).count() >= PENDING_MAX {
            return Err(Code::QuotaExceeded
                .because(format!("已有 {PENDING_MAX} 笔委托等待批准，请等它们有结果或先撤销")));
        }
        let hours = TradingHours::of(terms.symbol, &snapshot.calendar, snapshot.now)?;
        let mut order = Order {
            id: OrderId { user: self.user.clone(), number: self.numbered + 1, check: salt },
            status: OrderStatus::PendingApproval,
            name: snapshot.quote(terms.symbol).map(|quote| quote.name.clone()).unwrap_or_default(),
            requested_at: snapshot.now,
            day: hours.day,
            approve_by: hours.opens.plus(DECISION_TIME).min(hours.closes),
            good_until: hours.closes,
            estimate: None,
            price_limits: None,
            reviews: Vec::new(),
            decision: None,
            fill: None,
            recalled_at: None,
            reopened_at: None,
            closed_at: None,
            note: String::new(),
            terms,
            source,
            client_order_id,
        };
        if self.judge(&mut order, ReviewStage::Proposal, snapshot).is_some() {
            *self.today.placed.entry(terms.account).or_default() += 1;
            self.outbox.push((OrderNotification::Request, order.id.clone()));
        } else if matches!(order.source, OrderSource::Mcp(_)) {
            if self.today.rejected >= REJECTIONS_KEPT_A_DAY {
                return Err(Code::OrderRejected.because(format!(
                    "{}（今日已有 {REJECTIONS_KEPT_A_DAY} 笔被拒，这一笔不再留下委托记录）",
                    order.note
                )));
            }
            self.today.rejected += 1;
        }
        self.numbered = order.id.number;
        Ok(self.file(order))
    }

    /// Approves a pending order, and executes it as far as the gate and the market allow.
    pub fn approve(
        &mut self,
        id: &OrderId,
        by: &Actor,
        switches: &Switches,
        snapshot: &MarketSnapshot,
    ) -> Result<Order> {
        let order = self.pending(id)?;
        switches.admit_approval(order)?;
        if let Some(sale) = self.sales_ahead(order).next() {
            let why = format!("这笔买入要用同一策略卖出的钱，请先处理 {}", sale.id);
            return Err(Code::Conflict.because(why));
        }
        Ok(self.execute(order.clone(), by, false, snapshot))
    }

    /// Approves a token's new paper order if `standing` covers it, and else leaves it to a person.
    pub fn approve_under(
        &mut self,
        standing: &StandingApproval,
        order: Order,
        snapshot: &MarketSnapshot,
    ) -> Order {
        let (OrderSource::Mcp(Some(token)), Some(estimate)) = (&order.source, order.estimate)
        else {
            return order;
        };
        let spent = self.today.unasked.get(token).copied().unwrap_or_default() + estimate.gross;
        let is_covered = (order.status, order.terms.account)
            == (OrderStatus::PendingApproval, Tier::Paper)
            && snapshot.now < standing.until
            && order.terms.currency() == standing.currency
            && estimate.gross <= standing.order_max
            && spent <= standing.day_max;
        if !is_covered {
            return order;
        }
        self.today.unasked.insert(token.clone(), spent);
        self.execute(order, &standing.by, true, snapshot)
    }

    pub fn decline(&mut self, id: &OrderId, by: &Actor, now: Moment) -> Result<Order> {
        let mut order = self.pending(id)?.clone();
        order.decision =
            Some(Decision { at: now, approved: false, by: by.clone(), standing: false });
        order.close(OrderStatus::Rejected, format!("{by}未批准"), now);
        Ok(self.file(order))
    }

    /// Only a person can take a ticket back from the broker, so it stays open and they are asked to.
    pub fn cancel(&mut self, id: &OrderId, why: &str, now: Moment) -> Result<Order> {
        let mut order = self.find(id)?.clone();
        if !order.is_ticket() {
            order.close(OrderStatus::Cancelled, why, now);
        } else if order.status == OrderStatus::Open && order.recalled_at.is_none() {
            (order.recalled_at, order.note) = (Some(now), format!("{why}，须本人在券商处撤单"));
            self.outbox.push((OrderNotification::Recall, order.id.clone()));
        }
        Ok(self.file(order))
    }

    /// The open paper orders whose market is trading.
    pub fn resting(&self, snapshot: &MarketSnapshot) -> impl Iterator<Item = &Order> {
        self.reserved(Tier::Paper, None).filter(|order| snapshot.is_trading(order.terms.symbol))
    }

    /// Fills the resting orders that the market has reached, oldest first.
    pub fn work(&mut self, snapshot: &MarketSnapshot) {
        for mut order in self.resting(snapshot).cloned().collect::<Vec<_>>() {
            if !gate::is_reached(self, &order, snapshot) {
                continue;
            }
            match self.judge(&mut order, ReviewStage::Execution, snapshot) {
                Some(cleared) => self.try_to_fill(&mut order, &cleared, snapshot.now),
                // An outage is no reason to end an approved order, which only waits.
                None if order.reviews.last().is_some_and(Review::lacked_data) => continue,
                None => {}
            }
            self.file(order);
        }
    }

    pub(super) fn execute(
        &mut self,
        mut order: Order,
        by: &Actor,
        standing: bool,
        snapshot: &MarketSnapshot,
    ) -> Order {
        order.decision =
            Some(Decision { at: snapshot.now, approved: true, by: by.clone(), standing });
        self.outbox.retain(|(_, id)| *id != order.id);
        if let Some(cleared) = self.judge(&mut order, ReviewStage::Execution, snapshot) {
            order.status = OrderStatus::Open;
            match order.terms.account {
                Tier::Paper => self.try_to_fill(&mut order, &cleared, snapshot.now),
                Tier::Live => self.outbox.push((OrderNotification::Ticket, order.id.clone())),
            }
        }
        self.file(order)
    }

    fn judge(
        &self,
        order: &mut Order,
        stage: ReviewStage,
        snapshot: &MarketSnapshot,
    ) -> Option<Cleared> {
        let (review, cleared) = gate::review(self, order, stage, snapshot);
        match &cleared {
            Some(cleared) => {
                order.estimate = Some(cleared.estimate);
                order.price_limits = cleared.price_limits();
            }
            None => {
                let reasons: Vec<_> = review.objections().map(|reason| &*reason.text).collect();
                order.close(OrderStatus::Rejected, reasons.join("；"), snapshot.now);
            }
        }
        order.reviews.push(review);
        cleared
    }

    fn try_to_fill(&mut self, order: &mut Order, cleared: &Cleared, now: Moment) {
        let symbol = order.terms.symbol;
        match cleared.fill() {
            _ if !cleared.is_trading => order.note = "等待开盘".to_owned(),
            Ok(fill) => {
                self.paper.book(symbol, &order.name, &fill, now.date());
                self.share_out(order, &fill, now.date());
                order.fill = Some(fill);
                order.close(OrderStatus::Filled, "", now);
            }
            Err(why) if why.may_wait() => order.note = unfilled(symbol, why),
            Err(why) => order.close(OrderStatus::Rejected, unfilled(symbol, why), now),
        }
    }

    fn pending(&self, id: &OrderId) -> Result<&Order> {
        Some(self.find(id)?)
            .filter(|order| order.status == OrderStatus::PendingApproval)
            .ok_or_else(|| id.unknown())
    }
}
