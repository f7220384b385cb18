//! Reading accounts and orders.

use panqian_books::orders::Tier;
use panqian_domain::refusal::Result;
use panqian_service::access::tokens::Scope;
use panqian_service::orders::{AccountStatement, OrderRecord};
use schemars::JsonSchema;
use serde::Deserialize;

use super::excerpt::excerpt;
use crate::{Answered, Call, Request, UserId};

/// 查看模拟盘的现金、持仓、可卖数量、最近的委托和限额。这是虚拟资金，与真实持仓无关。
#[derive(Deserialize, JsonSchema)]
pub struct GetPaperAccount {
    user_id: Option<UserId>,
    /// 跳过前几只持仓。没有列完时，答复会给出下一次的值
    skip_holdings: Option<usize>,
    /// 跳过前几笔委托
    skip_orders: Option<usize>,
}

/// 查看实盘可用于下单的现金和场内持仓（来自账本），以及未了结的工单和限额。不连接券商。
#[derive(Deserialize, JsonSchema)]
pub struct GetLiveAccount {
    /// 跳过前几只持仓。没有列完时，答复会给出下一次的值
    skip_holdings: Option<usize>,
    /// 跳过前几笔委托
    skip_orders: Option<usize>,
}

/// 查询一笔委托的状态、风控结论、批准记录、成交，以及发给本人的消息是否送达。只有 status 为 filled 才算成交。
#[derive(Deserialize, JsonSchema)]
pub struct GetOrder {
    user_id: Option<UserId>,
    /// 下单时返回的 order_id
    order_id: String,
}

impl Request for GetPaperAccount {
    const NAME: &str = "get_paper_account";
    type Answer = AccountStatement;

    async fn run(self, call: &Call<'_>) -> Result<Answered<AccountStatement>> {
        let subject = call.subject(&self.user_id).await?;
        let statement = call.reader.statement(subject.user()?, Tier::Paper).await?;
        excerpt(statement, self.skip_holdings, self.skip_orders)
    }
}

impl Request for GetLiveAccount {
    const NAME: &str = "get_live_account";
    const SCOPE: Scope = Scope::Live;
    type Answer = AccountStatement;

    async fn run(self, call: &Call<'_>) -> Result<Answered<AccountStatement>> {
        let subject = call.subject(&None).await?;
        let statement = call.reader.statement(subject.user()?, Tier::Live).await?;
        excerpt(statement, self.skip_holdings, self.skip_orders)
    }
}

impl Request for GetOrder {
    const NAME: &str = "get_order";
    type Answer = OrderRecord;

    async fn run(self, call: &Call<'_>) -> Result<Answered<OrderRecord>> {
        let order = call.own_order(&self.user_id, &self.order_id).await?;
        let messages = call.reader.order_messages(&order).await?;
        let mut lines = super::summary(&order);
        lines.extend(messages.iter().map(ToString::to_string));
        Ok(Answered::new(OrderRecord { order: (&order).into(), messages }, lines))
    }
}
