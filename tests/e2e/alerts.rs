//! Alerts, from `set_alert` to the channel.

use panqian_service::operate::reconcile::Fault;
use serde_json::{Value, json};

use crate::support::{Home, Payout, Robot, Shared, World, at, symbol, until};

async fn with_user() -> World {
    let world = World::at("2026-03-09 09:35").await;
    world.join("me", "KEY", &[]).await;
    world.upstream.close("600519.SH", "2026-03-06", 10.0);
    world
}

async fn add(world: &World, condition: &str, value: Value) -> Value {
    world
        .call(
            "set_alert",
            json!({"action": "add", "symbol": "茅台", "condition": condition, "value": value}),
        )
        .await
}

/// How many messages a tick at `now` sends, with the day's price at `price`.
async fn sent_at(world: &World, now: &str, price: f64) -> usize {
    world.upstream.close("600519.SH", &now[..10], price);
    world.tick_at(now).await.sent
}

#[tokio::test]
async fn a_price_alert_fires_once_a_crossing_and_day() {
    let world = with_user().await;
    add(&world, "above", json!("10.3")).await;
    assert_eq!(sent_at(&world, "2026-03-09 09:41", 10.29).await, 0);
    assert_eq!(sent_at(&world, "2026-03-09 10:00", 10.3).await, 1);
    assert_eq!(sent_at(&world, "2026-03-09 10:10", 10.1).await, 0);
    assert_eq!(sent_at(&world, "2026-03-09 10:20", 10.4).await, 0, "once a day");
    assert_eq!(sent_at(&world, "2026-03-10 10:00", 10.5).await, 0, "it has stayed above");
    assert_eq!(sent_at(&world, "2026-03-11 10:00", 10.2).await, 0);
    assert_eq!(sent_at(&world, "2026-03-12 10:00", 10.6).await, 1);

    let text = &world.robot.texts()[0];
    assert!(
        text.contains("价格涨到 10.30 或以上")
            && text.contains("现价 10.30（+3.00%） 2026-03-09 10:00"),
        "{text}"
    );
    assert_eq!(
        world.app.audits.reconcile(at("2026-03-09 22:00").date()).await.unwrap().findings,
        []
    );
}

#[tokio::test]
async fn a_change_of_signal_is_told_after_the_close() {
    let world = with_user().await;
    add(&world, "signal", json!(null)).await;
    assert_eq!(sent_at(&world, "2026-03-09 14:00", 11.0).await, 0);
    assert_eq!(sent_at(&world, "2026-03-09 15:35", 11.0).await, 1);
    assert_eq!(sent_at(&world, "2026-03-10 15:35", 11.1).await, 0);
    assert!(world.robot.texts()[0].contains("偏强"));
}

#[tokio::test]
async fn a_day_has_ten_alerts_at_most() {
    let world = with_user().await;
    for tenths in 1..=15 {
        add(&world, "move", json!(f64::from(tenths) / 10.0)).await;
    }
    assert_eq!(
        sent_at(&world, "2026-03-09 10:00", 9.5).await
            + sent_at(&world, "2026-03-09 10:10", 9.5).await,
        10
    );
}

#[tokio::test]
async fn alerts_are_listed_and_removed_and_a_bad_one_is_refused() {
    let world = with_user().await;
    add(&world, "below", json!(9)).await;
    let id = add(&world, "below", json!(9.0)).await["alerts"][0]["alert_id"].take();
    assert_eq!(
        world.call("set_alert", json!({"action": "list"})).await["alerts"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        world.call("set_alert", json!({"action": "remove", "alert_id": id})).await["alerts"],
        json!([])
    );

    assert_eq!(add(&world, "above", json!("")).await["message"], "这个操作需要参数 value");
    assert_eq!(add(&world, "move", json!(0.05)).await["error_code"], "invalid_argument");
    world.upstream.facts.get().unknown.push(symbol("605999.SH"));
    let mistyped = json!({"action": "add", "symbol": "605999", "condition": "signal"});
    assert_eq!(world.call("set_alert", mistyped).await["error_code"], "no_data");
}

#[tokio::test]
async fn a_level_that_a_dividend_crosses_is_told() {
    let (mut home, folder, robot) = (
        Home::new(),
        tempfile::tempdir().unwrap(),
        Robot::start(Shared::new(at("2026-07-10 10:00"))).await,
    );
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "600036.SH.csv",
        "date,open,high,low,close\n2026-07-09,37.55,37.55,37.55,37.55\n2026-07-10,36.61,36.61,36.61,36.61",
    );
    write(
        "actions.csv",
        "symbol,ex_date,cash_per_share,new_shares_per_share\n600036.SH,2026-07-10,1,0",
    );
    (home.market, home.now) = (folder.path().to_owned(), "2026-07-10 10:00");
    home.ok(&format!("user set me --channel {}", robot.channel("wecom", "KEY")));
    home.ok(
        r#"call set_alert {"action":"add","symbol":"600036.SH","condition":"below","value":37}"#,
    );
    let _server = home.serve();
    until(|| robot.texts().iter().any(|text| text.contains("价格跌到 37.00"))).await;
}

/// A tick each minute from `from` to `to`. Returns the minutes at which something was sent.
async fn run_clock(world: &World, from: &str, to: &str) -> Vec<String> {
    let (mut now, mut sent_at) = (at(from), Vec::new());
    while now <= at(to) {
        let minute = now.to_minute().to_string();
        if world.tick_at(&minute).await.sent > 0 {
            sent_at.push(minute[11..].to_owned());
        }
        now = now.plus(60);
    }
    sent_at
}

/// Trades of 茅台 on Monday the 9th, from `09:30 10.0, 09:52 10.35`.
fn trade(world: &World, trades: &str) {
    for (time, price) in trades.split(", ").map(|trade| trade.split_once(' ').unwrap()) {
        world.upstream.trade("600519.SH", &format!("2026-03-09 {time}"), price.parse().unwrap());
    }
}

#[tokio::test]
async fn alerts_fire_as_the_price_moves_and_on_a_spike_between_two_looks() {
    let world = with_user().await;
    trade(&world, "09:30 10.0, 09:42 10.35, 09:43 10.1, 09:48 9.75, 09:56 9.45, 09:57 9.9");
    for (condition, value) in [("above", 10.3), ("above", 10.4), ("below", 9.8), ("move", 5.0)] {
        add(&world, condition, json!(value)).await;
    }
    // A quote is kept for five minutes.
    let sent_at = run_clock(&world, "2026-03-09 09:35", "2026-03-09 10:06").await;
    assert_eq!(sent_at, ["09:45", "09:50", "10:00"]);

    let expected = [
        ["价格涨到 10.30 或以上", "现价 10.10", "今日最高 10.35"],
        ["价格跌到 9.80 或以下", "现价 9.75", "09:50"],
        ["当日涨跌幅达到 5%", "现价 9.90", "今日最低 9.45"],
    ];
    let texts = world.robot.texts();
    assert_eq!(texts.len(), expected.len());
    for (text, expected) in texts.iter().zip(expected) {
        assert!(expected.iter().all(|words| text.contains(words)), "{text}");
    }
    assert_eq!(
        world.app.audits.reconcile(at("2026-03-09 22:00").date()).await.unwrap().findings,
        []
    );
}

#[tokio::test]
async fn a_high_from_before_an_alert_was_set_does_not_fire_it_and_a_later_one_does() {
    let world = with_user().await;
    trade(&world, "09:30 10.0, 09:36 10.5, 09:37 10.1, 09:51 10.6, 09:52 10.1");
    // This leaves a quote from before the first spike in the cache.
    world.call("get_quote", json!({"symbols": "茅台"})).await;
    world.move_to("2026-03-09 09:38");
    add(&world, "above", json!(10.3)).await;
    assert_eq!(run_clock(&world, "2026-03-09 09:38", "2026-03-09 09:56").await, ["09:55"]);
}

#[tokio::test]
async fn a_level_follows_a_split_once_and_its_owner_is_told() {
    let world = World::at("2026-07-01 10:00").await;
    world.join("me", "KEY", &[]).await;
    world.upstream.go_ex("512480.SH", Payout::split("2026-07-03", 2.0));
    let below = json!({"action": "add", "symbol": "512480", "condition": "below", "value": 9.6});
    world.call("set_alert", below).await;

    assert_eq!(run_clock(&world, "2026-07-03 10:00", "2026-07-03 10:06").await, ["10:00"]);
    assert_eq!(world.tick_at("2026-07-06 10:00").await.sent, 0);
    let moved = "价格跌到 4.800 或以下（除权前设为 9.600）";
    let [notice] = &world.robot.texts()[..] else { panic!("{:?}", world.robot.texts()) };
    assert!(notice.contains(moved) && !notice.contains("已触发"), "{notice}");
    let listed = world.call("set_alert", json!({"action": "list"})).await;
    assert_eq!(listed["alerts"][0]["condition"], moved);

    world.upstream.trade("512480.SH", "2026-07-06 10:08", 4.79);
    assert_eq!(world.tick_at("2026-07-06 10:10").await.sent, 1);
    assert!(world.robot.texts()[1].contains(&format!("已触发：{moved}")));
    let findings =
        world.app.audits.reconcile(at("2026-07-03 22:00").date()).await.unwrap().findings;
    assert!(findings.iter().all(|finding| finding.fault != Fault::Mismatch), "{findings:?}");
}

#[tokio::test]
async fn a_level_follows_bonus_shares_that_no_tick_saw_and_one_set_after_them_stays() {
    let world = World::at("2026-03-09 10:00").await;
    world.join("me", "KEY", &[]).await;
    let bonus = Payout { new_shares: 0.25, ..Payout::cash("2026-03-10", 0.1) };
    world.upstream.go_ex("600519.SH", bonus);
    add(&world, "above", json!(11)).await;
    world.move_to("2026-03-10 10:00");
    add(&world, "below", json!(7)).await;

    assert_eq!(world.tick_at("2026-03-12 10:00").await.sent, 1);
    let listed = world.call("set_alert", json!({"action": "list"})).await;
    assert_eq!(
        [0, 1].map(|index| &listed["alerts"][index]["alert_id"]),
        ["600519.SH-below-7", "600519.SH-above-8.8"]
    );
}
