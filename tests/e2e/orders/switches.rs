//! The four switches, each from the same account, and their drill.

use panqian_books::orders::{Switch, Tier};
use panqian_domain::refusal::Code;
use panqian_service::access::tokens::{Grant, Scope};
use panqian_service::orders::LimitChange;
use serde_json::{Value, json};

use super::rig::{Rig, assert_refused, pick, terms};
use crate::support::{Home, symbol};

/// 20,000 in cash, an open purchase, a pending one, and three holdings of which one can be sold.
async fn account() -> (Rig, Value, Value) {
    let rig = Rig::with_cash("93771.32").await;
    rig.show("600036.SH", "41.50", "41.50");
    rig.show("300750.SZ", "250", "250");
    rig.trade("buy 900 600036.SH").await;
    rig.trade("buy 100 300750.SZ").await;
    rig.move_to("10-20 10:00");
    rig.show("600036.SH", "41.50", "42.00");
    rig.show("000001.SZ", "11.35", "11.40");
    rig.show("510300.SH", "4.520", "4.500");
    rig.trade("buy 1000 000001.SZ").await;
    let (open, pending) =
        (rig.trade("buy 1000 510300.SH 4.400").await, rig.propose("buy 100 510300.SH").await);
    rig.show("300750.SZ", "250", "200");
    assert_eq!(
        pick(&rig.account().await["balances"][0], ["cash", "available"]),
        json!([20000, 15595])
    );
    (rig, open, pending)
}

#[tokio::test]
async fn halt_refuses_orders_and_approvals_and_leaves_the_rest() {
    let (rig, open, pending) = account().await;
    assert!(rig.throw(Switch::Halt).await.left[0].what.contains("510300.SH 1000 份"));
    assert_refused(&rig.propose("buy 100 510300.SH").await, "halted", "panqian switch resume");
    assert_eq!(rig.approve(&pending).await.unwrap_err().code, Code::Halted);
    assert_eq!(
        (rig.again(&open).await["status"].take(), rig.account().await["halted"].take()),
        (json!("open"), json!(true))
    );
    assert_eq!(
        rig.call("cancel_paper_order", json!({"order_id": open["order_id"]})).await["status"],
        "cancelled"
    );
    rig.throw(Switch::Resume).await;
    assert!(rig.approve(&pending).await.unwrap().fill.is_some());
}

#[tokio::test]
async fn cancel_frees_the_cash_and_needs_no_market() {
    let (rig, open, pending) = account().await;
    rig.outside.screen.get().clear();
    let outcome = rig.throw(Switch::Cancel).await;
    assert_eq!((outcome.cancelled.len(), outcome.withdrawn.len()), (1, 1));
    for order in [open, pending] {
        assert_eq!(rig.again(&order).await["status"], "cancelled");
    }
    assert_eq!(
        pick(&rig.account().await["balances"][0], ["available", "total"]),
        json!([20000, null])
    );
    assert_eq!(rig.throw(Switch::Cancel).await.cancelled, []);
}

#[tokio::test]
async fn flatten_passes_a_halt_and_the_limits_but_not_the_rules() {
    let (rig, ..) = account().await;
    let tight =
        LimitChange { order_max: Some(100.into()), orders_a_day: Some(1), ..Default::default() };
    rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Paper, tight).await.unwrap();
    rig.throw(Switch::Halt).await;
    let report = rig.throw(Switch::Flatten).await.lines(Switch::Flatten).join("\n");
    for words in [
        "尚未清仓：撤销了 1 笔挂单，撤回了 1 笔待批准的委托，卖出了 1 只",
        "收入 37,771.27 元（已计费用 28.73）",
        "000001.SZ 1000 股：1000 股为当日买入",
        "300750.SZ 100 股：跌停，没有买盘",
    ] {
        assert!(report.contains(words), "{words}: {report}");
    }
    assert_eq!(rig.account().await["cash"], 57771.27);

    rig.move_to("10-20 20:00");
    rig.alter("300750.SZ", |shown| shown.is_suspended = true);
    let left = rig.throw(Switch::Flatten).await.left;
    assert!(left[0].why.contains("等待开盘") && left[1].why.contains("停牌"), "{left:?}");
    rig.move_to("10-21 09:30");
    rig.tick().await;
    rig.outside.screen.get().remove(&symbol("300750.SZ"));
    let left = rig.throw(Switch::Flatten).await.left;
    assert!(left.len() == 1 && left[0].why.contains("行情源不可用"), "{left:?}");
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn disconnect_stops_tokens_even_in_the_middle_of_a_call() {
    let (rig, open, _) = account().await;
    let already_in = rig.agent().await;
    rig.throw(Switch::Disconnect).await;
    assert_eq!(rig.app.access.authenticate(&rig.token).await.unwrap_err().code, Code::Unauthorized);
    for (tool, arguments) in [
        ("place_paper_order", terms("buy 100 510300.SH")),
        ("cancel_paper_order", json!({"order_id": open["order_id"]})),
    ] {
        assert_refused(&rig.call_as(&already_in, tool, arguments).await, "unauthorized", "断开");
    }
    assert_eq!(rig.account().await["cash"], 20000);
    rig.throw(Switch::Resume).await;
    assert_eq!(rig.again(&open).await["status"], "open");
}

#[tokio::test]
async fn disconnecting_one_user_shuts_a_delegate_out_of_that_user_alone() {
    const LINKED: &str = "6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42";
    let (rig, member) = (Rig::new().await, "member".parse().unwrap());
    let theirs = rig.token_for("theirs", "member").await;
    rig.app.access.link(&member, LINKED, false).await.unwrap();
    let grant = rig.agent().await.grant().unwrap().clone();
    let grant = Grant {
        name: "dify".parse().unwrap(),
        scopes: [Scope::Read].into(),
        allow: [].into(),
        delegate: true,
        ..grant
    };
    let dify = rig.app.access.create_token(grant).await.unwrap();
    rig.app.orders.throw(&rig.me, Switch::Disconnect, Some(&member), "").await.unwrap();
    rig.throw(Switch::Disconnect).await;
    rig.throw(Switch::Resume).await;
    assert!(
        rig.app.access.authenticate(&theirs).await.is_err(),
        "everyone's resume leaves theirs on"
    );
    let dify = rig.app.access.authenticate(&dify).await.unwrap();
    assert_eq!(
        rig.call_as(&dify, "get_profile", json!({"user_id": LINKED})).await["error_code"],
        "unauthorized"
    );
    assert_eq!(rig.call_as(&dify, "get_profile", json!({"user_id": "someone"})).await["ok"], true);
}

#[tokio::test]
async fn the_owner_is_reminded_a_month_after_the_first_order_and_then_weekly() {
    let rig = Rig::with_cash("1000").await;
    for (day, reminders) in [("11-17", 0), ("11-18", 1), ("11-19", 0), ("11-25", 1)] {
        rig.move_to(&format!("{day} 10:00"));
        rig.tick().await;
        assert_eq!(
            rig.messages().await.iter().filter(|text| text.contains("panqian drill")).count(),
            reminders,
            "{day}"
        );
    }
}

#[test]
fn a_switch_outlives_its_process_and_a_drill_touches_nothing() {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set me");
    let propose = r#"call place_paper_order {"symbol":"510300.SH","side":"buy","quantity":100}"#;
    let id = home.json(propose)["order_id"].as_str().unwrap().to_owned();
    assert_eq!(home.run("switch halt").code, Some(1), "the prompt got no answer");
    home.ok("switch halt --why 行情异常 --yes");
    assert_eq!(home.json(propose)["error_code"], "halted");
    assert_eq!(home.json(&format!("approval approve {id}"))["error_code"], "halted");
    assert!(home.ok("switch log").contains("行情异常"));

    assert_eq!(home.ok("drill").matches("passed").count(), 4);
    let status = home.ok("switch status");
    assert!(
        status.contains("Halted for everyone")
            && status.contains("Last drill: 2026-08-03 10:00, passed"),
        "{status}"
    );
    assert_eq!(home.json("approval list")["orders"][0]["order_id"], id);
    home.ok("switch resume --yes");
    assert_eq!(home.json(&format!("approval approve {id}"))["status"], "filled");
    assert_eq!(home.json("switch flatten --yes")["flat"], false);
    assert_eq!(home.run("paper open --cash 5000").code, Some(1));
    home.ok("paper open --cash 5000 --reset");
    assert_eq!(pick(&home.json("call get_paper_account"), ["cash", "holdings"]), json!([5000, []]));
    assert!(home.ok("reconcile").contains("findings: 0"));
}
