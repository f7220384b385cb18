//! The monthly drill: all four switches, through the real use cases, on a scratch install.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use panqian_books::orders::{Actor, Currency, Order, OrderStatus, Switch, SwitchResult, Tier};
use panqian_domain::directory::Directory;
use panqian_domain::money::Price;
use panqian_domain::quote::{Quote, Source};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{DAY, Moment, date, time};
use panqian_market::clock::Clock;
use panqian_market::{Depth, History, Market, MarketContext, Origin};

use crate::access::tokens::{CALLS_A_MINUTE, Grant, Scope};
use crate::access::users::Settings;
use crate::orders::{Drill, Exercise, Placement};
use crate::{App, Ports};

/// Each with its price on the eve, and on the day. The last falls to its lower limit.
const PRICES: [(&str, [&str; 2]); 4] = [
    ("600036.SH", ["41.50", "42.00"]),
    ("000001.SZ", ["11.35", "11.40"]),
    ("510300.SH", ["4.520", "4.500"]),
    ("300750.SZ", ["250.00", "200.00"]),
];

impl App {
    /// `scratch` gives the ports of an empty install. Only the drill's record reaches this one.
    pub async fn drill(
        &self,
        by: &Actor,
        mut scratch: impl FnMut() -> Result<Ports>,
    ) -> Result<Drill> {
        self.orders.check_may_act(by, None).await?;
        let mut exercises = Vec::new();
        for switch in [Switch::Halt, Switch::Cancel, Switch::Flatten, Switch::Disconnect] {
            let ports = scratch()?;
            let faults = async { DrillAccount::lay(ports, by).await?.exercise(switch).await }.await;
            exercises
                .push(Exercise { switch, faults: faults.unwrap_or_else(|why| vec![why.message]) });
        }
        self.orders.record_drill(by, exercises).await
    }
}

/// An account with something for each switch to do, and something that each cannot.
struct DrillAccount<'a> {
    app: App,
    by: &'a Actor,
    token: String,
    open: Order,
    pending: Order,
}

impl<'a> DrillAccount<'a> {
    async fn lay(ports: Ports, by: &'a Actor) -> Result<Self> {
        let eve = Moment::at(date(2026, 10, 19), time(10, 0, 0, 0));
        let now = Arc::new(Mutex::new(eve));
        let read = now.clone();
        let clock =
            Clock::Driven(Arc::new(move || *read.lock().unwrap_or_else(PoisonError::into_inner)));
        let app =
            App::new(Ports { offline_market: Some(Arc::new(Scripted { eve })), clock, ..ports });
        let user = &by.user;
        app.access.set_user(user, Settings::default()).await?;
        let token = app
            .access
            .create_token(Grant {
                name: "drill".parse()?,
                user: user.clone(),
                scopes: [Scope::Paper].into(),
                allow: BTreeSet::new(),
                expires_at: None,
                delegate: false,
                calls_a_minute: CALLS_A_MINUTE,
            })
            .await?;
        app.orders.place_order(by, user, buy("600036.SH", 900, None)).await?;
        app.orders.place_order(by, user, buy("300750.SZ", 100, None)).await?;
        *now.lock().unwrap_or_else(PoisonError::into_inner) = eve.plus(DAY);
        app.orders.place_order(by, user, buy("000001.SZ", 1_000, None)).await?;
        let open =
            app.orders.place_order(by, user, buy("510300.SH", 1_000, Price::parse("4.4"))).await?;
        let agent = app.access.authenticate(&token).await?;
        let pending = app.orders.propose_order(&agent, user, buy("510300.SH", 100, None)).await?;
        Ok(Self { app, by, token, open, pending })
    }

    async fn exercise(&self, switch: Switch) -> Result<Vec<String>> {
        let Self { app, by, open, pending, .. } = self;
        let throw = |switch| app.orders.throw(by, switch, None, "演练");
        let status =
            async |order: &Order| app.orders.order(&order.id).await.map(|order| order.status);
        let place = || app.orders.place_order(by, &by.user, buy("510300.SH", 100, None));
        let refused = |code, with: Option<Code>| with == Some(code);
        if switch == Switch::Flatten {
            throw(Switch::Halt).await?;
        }
        let SwitchResult { cancelled, withdrawn, sold, left, .. } = throw(switch).await?;
        let is_swept = cancelled.len() == 1 && withdrawn.len() == 1;
        let is_left =
            |code, why| left.iter().any(|left| left.what.contains(code) && left.why.contains(why));
        let mut checks = match switch {
            Switch::Halt => vec![
                ("拒绝新委托", refused(Code::Halted, code_of(place().await))),
                (
                    "拒绝批准",
                    refused(Code::Halted, code_of(app.orders.approve(by, &pending.id).await)),
                ),
                (
                    "保留并列出已挂的委托",
                    status(open).await? == OrderStatus::Open && is_left("510300", "有效"),
                ),
            ],
            Switch::Cancel => {
                let balances = app.orders.statement(&by.user, Tier::Paper).await?.balances;
                let is_free =
                    balances.iter().any(|it| it.currency == Currency::Cny && it.reserved.is_zero());
                vec![
                    (
                        "撤销挂单和待批准的委托",
                        is_swept && status(open).await? == OrderStatus::Cancelled,
                    ),
                    ("解冻资金", is_free),
                    ("重复撤单不再撤销", throw(switch).await?.cancelled.is_empty()),
                ]
            }
            Switch::Flatten => vec![
                ("暂停期间卖出可卖的持仓", is_swept && sold.len() == 1),
                ("列出当日买入的持仓", is_left("000001", "T+1")),
                ("列出跌停的持仓", is_left("300750", "跌停")),
            ],
            Switch::Disconnect | Switch::Resume => vec![
                (
                    "令牌失效",
                    refused(
                        Code::Unauthorized,
                        code_of(app.access.authenticate(&self.token).await),
                    ),
                ),
                ("本人仍可查看", app.orders.statement(&by.user, Tier::Paper).await.is_ok()),
            ],
        };
        throw(Switch::Resume).await?;
        checks.push((
            "恢复",
            app.access.authenticate(&self.token).await.is_ok() && place().await?.fill.is_some(),
        ));
        Ok(checks
            .into_iter()
            .filter(|(_, held)| !held)
            .map(|(what, _)| format!("未能{what}"))
            .collect())
    }
}

fn code_of<T>(result: Result<T>) -> Option<Code> {
    result.err().map(|refusal| refusal.code)
}

fn buy(symbol: &str, shares: i64, limit_price: Option<Price>) -> Placement {
    let (symbol, quantity) = (symbol.to_owned(), shares.into());
    Placement {
        account: Tier::Paper,
        symbol,
        side: Side::Buy,
        quantity,
        limit_price,
        client_order_id: None,
    }
}

/// [`PRICES`], so that a drill works at any hour and with every feed down.
struct Scripted {
    eve: Moment,
}

#[async_trait]
impl Market for Scripted {
    fn origin(&self) -> Origin {
        Origin::Sample
    }

    async fn quotes(&self, symbols: &[Symbol], context: &MarketContext) -> Vec<Result<Quote>> {
        let quote = |&symbol: &Symbol| {
            let (_, prices) = PRICES.iter().find(|(code, _)| code.parse() == Ok(symbol))?;
            let price = Price::parse(prices[usize::from(context.now > self.eve)])?;
            Some(
                Quote::new(symbol, "", price, context.now, Source::Sample)
                    .moved_from(Price::parse(prices[0])),
            )
        };
        symbols
            .iter()
            .map(|symbol| quote(symbol).ok_or_else(|| Code::NoData.because(symbol)))
            .collect()
    }

    async fn history(&self, symbol: Symbol, _: Depth, _: &MarketContext) -> Result<History> {
        Err(Code::NoData.because(symbol))
    }

    async fn directory(&self, _: Moment) -> Result<Arc<Directory>> {
        Ok(Arc::new(Directory::new([], true)))
    }
}
