use std::collections::BTreeSet;

use serde_json::Value;

use super::household;
use crate::support::Home;

const DIFY_ID: &str = "6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42";

/// The owner's token is named after the member, and the member's after the owner.
fn live_a_day(home: &Home) {
    home.ok("token create calendar --user me --scope read");
    home.ok("token create me --user calendar --scope read");
    home.ok(&format!("user link calendar {DIFY_ID}"));
    for user in ["me", "calendar"] {
        home.ok(&format!("brief --send --user {user}"));
        home.ok(&format!("call get_profile --user {user}"));
    }
}

fn kinds(export: &Value) -> BTreeSet<&str> {
    let records = export["records"].as_array().unwrap();
    records.iter().map(|record| record["kind"].as_str().unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_holds_all_of_one_user_and_no_credential() {
    let (home, _robot) = household().await;
    live_a_day(&home);
    let export = home.json("user export calendar");
    let expected = ["audit", "call", "delivery", "link", "profile", "pushed", "token"];
    assert_eq!(kinds(&export), expected.into());
    let text = export.to_string();
    assert!(text.contains("600036.SH"));
    for absent in ["600519", "SECRET", "sealed", "\"hash\"", DIFY_ID] {
        assert!(!text.contains(absent), "{absent}");
    }
    assert_eq!(home.json("user export nobody")["error_code"], "not_found");
}

#[tokio::test(flavor = "multi_thread")]
async fn deleting_a_user_leaves_nothing_of_theirs_and_all_of_the_others() {
    let (home, _robot) = household().await;
    live_a_day(&home);
    let owners = home.json("user export me");
    assert!(home.run("user delete calendar").err.contains("--yes"));
    assert_eq!(home.json("user delete me --yes")["error_code"], "forbidden");

    assert_eq!(home.json("user delete calendar --yes")["deleted"], 7);
    assert_eq!(home.json("user export calendar")["error_code"], "not_found");
    assert_eq!(home.json("user export me"), owners);
    assert_eq!(home.json("token list")["tokens"].as_array().unwrap().len(), 1);
    home.ok("reconcile");
}
