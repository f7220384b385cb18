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
use panqian_store::Transaction;
use serde::{Deserialize, Serialize};

use super::{Due, OrderLogEntry, Placement};
use crate::access::tokens::{CALLS_A_MINUTE, Grant, Scope};
use crate::access::users::Settings;
use crate::orders::records;
use crate::{App, Ports};

const DRILL_EVERY: i64 = 30 * DAY;
const REMIND_EVERY: i64 = 7 * DAY;
/// Each with its price on the eve, and on the day. The last falls to its lower limit.
const PRICES: [(&str, [&str; 2]); 4] = [
    ("600036.SH", ["41.50", "42.00"]),
    ("000001.SZ", ["11.35", "11.40"]),
    ("510300.SH", ["4.520", "4.500"]),
    ("300750.SZ", ["250.00", "200.00"]),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drill {
    pub at: Moment,
    pub by: Actor,
    pub exercises: Vec<Exercise>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exercise {
    pub switch: Switch,
    /// What did not hold. Empty if it passed.
    pub faults: Vec<String>,
}

impl Drill {
    pub fn passed(&self) -> bool {
        self.exercises.iter().all(|exercise| exercise.faults.is_empty())
    }
}

impl App {
    /// `scratch` gives the ports of an empty install. Only the drill's record reaches this one.
    pub async fn drill(
        &self,
        by: &Actor,
        mut scratch: impl FnMut() -> Result<Ports>,
    ) -> Result<Drill> {
        self.check_may_act(by, None).await?;
        let mut exercises = Vec::new();
        for switch in [Switch::Halt, Switch::Cancel, Switch::Flatten, Switch::Disconnect] {
            let ports = scratch()?;
            let faults = async { DrillAccount::lay(ports, by).await?.exercise(switch).await }.await;
            exercises
                .push(Exercise { switch, faults: faults.unwrap_or_else(|why| vec![why.message]) });
        }
        let drill = Drill { at: self.now(), by: by.clone(), exercises };
        let what = if drill.passed() { "演练通过" } else { "演练未通过" }.to_owned();
        let act =
            OrderLogEntry { at: drill.at, by: by.clone(), user: None, what, why: String::new() };
        let mut transaction = self.store.begin();
        loop {
            transaction.put(&records::drill(), &drill)?;
            transaction.put(&records::log_entry(&act), &act)?;
            if drill.passed() {
                transaction.put(&records::order_due(None), &self.reminder_in(DRILL_EVERY))?;
            }
            if transaction.commit().await? {
                return Ok(drill);
            }
        }
    }

    /// The month starts with the first book, so an install without orders is never reminded.
    pub(super) async fn expect_drills(&self, transaction: &mut Transaction<'_>) -> Result<()> {
        let key = records::order_due(None);
        match transaction.get(&key).await? {
            Some(_) => Ok(()),
            None => transaction.put(&key, &self.reminder_in(DRILL_EVERY)),
        }
    }

    pub(super) async fn remind_of_drill(&self) -> Result<()> {
        let last = match self.store.get(&records::drill()).await? {
            Some(drill) => format!("上次演练是 {}。", drill.at.date()),
            None => "还没有演练过。".to_owned(),
        };
        let advice = "请运行 panqian drill。演练用的是临时的模拟账户，不影响现有的委托和持仓。";
        self.notify_owner("drill", "应急开关该演练了", vec![last, advice.to_owned()]).await?;
        self.store.put(&records::order_due(None), &self.reminder_in(REMIND_EVERY)).await
    }

    fn reminder_in(&self, seconds: i64) -> Due {
        Due { user: None, at: Moment::at(self.now().plus(seconds).date(), time(10, 0, 0, 0)) }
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
        app.set_user(user, Settings::default()).await?;
        let token = app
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
        app.place_order(by, user, buy("600036.SH", 900, None)).await?;
        app.place_order(by, user, buy("300750.SZ", 100, None)).await?;
        *now.lock().unwrap_or_else(PoisonError::into_inner) = eve.plus(DAY);
        app.place_order(by, user, buy("000001.SZ", 1_000, None)).await?;
        let open = app.place_order(by, user, buy("510300.SH", 1_000, Price::parse("4.4"))).await?;
        let agent = app.authenticate(&token).await?;
        let pending = app.propose_order(&agent, user, buy("510300.SH", 100, None)).await?;
        Ok(Self { app, by, token, open, pending })
    }

    async fn exercise(&self, switch: Switch) -> Result<Vec<String>> {
        let Self { app, by, open, pending, .. } = self;
        let throw = |switch| app.throw(by, switch, None, "演练");
        let status = async |order: &Order| app.order(&order.id).await.map(|order| order.status);
        let place = || app.place_order(by, &by.user, buy("510300.SH", 100, None));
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
                ("拒绝批准", refused(Code::Halted, code_of(app.approve(by, &pending.id).await))),
                (
                    "保留并列出已挂的委托",
                    status(open).await? == OrderStatus::Open && is_left("510300", "有效"),
                ),
            ],
            Switch::Cancel => {
                let balances = app.statement(&by.user, Tier::Paper).await?.balances;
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
                    refused(Code::Unauthorized, code_of(app.authenticate(&self.token).await)),
                ),
                ("本人仍可查看", app.statement(&by.user, Tier::Paper).await.is_ok()),
            ],
        };
        throw(Switch::Resume).await?;
        checks.push((
            "恢复",
            app.authenticate(&self.token).await.is_ok() && place().await?.fill.is_some(),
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
