//! Orders on the live market's code, while the clock runs and the providers' prices move.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::rig::{id, page_of, pick, terms};
use crate::console::browser::Browser;
use crate::support::{World, at, until};

const BANK: &str = "600036.SH";

/// From 10:00 the clock keeps real time. The price begins at 10.00.
async fn running_market() -> (World, Browser) {
    let world = World::at("2026-03-09 10:00").await;
    world.join("me", "key", &[]).await;
    world.upstream.close(BANK, "2026-03-06", 10.0);
    world.upstream.trade(BANK, "2026-03-09 09:30", 10.0);
    let browser = Browser::in_world(&world, "me").await;
    let (now, began) = (world.now.clone(), Instant::now());
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            *now.get() = at("2026-03-09 10:00").plus(began.elapsed().as_secs() as i64);
        }
    });
    (world, browser)
}

/// Scripts a trade for the next second, and waits for the clock to get there.
async fn price_moves_to(world: &World, price: f64) {
    let then = world.app.clock.now().plus(1);
    world.upstream.trade(BANK, &format!("2026-03-09 {}", then.time()), price);
    until(|| world.app.clock.now() >= then).await;
}

async fn approve(world: &World, browser: &Browser, order: &Value) -> Value {
    browser.submit(&page_of(order), "/orders/approve", &[("id", &id(order).to_string())]).await;
    world.call("get_order", json!({"order_id": order["order_id"]})).await
}

#[tokio::test]
async fn an_order_is_judged_and_filled_at_the_price_of_its_approval() {
    let (world, browser) = running_market().await;
    // This quote stays in the cache for longer than the test runs.
    assert_eq!(
        world.call("get_quote", json!({"symbols": [BANK]})).await["quotes"][0]["price"],
        10.0
    );
    let propose = async |order| world.call("place_paper_order", terms(order)).await;
    let at_market = propose("buy 1000 600036.SH").await;
    let at_limit = propose("buy 1000 600036.SH 10.10").await;
    let near_the_cap = propose("buy 49000 600036.SH").await;
    assert_eq!(at_market["estimated_amount"], 10_005.1);
    assert_eq!(near_the_cap["status"], "pending_approval", "490,000 is within the cap");

    price_moves_to(&world, 10.4).await;
    let filled = approve(&world, &browser, &at_market).await;
    assert_eq!(
        pick(&filled, ["status", "fill_price", "amount"]),
        json!(["filled", 10.4, 10_405.1])
    );
    let seen = |review: usize| &filled["gate"][review]["quote"];
    assert_eq!((&seen(0)["price"], &seen(1)["price"]), (&json!(10.0), &json!(10.4)));
    assert!(seen(0)["as_of"].as_str() < seen(1)["as_of"].as_str(), "{filled}");

    let refused = approve(&world, &browser, &near_the_cap).await;
    assert_eq!(refused["status"], "rejected");
    assert!(refused["note"].as_str().unwrap().contains("金额 509,600.00"), "{refused}");

    assert_eq!(approve(&world, &browser, &at_limit).await["status"], "open");
    price_moves_to(&world, 10.05).await;
    world.app.orders.tick_orders(&mut Default::default()).await.unwrap();
    let rested = world.call("get_order", json!({"order_id": at_limit["order_id"]})).await;
    assert_eq!(pick(&rested, ["status", "fill_price"]), json!(["filled", 10.05]));
}
