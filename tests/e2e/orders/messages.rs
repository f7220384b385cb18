//! What an order's messages say, and what the order says of them.

use panqian_messages::delivery::PostOutcome;
use panqian_service::access::users::Settings;
use serde_json::{Value, json};

use super::rig::{Rig, id, page_of, terms};
use crate::support::Home;

/// Proposes, approves and recalls a live order with a caution. Returns it, and what reached the phone.
async fn propose_approve_and_recall(rig: &Rig) -> (Value, Vec<String>) {
    let order = rig.call("place_live_order", terms("buy 200 600036.SH 39.00")).await;
    let mut messages = rig.messages().await;
    rig.approve(&order).await.unwrap();
    messages.extend(rig.messages().await);
    rig.call("cancel_live_order", json!({"order_id": order["order_id"]})).await;
    messages.extend(rig.messages().await);
    (order, messages)
}

/// As `request: sent`.
async fn states(rig: &Rig, order: &Value) -> Vec<String> {
    let read = rig.again(order).await;
    let messages = read["messages"].as_array().expect("the order lists its messages");
    let state = |it: &Value| format!("{}: {}", it["kind"], it["state"]).replace('"', "");
    messages.iter().map(state).collect()
}

#[tokio::test]
async fn where_amounts_are_off_a_message_has_the_id_and_the_link_and_no_figure() {
    let rig = Rig::gone_live().await;
    rig.app.access.set_console_url(&"https://panqian.example".parse().unwrap()).await.unwrap();
    let (order, messages) = propose_approve_and_recall(&rig).await;
    assert_eq!(messages.len(), 3, "{messages:?}");
    let order_id = id(&order).to_string();
    for message in messages {
        let link = format!("https://panqian.example/console/orders/{order_id}");
        assert!(message.contains(&link), "{message}");
        let rest = message.replace(&link, "");
        assert!(rest.contains(&order_id), "{message}");
        let rest = rest.replace(&order_id, "");
        for telling in ["200", "7,805", "39.00", "600036", "招商银行", "元", "--"] {
            assert!(!rest.contains(telling), "{telling}: {message}");
        }
    }
}

#[tokio::test]
async fn an_orders_messages_go_while_pushes_are_off() {
    let rig = Rig::gone_live().await;
    let off = Settings { push_enabled: Some(false), ..Settings::default() };
    rig.app.access.set_user(&rig.me.user, off).await.unwrap();
    let (order, messages) = propose_approve_and_recall(&rig).await;
    assert_eq!(messages.len(), 3, "{messages:?}");
    assert_eq!(states(&rig, &order).await, ["request: sent", "ticket: sent", "recall: sent"]);
    let page = rig.browser("me").await.get(&page_of(&order)).await;
    assert_eq!(page.html.matches("已送达").count(), 3, "{}", page.html);
}

#[tokio::test]
async fn an_order_says_which_of_its_messages_did_not_arrive() {
    let rig = Rig::gone_live().await;
    let order = rig.call("place_live_order", terms("buy 200 600036.SH 42.00")).await;
    assert_eq!(states(&rig, &order).await, ["request: pending"]);
    rig.messages().await;

    *rig.outside.mishap.get() = Some(PostOutcome::Unknown);
    rig.approve(&order).await.unwrap();
    rig.messages().await;
    *rig.outside.mishap.get() = Some(PostOutcome::Failed);
    rig.call("cancel_live_order", json!({"order_id": order["order_id"]})).await;
    rig.messages().await;

    let expected = ["request: sent", "ticket: unknown", "recall: not_sent"];
    assert_eq!(states(&rig, &order).await, expected);
    assert!(rig.again(&order).await["summary"].as_str().unwrap().contains("撤回通知：没有送达"));
    let page = rig.browser("me").await.get(&page_of(&order)).await;
    page.shows(&["已送达", "不确定是否送达", "没有送达"]).hides(&["通知本人"]);
}

#[test]
fn with_no_channel_an_order_says_that_nobody_was_told() {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set me");
    let propose = r#"call place_paper_order {"symbol":"510300.SH","side":"buy","quantity":100}"#;
    let proposed = id(&home.json(propose));
    assert!(home.ok(&format!("order show {proposed}")).contains("批准请求：没有推送渠道，未发送"));
    let shown = home.json(&format!("order show {proposed}"));
    assert_eq!(shown["messages"], json!([{"kind": "request", "state": "no_channel"}]));

    let own = id(&home.json("order place buy 510300.SH 100"));
    assert_eq!(home.json(&format!("order show {own}"))["messages"], json!([]), "nobody is asked");
}
