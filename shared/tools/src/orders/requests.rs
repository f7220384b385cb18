//! Proposing orders, and taking them back.

use panqian_books::orders::Tier;
use panqian_domain::amount::Shares;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::Side;
use panqian_service::App;
use panqian_service::access::tokens::Scope;
use panqian_service::orders::{OrderView, Placement};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Answered, Call, Command};

/// 提交一笔模拟盘委托（虚拟资金，当日有效）。仅在用户明确要求下单时调用。
/// 提交后经风控检查，等待本人批准，不会立即成交；智能体不能批准。之后用 get_order 查询结果。
#[derive(Deserialize, JsonSchema)]
pub struct PlacePaperOrder {
    #[serde(flatten)]
    asked: Asked,
    /// 限价；不填为市价
    limit_price: Option<Price>,
}

/// 提议一笔实盘委托，涉及真钱。仅在用户明确要求时调用。每一笔都须本人批准，智能体不能批准。
/// 批准后成为工单，由本人在券商处录入；本人登记成交之前，不得说已买入或已卖出。
#[derive(Deserialize, JsonSchema)]
pub struct PlaceLiveOrder {
    #[serde(flatten)]
    asked: Asked,
    /// 限价，实盘必填
    limit_price: Price,
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    /// 完整代码，如 600036.SH。有歧义时不会代为选择
    symbol: String,
    /// buy 买入，sell 卖出
    side: Side,
    /// 股数或份数（不是手数）；加密货币可为小数
    quantity: Shares,
    /// 自定的唯一编号，建议填写。重试时用同一个，不会重复下单
    client_order_id: Option<String>,
}

/// 撤销智能体提交的、等待批准或尚未成交的模拟盘委托。
#[derive(Deserialize, JsonSchema)]
pub struct CancelPaperOrder {
    /// 下单时返回的 order_id
    order_id: String,
}

/// 撤销等待批准的实盘委托。已批准的工单只能由本人在券商处撤单：这只会给本人发消息（是否送达见 get_order），工单仍为 open。
#[derive(Deserialize, JsonSchema)]
pub struct CancelLiveOrder {
    /// 下单时返回的 order_id
    order_id: String,
}

impl Command for PlacePaperOrder {
    const NAME: &str = "place_paper_order";
    const SCOPE: Scope = Scope::Paper;
    type Answer = OrderView;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<OrderView>> {
        self.asked.propose(call, app, Tier::Paper, self.limit_price).await
    }
}

impl Command for PlaceLiveOrder {
    const NAME: &str = "place_live_order";
    const SCOPE: Scope = Scope::Live;
    type Answer = OrderView;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<OrderView>> {
        self.asked.propose(call, app, Tier::Live, Some(self.limit_price)).await
    }
}

impl Command for CancelPaperOrder {
    const NAME: &str = "cancel_paper_order";
    const SCOPE: Scope = Scope::Paper;
    type Answer = OrderView;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<OrderView>> {
        withdraw(call, app, Tier::Paper, &self.order_id).await
    }
}

impl Command for CancelLiveOrder {
    const NAME: &str = "cancel_live_order";
    const SCOPE: Scope = Scope::Live;
    type Answer = OrderView;

    async fn run(self, call: &Call<'_>, app: &App) -> Result<Answered<OrderView>> {
        withdraw(call, app, Tier::Live, &self.order_id).await
    }
}

impl Asked {
    async fn propose(
        self,
        call: &Call<'_>,
        app: &App,
        account: Tier,
        limit_price: Option<Price>,
    ) -> Result<Answered<OrderView>> {
        let (Self { symbol, side, quantity, client_order_id }, subject) =
            (self, call.subject(&None).await?);
        let placement = Placement { account, symbol, side, quantity, limit_price, client_order_id };
        let order = app.orders.propose_order(call.caller, subject.user()?, placement).await?;
        Ok(super::answer_to_request(&order))
    }
}

async fn withdraw(
    call: &Call<'_>,
    app: &App,
    account: Tier,
    id: &str,
) -> Result<Answered<OrderView>> {
    match call.own_order(&None, id).await? {
        order if order.terms.account == account => {
            Ok(super::answer(&app.orders.withdraw_order(call.caller, order).await?))
        }
        order => {
            Err(invalid(format!("这是{}委托，这个工具只撤销{account}委托", order.terms.account)))
        }
    }
}
