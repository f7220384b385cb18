//! What the gate allows, cautions and rejects.

use std::collections::BTreeSet;

use panqian_books::orders::{OrderStatus, Tier};
use panqian_domain::calendar::Calendar;
use panqian_domain::refusal::Code;
use panqian_domain::rules::Side;
use panqian_domain::series::{Bar, Series};
use panqian_domain::time::date;
use panqian_service::orders::{LimitChange, Placement};
use panqian_store::{Expect, Item, ItemKey};
use serde_json::{Value, json};

use super::rig::{Rig, assert_refused, pick};
use crate::support::symbol;

/// Seventy closes up to 10-16, moving by `step` a day with a little noise.
fn trend(rig: &Rig, code: &str, step: f64) {
    let days =
        std::iter::successors(Some(date(2026, 10, 16)), |&day| Calendar::default().previous(day));
    let close = |back: i32| 42.0 * (1.0 + step).powi(-back) + f64::from(back % 2) / 10.0;
    let mut bars: Vec<_> = days
        .zip(0..70)
        .map(|(day, back)| Bar::of_nav(day, close(back).try_into().unwrap()))
        .collect();
    bars.reverse();
    let series = Series::new(symbol(code), bars).unwrap().with_actions(Vec::new());
    rig.outside.series.get().insert(series.symbol(), series);
}

async fn with_a_price() -> Rig {
    let rig = Rig::with_cash("100000").await;
    rig.show("600036.SH", "42.00", "42.00");
    rig
}

/// The last review, as `reject: size rate`.
fn verdict(order: &Value) -> String {
    let review = order["gate"].as_array().unwrap().last().unwrap();
    let reasons = review["reasons"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|reason| reason["choice"] == review["choice"]);
    let checks: Vec<_> = reasons.map(|reason| reason["check"].as_str().unwrap()).collect();
    format!("{}: {}", review["choice"].as_str().unwrap(), checks.join(" "))
}

async fn limit(rig: &Rig, change: LimitChange) {
    rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Paper, change).await.unwrap();
}

#[tokio::test]
async fn each_check_has_its_say() {
    let rig = with_a_price().await;
    let check = async |order, expected: &str| {
        assert_eq!(verdict(&rig.propose(order).await), expected, "{order}")
    };
    check("buy 100 600036.SH", "allow: ").await;
    check("buy 100 600036.SH 39.00", "caution: price").await;
    check("buy 1100 600036.SH", "allow: ").await;
    check("buy 1200 600036.SH", "reject: concentration").await;
    rig.show("BTC-USDT", "65000", "65000");
    check("buy 0.01 BTC-USDT 650000", "reject: price").await;
    check("buy 0.01 BTC-USDT", "allow: ").await;

    limit(
        &rig,
        LimitChange { order_max: Some(8_400.into()), orders_a_day: Some(5), ..Default::default() },
    )
    .await;
    check("buy 300 600036.SH", "reject: size").await;
    check("buy 200 600036.SH", "allow: ").await;
    check("buy 100 600036.SH", "reject: rate").await;
}

#[tokio::test]
async fn the_score_has_no_say_and_nothing_is_fetched_for_it() {
    let rig = with_a_price().await;
    rig.show("BTC-USDT", "65000", "65000");
    for step in [-0.01, 0.01] {
        ["600036.SH", "000300.SH"].iter().for_each(|code| trend(&rig, code, step));
        for order in ["buy 100 600036.SH", "buy 0.01 BTC-USDT"] {
            assert_eq!(verdict(&rig.propose(order).await), "allow: ", "{order} at {step} a day");
        }
    }
    let fetched = BTreeSet::from_iter(rig.outside.histories.get().clone());
    assert_eq!(fetched, [symbol("600036.SH")].into(), "its own bars tell of its ex-dates");
}

#[tokio::test]
async fn an_order_that_was_stored_with_cautions_on_the_score_opens_whole() {
    let rig = with_a_price().await;
    let order = rig.trade("buy 100 600036.SH").await;
    let place = ItemKey { partition: "order#me".into(), sort: "0000000001".into() };
    let stored = rig.table.get(&place).await.unwrap().unwrap();
    let mut record: Value = serde_json::from_str(&stored.json).unwrap();
    record["reviews"][1]["choice"] = json!("caution");
    record["reviews"][1]["reasons"] = json!([
        {"check": "signal", "choice": "caution", "text": "没有可用的评分，未与信号核对"},
        {"check": "regime", "choice": "caution", "text": "大盘偏弱：沪深300 评分 21"},
    ]);
    let old = Item { json: record.to_string(), ..stored };
    rig.table.put(&place, &old, Expect::Anything).await.unwrap();
    assert_eq!(verdict(&rig.again(&order).await), "caution: signal regime");
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn a_stock_that_traded_without_limits_is_given_none_for_its_next_day() {
    let rig = with_a_price().await;
    rig.move_to("10-19 20:00");
    let twelve_percent_up = async || verdict(&rig.propose("buy 100 600036.SH 47.00").await);
    assert_eq!(twelve_percent_up().await, "reject: rules");
    // Only a new listing can double in a day.
    rig.show("600036.SH", "21.00", "42.00");
    assert_eq!(twelve_percent_up().await, "caution: price");
}

#[tokio::test]
async fn a_days_loss_stops_purchases_and_not_sales() {
    let rig = with_a_price().await;
    rig.trade("buy 1000 600036.SH").await;
    limit(&rig, LimitChange { daily_loss_pct: Some(3), ..Default::default() }).await;
    rig.move_to("10-20 10:00");
    rig.show("600036.SH", "42.00", "39.10");
    assert_eq!(rig.propose("buy 100 600036.SH").await["ok"], true, "2,900 of 99,989");
    rig.show("600036.SH", "42.00", "39.00");
    assert_eq!(verdict(&rig.propose("buy 100 600036.SH").await), "reject: daily_loss");
    assert_eq!(rig.trade("sell 1000 600036.SH").await["status"], "filled");
    assert_eq!(
        verdict(&rig.propose("buy 100 600036.SH").await),
        "reject: daily_loss",
        "a sold loss counts"
    );
}

#[tokio::test]
async fn it_fails_closed_at_proposal_and_again_at_execution() {
    let rig = with_a_price().await;
    rig.show("510300.SH", "4.520", "4.500");
    rig.trade("buy 100 510300.SH").await;
    let (pending, resting) =
        (rig.propose("buy 100 600036.SH").await, rig.trade("buy 100 600036.SH 41.00").await);
    rig.move_to("10-19 10:20");
    rig.alter("600036.SH", |shown| shown.age = 601);
    assert_refused(&rig.propose("buy 100 600036.SH").await, "order_rejected", "已经过时");
    assert_eq!(rig.approve(&pending).await.unwrap_err().code, Code::OrderRejected);
    assert_eq!(verdict(&rig.again(&pending).await), "reject: data");

    rig.show("600036.SH", "42.00", "41.00");
    rig.outside.screen.get().remove(&symbol("510300.SH"));
    assert_refused(&rig.propose("buy 100 600036.SH").await, "order_rejected", "510300.SH 无法估值");
    rig.tick().await;
    assert_eq!(rig.again(&resting).await["status"], "open", "it waits out the outage");
    rig.show("510300.SH", "4.520", "4.500");
    limit(&rig, LimitChange { order_max: Some(1_000.into()), ..Default::default() }).await;
    rig.tick().await;
    assert_eq!(verdict(&rig.again(&resting).await), "reject: size");

    rig.alter("510300.SH", |shown| shown.is_suspended = true);
    assert_refused(&rig.propose("buy 100 510300.SH").await, "order_rejected", "停牌");
    let record = json!(rig.app.orders.order_statistics(&rig.me.user).await.unwrap()[0]);
    assert_eq!(
        pick(&record, ["name", "approved", "filled", "failed_after_approval"]),
        json!(["agent", 3, 1, 2])
    );
}

#[tokio::test]
async fn the_owners_own_order_passes_the_same_gate() {
    let rig = with_a_price().await;
    let buy = async |shares: i64| {
        let (symbol, quantity) = ("招商银行".into(), shares.into());
        let placement = Placement {
            account: Tier::Paper,
            symbol,
            side: Side::Buy,
            quantity,
            limit_price: None,
            client_order_id: None,
        };
        rig.app.orders.place_order(&rig.me, &rig.me.user, placement).await.unwrap()
    };
    assert_eq!(buy(1_200).await.status, OrderStatus::Rejected);
    let filled = buy(100).await;
    assert_eq!((filled.status, filled.source.kind()), (OrderStatus::Filled, "owner"));
    assert_refused(
        &rig.call("cancel_paper_order", json!({"order_id": filled.id})).await,
        "forbidden",
        "本人",
    );
    assert_eq!(rig.messages().await, [""; 0]);
}

#[tokio::test]
async fn an_agent_in_a_loop_leaves_a_hundred_rejections_a_day_on_record() {
    let rig = with_a_price().await;
    let odd_lot = async || rig.propose("buy 150 600036.SH").await;
    for _ in 0..102 {
        assert_refused(&odd_lot().await, "order_rejected", "交易单位");
    }
    assert_refused(&odd_lot().await, "order_rejected", "不再留下委托记录");
    assert_eq!(rig.trade("buy 100 600036.SH").await["status"], "filled");
    rig.move_to("10-20 10:00");
    assert_eq!(odd_lot().await["status"], "rejected");
    assert_eq!(rig.app.orders.orders(&rig.me.user, 1_000).await.unwrap().len(), 102);
    assert_eq!(rig.findings().await, [""; 0]);
}
