//! One morning for many users with 20 holdings each, on a store on disk and loopback stand-ins.
//!
//! `cargo bench --bench fanout`

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::collections::HashSet;
use std::time::Instant;

use panqian_adapters::local::Embedded;
use panqian_domain::quote::Source;
use serde_json::json;

use crate::support::{Mood, World, at};

const SYMBOLS: usize = 300;
const HOLDINGS: usize = 20;
const A_MINUTE_BEFORE: &str = "2026-03-09 08:41";
const MORNING: &str = "2026-03-09 08:42";

#[tokio::main]
async fn main() {
    println!(
        "| Users | Ticks | Briefings | Upstream requests | Fetching | Delivering | A user | Reconcile |"
    );
    for users in [1_000, 10_000] {
        morning(users).await;
    }
    println!("\n| First provider | Quote | Signal |");
    for mood in [Mood::Well, Mood::Hanging, Mood::Garbled, Mood::AWeekBehind] {
        let world = World::at("2026-03-09 10:00").await;
        world.upstream.set(&[Source::Tencent], mood);
        print!("| {mood:?} |");
        for (tool, arguments) in [
            ("get_quote", json!({"symbols": "600519"})),
            ("get_symbol_signal", json!({"symbol": "600519"})),
        ] {
            let started = Instant::now();
            assert_eq!(world.call(tool, arguments).await["ok"], true);
            print!(" {} ms |", started.elapsed().as_millis());
        }
        println!();
    }
}

async fn morning(users: usize) {
    let scratch = tempfile::tempdir().unwrap();
    let world =
        World::over(Embedded::open(&scratch.path().join("bench.db")).unwrap(), "2026-03-08 12:00")
            .await;
    let (codes, mut random) = (
        Vec::from_iter((0..SYMBOLS).map(|n| format!("600{n:03}.SH"))),
        fastrand::Rng::with_seed(920),
    );
    for user in 0..users {
        let positions = random.choose_multiple(codes.iter().map(String::as_str), HOLDINGS);
        world.join(&format!("u{user}"), &format!("key{user}"), &positions).await;
    }

    let started = Instant::now();
    world.tick_at(A_MINUTE_BEFORE).await;
    let (fetching, mut ticks) = (started.elapsed(), 1);
    world.move_to(MORNING);
    let mut tally = world.app.scheduler.tick(at(MORNING)).await.unwrap();
    world.deliver().await;
    while tally.deferred > 0 {
        (tally, ticks) = (world.app.scheduler.tick(at(MORNING)).await.unwrap(), ticks + 1);
        world.deliver().await;
    }
    let delivering = started.elapsed() - fetching;

    let titles =
        world.robot.texts().into_iter().map(|text| text.lines().next().unwrap().to_owned());
    let parts: HashSet<_> =
        world.robot.bodies().into_iter().map(|(key, _)| key).zip(titles).collect();
    let briefings =
        parts.iter().filter(|(_, title)| title.ends_with("周一") || title.contains("（1/")).count();
    assert_eq!(
        (briefings, parts.len()),
        (users, world.robot.requests()),
        "one briefing each, and no part twice"
    );

    let started = Instant::now();
    assert_eq!(world.app.audits.reconcile(at(MORNING).date()).await.unwrap().findings, []);
    let (requests, each) = (world.upstream.take_requests().len(), delivering / users as u32);
    println!(
        "| {users} | {ticks} | {briefings} | {requests} | {fetching:.1?} | {delivering:.1?} | {each:.1?} | {:.1?} |",
        started.elapsed()
    );
}
