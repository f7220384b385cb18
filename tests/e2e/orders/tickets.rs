//! A live order, from its proposal to the ledger. The owner's phone stands where a broker would.

use panqian_books::orders::{BrokerExecution, OrderStatus, Switch, Tier};
use panqian_domain::money::Price;
use panqian_domain::refusal::Code;
use panqian_service::orders::LimitChange;
use panqian_service::portfolio::Upload;
use panqian_store::{Expect, Item, ItemKey};
use serde_json::{Value, json};

use super::rig::{Rig, assert_refused, id, pick, terms};

async fn propose(rig: &Rig, order: &str) -> Value {
    rig.call("place_live_order", terms(order)).await
}

async fn approved(rig: &Rig) -> Value {
    rig.ticket("buy 200 600036.SH 42.00").await
}

async fn tickets(rig: &Rig) -> Vec<String> {
    rig.messages().await.into_iter().filter(|text| text.contains("\n实盘工单")).collect()
}

fn filled_at(price: &str) -> BrokerExecution {
    BrokerExecution { shares: None, price: Price::parse(price).unwrap(), fees: None }
}

#[tokio::test]
async fn the_live_tier_is_off_until_the_owner_sets_limits_and_keeps_a_ledger() {
    let rig = Rig::new().await;
    rig.show("600036.SH", "41.50", "42.00");
    assert_refused(&propose(&rig, "buy 200 600036.SH 42.00").await, "forbidden", "实盘未开启");
    let turn_on = |order_max| {
        rig.app.orders.set_limits(
            &rig.me,
            &rig.me.user,
            Tier::Live,
            LimitChange { order_max, ..Default::default() },
        )
    };
    assert!(turn_on(None).await.is_err());
    turn_on(Some(10_000.into())).await.unwrap();
    assert_refused(
        &propose(&rig, "buy 200 600036.SH 42.00").await,
        "order_rejected",
        "还没有持仓记录",
    );

    rig.keep_a_ledger().await;
    let pending = propose(&rig, "buy 200 600036.SH 42.00").await;
    rig.app.orders.turn_live_off(&rig.me, &rig.me.user).await.unwrap();
    assert_eq!(rig.approve(&pending).await.unwrap_err().code, Code::OrderRejected);
    turn_on(Some(10_000.into())).await.unwrap();
    rig.move_to("10-27 10:00");
    assert_refused(&propose(&rig, "buy 200 600036.SH 42.00").await, "order_rejected", "现金余额");
    assert_eq!(propose(&rig, "sell 200 600036.SH 42.00").await["ok"], true, "a sale needs no cash");
    assert_eq!(rig.throw(Switch::Flatten).await.left.len(), 2, "nor does listing what to sell");
}

#[tokio::test]
async fn two_approvals_make_one_ticket_and_only_a_recorded_fill_reaches_the_ledger() {
    let rig = Rig::gone_live().await;
    rig.show_amounts().await;
    assert_refused(&propose(&rig, "buy 300 600036.SH 42.00").await, "order_rejected", "12,600.00");
    let order = propose(&rig, "buy 200 600036.SH 42.00 mine").await;
    assert_eq!(
        pick(&order, ["status", "name", "estimated_amount"]),
        json!(["pending_approval", "招商银行", 8405.08])
    );
    assert_refused(&propose(&rig, "buy 200 600036.SH 42.01 mine").await, "conflict", "换一个");
    assert_eq!(tickets(&rig).await, [""; 0]);

    let (first, second) = futures::join!(rig.approve(&order), rig.approve(&order));
    assert_eq!(first.unwrap(), second.unwrap());
    rig.tick().await;
    let sent = tickets(&rig).await;
    assert!(
        sent.len() == 1 && sent[0].contains("实盘 买入 招商银行 600036.SH 200 股，限价 42.00"),
        "{sent:?}"
    );
    rig.approve(&order).await.unwrap();
    assert_eq!(tickets(&rig).await, [""; 0]);

    rig.move_to("10-19 16:00");
    let open = rig.again(&order).await;
    assert_eq!(pick(&open, ["status", "filled_quantity"]), json!(["open", 0]));
    assert!(open["summary"].as_str().unwrap().contains("尚未成交：工单仅限 2026-10-19 当天"));
    assert!(rig.findings().await[0].contains("仍未登记"));
    let account = async || rig.call("get_live_account", json!({})).await;
    assert_eq!(
        pick(&account().await["balances"][0], ["cash", "available"]),
        json!([17700, 9294.92])
    );

    let record =
        async |price| rig.app.orders.record_fill(&rig.me, &id(&order), filled_at(price), "").await;
    for slip in ["42.01", "4.19"] {
        assert_eq!(record(slip).await.unwrap_err().code, Code::InvalidArgument);
    }
    for _ in 0..2 {
        assert_eq!(record("41.90").await.unwrap().status, OrderStatus::Filled);
    }
    assert_eq!(record("41.80").await.unwrap_err().code, Code::Conflict);
    let after = account().await;
    assert_eq!(pick(&after["balances"][0], ["cash", "reserved"]), json!([9314.92, 0]));
    assert_eq!(
        pick(&after["holdings"][1], ["symbol", "shares", "sellable"]),
        json!(["600036.SH", 1100, 900])
    );
    assert_eq!(rig.account().await["cash"], 1_000_000);
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn a_ticket_that_has_not_left_is_held_back_by_disconnect_and_by_cancel() {
    for switch in [Switch::Disconnect, Switch::Cancel, Switch::Flatten] {
        let rig = Rig::gone_live().await;
        let (order, pending) =
            (approved(&rig).await, propose(&rig, "sell 100 600036.SH 42.00").await);
        let left = rig.throw(switch).await.left;
        assert!(
            left[0].what.contains(&id(&order).to_string()) && left[0].why.contains("须本人撤单")
        );
        assert_eq!(
            left.iter().any(|left| left.what.contains("600036.SH 900 股")),
            switch == Switch::Flatten
        );
        assert!(rig.approve(&pending).await.is_err());
        assert_eq!(tickets(&rig).await, [""; 0]);

        let ticket = rig.app.orders.order(&id(&order)).await.unwrap();
        assert_eq!(ticket.status, OrderStatus::Open);
        let messages = rig.app.orders.order_messages(&ticket).await.unwrap();
        assert_eq!(json!(messages[1]), json!({"kind": "ticket", "state": "not_sent"}));
        assert_eq!(
            rig.app.orders.close_ticket(&rig.me, &ticket.id).await.unwrap().status,
            OrderStatus::Cancelled
        );
    }
}

#[tokio::test]
async fn an_agent_can_only_ask_for_a_ticket_to_be_withdrawn() {
    let rig = Rig::gone_live().await;
    rig.show("000001.SZ", "11.35", "11.40");
    rig.app.portfolios.set_cash(&rig.me.user, Some("另一家券商"), 0.into(), None).await.unwrap();
    let order = propose(&rig, "buy 200 000001.SZ 11.40").await;
    rig.approve(&order).await.unwrap();
    rig.messages().await;
    for messages in [1, 0] {
        assert_eq!(
            rig.call("cancel_live_order", json!({"order_id": order["order_id"]})).await["status"],
            "open"
        );
        assert_eq!(
            rig.messages().await.iter().filter(|text| text.contains("请撤回工单")).count(),
            messages
        );
    }
    assert!(rig.again(&order).await["summary"].as_str().unwrap().contains("请勿录入"));
    let part =
        BrokerExecution { shares: Some(100.into()), fees: Some(6.into()), ..filled_at("11.40") };
    assert!(
        rig.app.orders.record_fill(&rig.me, &id(&order), part, "").await.is_err(),
        "which account?"
    );
    assert_eq!(rig.again(&order).await["status"], "open");
    rig.app.orders.record_fill(&rig.me, &id(&order), part, "券商").await.unwrap();
    assert_eq!(pick(&rig.again(&order).await, ["filled_quantity", "amount"]), json!([100, 1146]));
}

#[tokio::test]
async fn a_gate_that_cannot_read_its_limits_lets_nothing_through() {
    let rig = Rig::gone_live().await;
    let pending = propose(&rig, "buy 200 600036.SH 42.00").await;
    let place = ItemKey { partition: "order-book".into(), sort: "me".into() };
    let damaged = Item { json: "{".into(), ..rig.table.get(&place).await.unwrap().unwrap() };
    rig.table.put(&place, &damaged, Expect::Anything).await.unwrap();
    assert_eq!(propose(&rig, "buy 100 600036.SH 42.00").await["ok"], false);
    assert!(rig.approve(&pending).await.is_err() && tickets(&rig).await.is_empty());
    assert!(rig.throw(Switch::Cancel).await.failed);
}

#[tokio::test]
async fn selling_out_of_one_holding_leaves_room_to_buy_another_that_day() {
    let rig = Rig::gone_live().await;
    let wide = LimitChange { order_max: Some(50_000.into()), ..LimitChange::default() };
    rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Live, wide).await.unwrap();
    let sale = propose(&rig, "sell 900 600036.SH 42.00").await;
    rig.approve(&sale).await.unwrap();
    rig.app.orders.record_fill(&rig.me, &id(&sale), filled_at("42.00"), "").await.unwrap();
    let purchase = propose(&rig, "buy 100 510300.SH 4.500").await;
    assert_eq!(purchase["status"], "pending_approval", "{purchase}");
}

#[tokio::test]
async fn a_fill_in_doubt_is_completed_by_the_figures_that_it_shows() {
    let rig = Rig::gone_live().await;
    let order = approved(&rig).await;
    let place = ItemKey { partition: "ledger".into(), sort: "me".into() };
    let whole = rig.table.get(&place).await.unwrap().unwrap();
    let damaged = Item { json: "{".into(), ..whole.clone() };
    let record =
        async |execution| rig.app.orders.record_fill(&rig.me, &id(&order), execution, "").await;
    rig.table.put(&place, &damaged, Expect::Anything).await.unwrap();
    assert!(record(filled_at("42.00")).await.is_err());
    assert_eq!(pick(&rig.again(&order).await, ["status", "fees"]), json!(["unknown", 5.08]));

    rig.table.put(&place, &whole, Expect::Anything).await.unwrap();
    let with_fees = |fees: &str| BrokerExecution { fees: fees.parse().ok(), ..filled_at("42.00") };
    assert_eq!(record(with_fees("6")).await.unwrap_err().code, Code::Conflict);
    assert_eq!(record(with_fees("5.08")).await.unwrap().status, OrderStatus::Filled);
}

#[tokio::test]
async fn a_fund_without_a_price_makes_the_total_unknown() {
    let rig = Rig::gone_live().await;
    let total =
        async || rig.call("get_live_account", json!({})).await["balances"][0]["total"].take();
    assert_eq!(total().await, 200_000);
    let bytes = "代码,名称,持仓数量\n900005.OF,教学混合,1000".as_bytes();
    let upload = Upload { bytes, account: Some("基金"), date: "2026-10-16".parse().ok() };
    rig.app.portfolios.import(&rig.me.user, upload).await.unwrap();
    assert_eq!(total().await, Value::Null);
}

#[tokio::test]
async fn a_fill_counts_once_whenever_the_brokers_holdings_are_imported() {
    let check = async |order: &str, imported_at: &str, listed: i64, expected: i64| {
        let rig = Rig::gone_live().await;
        let cap = LimitChange { order_max: Some(40_000.into()), ..LimitChange::default() };
        rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Live, cap).await.unwrap();
        let order = propose(&rig, &format!("{order} 600036.SH 42.00")).await;
        rig.approve(&order).await.unwrap();
        rig.move_to(imported_at);
        let file = format!("代码,持仓数量\n600036.SH,{listed}\n510300.SH,10000");
        let upload = Upload { bytes: file.as_bytes(), account: Some("券商"), date: None };
        rig.app.portfolios.import(&rig.me.user, upload).await.unwrap();
        *rig.now.get() = rig.app.clock.now().plus(600);
        rig.app.orders.record_fill(&rig.me, &id(&order), filled_at("42.00"), "").await.unwrap();
        let report = rig.app.portfolios.report(&rig.me.user, None).await.unwrap().report;
        let held = report.holding("600036").map(|it| it.shares).unwrap_or_default();
        assert_eq!(held, expected.into(), "{imported_at}");
    };
    check("buy 200", "10-19 11:40", 1_100, 1_100).await;
    check("buy 200", "10-19 11:40", 900, 1_100).await;
    check("sell 900", "10-19 11:40", 0, 0).await;
    check("sell 900", "10-19 15:30", 0, 0).await;
}
