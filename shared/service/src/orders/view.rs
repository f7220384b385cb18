//! An order as tools and `--json` give it.

use panqian_books::orders::{Order, OrderId, OrderStatus, Review, Tier};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::money::Price;
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use schemars::JsonSchema;
use serde::Serialize;

use super::OrderMessage;

#[derive(Debug, Serialize, JsonSchema)]
pub struct OrderRecord {
    #[serde(flatten)]
    pub order: OrderView,
    /// 发给本人的各条消息是否送达
    pub messages: Vec<OrderMessage>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OrderView {
    #[serde(flatten)]
    brief: Brief,
    name: String,
    account: Tier,
    currency: String,
    client_order_id: Option<String>,
    /// 令牌或策略的名字
    source_name: Option<Handle>,
    tool: String,
    requested_at: Moment,
    /// 待批准或未成交的委托到这时失效
    expires_at: Option<Moment>,
    /// 预计的支出或收入，已计费用
    estimated_amount: Option<Money>,
    decided_at: Option<Moment>,
    approver: Option<Handle>,
    /// true 表示按事先给出的免批准额度执行
    standing_approval: bool,
    /// 只有 status 为 filled 才算成交
    filled_quantity: Shares,
    fill_price: Option<Price>,
    fees: Option<Money>,
    /// 实际的支出或收入，已计费用
    amount: Option<Money>,
    closed_at: Option<Moment>,
    /// 风控每一次的结论和理由
    gate: Vec<Review>,
    note: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Brief {
    order_id: OrderId,
    status: OrderStatus,
    symbol: Symbol,
    side: Side,
    quantity: Shares,
    limit_price: Option<Price>,
    /// mcp、strategy 或 owner
    source: String,
}

impl From<&Order> for Brief {
    fn from(Order { id, status, terms, source, .. }: &Order) -> Self {
        Self {
            order_id: id.clone(),
            status: *status,
            symbol: terms.symbol,
            side: terms.side,
            quantity: terms.quantity,
            limit_price: terms.limit_price,
            source: source.kind().to_owned(),
        }
    }
}

impl From<&Order> for OrderView {
    fn from(order: &Order) -> Self {
        let Order { terms, decision, .. } = order;
        let (fill, approval) = (order.fill, decision.as_ref().filter(|made| made.approved));
        Self {
            brief: order.into(),
            name: order.name.clone(),
            account: terms.account,
            currency: terms.symbol.currency().to_owned(),
            client_order_id: order.client_order_id.clone(),
            source_name: order.source.name().cloned(),
            tool: order.source.tool(terms.account).to_owned(),
            requested_at: order.requested_at,
            expires_at: order.expiry(),
            estimated_amount: order.estimate.map(|estimate| estimate.cash().abs()),
            decided_at: decision.as_ref().map(|made| made.at),
            approver: approval.map(|made| made.by.user.clone()),
            standing_approval: approval.is_some_and(|made| made.standing),
            filled_quantity: fill.map(|fill| fill.shares).unwrap_or_default(),
            fill_price: fill.map(|fill| fill.price),
            fees: fill.map(|fill| Money::new(fill.fees.total())),
            amount: fill.map(|fill| fill.cash().abs()),
            closed_at: order.closed_at,
            gate: order.reviews.clone(),
            note: order.note.clone(),
        }
    }
}
