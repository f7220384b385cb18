//! Channels, and what a person can do about a message that went wrong.

use serde_json::{Value, json};

use super::browser::Browser;
use crate::support::{Answer, Home, Robot, Shared, World, at, until};

const FRIDAY: &str = "/delivery?day=2026-07-31&kind=morning";
const REFUSED: Answer = Answer::Refuse(200, r#"{"errcode":93000}"#);
const REPLY_LOST: Answer = Answer::Refuse(502, "");
const TOO_FAST: Answer = Answer::Refuse(200, r#"{"errcode":45009}"#);

async fn robot(answer: Answer) -> Robot {
    let robot = Robot::start(Shared::new(at("2026-07-31 09:20"))).await;
    robot.answer(answer);
    robot
}

/// A user with a WeCom channel on each robot, on Friday morning.
fn with_channels(robots: &[&Robot]) -> Home {
    let mut home = Home::new();
    home.now = "2026-07-31 08:00";
    let channels = robots.iter().map(|it| format!(" --channel {}", it.channel("wecom", "k")));
    home.ok(&format!("user set me --positions 茅台{}", channels.collect::<String>()));
    home.now = "2026-07-31 09:20";
    home
}

fn fridays_state(home: &Home) -> Value {
    home.json("push list --date 2026-07-31 --kind morning")["deliveries"][0]["state"].take()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_channel_joins_the_others_and_leaves_only_by_its_name() {
    let robot = robot(Answer::Accept).await;
    let home = with_channels(&[&robot]);
    let kinds = |line: &str| home.json(&format!("user set me {line}"))["channels"].take();
    let feishu = robot.channel("feishu", "k");
    assert_eq!(kinds(&format!("--channel {feishu}")), json!(["wecom", "feishu"]));
    assert_eq!(kinds(&format!("--channel 家庭群={feishu}")), json!(["wecom", "feishu"]));

    let taken = home.run(&format!("user set me --channel 家庭群={}", robot.channel("wecom", "x")));
    assert!(taken.err.contains("已经有名为“家庭群”的渠道"), "{taken:?}");
    let unknown = home.run("user set me --remove-channel SCT1secret");
    assert!(unknown.err.contains("企业微信群、家庭群") && !unknown.err.contains("secret"));
    assert_eq!(kinds("--remove-channel 企业微信群"), json!(["feishu"]));
    let webhook = robot.channel("webhook", "k");
    assert_eq!(kinds(&format!("--channel none --channel {webhook}")), json!(["webhook"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn amounts_go_only_to_a_channel_for_which_they_are_on() {
    let robot = robot(Answer::Accept).await;
    let home = with_channels(&[]);
    let file = home.path().join("holdings.csv");
    std::fs::write(&file, "代码,名称,份额,成本价\n600519.SH,贵州茅台,100,50\n").unwrap();
    home.ok(&format!("import {}", file.display()));
    let [mine, serverchan, pushplus] =
        [("wecom", "mine"), ("serverchan", "a"), ("pushplus", "b#token")]
            .map(|(kind, key)| robot.channel(kind, key));
    home.ok(&format!("user set me --channel {mine} --amounts on"));
    home.ok(&format!("user set me --channel {mine} --channel {serverchan} --channel {pushplus}"));
    home.ok("brief --send");

    let keys = robot.bodies().into_iter().map(|(key, _)| key);
    let mut got: Vec<_> = keys.zip(robot.texts().iter().map(|it| it.contains("总资产"))).collect();
    got.sort();
    assert_eq!(json!(got), json!([["a", false], ["b", false], ["mine", true]]));

    // Nor does a text that was written while they were on leave after they are switched off.
    robot.answer(REFUSED);
    home.run("--now 2026-08-03T09:20:00+08:00 brief --send");
    robot.answer(Answer::Accept);
    home.ok("user set me --amounts 企业微信群=off");
    home.run("--now 2026-08-03T09:30:00+08:00 push retry --unknown");
    assert!(robot.texts().len() > 3 && !robot.texts()[3..].concat().contains("总资产"));
}

#[tokio::test]
async fn a_channel_that_is_added_in_the_console_gets_the_next_briefing() {
    let world = World::at("2026-08-03 08:00").await;
    world.join("me", "first", &["600519.SH"]).await;
    let browser = Browser::in_world(&world, "me").await;
    let form = browser.get("/channels").await.forms("/channels").remove(0);
    let form = form.with("address", "https://robot.example/send?key=second").with("name", "家庭群");
    let page = browser.press(&form, "添加").await;
    let switch = page.forms("/channels/show-amounts").remove(1);
    browser.press(&switch, "打开").await;

    assert_eq!(world.tick_at("2026-08-03 08:42").await.sent, 2);
    assert!(world.robot.bodies().iter().any(|(key, _)| key == "second"));
    let channels = world.app.access.profiles().await.unwrap().remove(0).channels;
    let amounts: Vec<_> = channels.iter().map(|it| (&it.name, it.shows_amounts)).collect();
    assert_eq!(json!(amounts), json!([["企业微信群", false], ["家庭群", true]]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_finding_shows_as_handled_once_it_is_and_a_missed_report_can_be_settled() {
    let robot = robot(REPLY_LOST).await;
    let mut home = with_channels(&[&robot]);
    home.run("brief --send");
    robot.answer(Answer::Accept);
    home.now = "2026-08-05 08:00";
    home.run("reconcile --date 2026-07-31");
    home.run("reconcile --date 2026-08-03");
    let _server = home.serve();
    let browser = Browser::of(&home, "me").await;
    let open = async || browser.get("/reconcile").await.html.matches("1 个问题").count();
    assert_eq!(open().await, 2);

    browser.press(&browser.get(FRIDAY).await.forms("/delivery")[0], "没收到").await;
    assert_eq!(open().await, 1);
    let missed = browser.get("/delivery?day=2026-08-03&kind=morning").await;
    let form = missed.forms("/delivery").remove(0);
    assert_eq!(form.buttons.len(), 1, "it was never written, so there is nothing to resend");
    browser.press(&form, "不用补发").await;
    browser.get("/reconcile").await.shows(&["漏发", "都已处理"]).hides(&["1 个问题"]);
    home.ok("reconcile --date 2026-08-03");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_earlier_days_resend_is_tried_again_by_a_tick() {
    let robot = robot(REPLY_LOST).await;
    let mut home = with_channels(&[&robot]);
    home.run("brief --send");
    robot.answer(TOO_FAST);
    home.now = "2026-08-02 10:00";
    home.run("push retry --date 2026-07-31 --unknown");
    robot.answer(Answer::Accept);
    home.now = "2026-08-02 10:02";
    let _server = home.serve();
    until(|| robot.texts().iter().any(|text| text.starts_with("【补发】"))).await;
    until(|| fridays_state(&home) == "sent").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_resend_that_comes_to_nothing_leaves_the_first_try_in_doubt() {
    for answer in [TOO_FAST, REFUSED] {
        let robot = robot(REPLY_LOST).await;
        let mut home = with_channels(&[&robot]);
        home.run("brief --send");
        robot.answer(answer);
        home.now = "2026-08-01 10:00";
        home.run("push retry --date 2026-07-31 --unknown");
        home.now = "2026-08-01 11:00";
        assert_eq!(fridays_state(&home), "unknown");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_report_that_is_resent_to_a_new_channel_is_marked() {
    let (old, new) = (robot(REFUSED).await, robot(Answer::Accept).await);
    let mut home = with_channels(&[&old]);
    home.run("brief --send");
    home.now = "2026-08-02 10:00";
    home.ok(&format!("user set me --channel none --channel {}", new.channel("wecom", "k")));
    home.ok("push retry --date 2026-07-31");
    assert!(new.texts()[0].starts_with("【补发】"), "{:?}", new.texts());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_channel_is_shown_by_its_name_and_resent_to_alone() {
    let (lost, refusing) = (robot(REPLY_LOST).await, robot(REFUSED).await);
    let home = with_channels(&[&lost, &refusing]);
    home.run("brief --send");
    [&lost, &refusing].iter().for_each(|robot| robot.answer(Answer::Accept));
    let _server = home.serve();
    let browser = Browser::of(&home, "me").await;
    let page = browser.get(FRIDAY).await;
    page.shows(&["<h2>企业微信群</h2>", "<h2>企业微信群2</h2>"]);

    let mut second = page.forms("/delivery").remove(1);
    second.buttons.remove(0);
    browser.press(&second, "补发").await.shows(&["已补发 1 条"]);
    assert_eq!((lost.texts().len(), refusing.texts().len()), (0, 1));
    assert_eq!(fridays_state(&home), "unknown");
    assert_eq!(home.run("push retry --channel 别的群 --settle").code, Some(1));
    home.ok("push retry --channel 企业微信群 --settle");
    assert_eq!(fridays_state(&home), "settled");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_alert_that_waits_for_a_retry_is_cancelled() {
    let robot = robot(TOO_FAST).await;
    let mut home = with_channels(&[&robot]);
    home.ok("user set me --time 15:00");
    let add = r#"{"action":"add","symbol":"600519.SH","condition":"move","value":0.1}"#;
    let id = home.json(&format!("call set_alert {add}"))["alerts"][0]["alert_id"].clone();
    let state = |home: &Home| home.json("push list")["deliveries"][0]["state"].clone();
    home.now = "2026-07-31 10:00";
    let server = home.serve();
    until(|| robot.requests() == 1 && state(&home) == "pending").await;
    drop(server);

    home.ok(&format!(r#"call set_alert {{"action":"remove","alert_id":{id}}}"#));
    robot.answer(Answer::Accept);
    home.now = "2026-07-31 10:02";
    let _server = home.serve();
    until(|| state(&home) == "cancelled" || state(&home) == "sent").await;
    assert_eq!((state(&home), robot.requests()), (json!("cancelled"), 1));
}

#[test]
fn a_briefing_describes_a_score_and_advises_no_trade_on_it() {
    let home = Home::new();
    home.ok("user set me --risk 4 --positions 宁德时代,茅台,510300");
    let text = home.ok("--now 2026-03-10T09:20:00+08:00 brief");
    assert!(text.contains("宁德时代 300750.SZ 评分 71 偏强"), "{text}");
    assert!(
        !["加仓", "减仓", "仓位", "买入", "卖出"].iter().any(|word| text.contains(word)),
        "{text}"
    );
}
