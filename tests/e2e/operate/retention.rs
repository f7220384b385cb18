//! What is kept, and for how long.

use std::collections::BTreeSet;

use panqian_domain::user::RiskLevel;
use panqian_service::access::subject::Subject;
use panqian_service::access::users::Settings;
use serde_json::json;

use super::call;
use super::stored::copy_of;
use crate::support::{Home, World, until};

fn kinds(home: &Home) -> BTreeSet<String> {
    let export = home.json("user export me");
    let records = export["records"].as_array().unwrap();
    records.iter().map(|record| record["kind"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_over_a_tokens_rate_are_counted_and_not_stored() {
    let home = Home::new();
    home.ok("user set me");
    let token = home.ok("token create slow --scope read --rate 5");
    let (_server, url) = home.serve();
    for tool in ["get_profile", "no_such_tool"].repeat(20) {
        call(&url, &token, tool, json!({})).await;
    }
    let stored = home.json("token log slow --limit 100")["calls"].as_array().unwrap().len();
    // The calls may fall in two minutes.
    assert!((5..=10).contains(&stored), "{stored}");
    assert_eq!(home.json("token list")["tokens"][0]["usage"]["over_rate"], 40 - stored);
}

#[test]
fn logs_caches_and_backtests_expire_and_ledgers_orders_and_messages_stay() {
    let mut home = copy_of("0.1.0-full");
    let mut expected = kinds(&home);
    assert_eq!(home.json("prune")["deleted"], 0);

    home.now = "2026-10-30 10:00";
    home.ok("prune");
    assert_eq!(kinds(&home), expected);

    home.now = "2026-11-02 10:00";
    home.ok("prune");
    assert!(expected.remove("call"));
    assert_eq!(kinds(&home), expected);

    home.now = "2036-01-01 10:00";
    // The owner's backtest in three records, a guest's preferences, two cached answers and their calls.
    assert_eq!(home.json("prune")["deleted"], 8);
    assert!(expected.remove("backtest") && expected.remove("backtest-result"));
    assert_eq!(kinds(&home), expected);
    assert!(
        ["ledger", "report", "order", "delivery", "audit"].iter().all(|it| expected.contains(*it))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_deletes_what_has_expired_by_itself() {
    let mut home = copy_of("0.1.0");
    // By the real clock, its calls are long past their time.
    home.now = "";
    assert!(kinds(&home).contains("call"));
    let _server = home.serve();
    until(|| !kinds(&home).contains("call")).await;
}

#[tokio::test]
async fn a_guests_preferences_last_for_as_long_as_the_guest_comes_back() {
    let world = World::at("2026-03-09 10:00").await;
    let guests = ["regular", "gone"].map(|id| Subject::Guest(id.into()));
    for guest in &guests {
        let settings = Settings { risk_level: Some(RiskLevel::Active), ..Settings::default() };
        world.app.access.change_profile(guest, settings).await.unwrap();
    }
    world.move_to("2026-12-01 10:00");
    world.app.access.profile_of(&guests[0]).await.unwrap();

    world.move_to("2027-06-01 10:00");
    assert_eq!(world.app.backups.prune(&|_, _| {}).await, Ok(1));
    for (guest, level) in guests.iter().zip([RiskLevel::Active, RiskLevel::Balanced]) {
        assert_eq!(world.app.access.profile_of(guest).await.unwrap().risk_level, level);
    }
}
