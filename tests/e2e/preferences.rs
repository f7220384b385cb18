//! `set_preferences`.

use serde_json::{Value, json};

use crate::support::World;

async fn with_user(positions: &[&str]) -> World {
    let world = World::at("2026-03-08 12:00").await;
    world.join("me", "KEY", positions).await;
    world
}

async fn set(world: &World, arguments: Value) -> Value {
    world.call("set_preferences", arguments).await
}

#[tokio::test]
async fn stopping_holds_until_pushes_are_resumed() {
    let mut world = with_user(&["茅台"]).await;
    set(&world, json!({"push": "off", "risk_level": "", "positions": [""]})).await;
    world.restart();
    assert_eq!(world.tick_at("2026-03-09 08:42").await.sent, 0);
    assert_eq!(world.call("send_briefing", json!({})).await["error_code"], "not_sent");

    world.move_to("2026-03-09 20:00");
    let resumed =
        set(&world, json!({"push": "on", "preferred_time": "9：05", "risk_level": "2.0"})).await;
    assert_eq!(
        json!(["risk_level", "preferred_time", "positions"].map(|key| &resumed[key])),
        json!([2, "09:05", ["600519.SH"]])
    );
    assert_eq!(world.tick_at("2026-03-10 09:04").await.sent, 0);
    assert_eq!(world.tick_at("2026-03-10 09:05").await.sent, 1);
}

#[tokio::test]
async fn what_is_removed_is_looked_for_among_what_is_held() {
    let world = with_user(&["000001.OF", "茅台"]).await;
    let changed =
        set(&world, json!({"remove_positions": "000001", "add_positions": "招行,茅台"})).await;
    assert_eq!(changed["positions"], json!(["600519.SH", "600036.SH"]));
    assert_eq!(
        set(&world, json!({"remove_positions": "宁德时代"})).await["error_code"],
        "not_found"
    );
}

#[tokio::test]
async fn one_bad_setting_refuses_them_all() {
    let world = with_user(&["茅台"]).await;
    let before = world.call("get_profile", json!({})).await;
    for bad in [
        json!({"risk_level": 6}),
        json!({"push": "否"}),
        json!({"preferred_time": "25:00"}),
        json!({"add_positions": "没有这只"}),
    ] {
        let mut arguments = json!({"closing_report": "on"});
        arguments.as_object_mut().unwrap().extend(bad.as_object().unwrap().clone());
        assert_eq!(set(&world, arguments).await["ok"], false, "{bad}");
    }
    assert_eq!(set(&world, json!({})).await["error_code"], "invalid_argument");
    assert_eq!(world.call("get_profile", json!({})).await, before);
}
