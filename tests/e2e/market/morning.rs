//! A briefing is whole and on time, though its data comes at the providers' pace.

use std::time::Instant;

use panqian_domain::time::{MINUTE, date};
use panqian_service::portfolio::Upload;

use crate::support::{Mood, Payout, Service, World, at};

const DUE: &str = "2026-10-16 08:42";

/// Half are stocks with a dividend, a fifth ETFs that have split, and the rest funds that have paid.
fn holdings(world: &World, count: usize) -> Vec<String> {
    let holding = |n| {
        let (code, payout) = match n % 10 {
            0 | 1 => (format!("512{n:03}.SH"), Payout::split("2026-10-12", 2.0)),
            2..=4 => (format!("110{n:03}.OF"), Payout::cash("2026-10-12", 0.2)),
            _ => (format!("600{n:03}.SH"), Payout::cash("2026-10-12", 0.3)),
        };
        world.upstream.go_ex(&code, payout);
        code
    };
    (0..count).map(holding).collect()
}

/// Nothing is cached half an hour before. `PANQIAN_HOLDINGS=300` with `--nocapture` gives the figures.
async fn cold_morning(is_in_ledger: bool) {
    let count = std::env::var("PANQIAN_HOLDINGS").map_or(10, |count| count.parse().unwrap());
    let mut world = World::at("2026-10-15 20:00").await;
    let codes = holdings(&world, count);
    let watched = if is_in_ledger { vec![] } else { codes.iter().map(String::as_str).collect() };
    let user = world.join("me", "KEY", &watched).await;
    if is_in_ledger {
        let file = format!("代码,数量\n{},100", codes.join(",100\n"));
        let upload = Upload { bytes: file.as_bytes(), account: None, date: None };
        world.app.portfolios.import(&user, upload).await.unwrap();
    }
    for (key, _) in world.table.scan().await.unwrap() {
        if key.partition.starts_with("market#") {
            world.table.delete(&key).await.unwrap();
        }
    }
    world.restart();
    world.upstream.be_realistic();
    world.upstream.take_requests();

    let mut ahead = Vec::new();
    for minutes in (1..=30).rev() {
        let (started, now) = (Instant::now(), at(DUE).plus(-minutes * MINUTE));
        *world.now.get() = now;
        assert_eq!(world.app.scheduler.tick(now).await.unwrap().queued, 0);
        let requests = world.upstream.take_requests().len();
        ahead.extend((requests > 0).then(|| (minutes, requests, started.elapsed().as_secs())));
    }
    // On a stack, another instance delivers.
    world.restart();
    let started = Instant::now();
    let sent = world.tick_at(DUE).await.sent;
    println!("minutes ahead, requests and seconds: {ahead:?}");
    println!("{sent} parts in {:.1?}", started.elapsed());
    assert_eq!(world.upstream.take_services(), [], "the briefing waited for a provider");
    assert_eq!(world.upstream.facts.get().throttled, [""; 0]);

    // A robot takes 20 parts a minute.
    for minutes in 1..=count / 100 {
        world.tick_at(&format!("2026-10-16 08:{}", 42 + minutes)).await;
    }
    let text = world.robot.texts().concat();
    let unscored: Vec<_> =
        codes.iter().filter(|it| !text.contains(&format!("{it} 评分"))).collect();
    assert!(unscored.is_empty() && !text.contains("滞后"), "{unscored:?} in {text}");
    if is_in_ledger {
        let report = world.app.portfolios.report(&user, None).await.unwrap().report;
        let priced = report.holdings.iter().filter(|it| it.nav_date == Some(date(2026, 10, 15)));
        assert_eq!(priced.count(), count);
    }
}

#[tokio::test]
async fn a_cold_morning_is_whole_and_on_time_for_what_is_watched() {
    cold_morning(false).await;
}

#[tokio::test]
async fn a_cold_morning_is_whole_and_on_time_for_what_is_held() {
    cold_morning(true).await;
}

#[tokio::test]
async fn a_briefing_waits_for_a_funds_values_and_for_an_etfs_split() {
    for (code, payout) in [
        ("110022.OF", Payout::cash("2026-10-12", 0.2)),
        ("512480.SH", Payout::split("2026-10-12", 2.0)),
    ] {
        let world = World::at("2026-10-15 12:00").await;
        world.join("me", "KEY", &[code]).await;
        world.upstream.go_ex(code, payout);
        world.upstream.set_services(&[Service::FundPage], Mood::Down);
        assert_eq!(world.tick_at(DUE).await.sent, 0, "{code}");
        world.upstream.set_services(&[Service::FundPage], Mood::Well);
        assert_eq!(world.tick_at("2026-10-16 08:43").await.sent, 1, "{code}");
        assert!(world.robot.texts()[0].contains(&format!("{code} 评分")));
    }
}
