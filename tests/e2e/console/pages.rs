//! What each page shows, and what its forms do.

use panqian_domain::quote::Source;
use panqian_domain::time::{date, time};
use panqian_domain::user::RiskLevel;
use panqian_messages::delivery::DeliveryState;
use serde_json::Value;

use super::browser::Browser;
use crate::support::{Answer, Home, Mood, World, symbol};

async fn signed_in() -> (World, Browser) {
    let world = World::at("2026-08-03 08:00").await;
    world.join("me", "robot-key", &["600519.SH"]).await;
    let browser = Browser::in_world(&world, "me").await;
    (world, browser)
}

#[tokio::test]
async fn the_briefing_and_a_symbol_show_what_the_tools_answer() {
    let mut home = Home::new();
    home.ok("user set me --positions 茅台");
    let server = home.serve();
    let browser = Browser::of(&home, "me").await;
    let signal =
        |home: &Home| -> Value { home.json(r#"call get_symbol_signal {"symbol":"茅台"}"#) };
    let today = signal(&home);
    let (score, close) =
        (format!("<b>{}</b>", today["score"]), format!("{:.2}", today["close"].as_f64().unwrap()));
    let briefing = browser.get("").await;
    briefing.shows(&[
        "示例数据",
        "数据截至 2026-07-31 收盘",
        "贵州茅台",
        &score,
        &close,
        "操作建议",
        "不构成投资建议",
    ]);
    assert_eq!(briefing.html.matches("<h2>组合信号").count(), 1);

    browser.get("/symbol?q=平安").await.shows(&["中国平安", "平安银行"]);
    let page = browser.get("/symbol?q=茅台&days=365").await;
    page.shows(&["前复权", "candles up", today["reasons"]["trend"].as_str().unwrap()]);
    drop(server);

    // The latest turn in the history is what the tool said after that day's close.
    let turn = page.html.split_once("历史评分").unwrap().1.split_once("<dt>").unwrap().1;
    home.now = format!("{} 18:00", &turn[..10]).leak();
    assert!(turn[10..].starts_with(&format!("</dt><dd>{} 分", signal(&home)["score"])), "{turn}");
}

#[tokio::test]
async fn with_the_market_down_old_prices_are_dated_and_none_is_made_up() {
    let (world, browser) = signed_in().await;
    world.upstream.set(&[Source::Tencent, Source::Sina, Source::Eastmoney], Mood::Down);

    world.move_to("2026-08-04 08:00");
    browser.get("").await.shows(&["数据滞后", "2026-07-31"]);
    browser.get("/symbol?q=600036.SH").await.shows(&["暂无报价"]).hides(&["class=\"hero\""]);
}

#[tokio::test]
async fn preferences_and_alerts_are_saved_or_refused_with_the_cause() {
    let (world, browser) = signed_in().await;
    let settings = [("risk", "5"), ("time", "08:15"), ("push", "on"), ("closing", "on")];
    browser.submit("/preferences", "/preferences", &settings).await.shows(&["已保存"]);
    browser.get("/preferences").await.hides(&["已保存"]);
    browser.submit("/preferences", "/preferences", &[("risk", "9")]).await.shows(&["风险等级应为"]);
    browser.submit("/preferences", "/watch", &[("id", "宁德时代，510300.SH")]).await;
    browser.submit("/preferences", "/unwatch", &[("id", "600519.SH")]).await;

    let alert = |value| [("symbol", "茅台"), ("condition", "below"), ("value", value)];
    browser.submit("/alerts", "/alerts", &alert("")).await.shows(&["请填写"]);
    browser
        .submit("/alerts", "/alerts", &alert("１２００.５"))
        .await
        .shows(&["价格跌到 1200.50 或以下"]);
    browser
        .submit("/alerts", "/alerts/remove", &[("id", "600519.SH-below-1200.5")])
        .await
        .shows(&["还没有提醒"]);

    let profile = world.app.access.profiles().await.unwrap().remove(0);
    let schedule = profile.schedule;
    assert_eq!(
        (profile.risk_level, schedule.preferred_time),
        (RiskLevel::Aggressive, time(8, 15, 0, 0))
    );
    assert_eq!(
        [schedule.push_enabled, schedule.afternoon_report, schedule.closing_report],
        [true, false, true]
    );
    assert_eq!(profile.positions, ["300750.SZ", "510300.SH"].map(symbol));
}

#[tokio::test]
async fn a_channel_is_tested_added_and_removed_and_its_address_never_shown() {
    let (world, browser) = signed_in().await;
    let id = browser.get("/channels").await.hides(&["robot-key"]).field("id");
    let test = async || browser.submit("/channels", "/channels/test", &[("id", &id)]).await;
    test().await.shows(&["渠道已接收"]);
    assert!(world.robot.texts()[0].contains("测试消息"));
    world.robot.answer(Answer::Refuse(200, r#"{"errcode":93000,"errmsg":"<b>bad robot-key</b>"}"#));
    test().await.shows(&["没有发出去", "93000", "&lt;b&gt;bad"]).hides(&["robot-key"]);
    test().await;
    test().await.shows(&["太频繁"]);
    assert_eq!(world.robot.requests(), 3);

    let add = async |kind, address: &str| {
        browser.submit("/channels", "/channels", &[("kind", kind), ("address", address)]).await
    };
    let robot = world.robot.channel("webhook", "other").replace("webhook:", "");
    for local in [
        robot.replace("http:", "https:"),
        robot.replace("http://127.0.0.1", "https://localhost."),
        robot,
    ] {
        add("webhook", &local).await.shows(&["只能添加公网域名"]);
    }
    browser
        .submit("/channels", "/channels/remove", &[("id", &id)])
        .await
        .shows(&["还没有推送渠道"]);
    add("serverchan", "SCT1secret").await.shows(&["已添加"]).hides(&["SCT1secret"]);
    assert!(!format!("{:?}", world.table.scan().await.unwrap()).contains("SCT1secret"));
}

#[tokio::test]
async fn a_failed_delivery_shows_its_evidence_and_is_resent_once() {
    let (world, browser) = signed_in().await;

    world.robot.answer(Answer::Refuse(200, r#"{"errcode":93000}"#));
    world.tick_at("2026-08-03 08:42").await;
    world.app.audits.reconcile(date(2026, 8, 3)).await.unwrap();

    let path = "/delivery?day=2026-08-03&kind=morning";
    assert!(browser.get("/deliveries").await.shows(&["发送失败"]).links().contains(&path.into()));
    assert!(
        browser
            .get("/reconcile")
            .await
            .shows(&["me 的盘前早报发送失败"])
            .links()
            .contains(&path.into())
    );
    browser.get(path).await.shows(&["errcode 93000", "收盘 10.06", "<b>10.06</b>"]);

    world.robot.answer(Answer::Accept);
    let resend = [("day", "2026-08-03"), ("kind", "morning"), ("remedy", "missing")];
    browser.submit(path, "/delivery", &resend).await.shows(&["已补发 1 条"]);
    browser.submit("/sessions", "/delivery", &resend).await.shows(&["没有发出消息"]);
    assert_eq!(
        (world.robot.texts().len(), world.states("2026-08-03").await[0]),
        (1, DeliveryState::Sent)
    );
}

#[tokio::test]
async fn a_token_shows_its_calls_and_can_be_revoked() {
    let home = Home::new();
    home.ok("user set me");
    let token = home.ok("token create agent --scope read");
    let (_server, url) = home.serve();
    let call = crate::mcp::call("get_quote", serde_json::json!({"symbols": ["<i>"]}));
    let status = async || crate::mcp::send(reqwest::Method::POST, &url, &token, &call).await.0;
    assert_eq!(status().await, 200);

    let browser = Browser::of(&home, "me").await;
    browser.get("/tokens").await.shows(&["agent", "近 1 次失败 1 次"]);
    browser.get("/token?id=agent").await.shows(&["get_quote", "&lt;i&gt;"]).hides(&[&token, "<i>"]);
    browser
        .submit("/token?id=agent", "/token/revoke", &[("id", "agent"), ("confirmed", "on")])
        .await
        .shows(&["已撤销"]);
    assert_eq!(status().await, 401);
}

#[tokio::test]
async fn a_backtests_report_is_its_users_alone() {
    let home = Home::new();
    home.ok("user set me");
    home.ok("user set member");
    let ran = home.ok("backtest 510300 --entry C>MA(C,20) --exit C<MA(C,20) --from 2026-01-01");
    let _server = home.serve();
    let (mine, theirs) = (Browser::of(&home, "me").await, Browser::of(&home, "member").await);
    let report = mine.get("/backtests").await.links().pop().unwrap();
    let page = mine.get(&report).await;
    let (_, gain) =
        page.shows(&["C&lt;MA(C,20)", "资产曲线"]).html.split_once("总收益</dt>").unwrap();
    assert!(ran.contains(gain.split(['>', '<']).nth(2).unwrap()), "{ran}");
    page.hides(&["<style", " style="]);
    assert_eq!(theirs.get(&report).await.status, 404);
}

#[tokio::test]
async fn a_live_order_becomes_a_ticket_whose_fill_reaches_the_portfolio() {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set 妈妈");
    let _server = home.serve();
    let browser = Browser::of(&home, "妈妈").await;
    browser.import("代码,名称,份额,成本价\n600519.SH,贵州茅台,100,50\n".as_bytes()).await;
    home.ok("portfolio cash 100000");
    home.ok("live on --order-max 5000");
    let price =
        home.json(r#"call get_quote {"symbols":["510300.SH"]}"#)["quotes"][0]["price"].to_string();
    let terms = format!(
        r#"{{"symbol":"510300.SH","side":"buy","quantity":500,"limit_price":{price},"client_order_id":"a"}}"#
    );
    let id = home.json(&format!("call place_live_order {terms}"))["order_id"]
        .as_str()
        .unwrap()
        .to_owned();

    let page = browser
        .get("/orders")
        .await
        .links()
        .into_iter()
        .find(|link| link.starts_with("/orders/"))
        .unwrap();
    assert!(page.is_ascii(), "{page}");
    browser.submit(&page, "/orders/approve", &[("id", &id)]).await.shows(&[
        "实盘",
        "待录入",
        "尚未成交",
    ]);
    browser.submit(&page, "/orders/close", &[("id", &id)]).await.shows(&["请先勾选确认"]);
    let fill = |shares| [("id", &*id), ("price", &price), ("shares", shares)];
    browser.submit(&page, "/orders/fill", &fill("三百")).await.shows(&["成交数量应为数字"]);
    browser.submit(&page, "/orders/fill", &fill("300")).await.shows(&["已登记成交", "300 份 ×"]);
    browser.get("/portfolio").await.shows(&["510300.SH · 300 份"]);
}
