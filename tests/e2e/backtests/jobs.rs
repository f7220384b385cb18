use std::time::Duration;

use futures::FutureExt;
use panqian_domain::time::Moment;
use panqian_service::bus::Event;
use panqian_service::job_id::Owner;
use panqian_service::research::backtests::{BacktestSettings, JobStatus};
use serde_json::{Value, json};

use crate::support::World;

const TIME: Duration = Duration::from_secs(120);

async fn world() -> World {
    let world = World::at("2026-03-09 08:00").await;
    world.join("me", "key", &["600519.SH"]).await;
    world.take_events();
    world
}

/// The job's id, and its event.
async fn queue(world: &World, symbol: &str) -> (Value, Event) {
    let settings = json!({"symbols": [symbol], "entry": "1", "exit": "1"});
    let accepted = world.call("run_backtest", settings).await;
    assert_eq!(accepted["status"], "queued", "{accepted}");
    (accepted["job_id"].clone(), world.take_events().pop().unwrap())
}

async fn poll(world: &World, id: &Value) -> Value {
    world.call("get_backtest", json!({"job_id": id})).await
}

#[tokio::test]
async fn a_repeated_event_runs_a_job_once() {
    let world = world().await;
    let (id, event) = queue(&world, "600519.SH").await;
    assert_eq!(poll(&world, &id).await["status"], "queued");
    let work = || world.app.scheduler.handle(event.clone(), TIME);
    futures::try_join!(work(), work()).unwrap();
    let done = poll(&world, &id).await;
    assert_eq!(done["status"], "succeeded", "{done}");

    let written = world.table.scan().await.unwrap();
    work().await.unwrap();
    assert_eq!(world.table.scan().await.unwrap(), written);
}

#[tokio::test]
async fn trades_come_in_pages_and_only_to_their_owner() {
    let world = world().await;
    let (id, event) = queue(&world, "600519.SH").await;
    world.app.scheduler.handle(event, TIME).await.unwrap();
    let page =
        async |page: u64| world.call("get_backtest", json!({"job_id": id, "page": page})).await;
    let (pages, mut dates) = (page(1).await["pages"].as_u64().unwrap(), Vec::new());
    for number in 1..=pages {
        let page = page(number).await;
        dates.extend(page["trades"].as_array().unwrap().iter().map(|it| it["date"].to_string()));
    }
    assert!(pages > 1 && dates.is_sorted_by(|a, b| a < b));
    assert_eq!(poll(&world, &id).await["trade_count"], dates.len());
    assert_eq!(page(pages + 1).await["error_code"], "invalid_argument");

    world.join("other", "key2", &[]).await;
    let theirs = world.call("get_backtest", json!({"job_id": id, "user_id": "other"})).await;
    assert_eq!(theirs["error_code"], "not_found");
}

#[tokio::test]
async fn a_dead_workers_job_ends_as_failed_and_stays_so() {
    let world = world().await;
    let (id, event) = queue(&world, "600519.SH").await;
    let mut worker = Box::pin(world.app.scheduler.handle(event.clone(), TIME));
    while poll(&world, &id).await["status"] == "queued" {
        assert!(worker.as_mut().now_or_never().is_none());
    }
    drop(worker);
    world.app.scheduler.handle(event.clone(), TIME).await.unwrap();
    assert_eq!(poll(&world, &id).await["status"], "running");

    world.move_to("2026-03-09 08:03");
    world.app.scheduler.handle(event, TIME).await.unwrap();
    let failed = poll(&world, &id).await;
    assert_eq!([&failed["status"], &failed["error_code"]], ["failed", "job_failed"]);
}

#[tokio::test]
async fn a_lost_event_or_too_little_time_fails_with_the_reason() {
    let world = world().await;
    let why = async |id| poll(&world, id).await["message"].as_str().unwrap().to_owned();
    let ((lost, _), (hurried, event)) =
        (queue(&world, "600519.SH").await, queue(&world, "600519.SH").await);
    world.app.scheduler.handle(event, Duration::from_secs(1)).await.unwrap();
    assert!(why(&hurried).await.contains("超时"));
    world.move_to("2026-03-09 08:16");
    assert!(why(&lost).await.contains("没有开始"));
}

#[tokio::test]
async fn a_bad_rule_is_refused_before_it_is_queued() {
    let world = world().await;
    let settings = json!({"symbols": ["600519.SH"], "entry": "C>MA(C,N)", "sweep": "N=0..3"});
    assert_eq!(world.call("run_backtest", settings).await["error_code"], "bad_rule");
    assert_eq!(world.take_events(), []);
}

#[tokio::test]
async fn each_token_has_a_daily_quota() {
    let world = world().await;
    let settings = BacktestSettings {
        symbols: vec!["600519.SH".into()],
        entry: Some("1".into()),
        ..Default::default()
    };
    let (experiment, _) =
        world.app.markets.view(TIME).await.unwrap().experiment(&settings).await.unwrap();
    let owner = Owner::default();
    let queue = async |token: &str| {
        let queued = world
            .app
            .backtests
            .queue_backtest(&owner, Some(&token.parse().unwrap()), experiment.clone())
            .await;
        queued.map(|job| job.created_at).map_err(|why| why.code.to_string())
    };
    for _ in 0..100 {
        queue("busy").await.unwrap();
    }
    assert_eq!(queue("busy").await, Err("quota_exceeded".into()));
    queue("idle").await.unwrap();
    world.move_to("2026-03-10 00:00");
    let tomorrow: Moment = queue("busy").await.unwrap();
    let newest = world.app.backtests.backtests(&owner, 2).await.unwrap();
    assert_eq!(newest[0].created_at, tomorrow);
    assert!(matches!(newest[1].status, JobStatus::Failed { .. }));
}
