//! Tokens' jobs as the stack runs them: each event reaches a process that remembers nothing.

use std::time::Duration;

use futures::FutureExt;
use panqian_service::access::tokens::{Grant, Scope};
use panqian_service::bus::Event;
use serde_json::{Value, json};

use crate::support::World;

const TIME: Duration = Duration::from_secs(120);

async fn token(world: &World, user: &str, name: &str) -> String {
    let grant = Grant {
        name: name.parse().unwrap(),
        user: world.set(user, Default::default()).await,
        scopes: [Scope::Compute].into(),
        allow: [].into(),
        expires_at: None,
        delegate: false,
        calls_a_minute: 600,
    };
    world.app.access.create_token(grant).await.unwrap()
}

async fn call(world: &World, token: &str, tool: &str, arguments: Value) -> Value {
    let caller = world.app.access.authenticate(token).await.unwrap();
    let arguments = serde_json::from_value(arguments).unwrap();
    panqian_tools::call(&world.app, &caller, tool, arguments).await.unwrap().structured
}

async fn submit(world: &World, token: &str) -> Value {
    call(world, token, "run_backtest", json!({"symbols": ["600519.SH"], "strategy": "hold"})).await
}

async fn status(world: &World, token: &str, job: &Value) -> Value {
    call(world, token, "get_backtest", json!({"job_id": job["job_id"]})).await["status"].take()
}

fn events(world: &World) -> Vec<Event> {
    let mut events = world.take_events();
    events.retain(|event| matches!(event, Event::BacktestQueued { .. }));
    events
}

#[tokio::test]
async fn two_jobs_run_at_once_and_users_take_turns() {
    let mut world = World::at("2026-03-09 08:00").await;
    for (user, jobs) in [("a", 4), ("b", 2), ("c", 1)] {
        let token = token(&world, user, user).await;
        for _ in 0..jobs {
            assert_eq!(submit(&world, &token).await["status"], "queued");
        }
    }
    let (mut on_the_bus, mut order) = (events(&world), String::new());
    while !on_the_bus.is_empty() {
        assert!(on_the_bus.len() <= 2, "{on_the_bus:?}");
        let event = on_the_bus.remove(0);
        order += json!(event)["detail"]["owner"].as_str().unwrap();
        world.restart();
        let work = || world.app.scheduler.handle(event.clone(), TIME);
        futures::try_join!(work(), work()).unwrap();
        on_the_bus.extend(events(&world));
    }
    assert_eq!(order, "abcabaa");
}

#[tokio::test]
async fn the_queue_goes_on_after_a_lost_event_and_a_dead_worker() {
    let world = World::at("2026-03-09 08:00").await;
    let token = token(&world, "me", "agent").await;
    let (first, second) = (submit(&world, &token).await, submit(&world, &token).await);
    let lost = events(&world);
    world.move_to("2026-03-09 08:02");
    assert_eq!(status(&world, &token, &first).await, "queued");
    assert_eq!(events(&world), lost);

    let mut worker = Box::pin(world.app.scheduler.handle(lost[0].clone(), TIME));
    while world.call("get_backtest", json!({"job_id": first["job_id"]})).await["status"] == "queued"
    {
        assert!(worker.as_mut().now_or_never().is_none());
    }
    drop(worker);
    world.move_to("2026-03-09 08:05");
    assert_eq!(status(&world, &token, &second).await, "queued");
    while let Some(event) = events(&world).pop() {
        world.app.scheduler.handle(event, TIME).await.unwrap();
    }
    assert_eq!(status(&world, &token, &first).await, "failed");
    assert_eq!(status(&world, &token, &second).await, "succeeded");
}

#[tokio::test]
async fn a_user_with_half_the_queue_is_refused_and_another_is_not() {
    let world = World::at("2026-03-09 08:00").await;
    for number in 0..5 {
        let token = token(&world, "greedy", &format!("t{number}")).await;
        for _ in 0..100 {
            assert_eq!(submit(&world, &token).await["status"], "queued");
        }
    }
    let refused = submit(&world, &token(&world, "greedy", "sixth").await).await;
    assert_eq!(refused["error_code"], "rate_limited");
    assert!(refused["message"].as_str().unwrap().contains("队列已满"));
    assert_eq!(submit(&world, &token(&world, "other", "other").await).await["status"], "queued");
}
