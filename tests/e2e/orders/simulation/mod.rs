//! Seeded rounds of racing proposals, approvals, cancels, ticks and switches, through the real SDK.
//!
//! Time is virtual, and each store call takes some, so cutting a handler off is a crash at a random
//! step. A witness sees each transaction as it commits, and keeps books of its own.

mod wire;
mod witness;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use panqian_adapters::local::{Embedded, table_over};
use panqian_books::orders::{BrokerExecution, OrderId, OrderStatus, Switch, Tier};
use panqian_domain::money::Price;
use panqian_domain::refusal::Result;
use panqian_domain::time::{MINUTE, Moment, time};
use panqian_service::orders::LimitChange;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::wire::{Sabotage, Wire};
use self::witness::{Verdict, Witness};
use super::rig::{Rig, id, terms};
use crate::support::Shared;

const CASH: i64 = 12_000;
const ROUNDS_AN_INSTALL: usize = 40;
const HANDLERS_A_ROUND: usize = 8;
/// The first may be sold on the day it is bought.
const FUNDS: [&str; 3] = ["513100.SH", "510300.SH", "510500.SH"];

impl Wire {
    /// One of the latest, and mostly a pending one, so that handlers collide.
    fn some_order(&self) -> Option<OrderId> {
        let (is_picky, witness) = (self.roll(4) > 0, self.witness.get());
        let newest_first = witness.orders.values().rev();
        let mut fitting =
            newest_first.filter(|order| order.status == OrderStatus::PendingApproval || !is_picky);
        fitting.nth(self.roll(if is_picky { 2 } else { 8 })).map(|order| order.id.clone())
    }

    async fn as_an_agent(&self, rig: &Rig) -> Result<()> {
        let (tool, arguments) = match (self.roll(12), self.some_order()) {
            (0, Some(id)) => ("cancel_paper_order", json!({"order_id": id})),
            (1, Some(id)) => ("cancel_live_order", json!({"order_id": id})),
            (2, Some(id)) => ("get_order", json!({"order_id": id})),
            (3 | 4, _) => ("place_live_order", terms("buy 100 510300.SH 4.500")),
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
        let caller = rig.app.access.authenticate(&rig.token).await?;
        panqian_tools::call(&rig.app, &caller, tool, serde_json::from_value(arguments).unwrap())
            .await
            .map(drop)
    }

    async fn act(&self, rig: &Rig, with_people: bool) -> Result<()> {
        let (app, me) = (&rig.app, &rig.me);
        let throw = |switch| app.orders.throw(me, switch, None, "");
        let halt = async || throw(Switch::Halt).await.map(|_| self.witness.get().is_halted = true);
        match (self.roll(if with_people { 100 } else { 48 }), self.some_order()) {
            (0..15, _) if self.sabotage == Sabotage::IgnoreSwitches => halt().await,
            (0..8, _) => app.orders.tick_orders(&mut Default::default()).await,
            (48..88, Some(id)) => {
                self.witness.get().asked_to_approve.insert(id.to_string());
                app.orders.approve(me, &id).await.map(drop)
            }
            (88..90, Some(id)) => app.orders.reject(me, &id).await.map(drop),
            (90..92, Some(id)) => app.orders.close_ticket(me, &id).await.map(drop),
            (92..96, _) => halt().await,
            (96, _) => throw(Switch::Cancel).await.map(drop),
            (97, _) => throw(Switch::Flatten).await.map(drop),
            (98, _) => throw(Switch::Disconnect).await.map(drop),
            _ => self.as_an_agent(rig).await,
        }
    }

    async fn round(&self, rig: &Rig, with_people: bool) {
        let later = rig.app.clock.now().plus(MINUTE * self.roll(12) as i64);
        let tomorrow = Moment::at(later.date().tomorrow().unwrap(), time(9, 25, 0, 0));
        *rig.now.get() = if self.roll(12) == 0 { tomorrow } else { later };
        FUNDS.iter().for_each(|fund| rig.show(fund, "4.500", &format!("4.{}", 42 + self.roll(16))));
        self.witness.get().is_halted = false;
        rig.throw(Switch::Resume).await;
        if rig.app.clock.now().time() == time(9, 25, 0, 0) {
            rig.app.portfolios.set_cash(&rig.me.user, None, 17_700.into(), None).await.unwrap();
        }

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
                        Some(event) => rig
                            .app
                            .scheduler
                            .handle(event, Duration::from_secs(120))
                            .await
                            .map(drop),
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

async fn install(
    random: &Shared<fastrand::Rng>,
    verdict: Verdict,
    sabotage: Sabotage,
) -> (Wire, Rig) {
    let witness = Shared::new(Witness { verdict, cash: CASH.into(), ..Witness::default() });
    let wire =
        Wire { engine: Embedded::in_memory().unwrap(), random: random.clone(), witness, sabotage };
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
        rig.app.orders.set_limits(&rig.me, &rig.me.user, account, wide).await.unwrap();
    }
    rig.keep_a_ledger().await;
    (wire, rig)
}

/// Ends with the first round in which the witness sees a wrong.
async fn simulate(rounds: usize, with_people: bool, sabotage: Sabotage) -> Verdict {
    let (random, mut verdict) = (Shared::new(fastrand::Rng::with_seed(920)), Verdict::default());
    for _ in 0..rounds.div_ceil(ROUNDS_AN_INSTALL) {
        let (wire, rig) = install(&random, verdict, sabotage).await;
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
    assert!(verdict.fills > 2 && verdict.tickets > 0 && verdict.crashes > 10);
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

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_step_makes_one_ticket_and_one_entry_in_the_ledger() {
    let random = Shared::new(fastrand::Rng::with_seed(920));
    let (_, rig) = install(&random, Verdict::default(), Sabotage::None).await;
    let (app, me) = (&rig.app, &rig.me);
    let execution =
        BrokerExecution { shares: None, price: Price::parse("4.5").unwrap(), fees: None };
    let (mut cut_after_approving, mut cut_while_recording) = (0, 0);
    for step in 1..=12 {
        let order = id(&rig.call("place_live_order", terms("buy 100 510300.SH 4.500")).await);
        let life = Duration::from_millis(35 * step);
        let is_cut = timeout(life, app.orders.approve(me, &order)).await.is_err();
        match app.orders.order(&order).await.unwrap().status {
            OrderStatus::Open => cut_after_approving += usize::from(is_cut),
            _ => drop(app.orders.approve(me, &order).await.unwrap()),
        }
        rig.outside.events.get().clear();
        for _ in 0..2 {
            app.scheduler.tick(app.clock.now()).await.unwrap();
        }
        let sent = rig.messages().await;
        assert_eq!(
            sent.iter().filter(|text| text.contains(&format!("实盘工单 {order}"))).count(),
            1
        );

        let _ = timeout(life * 2, app.orders.record_fill(me, &order, execution, "")).await;
        cut_while_recording +=
            usize::from(app.orders.order(&order).await.unwrap().status == OrderStatus::Unknown);
        app.orders.record_fill(me, &order, execution, "").await.unwrap();
        let cash = app.orders.statement(&me.user, Tier::Live).await.unwrap().cash;
        assert_eq!(cash, (17_700 - 455 * step.cast_signed()).into());
    }
    assert!(
        cut_after_approving > 2 && cut_while_recording > 2,
        "{cut_after_approving} {cut_while_recording}"
    );
}
