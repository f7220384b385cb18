//! Panqian in this process, with prices and a clock that the test sets.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use panqian_adapters::dify::Dify;
use panqian_adapters::local::{Embedded, SecretsFile};
use panqian_books::orders::{self, Actor, Currency, Order, Switch, Via};
use panqian_domain::directory::Directory;
use panqian_domain::money::Price;
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::series::Series;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_market::clock::Clock;
use panqian_market::{Depth, History, Market, MarketContext, Origin};
use panqian_messages::delivery::PostOutcome;
use panqian_service::access::tokens::{Caller, Grant, Scope};
use panqian_service::access::users::{Amounts, ChannelSettings, Settings};
use panqian_service::bus::{Bus, Event, Tally};
use panqian_service::orders::LimitChange;
use panqian_service::portfolio::Upload;
use panqian_service::sender::{Address, Message, MessageSender, Receipt};
use panqian_service::{App, Ports};
use panqian_store::Table;
use serde_json::{Value, json};

use crate::console::browser::Browser;
use crate::support::{Shared, at, on_loopback, symbol};

/// The market, the bus and the owner's phone.
#[derive(Clone, Default)]
pub struct Outside {
    pub screen: Shared<HashMap<Symbol, Shown>>,
    pub series: Shared<HashMap<Symbol, Series>>,
    pub events: Shared<Vec<Event>>,
    pub phone: Shared<Vec<String>>,
    /// How a post ends, if not well.
    pub mishap: Shared<Option<PostOutcome>>,
    /// Whose bars were asked for.
    pub histories: Shared<Vec<Symbol>>,
}

#[derive(Clone, Copy)]
pub struct Shown {
    pub prev_close: Price,
    pub price: Price,
    /// In seconds.
    pub age: i64,
    pub is_suspended: bool,
}

#[async_trait]
impl Market for Outside {
    fn origin(&self) -> Origin {
        Origin::Folder
    }

    async fn quotes(&self, symbols: &[Symbol], ask: &MarketContext) -> Vec<Result<Quote>> {
        let quote = |&symbol: &Symbol| {
            let shown = self.screen.get().get(&symbol).copied();
            let shown = shown.ok_or_else(|| Code::MarketUnavailable.because("行情源不可用"))?;
            let traded =
                if symbol.is_on_exchange() { ask.calendar.last_traded(ask.now) } else { ask.now };
            let quote =
                Quote::new(symbol, "", shown.price, traded.plus(-shown.age), Source::Folder);
            let name = Directory::built_in().instrument(symbol).name;
            let state = if shown.is_suspended { TradingState::Suspended } else { quote.state };
            Ok(Quote { name, state, ..quote }.moved_from(Some(shown.prev_close)))
        };
        symbols.iter().map(quote).collect()
    }

    async fn history(&self, symbol: Symbol, _: Depth, _: &MarketContext) -> Result<History> {
        self.histories.get().push(symbol);
        let series = self.series.get().get(&symbol).cloned();
        let series = series.ok_or_else(|| Code::NoData.because("没有日线"))?;
        Ok(History { series, name: String::new(), source: Source::Folder })
    }

    async fn directory(&self, _: Moment) -> Result<Arc<Directory>> {
        static COMPLETE: LazyLock<Arc<Directory>> = LazyLock::new(|| {
            let known = Directory::built_in();
            Arc::new(Directory::new(known.symbols().map(|it| known.instrument(it)), true))
        });
        Ok(COMPLETE.clone())
    }
}

#[async_trait]
impl Bus for Outside {
    async fn publish(&self, events: &[Event]) -> Result<()> {
        self.events.get().extend_from_slice(events);
        Ok(())
    }
}

#[async_trait]
impl MessageSender for Outside {
    async fn post(&self, _: &Address, message: &Message) -> Receipt {
        let outcome = self.mishap.get().unwrap_or(PostOutcome::Sent);
        if outcome == PostOutcome::Sent {
            self.phone.get().push(message.text.clone());
        }
        Receipt { outcome, reply: String::new() }
    }
}

#[derive(Clone)]
pub struct Rig {
    pub app: Arc<App>,
    pub outside: Outside,
    pub now: Shared<Moment>,
    pub table: Arc<dyn Table>,
    /// The owner.
    pub me: Actor,
    /// The owner's token `agent`, with every scope.
    pub token: String,
}

impl Rig {
    /// At 10:00 on Monday 2026-10-19.
    pub async fn new() -> Self {
        Self::over(Arc::new(Embedded::in_memory().unwrap().table()), None).await
    }

    /// With [`keep_a_ledger`](Self::keep_a_ledger), and live orders of up to 10,000.
    pub async fn gone_live() -> Self {
        let rig = Self::new().await;
        rig.keep_a_ledger().await;
        rig.turn_live_on(&rig.me.user).await;
        rig
    }

    pub async fn with_cash(cash: &str) -> Self {
        let rig = Self::new().await;
        rig.open_with(cash).await;
        rig
    }

    pub async fn over(table: Arc<dyn Table>, market: Option<Arc<dyn Market>>) -> Self {
        let (outside, now) = (Outside::default(), Shared::new(at("2026-10-19 10:00")));
        let (secrets, clock) = (Arc::new(SecretsFile::generate()), now.clone());
        let app = Arc::new(App::new(Ports {
            table: table.clone(),
            narrator: Arc::new(Dify::new(secrets.clone())),
            secrets,
            offline_market: market.or(Some(Arc::new(outside.clone()))),
            sender: Arc::new(outside.clone()),
            bus: Arc::new(outside.clone()),
            clock: Clock::Driven(Arc::new(move || *clock.get())),
            providers: Vec::new(),
            call_listener: None,
            tool_scopes: panqian_tools::scopes(),
        }));
        let me = Actor { user: "me".parse().unwrap(), via: Via::Cli };
        let channels =
            ChannelSettings::adding(vec!["webhook:http://127.0.0.1:9/phone".parse().unwrap()]);
        app.access.set_user(&me.user, Settings { channels, ..Settings::default() }).await.unwrap();
        let mut rig = Self { app, outside, now, table, me, token: String::new() };
        rig.token = rig.token_for("agent", "me").await;
        rig
    }

    pub async fn token_for(&self, name: &str, user: &str) -> String {
        self.app.access.set_user(&user.parse().unwrap(), Settings::default()).await.unwrap();
        let grant = Grant {
            name: name.parse().unwrap(),
            user: user.parse().unwrap(),
            scopes: Scope::ALL.into(),
            allow: [].into(),
            expires_at: None,
            delegate: false,
            calls_a_minute: u32::MAX,
        };
        self.app.access.create_token(grant).await.unwrap()
    }

    pub async fn open_with(&self, cash: &str) {
        let sums = BTreeMap::from([(Currency::Cny, cash.parse().unwrap())]);
        self.app.orders.open_paper_account(&self.me, &self.me.user, sums, true).await.unwrap();
    }

    /// Real holdings of 200,000.00, of which 17,700.00 is cash, and their prices.
    pub async fn keep_a_ledger(&self) {
        let holdings = "代码,名称,持仓数量,市价
600036.SH,招商银行,900,42.00
510300.SH,沪深300ETF,10000,4.500
900004.OF,教学纯债,99500,1.0000";
        let (account, date) = (Some("券商"), "2026-10-16".parse().ok());
        let (app, user) = (&self.app, &self.me.user);
        app.portfolios
            .import(user, Upload { bytes: holdings.as_bytes(), account, date })
            .await
            .unwrap();
        app.portfolios.set_cash(user, account, 17_700.into(), date).await.unwrap();
        self.show("600036.SH", "42.00", "42.00");
        self.show("510300.SH", "4.500", "4.500");
    }

    pub async fn show_amounts(&self) {
        let amounts = vec![Amounts { channel: None, are_on: true }];
        let channels = ChannelSettings { amounts, ..ChannelSettings::default() };
        self.app
            .access
            .set_user(&self.me.user, Settings { channels, ..Settings::default() })
            .await
            .unwrap();
    }

    pub async fn turn_live_on(&self, user: &Handle) {
        let cap = LimitChange { order_max: Some(10_000.into()), ..LimitChange::default() };
        self.app.orders.set_limits(&self.me, user, orders::Tier::Live, cap).await.unwrap();
    }

    /// Signed in to a console of its own.
    pub async fn browser(&self, user: &str) -> Browser {
        let url = on_loopback(panqian_api::router(self.app.clone())).await;
        let link =
            self.app.access.sign_in_link(&url.parse().unwrap(), &user.parse().unwrap()).await;
        Browser::following(&link.unwrap()).await
    }

    /// `10-20 09:30`, in 2026.
    pub fn move_to(&self, time: &str) {
        *self.now.get() = at(&format!("2026-{time}"));
    }

    pub fn show(&self, code: &str, prev_close: &str, price: &str) {
        let [prev_close, price] = [prev_close, price].map(|text| Price::parse(text).unwrap());
        let shown = Shown { prev_close, price, age: 0, is_suspended: false };
        self.outside.screen.get().insert(symbol(code), shown);
    }

    pub fn alter(&self, code: &str, change: impl FnOnce(&mut Shown)) {
        change(self.outside.screen.get().get_mut(&symbol(code)).unwrap());
    }

    pub async fn agent(&self) -> Caller {
        self.app.access.authenticate(&self.token).await.unwrap()
    }

    pub async fn call_as(&self, caller: &Caller, tool: &str, arguments: Value) -> Value {
        let arguments = serde_json::from_value(arguments).unwrap();
        panqian_tools::call(&self.app, caller, tool, arguments).await.unwrap().structured
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.call_as(&self.agent().await, tool, arguments).await
    }

    /// The agent proposes a paper order, written as [`terms`] reads it.
    pub async fn propose(&self, order: &str) -> Value {
        self.call("place_paper_order", terms(order)).await
    }

    pub async fn approve(&self, proposed: &Value) -> Result<Order> {
        assert!(proposed["order_id"] != "", "{proposed}");
        self.app.orders.approve(&self.me, &id(proposed)).await
    }

    /// Proposed and approved.
    pub async fn trade(&self, order: &str) -> Value {
        let proposed = self.propose(order).await;
        self.approve(&proposed).await.unwrap();
        self.again(&proposed).await
    }

    /// A live order, proposed and approved.
    pub async fn ticket(&self, order: &str) -> Value {
        let proposed = self.call("place_live_order", terms(order)).await;
        self.approve(&proposed).await.unwrap();
        proposed
    }

    pub async fn again(&self, order: &Value) -> Value {
        self.call("get_order", json!({"order_id": order["order_id"]})).await
    }

    pub async fn account(&self) -> Value {
        json!(self.app.orders.statement(&self.me.user, orders::Tier::Paper).await.unwrap())
    }

    pub async fn throw(&self, switch: Switch) -> orders::SwitchResult {
        self.app.orders.throw(&self.me, switch, None, "测试").await.unwrap()
    }

    pub async fn tick(&self) {
        let mut tally = Tally::default();
        self.app.orders.tick_orders(&mut tally).await.unwrap();
        assert_eq!(tally, Tally::default());
    }

    /// What reaches the phone once the queued events are acted on.
    pub async fn messages(&self) -> Vec<String> {
        let events = std::mem::take(&mut *self.outside.events.get());
        for event in events {
            self.app.scheduler.handle(event, Duration::from_secs(120)).await.unwrap();
        }
        std::mem::take(&mut self.outside.phone.get())
    }

    /// What the audit finds, apart from the briefings that no test here sends.
    pub async fn findings(&self) -> Vec<String> {
        let findings =
            self.app.audits.reconcile(self.app.clock.now().date()).await.unwrap().findings;
        findings.iter().filter(|found| found.kind.is_none()).map(ToString::to_string).collect()
    }
}

/// `buy 1000 000001.SZ`, then perhaps a limit price, then perhaps a client's id.
pub fn terms(order: &str) -> Value {
    let names = ["side", "quantity", "symbol", "limit_price", "client_order_id"];
    names.into_iter().zip(order.split(' ')).collect()
}

pub fn id(order: &Value) -> orders::OrderId {
    order["order_id"].as_str().unwrap().parse().unwrap()
}

/// Its page in the console.
pub fn page_of(order: &Value) -> String {
    format!("/orders/{}", id(order))
}

pub fn pick<const N: usize>(value: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|&key| value[key].clone()).collect()
}

#[track_caller]
pub fn assert_refused(result: &Value, code: &str, words: &str) {
    let message = result["message"].as_str().unwrap();
    assert!(result["error_code"] == code && message.contains(words), "{result}");
}
