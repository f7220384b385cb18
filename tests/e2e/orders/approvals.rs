//! Agents propose, people decide.

use panqian_books::orders::{Actor, Currency, OrderStatus, StandingApproval, Switch, Via};
use panqian_domain::refusal::Code;
use serde_json::json;

use super::rig::{Rig, assert_refused, id, pick, terms};
use crate::support::at;

async fn with_a_price() -> Rig {
    let rig = Rig::new().await;
    rig.show("510300.SH", "4.520", "4.500");
    rig
}

#[tokio::test]
async fn an_approval_covers_one_order_once_and_is_on_record() {
    let rig = with_a_price().await;
    rig.show_amounts().await;
    rig.app.access.set_console_url(&"https://panqian.example".parse().unwrap()).await.unwrap();
    let mut confirmed = terms("buy 100 510300.SH 4.500");
    confirmed["confirm"] = json!(true);
    assert_refused(&rig.call("place_paper_order", confirmed).await, "invalid_argument", "confirm");

    let proposed = rig.propose("buy 100 510300.SH 4.500").await;
    assert_eq!(
        pick(&proposed, ["ok", "status", "estimated_amount"]),
        json!([true, "pending_approval", 455])
    );
    rig.tick().await;
    let messages = rig.messages().await;
    let order_id = id(&proposed);
    assert_eq!(messages.len(), 1);
    for words in [
        "510300.SH 100 份，限价 4.500",
        "预计支出 455.00 元",
        "令牌 agent",
        &format!("编号：{order_id}"),
        &format!("https://panqian.example/console/orders/{order_id}"),
    ] {
        assert!(messages[0].contains(words), "{words}: {}", messages[0]);
    }
    assert_eq!(rig.account().await["cash"], 1_000_000);

    rig.move_to("10-19 10:05");
    let (first, second) = futures::join!(rig.approve(&proposed), rig.approve(&proposed));
    assert_eq!(first.unwrap(), second.unwrap());
    assert_eq!(rig.account().await["cash"], 999_545);
    assert_eq!(
        pick(
            &rig.again(&proposed).await,
            ["requested_at", "decided_at", "tool", "approver", "source", "status"]
        ),
        json!([
            "2026-10-19T10:00:00+08:00",
            "2026-10-19T10:05:00+08:00",
            "place_paper_order",
            "me",
            "mcp",
            "filled"
        ])
    );
}

#[tokio::test]
async fn a_request_that_was_declined_withdrawn_or_left_cannot_be_approved() {
    let rig = with_a_price().await;
    let mut orders = Vec::new();
    for _ in 0..10 {
        orders.push(rig.propose("buy 100 510300.SH").await);
    }
    assert_refused(&rig.propose("buy 100 510300.SH").await, "quota_exceeded", "10 笔");
    rig.app.orders.reject(&rig.me, &id(&orders[0])).await.unwrap();
    rig.call("cancel_paper_order", json!({"order_id": orders[1]["order_id"]})).await;
    for (order, time) in orders[2..5].iter().zip(["10:01", "10:02", "10:29:59"]) {
        rig.move_to(&format!("10-19 {time}"));
        rig.approve(order).await.unwrap();
    }
    rig.move_to("10-19 10:30");
    for (order, code) in [(0, Code::Conflict), (1, Code::Conflict), (5, Code::Expired)] {
        assert_eq!(rig.approve(&orders[order]).await.unwrap_err().code, code);
    }
    assert_eq!(rig.app.orders.pending_orders(None).await.unwrap(), []);
    let record = json!(rig.app.orders.order_statistics(&rig.me.user).await.unwrap()[0]);
    assert_eq!(
        pick(
            &record,
            [
                "proposed",
                "approved",
                "declined",
                "unanswered",
                "approval_rate",
                "median_seconds_to_approve"
            ]
        ),
        json!([10, 3, 1, 5, 75, 120])
    );
}

#[tokio::test]
async fn a_standing_approval_is_capped_and_belongs_to_one_token() {
    let mut rig = with_a_price().await;
    let standing = StandingApproval {
        by: rig.me.clone(),
        until: at("2026-10-21 00:00"),
        currency: Currency::Cny,
        order_max: 1_000.into(),
        day_max: 1_500.into(),
    };
    let name = "agent".parse().unwrap();
    rig.app.orders.set_standing(&rig.me, &name, Some(standing)).await.unwrap();
    rig.show("BTC-USDT", "65000", "65000");
    for (time, order, status) in [
        ("19", "buy 300 510300.SH", "pending_approval"),
        ("19", "buy 200 510300.SH", "filled"),
        ("19", "buy 200 510300.SH", "pending_approval"),
        ("19", "buy 0.001 BTC-USDT", "pending_approval"),
        ("19", "buy 100 510300.SH", "filled"),
        ("21", "buy 100 510300.SH", "pending_approval"),
        ("20", "buy 200 510300.SH", "filled"),
    ] {
        rig.move_to(&format!("10-{time} 10:00"));
        let placed = rig.propose(order).await;
        assert_eq!(
            pick(&placed, ["status", "standing_approval"]),
            json!([status, status == "filled"]),
            "{time} {order}"
        );
    }
    rig.app.access.revoke_token(&name).await.unwrap();
    rig.token = rig.token_for("agent", "me").await;
    assert_eq!(rig.propose("buy 100 510300.SH").await["status"], "pending_approval");
}

#[tokio::test]
async fn a_member_reaches_only_their_own_orders_and_switches() {
    let rig = with_a_price().await;
    let their_agent =
        rig.app.access.authenticate(&rig.token_for("theirs", "member").await).await.unwrap();
    let member = Actor { user: "member".parse().unwrap(), via: Via::Console };
    let mine = rig.propose("buy 100 510300.SH").await;
    for tool in ["get_order", "cancel_paper_order"] {
        let reply = rig.call_as(&their_agent, tool, json!({"order_id": mine["order_id"]})).await;
        assert_eq!(reply["error_code"], "not_found");
    }
    assert_eq!(
        rig.app.orders.approve(&member, &id(&mine)).await.unwrap_err().code,
        Code::Forbidden
    );
    let theirs = rig.call_as(&their_agent, "place_paper_order", terms("buy 100 510300.SH")).await;
    assert_eq!(
        rig.app.orders.approve(&member, &id(&theirs)).await.unwrap().status,
        OrderStatus::Filled
    );

    let own = Some(&member.user);
    let throws = async |by, switch, user| rig.app.orders.throw(by, switch, user, "").await.is_ok();
    assert!(!throws(&member, Switch::Halt, None).await);
    assert!(throws(&member, Switch::Halt, own).await && throws(&member, Switch::Resume, own).await);
    assert!(throws(&member, Switch::Halt, own).await && throws(&rig.me, Switch::Halt, own).await);
    assert!(!throws(&member, Switch::Resume, own).await, "the owner's halt is the owner's to lift");
    assert_eq!(rig.approve(&mine).await.unwrap().status, OrderStatus::Filled);
    assert_eq!(rig.throw(Switch::Resume).await.left[0].what, "对 member 的开关");
}
