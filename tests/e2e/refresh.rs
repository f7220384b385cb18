//! The calendar and the directory, refreshed into the table.

use std::time::Duration;

use panqian_domain::time::date;
use panqian_service::bus::Event;
use panqian_service::operate::refresh::Fetch;
use serde_json::{Value, json};

use crate::support::{Mood, Service, World, at, symbol};

async fn with_lists(now: &str) -> World {
    let world = World::at(now).await;
    let names = [
        ("601108.SH", "财通证券"),
        ("601963.SH", "重庆银行"),
        ("512000.SH", "券商ETF"),
        ("000217.OF", "示例黄金联接C"),
    ];
    world.upstream.facts.get().names = names.map(|(code, name)| (symbol(code), name.into())).into();
    world
}

async fn resolved(world: &World, query: &str) -> Value {
    let result = world.call("get_quote", json!({"symbols": query})).await;
    if result["ok"] == true {
        result["quotes"][0]["symbol"].clone()
    } else {
        result["error_code"].clone()
    }
}

#[tokio::test]
async fn the_first_tick_asks_for_the_directory_and_names_resolve_after_it() {
    let mut world = with_lists("2027-11-01 07:00").await;
    assert_eq!(
        [resolved(&world, "茅台").await, resolved(&world, "财通").await],
        ["600519.SH", "directory_unavailable"]
    );
    for _ in 0..2 {
        world.app.scheduler.tick(at("2027-11-01 07:00")).await.unwrap();
    }
    assert_eq!(world.take_events(), [Event::RefreshWanted {}]);
    assert_eq!(world.app.upkeep.refresh().await.unwrap().tally().errors, 0);
    world.restart();
    for (query, expected) in [
        ("财通", "601108.SH"),
        ("cqyh", "601963.SH"),
        ("000217", "000217.OF"),
        ("没有这个", "unknown_symbol"),
    ] {
        assert_eq!(resolved(&world, query).await, expected);
    }
}

#[tokio::test]
async fn a_bare_code_that_might_be_a_fund_is_not_kept_on_a_guess() {
    let world = with_lists("2027-11-01 07:00").await;
    world.join("me", "KEY", &[]).await;
    let keep = async || world.call("set_preferences", json!({"positions": "000217"})).await;
    assert_eq!(keep().await["error_code"], "directory_unavailable");
    let summary = world.call("get_quote", json!({"symbols": "000217"})).await["summary"].take();
    assert!(summary.to_string().contains("场外基金请写成 000217.OF"), "{summary}");
    world.app.upkeep.refresh().await.unwrap();
    assert_eq!(keep().await["positions"], json!(["000217.OF"]));
}

#[tokio::test]
async fn a_list_that_is_empty_or_much_smaller_leaves_the_last_good_one() {
    let world = with_lists("2027-11-01 07:00").await;
    world.app.upkeep.refresh().await.unwrap();
    world.upstream.facts.get().names.retain(|code, _| ["601963", "512000"].contains(&code.code()));
    assert_eq!(world.app.upkeep.refresh_with(Fetch::All).await.unwrap().tally().errors, 2);
    assert_eq!(
        [resolved(&world, "财通").await, resolved(&world, "黄金联接").await],
        ["601108.SH", "000217.OF"]
    );
}

#[tokio::test]
async fn the_owner_is_warned_a_month_ahead_until_the_exchange_publishes_more() {
    let world = with_lists("2027-11-01 07:00").await;
    world.join("me", "KEY", &[]).await;
    for (now, warnings) in [
        ("2027-11-29 07:00", 0),
        ("2027-12-01 07:00", 1),
        ("2027-12-02 07:00", 0),
        ("2027-12-09 07:00", 1),
    ] {
        world.move_to(now);
        world.app.upkeep.refresh().await.unwrap();
        assert_eq!(world.deliver().await.sent, warnings, "{now}");
    }
    assert!(world.robot.texts()[0].contains("交易日历只到 2027-12-31"));
    assert_eq!(
        world.call("get_trading_calendar", json!({"to": "2028-01-04"})).await["error_code"],
        "calendar_unknown"
    );

    world.upstream.facts.get().calendar_end = Some(date(2028, 2, 29));
    assert!(!world.app.upkeep.refresh_with(Fetch::All).await.unwrap().calendar_ends_soon);
    assert_eq!(world.tick_at("2028-01-04 08:42").await.sent, 1);
}

#[tokio::test]
async fn a_tick_past_the_calendar_tells_the_owner_and_briefs_nobody() {
    let world = World::at("2027-12-31 12:00").await;
    world.join("me", "OWNER", &["600519"]).await;
    world.join("member", "MEMBER", &["600519"]).await;
    for now in ["2028-01-01 09:30", "2028-01-04 09:20", "2028-01-04 09:21"] {
        world.tick_at(now).await;
    }
    let [(key, body)] = &world.robot.bodies()[..] else { panic!("{:?}", world.robot.texts()) };
    assert!(key == "OWNER" && body.to_string().contains("早报已暂停"));
}

#[tokio::test]
async fn a_list_that_keeps_failing_backs_off_and_the_others_are_left_alone() {
    let world = with_lists("2027-11-01 08:00").await;
    let stock_lists = [Service::SinaStockList, Service::EastmoneyStockList];
    world.upstream.set_services(&stock_lists, Mood::Down);
    let (start, mut tried_after, mut others) = (at("2027-11-01 08:00"), Vec::new(), Vec::new());
    for minutes in (0..=10 * 60).step_by(10) {
        *world.now.get() = start.plus(minutes * 60);
        world.app.upkeep.ask_for_refresh_if_due().await.unwrap();
        for event in world.take_events() {
            world.app.scheduler.handle(event, Duration::from_secs(120)).await.unwrap();
        }
        let (stocks, rest): (Vec<_>, Vec<_>) =
            world.upstream.take_services().into_iter().partition(|it| stock_lists.contains(it));
        tried_after.extend((!stocks.is_empty()).then_some(minutes));
        others.extend((!rest.is_empty()).then_some(minutes));
    }
    // The first look after waits of half an hour, one hour, two and four.
    assert_eq!(tried_after, [0, 40, 110, 240, 490]);
    assert_eq!(others, [0]);

    world.upstream.set_services(&stock_lists, Mood::Well);
    world.move_to("2027-11-02 07:00");
    assert_eq!(world.app.upkeep.refresh().await.unwrap().steps.len(), 4);
    assert_eq!(resolved(&world, "财通").await, "601108.SH");
}
