//! Faults that notification products are known for: repeated, missing, truncated and mistimed.

use panqian_domain::quote::Source;
use panqian_domain::time::{date, time};
use panqian_messages::delivery::DeliveryState::*;
use panqian_messages::report::{DISCLAIMER, DailyReport};
use panqian_service::access::users::{ChannelSettings, Settings};
use panqian_service::delivery::{Remedy, SendOptions};
use panqian_store::{Expect, Item, ItemKey};

use crate::support::{Answer, Mood, World, at, symbol};

const MONDAY: &str = "2026-03-09";
const ON_TIME: &str = "2026-03-09 08:42";

async fn with_user() -> World {
    let world = World::at("2026-03-01 12:00").await;
    world.join("me", "KEY", &["600519"]).await;
    world
}

async fn set_channels(world: &World, channels: &[String]) {
    let add = channels.iter().map(|channel| channel.parse().unwrap()).collect();
    let channels = ChannelSettings { remove_all: true, add, ..ChannelSettings::default() };
    world.set("me", Settings { channels, ..Settings::default() }).await;
}

#[tokio::test]
async fn two_schedulers_and_a_person_send_each_part_once() {
    let world = World::at(ON_TIME).await;
    let codes: Vec<_> = (0..20).map(|n| format!("6000{n:02}")).collect();
    let user = world.join("me", "KEY", &Vec::from_iter(codes.iter().map(String::as_str))).await;
    let (_, _, by_hand) = futures::join!(
        world.tick_at(ON_TIME),
        world.tick_at(ON_TIME),
        world.app.deliveries.send_now(&user, DailyReport::Morning, SendOptions::UNHURRIED)
    );
    assert!(by_hand.unwrap().delivery.is_some());
    let titles: Vec<_> =
        world.robot.texts().iter().map(|text| text.lines().next().unwrap().to_owned()).collect();
    assert_eq!(titles, ["盘前早报｜2026-03-09 周一（1/2）", "盘前早报｜2026-03-09 周一（2/2）"]);
}

#[tokio::test]
async fn a_lost_reply_is_unknown_and_raises_a_metric_and_is_never_repeated() {
    let world = with_user().await;
    world.robot.answer(Answer::Hang);
    assert_eq!(world.tick_at(ON_TIME).await.problems, 1);
    world.robot.answer(Answer::Accept);
    world.tick_at("2026-03-09 08:47").await;
    world.tick_at("2026-03-09 08:52").await;
    assert_eq!((world.robot.requests(), world.states(MONDAY).await), (1, vec![Unknown]));
}

#[tokio::test]
async fn a_restart_remembers_today_and_tomorrow_is_another_day() {
    let mut world = with_user().await;
    assert_eq!(world.tick_at("2026-03-09 08:41").await.sent, 0);
    assert_eq!(world.tick_at("2026-03-09 08:45").await.sent, 1);
    world.restart();
    assert_eq!(world.tick_at("2026-03-09 08:47").await.sent, 0);
    assert_eq!(world.tick_at("2026-03-10 08:42").await.sent, 1);
}

#[tokio::test]
async fn a_refusal_inside_http_200_is_no_success_and_is_not_retried() {
    for (kind, reply, state, kept) in [
        (
            "wecom",
            r#"{"errcode":93000,"errmsg":"invalid webhook url"}"#,
            Failed,
            "HTTP 200 errcode 93000 invalid webhook url",
        ),
        ("dingtalk", r#"{"errcode":310000}"#, Failed, "HTTP 200 errcode 310000"),
        ("wecom", "<html>KEY</html>", Unknown, "HTTP 200"),
    ] {
        let world = with_user().await;
        set_channels(&world, &[world.robot.channel(kind, "KEY")]).await;
        world.robot.answer(Answer::Refuse(200, reply));
        world.tick_at(ON_TIME).await;
        world.tick_at("2026-03-09 08:50").await;
        let delivery = &world.app.deliveries.deliveries(at(ON_TIME).date()).await.unwrap()[0];
        assert_eq!(
            (delivery.state(), delivery.recipients[0].parts[0].last_reply()),
            (state, Some(kept))
        );
        assert_eq!(world.robot.requests(), 1);
    }
}

#[tokio::test]
async fn users_who_share_a_robot_share_its_rate() {
    let world = World::at("2026-03-01 12:00").await;
    for user in 0..25 {
        world.join(&format!("u{user}"), "KEY", &["600519"]).await;
    }
    assert_eq!(world.tick_at(ON_TIME).await.sent, 20);
    assert_eq!(world.tick_at("2026-03-09 08:42:30").await.sent, 0);
    assert_eq!(world.tick_at("2026-03-09 08:44").await.sent, 5);
    assert_eq!((world.robot.requests(), world.states(MONDAY).await), (25, vec![Sent; 25]));
    let asked = "one stock, its ex-dates and four indices, once for all";
    assert_eq!(world.upstream.take_requests().len(), 6, "{asked}");
}

#[tokio::test]
async fn a_part_refused_for_rate_waits_a_minute_and_then_arrives() {
    let world = with_user().await;
    world.robot.answer(Answer::Refuse(200, r#"{"errcode":45009}"#));
    world.tick_at(ON_TIME).await;
    world.robot.answer(Answer::Accept);
    assert_eq!(world.tick_at("2026-03-09 08:42:59").await.sent, 0);
    assert_eq!(world.tick_at("2026-03-09 08:43").await.sent, 1);
}

#[tokio::test]
async fn every_channel_gets_every_holding_with_names_as_text() {
    let world = World::at("2026-03-01 12:00").await;
    let codes: Vec<_> = (0..30).map(|n| format!("6000{n:02}.SH")).collect();
    let names = codes.iter().map(|code| (symbol(code), format!("*ST<@all>{}", "股".repeat(50))));
    world.upstream.facts.get().names.extend(names);
    world.join("me", "KEY", &Vec::from_iter(codes.iter().map(String::as_str))).await;
    let kinds =
        ["wecom", "wecom-markdown", "serverchan", "pushplus", "feishu", "dingtalk", "webhook"];
    set_channels(
        &world,
        &kinds.map(|kind| format!("{}#whsec_MDEy", world.robot.channel(kind, kind))),
    )
    .await;
    world.tick_at(ON_TIME).await;

    assert_eq!(world.states(MONDAY).await, [Sent]);
    let received: Vec<_> = world.robot.bodies().into_iter().zip(world.robot.texts()).collect();
    for kind in kinds {
        let parts: Vec<_> = received
            .iter()
            .filter(|((key, _), _)| key.starts_with(kind) && !key[kind.len()..].starts_with('-'))
            .map(|(_, text)| text.as_str())
            .collect();
        let star = if ["wecom-markdown", "serverchan"].contains(&kind) { "＊" } else { "*" };
        let line = |code| format!("{star}ST＜@all＞{} {code} 评分", "股".repeat(50));
        assert!(
            codes.iter().all(|code| parts.concat().matches(&line(code)).count() == 1),
            "{kind}"
        );
        for (number, part) in (1..).zip(&parts) {
            assert!(part.ends_with(DISCLAIMER) && !part.contains("<@"), "{kind}");
            assert!(
                parts.len() == 1 || part.contains(&format!("（{number}/{}）", parts.len())),
                "{kind}"
            );
        }
    }
    assert_eq!(world.app.audits.reconcile(at(ON_TIME).date()).await.unwrap().findings, []);
}

#[tokio::test]
async fn the_day_is_beijings_whatever_the_schedulers_zone() {
    let world = with_user().await;
    world
        .set("me", Settings { preferred_time: Some(time(7, 42, 0, 0)), ..Settings::default() })
        .await;
    for scheduled in ["2026-03-08T23:42:00Z", "2026-03-13T23:42:00Z"] {
        *world.now.get() = scheduled.parse().unwrap();
        world.app.scheduler.tick(scheduled.parse().unwrap()).await.unwrap();
        world.deliver().await;
    }
    let [text] = &world.robot.texts()[..] else { panic!("Saturday in Beijing gets nothing") };
    assert!(text.starts_with("盘前早报｜2026-03-09 周一\n数据截至 2026-03-06 收盘"), "{text}");
    assert_eq!(world.states(MONDAY).await, [Sent]);
}

#[tokio::test]
async fn a_late_trigger_sends_only_before_the_deadline() {
    for (arrives, state) in
        [("2026-03-09 09:10", Sent), ("2026-03-09 11:05", Expired), ("2026-03-10 08:30", Expired)]
    {
        let world = with_user().await;
        world.move_to(arrives);
        world.app.scheduler.tick(at(ON_TIME)).await.unwrap();
        let tally = world.deliver().await;
        assert_eq!((world.states(MONDAY).await, tally.sent + tally.problems), (vec![state], 1));
        assert_eq!(world.robot.requests(), usize::from(state == Sent));
        assert_eq!(world.tick_at("2026-03-10 08:42").await.sent, 1);
    }
}

#[tokio::test]
async fn a_person_may_send_what_the_schedule_let_expire() {
    let world = with_user().await;
    world.tick_at("2026-03-09 14:00").await;
    for expected in [1, 0] {
        assert_eq!(
            world
                .app
                .deliveries
                .send_now(&"me".parse().unwrap(), DailyReport::Morning, SendOptions::UNHURRIED)
                .await
                .unwrap()
                .sent,
            expected
        );
    }
    assert!(world.robot.texts()[0].starts_with("【补发】"));
}

#[tokio::test]
async fn stopping_pushes_stops_what_is_queued_and_what_is_waiting() {
    let stop = || Settings { push_enabled: Some(false), ..Settings::default() };
    let queued = with_user().await;
    queued.move_to(ON_TIME);
    assert_eq!(queued.app.scheduler.tick(at(ON_TIME)).await.unwrap().queued, 1);
    queued.set("me", stop()).await;
    queued.deliver().await;
    assert_eq!(queued.robot.requests(), 0);

    let waiting = with_user().await;
    waiting.robot.answer(Answer::Refuse(429, ""));
    waiting.tick_at(ON_TIME).await;
    waiting.set("me", stop()).await;
    waiting.tick_at("2026-03-09 08:45").await;
    assert_eq!((waiting.robot.requests(), waiting.states(MONDAY).await), (1, vec![Cancelled]));
}

#[tokio::test]
async fn a_retry_sends_only_what_is_missing_and_follows_a_corrected_address() {
    let world = with_user().await;
    world.robot.answer(Answer::Refuse(200, r#"{"errcode":93000}"#));
    world.tick_at(ON_TIME).await;
    world.robot.answer(Answer::Accept);
    set_channels(&world, &[world.robot.channel("wecom", "RIGHT")]).await;
    let key = world.app.deliveries.deliveries(at(ON_TIME).date()).await.unwrap().remove(0).key;
    for expected in [1, 0] {
        assert_eq!(
            world
                .app
                .deliveries
                .remedy(&key, None, Remedy::SendMissing, SendOptions::UNHURRIED)
                .await
                .unwrap()
                .sent,
            expected
        );
    }
    assert_eq!(
        (world.robot.bodies()[0].0.as_str(), world.states(MONDAY).await),
        ("RIGHT", vec![Sent])
    );
}

#[tokio::test]
async fn one_users_damaged_record_touches_no_other() {
    let world = with_user().await;
    let place = ItemKey { partition: "profile".into(), sort: "broken".into() };
    let item = Item { format: 1, revision: "r".into(), json: "{".into(), expires_at: None };
    world.table.put(&place, &item, Expect::Anything).await.unwrap();
    world.move_to(ON_TIME);
    assert_eq!(world.app.scheduler.tick(at(ON_TIME)).await.unwrap().problems, 1);
    assert_eq!(world.deliver().await.sent, 1);
}

#[tokio::test]
async fn a_briefing_waits_for_the_market_and_does_not_go_out_empty() {
    let world = with_user().await;
    let all = [Source::Tencent, Source::Sina, Source::Eastmoney];
    world.upstream.set(&all, Mood::Down);
    assert_eq!((world.tick_at(ON_TIME).await.errors, world.robot.requests()), (1, 0));
    world.upstream.set(&all, Mood::Well);
    assert_eq!(world.tick_at("2026-03-09 08:44").await.sent, 1);
}

#[tokio::test]
async fn the_afternoon_and_closing_reports_have_their_own_hours_and_prices() {
    let world = with_user().await;
    world
        .set(
            "me",
            Settings {
                afternoon_report: Some(true),
                closing_report: Some(true),
                ..Settings::default()
            },
        )
        .await;
    world.upstream.close("600519.SH", "2026-03-06", 10.0);
    world.upstream.close("600519.SH", MONDAY, 10.5);
    for now in
        [ON_TIME, "2026-03-09 14:29", "2026-03-09 14:30", "2026-03-09 15:39", "2026-03-09 15:40"]
    {
        world.tick_at(now).await;
    }
    let [_, afternoon, closing] = &world.robot.texts()[..] else {
        panic!("{:?}", world.robot.texts())
    };
    assert!(
        afternoon.contains("评分截至 2026-03-06")
            && afternoon.contains("现价 10.50（+5.00%） 2026-03-09 14:30"),
        "{afternoon}"
    );
    assert!(
        closing.contains("数据截至 2026-03-09") && closing.contains("收盘 10.50（+5.00%）"),
        "{closing}"
    );
    assert_eq!(world.app.audits.reconcile(at(ON_TIME).date()).await.unwrap().findings, []);
}

#[tokio::test]
async fn a_briefing_waits_out_an_outage_rather_than_send_yesterdays() {
    for (back_at, is_marked) in [("08:44", false), ("09:26", true)] {
        let world = with_user().await;
        world.tick_at("2026-03-06 08:42").await;
        world.upstream.set(&[Source::Tencent, Source::Sina, Source::Eastmoney], Mood::Down);
        assert_eq!(world.tick_at(ON_TIME).await, Default::default());
        if !is_marked {
            world.upstream.facts.get().moods.clear();
        }
        assert_eq!(world.tick_at(&format!("{MONDAY} {back_at}")).await.sent, 1);
        assert_eq!(world.robot.texts()[1].contains("数据滞后"), is_marked);
    }
}

#[tokio::test]
async fn the_afternoon_report_says_that_it_has_no_price() {
    let world = with_user().await;
    world.set("me", Settings { afternoon_report: Some(true), ..Settings::default() }).await;
    world.tick_at(ON_TIME).await;
    world.upstream.facts.get().lacks_quotes = true;
    assert_eq!(world.tick_at("2026-03-09 14:30").await.sent, 0);
    assert_eq!(world.tick_at("2026-03-09 14:55").await.sent, 1);
    assert!(world.robot.texts()[1].contains("现价暂时取不到"));
    assert_eq!(world.app.audits.reconcile(at(ON_TIME).date()).await.unwrap().findings, []);
}

#[tokio::test]
async fn a_stock_that_is_suspended_this_morning_is_marked_and_a_coin_holds_nothing_up() {
    let world = with_user().await;
    world.join("me", "KEY", &["600519", "600036", "BTC-USDT"]).await;
    world.upstream.facts.get().suspended_after.insert(symbol("600519.SH"), date(2026, 3, 6));
    world.tick_at("2026-03-09 09:20").await;
    let text = &world.robot.texts()[0];
    assert!(text.matches("停牌").count() == 1 && text.contains("600036.SH 评分"), "{text}");
    assert_eq!(world.app.audits.reconcile(at(ON_TIME).date()).await.unwrap().findings, []);
}

#[tokio::test]
async fn an_address_that_is_mended_in_time_gets_the_briefing() {
    let world = with_user().await;
    let sound = world.robot.channel("wecom", "KEY");
    set_channels(&world, &[sound.clone(), "wecom:http://127.0.0.1:9/?key=SLIP".into()]).await;
    assert_eq!(world.tick_at(ON_TIME).await.sent, 1);
    set_channels(&world, &[sound, world.robot.channel("wecom", "MENDED")]).await;
    assert_eq!(world.tick_at("2026-03-09 08:44").await.sent, 1);
}

#[tokio::test]
async fn a_holding_that_is_behind_holds_a_briefing_up_for_six_minutes_and_an_index_not_at_all() {
    for (behind, sent) in [("600519.SH", [0, 0, 1]), ("399006.SZ", [1, 0, 0])] {
        let world = with_user().await;
        world.upstream.facts.get().suspended_after.insert(symbol(behind), date(2026, 3, 5));
        world.upstream.facts.get().lacks_quotes = true;
        for (time, sent) in ["08:42", "08:47", "08:48"].into_iter().zip(sent) {
            assert_eq!(world.tick_at(&format!("{MONDAY} {time}")).await.sent, sent, "{behind}");
        }
    }
}

mod wxpusher {
    use axum::routing::post;
    use axum::{Json, Router};
    use serde::Deserialize;
    use serde_json::json;

    use super::DISCLAIMER;
    use crate::support::{Home, Shared, on_loopback};

    const PATH: &str = "/api/send/message/simple-push";

    /// `SimplePushRequest` in WxPusher's OpenAPI document, for one reader.
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Push {
        spt: String,
        summary: String,
        content: String,
        content_type: u8,
    }

    /// A stand-in that holds a request to the documented path, fields and sizes. The words of its
    /// refusals are made up. It knows the readers `SPT_me` and `SPT_you`.
    async fn start() -> (String, Shared<Vec<Push>>) {
        let taken = Shared::<Vec<Push>>::default();
        let kept = taken.clone();
        let handler = async move |Json(push): Json<Push>| {
            let is_valid = push.spt.starts_with("SPT_")
                && (1..=40_000).contains(&push.content.chars().count())
                && push.summary.chars().count() <= 100
                && (1..=3).contains(&push.content_type);
            if !is_valid {
                return Json(json!({"code": 1001, "msg": "参数错误", "success": false}));
            }
            let reader = if ["SPT_me", "SPT_you"].contains(&push.spt.as_str()) {
                kept.get().push(push);
                json!({"code": 1000, "status": "创建发送任务成功"})
            } else {
                json!({"code": 1001, "status": format!("{} 不存在", push.spt)})
            };
            Json(json!({"code": 1000, "msg": "处理成功", "data": [reader], "success": true}))
        };
        let url = on_loopback(Router::new().route(PATH, post(handler))).await;
        (format!("wxpusher:{url}{PATH}"), taken)
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn each_token_gets_the_briefing_once() {
        let ((service, taken), home) = (start().await, Home::new());
        let channels = format!("--channel {service}#SPT_me --channel {service}#SPT_you");
        home.ok(&format!("user set me --positions 茅台 {channels}"));
        home.ok("brief --send");
        home.ok("brief --send");

        assert_eq!(home.json("push list")["deliveries"][0]["state"], "sent");
        let mut taken = taken.get();
        taken.sort_by_key(|push| push.spt.clone());
        assert_eq!(Vec::from_iter(taken.iter().map(|push| &push.spt)), ["SPT_me", "SPT_you"]);
        for Push { summary, content, content_type, .. } in taken.iter() {
            assert_eq!(
                (summary.as_str(), *content_type),
                ("【示例数据】盘前早报｜2026-08-03 周一", 1)
            );
            assert!(content.contains("600519.SH") && content.ends_with(DISCLAIMER), "{content}");
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_refused_reader_is_a_failure_though_the_call_succeeds() {
        let ((service, _), home) = (start().await, Home::new());
        home.ok(&format!("user set me --positions 茅台 --channel {service}#SPT_gone"));
        assert_ne!(home.run("brief --send").code, Some(0));

        assert_eq!(home.json("push list")["deliveries"][0]["state"], "failed");
        let listed = home.ok("push list");
        assert!(listed.contains("HTTP 200 code 1001 *** 不存在"), "{listed}");
    }

    #[test]
    fn the_help_offers_it() {
        assert!(Home::new().ok("user set --help").contains(" wxpusher,"));
    }

    #[test]
    fn an_apps_token_is_refused_without_being_repeated() {
        let ran = Home::new().run("user set me --channel wxpusher:AT_secret");
        assert_ne!(ran.code, Some(0));
        assert!(ran.err.contains("应以 SPT_ 开头") && !ran.err.contains("secret"), "{ran:?}");
    }
}
