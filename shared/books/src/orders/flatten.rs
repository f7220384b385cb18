//! What `cancel` and `flatten` do to one book.

use panqian_domain::amount::Shares;
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::Result;
use panqian_domain::rules::{Costs, Rulebook, Side, Unfilled};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;

use super::snapshot::{TradingHours, session};
use super::{
    Actor, Leftover, MarketSnapshot, OrderSource, OrderStatus, OrderTerms, Proposal, SwitchResult,
    Switches, Tier, TradingBook, count,
};

impl TradingBook {
    pub fn cancel_all(&mut self, by: &Actor, now: Moment) -> Result<SwitchResult> {
        let mut outcome = SwitchResult::default();
        for id in self.working.iter().map(|order| order.id.clone()).collect::<Vec<_>>() {
            match self.cancel(&id, &format!("{by}全部撤单"), now)? {
                ticket if ticket.is_ticket() => outcome.left.push(Leftover::open(&ticket)),
                order if order.is_approved() => outcome.cancelled.push(order),
                request => outcome.withdrawn.push(request),
            }
        }
        Ok(outcome)
    }

    /// Sells at market all of a paper holding that may be sold, and reports the rest.
    pub fn sell_out(
        &mut self,
        symbol: Symbol,
        by: &Actor,
        salt: u16,
        snapshot: &MarketSnapshot,
    ) -> SwitchResult {
        let (mut outcome, mut reasons) = (SwitchResult::default(), Vec::new());
        if let Err(why) =
            self.sell_what_may_go(symbol, by, salt, snapshot, &mut outcome, &mut reasons)
        {
            reasons.push(why.message);
        }
        let awaits_shares = snapshot.awaits_split(symbol);
        reasons.extend(
            awaits_shares.then(|| "今日除权，新增的股份收盘后才入账，到时须再清仓一次".into()),
        );
        if let Some(holding) = self.paper.holdings.get(&symbol)
            && (holding.shares.is_positive() || awaits_shares)
        {
            let what = format!(
                "模拟盘 {} {}",
                Instrument::new(symbol, &holding.name),
                count(symbol, holding.shares)
            );
            outcome.left.push(Leftover::new(Some(&self.user), what, &reasons.join("；")));
        }
        outcome
    }

    /// No order reaches a broker from here, so each real holding is for a person to sell.
    pub fn left_to_sell_by_hand(&self, snapshot: &MarketSnapshot) -> Vec<Leftover> {
        let left = |what, why: &str| Leftover::new(Some(&self.user), what, why);
        match self.account_of(Tier::Live, snapshot) {
            _ if self.live_limits.is_none() => Vec::new(),
            Ok((account, _)) => (account.held())
                .map(|(symbol, holding)| {
                    let shares = count(symbol, holding.shares);
                    left(
                        format!("实盘 {} {shares}", Instrument::new(symbol, &holding.name)),
                        "须本人在券商处卖出",
                    )
                })
                .collect(),
            Err(why) => vec![left("实盘持仓".to_owned(), &format!("请在券商处核对（{why}）"))],
        }
    }

    fn sell_what_may_go(
        &mut self,
        symbol: Symbol,
        by: &Actor,
        salt: u16,
        snapshot: &MarketSnapshot,
        outcome: &mut SwitchResult,
        reasons: &mut Vec<String>,
    ) -> Result<()> {
        let (quote, day) = (
            snapshot.fresh_quote(symbol)?,
            TradingHours::of(symbol, &snapshot.calendar, snapshot.now)?.day,
        );
        let rulebook = Rulebook::new(symbol, &quote.name, Costs::default())?;
        let buying_power = self.buying_power(&self.paper, Tier::Paper, symbol, day, None);
        let quantity = rulebook.sellable(buying_power);
        if buying_power.held < self.paper.shares(symbol) {
            reasons.push("已有卖出委托在等待成交".to_owned());
        }

        if quantity < buying_power.held {
            reasons.push(format!(
                "{}为当日买入，下一交易日才能卖出（T+1）",
                count(symbol, buying_power.held - quantity)
            ));
        }
        if quantity == Shares::ZERO {
            return Ok(());
        }
        let terms = OrderTerms {
            account: Tier::Paper,
            symbol,
            side: Side::Sell,
            quantity,
            limit_price: None,
        };
        match rulebook.fill(terms.for_the_rules(), session(quote, day), buying_power) {
            Err(Unfilled::LimitDown) if snapshot.is_trading(symbol) => {
                reasons.push("跌停，没有买盘".to_owned())
            }
            Err(why @ Unfilled::Suspended) => reasons.push(why.to_string()),
            _ => {
                let proposal =
                    Proposal { terms, source: OrderSource::Flatten, client_order_id: None, salt };
                let mut order = self.propose(proposal, &Switches::default(), snapshot)?;
                if order.status == OrderStatus::PendingApproval {
                    order = self.execute(order, by, false, snapshot);
                }
                match order.status {
                    OrderStatus::Filled => outcome.sold.push(order),
                    OrderStatus::Open => {
                        reasons.push(format!("已挂出卖单 {}，{}", order.id, order.note))
                    }
                    _ => reasons.push(order.note),
                }
            }
        }
        Ok(())
    }
}
