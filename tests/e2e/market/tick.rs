//! The tick's jobs fail apart, and none holds up a push.

use std::time::Duration;

use panqian_service::bus::Event;
use panqian_service::portfolio::Upload;
use panqian_store::{Expect, Item, ItemKey};
use serde_json::json;

use crate::support::{Mood, Service, World, at};

async fn damage(world: &World, partition: &str, sort: &str) {
    let place = ItemKey { partition: partition.into(), sort: sort.into() };
    let item = Item { format: 1, revision: "r".into(), json: "{".into(), expires_at: None };
    world.table.put(&place, &item, Expect::Anything).await.unwrap();
}

async fn with_ledger(now: &str, file: &str) -> World {
    let world = World::at(now).await;
    let user = world.join("me", "KEY", &[]).await;
    let upload = Upload { bytes: file.as_bytes(), account: None, date: None };
    world.app.portfolios.import(&user, upload).await.unwrap();
    world
}

#[tokio::test]
async fn an_unreadable_refresh_record_stops_neither_expiries_nor_valuation() {
    let world = with_ledger("2026-10-16 10:00", "代码,数量\n600519,100").await;
    world.upstream.close("600036.SH", "2026-10-15", 10.0);
    world.upstream.close("600036.SH", "2026-10-16", 10.0);
    let terms = json!({"symbol": "600036.SH", "side": "buy", "quantity": 100, "limit_price": 9.9});
    let order = world.call("place_paper_order", terms).await["order_id"].take();
    damage(&world, "upkeep", "refresh").await;

    world.tick_at("2026-10-16 15:40").await;
    assert_eq!(world.call("get_order", json!({"order_id": order})).await["status"], "expired");
    let overview = world.call("get_portfolio_overview", json!({})).await;
    assert_eq!(overview["provenance"]["snapshotDate"], "2026-10-16");
}

#[tokio::test]
async fn a_tick_that_cannot_queue_reports_fails_after_its_other_jobs() {
    let mut world = World::at("2026-10-16 10:00").await;
    damage(&world, "calendar", "calendar").await;
    world.restart();
    assert!(world.app.scheduler.tick(at("2026-10-16 10:00")).await.is_err());
    assert!(world.take_events().contains(&Event::RefreshWanted {}));
}

#[tokio::test]
async fn a_push_that_is_due_waits_for_no_other_users_data() {
    let world = World::at("2026-10-15 12:00").await;
    world.join("me", "MINE", &["600519"]).await;
    world.join("other", "THEIRS", &["110022.OF"]).await;
    world.upstream.set_services(&[Service::FundPage, Service::SinaNavs], Mood::Hanging);
    world.move_to("2026-10-16 08:42");
    let (app, now) = (world.app.clone(), world.app.clock.now());
    let tick = tokio::spawn(async move { app.scheduler.tick(now).await });
    let is_due = |event: &Event| matches!(event, Event::DeliveriesDue { .. });
    while !world.take_events().iter().any(is_due) {
        assert!(!world.upstream.take_services().contains(&Service::FundPage), "it fetched first");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    tick.abort();
}

#[tokio::test]
async fn a_briefing_does_not_wait_for_the_stocks_inside_its_funds() {
    let world = with_ledger("2026-10-14 12:00", "代码,数量\n110022.OF,100").await;
    world.move_to("2026-10-16 08:42");
    world.upstream.take_requests();
    let key = json!({"day": "2026-10-16", "user": "me", "kind": "morning"});
    let deliveries = vec![serde_json::from_value(key).unwrap()];
    let tally = world
        .app
        .scheduler
        .handle(Event::DeliveriesDue { deliveries }, Duration::from_secs(120))
        .await;
    assert_eq!(tally.unwrap().sent, 1);
    assert!(!world.upstream.take_services().contains(&Service::FundHoldings));
}
