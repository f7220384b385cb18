//! What holds for every form: it is safe to send twice, it keeps what was typed, and it writes only
//! what was changed.

use serde_json::json;

use super::browser::{Browser, key_of};
use crate::support::{Answer, Home, Robot, Shared, at};

fn with_user() -> Home {
    let home = Home::new();
    home.ok("user set me");
    home
}

#[tokio::test]
async fn a_page_that_is_out_of_date_writes_only_what_was_changed_on_it() {
    let home = with_user();
    let _server = home.serve();
    let browser = Browser::of(&home, "me").await;
    let form = browser.get("/preferences").await.forms("/preferences").remove(0);
    home.ok("user set me --push off --risk 4 --closing on");

    browser.press(&form.with("time", "08:30"), "保存").await.shows(&["已保存"]);
    let settings = || {
        let me = home.json("user list")["users"][0].take();
        json!(["preferred_time", "push_enabled", "risk_level", "closing_report"].map(|it| &me[it]))
    };
    assert_eq!(settings(), json!(["08:30", false, 4, true]));

    let form = browser.get("/preferences").await.forms("/preferences").remove(0);
    browser.press(&form.unticked("closing").with("push", "on"), "保存").await;
    assert_eq!(settings(), json!(["08:30", true, 4, false]));
}

#[tokio::test]
async fn a_refused_form_keeps_what_was_typed_and_the_others_on_its_page_do_not_get_it() {
    let home = with_user();
    let _server = home.serve();
    let browser = Browser::of(&home, "me").await;
    let form = browser.get("/preferences").await.forms("/preferences").remove(0);
    let typed = form.with("risk", "5").with("time", "25:00").unticked("push").with("closing", "on");
    let again = browser.press(&typed, "保存").await.forms("/preferences").remove(0);
    let values = ["risk", "time", "push", "closing"].map(|name| again.value(name));
    assert_eq!(values, [Some("5"), Some("25:00"), None, Some("on")]);
    let page = browser.press(&again.with("time", "08:00"), "保存").await;
    assert_eq!(home.json("user list")["users"][0]["risk_level"], 5);

    let text = r#"茅台，"><b>没有这只"#;
    let page = browser.press(&page.forms("/watch")[0].with("id", text), "添加").await;
    assert_eq!(page.hides(&["<b>没有这只"]).forms("/watch")[0].value("id"), Some(text));
    assert_eq!(browser.get("/preferences").await.forms("/watch")[0].value("id"), Some(""));
}

#[tokio::test]
async fn a_mistyped_price_does_not_reset_a_tickets_quantity() {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set me");
    let _server = home.serve();
    let browser = Browser::of(&home, "me").await;
    browser.import("代码,名称,份额,成本价\n600519.SH,贵州茅台,100,50\n".as_bytes()).await;
    home.ok("portfolio cash 100000");
    home.ok("live on --order-max 5000");
    let quote = home.json(r#"call get_quote {"symbols":["510300.SH"]}"#);
    let price = quote["quotes"][0]["price"].to_string();
    home.ok(&format!("order place buy 510300.SH 500 --live --price {price}"));
    let id = home.json("order list")["orders"][0]["order_id"].take();

    let page = browser.get(&format!("/orders/{}", id.as_str().unwrap())).await;
    let typed = page.forms("/orders/fill")[0].with("shares", "200").with("price", "3..9");
    let again = browser.press(&typed, "登记成交").await.forms("/orders/fill").remove(0);
    browser.press(&again.with("price", &price), "登记成交").await.shows(&["已登记成交"]);
    browser.get("/portfolio").await.shows(&["510300.SH · 200 份"]);
}

#[tokio::test]
async fn a_second_tap_on_sign_in_gets_the_session_that_the_first_started() {
    let home = with_user();
    let _server = home.serve();
    let link = home.ok("console");
    let (browser, path) = (Browser::at(&link), format!("/sign-in?key={}", key_of(&link)));
    let form = browser.get(&path).await.forms("/sign-in").remove(0);
    let strangers = Browser::at(&link).get(&path).await.forms("/sign-in").remove(0);

    // The browser drops the first reply, and its cookie, when the second tap comes.
    Browser::at(&link).press(&form, "登录").await;
    assert_eq!(browser.press(&form, "登录").await.status, 200);
    assert_eq!(Browser::at(&link).press(&strangers, "登录").await.status, 401);
    assert_eq!(home.json("console list")["sessions"].as_array().unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_form_that_is_sent_twice_acts_once_and_answers_both_alike() {
    let (home, robot) = (with_user(), Robot::start(Shared::new(at("2026-08-03 09:20"))).await);
    home.ok(&format!("user set me --positions 茅台 --channel {}", robot.channel("wecom", "k")));
    robot.answer(Answer::Refuse(500, ""));
    home.run("brief --send");
    let _server = home.serve();
    let browser = Browser::of(&home, "me").await;
    browser.import("代码,名称,份额,成本价\n600519.SH,贵州茅台,100,50\n".as_bytes()).await;
    let tap_twice = async |page: &str, action: &str, label: &str| {
        let form = browser.get(page).await.forms(action).remove(0);
        let first = browser.press(&form, label);
        let (_, second) = futures::join!(first, browser.press(&form, label));
        assert_eq!(second.status, 200);
        browser.press(&form, label).await
    };

    tap_twice("/delivery?day=2026-08-03&kind=morning", "/delivery", "没收到").await;
    assert_eq!(robot.requests(), 2);
    robot.answer(Answer::Slowly);
    tap_twice("/channels", "/channels/test", "发测试消息").await.shows(&["渠道已接收"]);
    assert_eq!(robot.requests(), 3);
    tap_twice("/channels", "/channels/remove", "删除").await.shows(&["已删除"]);
    tap_twice("/upload", "/upload/undo", "撤销").await.shows(&["已撤销"]);
}
