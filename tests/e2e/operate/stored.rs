//! What each release stored, as `tests/outside/store_release.py` left it. None of it is ever edited.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{PASSPHRASE, beside, json_of};
use crate::support::Home;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/operate/stored");

fn releases() -> Vec<PathBuf> {
    let releases = fs::read_dir(STORED).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = releases.collect();
    assert!(!releases.is_empty());
    releases
}

fn backup_in(release: &Path) -> PathBuf {
    let mut files = fs::read_dir(release).unwrap().map(|entry| entry.unwrap().path());
    files.find(|file| file.file_name().unwrap().to_string_lossy().starts_with("backup")).unwrap()
}

fn later_that_day() -> Home {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home
}

pub(super) fn copy_of(release: impl AsRef<Path>) -> Home {
    let (home, release) = (later_that_day(), Path::new(STORED).join(release));
    fs::create_dir(home.path()).unwrap();
    for name in ["panqian.db", "secrets.json"] {
        fs::copy(release.join(name), home.path().join(name)).unwrap();
    }
    home
}

/// A backup reads every record as its own type, and names those that it cannot.
#[track_caller]
fn check_opens_whole(home: &Home, release: &Path, added: u64) {
    let facts: Value =
        serde_json::from_slice(&fs::read(release.join("facts.json")).unwrap()).unwrap();
    let backup = json_of(home, &format!("backup {}", beside(home, "again")));
    assert_eq!(backup["damaged"], json!([]));
    assert_eq!(backup["records"], facts["records"].as_u64().unwrap() + added);

    assert_eq!(home.json("call get_portfolio_overview")["total"], facts["total"]);
    home.ok("portfolio publish");
    let orders = home.json("order list")["orders"].as_array().unwrap().clone();
    assert_eq!(
        orders.iter().map(|order| order["status"].clone()).collect::<Value>(),
        facts["orders"]
    );
    assert!(home.ok("brief --send").contains("Skipped"));
    let token = facts["token"].as_str().unwrap();
    let connected = home.command("connect mcp").env("PANQIAN_TOKEN", token).output().unwrap();
    assert!(connected.status.success());
    let audit = home.json("reconcile");
    let mut faults = audit["findings"].as_array().unwrap().iter().map(|finding| &finding["fault"]);
    let undelivered = ["unknown", "failed", "expired"];
    assert!(faults.all(|fault| undelivered.iter().any(|it| fault == it)), "{audit}");
}

#[test]
fn every_stored_home_opens_whole() {
    for release in releases() {
        check_opens_whole(&copy_of(&release), &release, 0);
    }
}

#[test]
fn every_stored_backup_restores_whole() {
    for release in releases() {
        let (home, file) = (later_that_day(), backup_in(&release));
        let mut restore = home.command("restore");
        assert!(
            restore.arg(file).env("PANQIAN_PASSPHRASE", PASSPHRASE).status().unwrap().success()
        );
        // The halt and its line in the log, and the count of disconnections where there was none.
        let added = if release.ends_with("0.1.0") { 3 } else { 2 };
        check_opens_whole(&home, &release, added);
    }
}

#[test]
fn amounts_stay_on_only_for_a_user_who_had_switched_them_on() {
    let home = copy_of("0.1.0-full");
    let users = home.json("user list")["users"].take();
    let amounts = |name: &str| {
        let user = users.as_array().unwrap().iter().find(|user| user["user_id"] == name).unwrap();
        let channels = user["channel_details"].as_array().unwrap().iter();
        channels.map(|it| json!([it["name"], it["show_amounts"]])).collect::<Value>()
    };
    assert_eq!(amounts("me"), json!([["企业微信群", true]]));
    assert_eq!(
        amounts("li"),
        json!([["Server酱", false], ["PushPlus", false], ["企业微信群", false]])
    );

    // What a new channel would get of an order's message, which 0.1.0 wrote with its sums alone.
    let shown = home.json("push show --kind notice:ticket-7-524b-me")["records"][0]["audit"].take();
    assert!(shown["report_with_amounts"].to_string().contains(" 股"), "{shown}");
    assert!(!shown["report"].to_string().contains(" 股"), "{shown}");
}
