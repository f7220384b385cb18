//! A restore brings back data, and never access.

use serde_json::{Value, json};

use super::{backed_up, call, household, restore};
use crate::support::Home;

const DIFY_ID: &str = "6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42";
const BUY: &str = "order place buy 600036.SH 100";

fn is_let_in(home: &Home, token: &str) -> bool {
    let mut connect = home.command("connect mcp");
    connect.env("PANQIAN_TOKEN", token).output().unwrap().status.success()
}

fn in_session() -> Home {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set me");
    home
}

/// What a delegate token finds watched under [`DIFY_ID`].
async fn seen_through_the_link(home: &Home, delegate: &str) -> String {
    let (_server, url) = home.serve();
    call(&url, delegate, "get_profile", json!({"user_id": DIFY_ID})).await
}

#[test]
fn a_token_that_was_revoked_replaced_or_narrowed_stays_so() {
    let home = in_session();
    let [lost, replaced, kept] = ["lost", "replaced", "kept"]
        .map(|name| home.ok(&format!("token create {name} --scope read")));
    let file = backed_up(&home, "backup");
    home.ok("token revoke lost");
    home.ok("token revoke replaced");
    home.ok("token create replaced --scope read");
    home.ok("token allow kept get_quote");

    let said = restore(&home, &format!("{file} --replace")).out;
    assert_eq!([&lost, &replaced, &kept].map(|it| is_let_in(&home, it)), [false, false, true]);
    assert_eq!(home.json("token list")["tokens"][0]["allow"], json!(["get_quote"]));
    assert!(said.contains("token lost") && said.contains("token replaced"), "{said}");
}

#[test]
fn a_revocation_outlasts_a_restore_from_before_the_token() {
    let home = in_session();
    let older = backed_up(&home, "older");
    let [lost, kept] =
        ["lost", "kept"].map(|name| home.ok(&format!("token create {name} --scope read")));
    let newer = backed_up(&home, "newer");
    home.ok("token revoke lost");

    restore(&home, &format!("{older} --replace"));
    restore(&home, &format!("{newer} --replace"));
    assert_eq!([&lost, &kept].map(|token| is_let_in(&home, token)), [false, true]);
}

#[test]
fn another_installs_token_of_the_same_name_revokes_nothing() {
    let (source, target) = (in_session(), in_session());
    let token = source.ok("token create dify --scope read");
    target.ok("token create dify --scope read");
    target.ok("token revoke dify");
    restore(&target, &format!("{} --replace", backed_up(&source, "backup")));
    assert!(is_let_in(&target, &token));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_id_that_was_unlinked_stays_a_guest() {
    let (home, _robot) = household().await;
    let delegate = home.ok("token create dify --delegate --scope read");
    home.ok(&format!("user link calendar {DIFY_ID}"));
    let file = backed_up(&home, "backup");
    restore(&home, &format!("{file} --replace"));
    assert!(seen_through_the_link(&home, &delegate).await.contains("600036"));

    home.ok(&format!("user unlink {DIFY_ID}"));
    restore(&home, &format!("{file} --replace"));
    assert!(!seen_through_the_link(&home, &delegate).await.contains("600036"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_user_comes_back_with_their_data_and_no_access() {
    let (home, robot) = household().await;
    let own = home.ok("token create own --user calendar --scope read");
    let delegate = home.ok("token create dify --delegate --scope read");
    home.ok(&format!("user link calendar {DIFY_ID}"));
    let file = backed_up(&home, "backup");
    home.ok("user delete calendar --yes");

    restore(&home, &format!("{file} --replace"));
    assert!(home.ok("call get_profile --user calendar").contains("600036"));
    assert!(!is_let_in(&home, &own));
    home.run("brief --send --user calendar");
    assert_eq!(robot.requests(), 0);
    assert!(!seen_through_the_link(&home, &delegate).await.contains("600036"));
}

#[test]
fn any_restore_ends_halted_with_no_standing_grant() {
    let (source, mut target) = (in_session(), Home::new());
    source.ok("token create desk --scope read,paper");
    source.ok("approval grant desk --order-max 5000 --day-max 9000 --yes");
    let rule =
        json!({"symbols": ["600519.SH"], "entry": "C>O", "exit": "C<O", "from": "2026-06-01"});
    let job = source.json(&format!("call run_backtest {rule}"))["job_id"].take();
    source.ok(&format!("strategy start trend {} --cash 100000 --unasked", job.as_str().unwrap()));

    target.now = source.now;
    let said = restore(&target, &backed_up(&source, "backup")).out;
    assert_eq!(target.json(BUY)["error_code"], "halted");
    assert_eq!(target.json("token list")["tokens"][0]["standing_approval"], Value::Null);
    assert_eq!(target.json("strategy list")["strategies"][0]["unasked"], false);
    for words in ["switch resume", "token desk", "strategy trend"] {
        assert!(said.contains(words), "{words}: {said}");
    }
    target.ok("switch resume --yes");
    target.ok(BUY);
}

#[test]
fn what_was_switched_off_or_cancelled_stays_so() {
    let home = in_session();
    home.ok("user set li");
    let token = home.ok("token create desk --user li --scope read");
    home.ok("live on --order-max 50000");
    let price =
        home.json(r#"call get_quote {"symbols":["600036.SH"]}"#)["quotes"][0]["price"].take();
    home.ok(&format!("{BUY} --price {:.2}", price.as_f64().unwrap() * 0.97));
    let file = backed_up(&home, "backup");
    home.ok("switch cancel --yes");
    home.ok("live off");
    home.ok("switch disconnect --user li --yes");

    restore(&home, &format!("{file} --replace"));
    assert_eq!(home.json("order list")["orders"][0]["status"], "cancelled");
    assert!(!is_let_in(&home, &token));
    home.ok("switch resume --yes");
    let refused = home.run(&format!("{BUY} --live --price {price}"));
    assert!(refused.err.contains("live on"), "{refused:?}");
    home.ok("switch resume --user li --yes");
    assert!(is_let_in(&home, &token));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_channel_that_was_removed_or_lost_its_amounts_stays_so() {
    let (home, robot) = household().await;
    home.ok(&format!("user set me --channel left={}", robot.channel("wecom", "LEFT")));
    home.ok("user set me --amounts on");
    let file = backed_up(&home, "backup");
    home.ok("user set me --remove-channel left --amounts off");
    let users = home.json("user list");

    let said = restore(&home, &format!("{file} --replace")).out;
    assert_eq!(home.json("user list"), users);
    assert!(said.contains("channel left of me") && said.contains("amounts on channel"), "{said}");
}
