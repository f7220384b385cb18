//! Seeded rounds of racing proposals, approvals, cancels, ticks and switches, through the real SDK.
//!
//! Time is virtual, and each store call takes some, so cutting a handler off is a crash at a random
//! step. A witness sees each transaction as it commits, and keeps books of its own.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use panqian_adapters::local::{Embedded, table_over};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::orders::{Order, OrderId, Source, Status, Switch, Tier};
use panqian_domain::refusal::Result;
use panqian_domain::rules::Side;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, MINUTE, Moment, time};
use panqian_service::orders::LimitChange;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::rig::{Rig, terms};
use crate::support::Shared;

const CASH: i64 = 12_000;
const ROUNDS_AN_INSTALL: usize = 40;
const HANDLERS_A_ROUND: usize = 8;
/// The first may be sold on the day it is bought.
const FUNDS: [&str; 3] = ["513100.SH", "510300.SH", "510500.SH"];

/// A fault planted in the store, which the simulation has to catch.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Sabotage {
    None,
    IgnoreRevisions,
    IgnoreSwitches,
}

#[derive(Debug, Default)]
struct Verdict {
    orders: usize,
    fills: usize,
    tickets: usize,
    crashes: usize,
    wrongs: Vec<String>,
}

#[derive(Debug, Default)]
struct Witness {
    verdict: Verdict,
    is_stormy: bool,
    /// From when `halt` has returned until just before `resume` is called.
    is_halted: bool,
    asked_to_approve: HashSet<String>,
    transactions: HashSet<String>,
    orders: BTreeMap<u64, Order>,
    cash: Money,
    lots: Vec<(Symbol, Date, Shares)>,
}

impl Witness {
    fn see(&mut self, order: Order) {
        let before = self.orders.insert(order.id.number, order.clone());
        let mut wrong = |what: &str| self.verdict.wrongs.push(format!("{what}: {order}"));
        let is_flatten = order.source == Source::Flatten;
        let is_accepted =
            before.as_ref().is_none_or(|before| order.is_approved() && !before.is_approved());
        if is_accepted && self.is_halted && !is_flatten {
            wrong("accepted after a halt");
        }
        if before.as_ref().is_some_and(|before| !before.is_working() || before.id != order.id) {
            wrong("overwritten");
        }
        if order.is_approved()
            && !is_flatten
            && !self.asked_to_approve.contains(&order.id.to_string())
        {
            wrong("approved by nobody");
        }
        let Some(fill) = order.fill.filter(|_| order.terms.account == Tier::Paper) else { return };
        let (symbol, is_sale) = (order.terms.symbol, fill.side == Side::Sell);
        let is_free = |lot: &&(Symbol, Date, Shares)| {
            lot.0 == symbol
                && (lot.1 < order.day || !lot.2.is_positive() || symbol.to_string() == FUNDS[0])
        };
        if is_sale && fill.shares > self.lots.iter().filter(is_free).map(|lot| lot.2).sum() {
            wrong("oversold");
        }
        self.cash += fill.cash();
        if self.cash < Money::ZERO || !order.is_approved() {
            wrong("overspent, or filled unapproved");
        }
        self.lots.push((symbol, order.day, if is_sale { -fill.shares } else { fill.shares }));
        self.verdict.fills += 1;
    }
}

#[derive(Clone, Debug)]
struct Wire {
    engine: Embedded,
    random: Shared<fastrand::Rng>,
    witness: Shared<Witness>,
    sabotage: Sabotage,
}

impl Wire {
    fn roll(&self, sides: usize) -> usize {
        self.random.get().usize(..sides)
    }

    fn strikes(&self, percent: usize) -> bool {
        self.witness.get().is_stormy && self.roll(100) < percent
    }

    async fn carry(self, mut request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        // Now and then a call stalls, long enough for another handler to run from start to end.
        sleep(Duration::from_millis(self.roll(if self.strikes(10) { 600 } else { 30 }) as u64))
            .await;
        let mut body: Value = serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
        if let Some(actions) = body.get_mut("TransactItems").and_then(Value::as_array_mut) {
            if self.strikes(8) {
                let reasons = vec![json!({"Code": "TransactionConflict"}); actions.len()];
                let conflict = json!({"__type": "TransactionCanceledException", "CancellationReasons": reasons});
                return Ok(HttpResponse::new(400.try_into().unwrap(), conflict.to_string().into()));
            }
            self.tamper(actions);
            *request.body_mut() = body.to_string().into();
        }
        let response = self.engine.answer(&request)?;
        if let Some(token) =
            body["ClientRequestToken"].as_str().filter(|_| response.status().is_success())
            && self.witness.get().transactions.insert(token.to_owned())
        {
            let items = body["TransactItems"]
                .as_array()
                .unwrap()
                .iter()
                .map(|action| &action["Put"]["Item"]);
            for item in items.filter(|item| item["pk"]["S"] == "order#me") {
                self.witness
                    .get()
                    .see(serde_json::from_str(item["json"]["S"].as_str().unwrap()).unwrap());
            }
        }
        sleep(Duration::from_millis(self.roll(30) as u64)).await;
        if self.strikes(6) {
            Err(ConnectorError::io("the reply was lost".into()))
        } else {
            Ok(response)
        }
    }

    fn tamper(&self, actions: &mut Vec<Value>) {
        actions.retain(|action| {
            self.sabotage != Sabotage::IgnoreSwitches || action["ConditionCheck"].is_null()
        });
        let puts = actions.iter_mut().filter_map(|action| action.get_mut("Put")?.as_object_mut());
        for put in puts.filter(|_| self.sabotage == Sabotage::IgnoreRevisions) {
            put.retain(|key, _| key == "TableName" || key == "Item");
        }
    }

    /// One of the latest, and mostly a pending one, so that handlers collide.
    fn some_order(&self) -> Option<OrderId> {
        let (is_picky, witness) = (self.roll(4) > 0, self.witness.get());
        let newest_first = witness.orders.values().rev();
        let mut fitting =
            newest_first.filter(|order| order.status == Status::PendingApproval || !is_picky);
        fitting.nth(self.roll(if is_picky { 2 } else { 8 })).map(|order| order.id.clone())
    }

    async fn as_an_agent(&self, rig: &Rig) -> Result<()> {
        let (tool, arguments) = match (self.roll(12), self.some_order()) {
            (0, Some(id)) => ("cancel_paper_order", json!({"order_id": id})),
            (1, Some(id)) => ("cancel_live_order", json!({"order_id": id})),
            (2, Some(id)) => ("get_order", json!({"order_id": id})),
            (3, _) => ("place_live_order", terms("buy 100 510300.SH 4.500")),
            _ => {
                let (side, fund) = (["buy", "buy", "sell"][self.roll(3)], FUNDS[self.roll(3)]);
                let (shares, price) =
                    (300 * (1 + self.roll(3)), ["", "4.450", "4.550"][self.roll(3)]);
                (
                    "place_paper_order",
                    terms(&format!("{side} {shares} {fund} {price} key-{}", self.roll(400))),
                )
            }
        };
        let caller = rig.app.authenticate(&rig.token).await?;
        rig.app.call(&caller, tool, serde_json::from_value(arguments).unwrap()).await.map(drop)
    }

    async fn act(&self, rig: &Rig, with_people: bool) -> Result<()> {
        let (app, me) = (&rig.app, &rig.me);
        let throw = |switch| app.throw(me, switch, None, "");
        match (self.roll(if with_people { 100 } else { 48 }), self.some_order()) {
            (0..8, _) => app.tick_orders(&mut Default::default()).await,
            (48..88, Some(id)) => {
                self.witness.get().asked_to_approve.insert(id.to_string());
                app.approve(me, &id).await.map(drop)
            }
            (88..90, Some(id)) => app.reject(me, &id).await.map(drop),
            (90..92, Some(id)) => app.close_ticket(me, &id).await.map(drop),
            (92..96, _) => throw(Switch::Halt).await.map(|_| self.witness.get().is_halted = true),
            (96, _) => throw(Switch::Cancel).await.map(drop),
            (97, _) => throw(Switch::Flatten).await.map(drop),
            (98, _) => throw(Switch::Disconnect).await.map(drop),
            _ => self.as_an_agent(rig).await,
        }
    }

    async fn round(&self, rig: &Rig, with_people: bool) {
        let later = rig.app.now().plus(MINUTE * self.roll(12) as i64);
        let tomorrow = Moment::at(later.date().tomorrow().unwrap(), time(9, 25, 0, 0));
        *rig.now.get() = if self.roll(12) == 0 { tomorrow } else { later };
        FUNDS.iter().for_each(|fund| rig.show(fund, "4.500", &format!("4.{}", 42 + self.roll(16))));
        self.witness.get().is_halted = false;
        rig.throw(Switch::Resume).await;

        self.witness.get().is_stormy = true;
        let mut running = JoinSet::new();
        let events = std::mem::take(&mut *rig.outside.events.get());
        let events = events.iter().flat_map(|event| vec![Some(event.clone()); self.roll(3)]);
        for event in events.chain(vec![None; HANDLERS_A_ROUND]) {
            let (wire, rig) = (self.clone(), rig.clone());
            let life = Duration::from_millis(if self.strikes(20) {
                self.roll(500) as u64
            } else {
                1_000_000
            });
            running.spawn(async move {
                sleep(Duration::from_millis(wire.roll(400) as u64)).await;
                let handler = async {
                    match event {
                        Some(event) => {
                            rig.app.handle(event, Duration::from_secs(120)).await.map(drop)
                        }
                        None => wire.act(&rig, with_people).await,
                    }
                };
                let has_crashed = timeout(life, handler).await.is_err();
                wire.witness.get().verdict.crashes += usize::from(has_crashed);
            });
        }
        running.join_all().await;
        self.witness.get().is_stormy = false;
    }
}

impl HttpConnector for Wire {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().carry(request))
    }
}

/// Ends with the first round in which the witness sees a wrong.
async fn simulate(rounds: usize, with_people: bool, sabotage: Sabotage) -> Verdict {
    let (random, mut verdict) = (Shared::new(fastrand::Rng::with_seed(920)), Verdict::default());
    for _ in 0..rounds.div_ceil(ROUNDS_AN_INSTALL) {
        let witness = Shared::new(Witness { verdict, cash: CASH.into(), ..Witness::default() });
        let wire = Wire {
            engine: Embedded::in_memory().unwrap(),
            random: random.clone(),
            witness,
            sabotage,
        };
        let rig = Rig::over(Arc::new(table_over(wire.clone())), None).await;
        rig.open_with(&CASH.to_string()).await;
        // Wide enough that cash and shares are what binds.
        let wide = LimitChange {
            order_max: Some(CASH.into()),
            position_pct: Some(100),
            daily_loss_pct: Some(100),
            orders_a_day: Some(1_000),
            ..LimitChange::default()
        };
        for account in [Tier::Paper, Tier::Live] {
            rig.app.set_limits(&rig.me, &rig.me.user, account, wide).await.unwrap();
        }
        for _ in 0..ROUNDS_AN_INSTALL.min(rounds) {
            wire.round(&rig, with_people).await;
            if !wire.witness.get().verdict.wrongs.is_empty() {
                return std::mem::take(&mut wire.witness.get().verdict);
            }
        }
        let (account, mut findings) = (rig.account().await, rig.findings().await);
        findings.retain(|found| !found.contains("仍未登记"));
        let (phone, mut witness) = (rig.outside.phone.get(), wire.witness.get());
        findings.extend(
            (account["cash"] != json!(witness.cash))
                .then(|| "the cash is not the fills' sum".to_owned()),
        );
        let tickets: Vec<_> = phone
            .iter()
            .filter_map(|text| text.lines().find(|line| line.starts_with("实盘工单")))
            .collect();
        findings.extend(
            (HashSet::<_>::from_iter(&tickets).len() < tickets.len())
                .then(|| "a ticket went twice".to_owned()),
        );
        verdict = std::mem::take(&mut witness.verdict);
        verdict.wrongs.extend(findings);
        verdict.orders += witness.orders.len();
        verdict.tickets += tickets.len();
    }
    println!("{verdict:?}");
    verdict
}

/// `PANQIAN_SIMULATED_ROUNDS` makes it longer.
#[tokio::test(start_paused = true)]
async fn nothing_fills_twice_overspends_oversells_or_slips_past_a_halt() {
    let rounds =
        std::env::var("PANQIAN_SIMULATED_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    let verdict = simulate(rounds, true, Sabotage::None).await;
    assert_eq!(verdict.wrongs, [""; 0]);
    assert!(verdict.fills > 5 && verdict.crashes > 10);
}

#[tokio::test(start_paused = true)]
async fn agents_alone_fill_nothing() {
    let verdict = simulate(10, false, Sabotage::None).await;
    assert!(
        verdict.orders > 10 && verdict.fills + verdict.tickets == 0 && verdict.wrongs.is_empty()
    );
}

#[tokio::test(start_paused = true)]
async fn without_its_conditions_a_transaction_is_caught() {
    for (sabotage, wrong) in
        [(Sabotage::IgnoreRevisions, "over"), (Sabotage::IgnoreSwitches, "after a halt")]
    {
        let wrongs = simulate(1_000, true, sabotage).await.wrongs;
        assert!(wrongs.iter().any(|found| found.contains(wrong)), "{sabotage:?}: {wrongs:?}");
    }
}
