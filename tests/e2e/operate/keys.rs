//! A home whose `secrets.json` is lost, or is another home's.

use std::fs;

use super::{backed_up, beside, check_refused, household, restore, run};
use crate::support::Home;

fn give_other_keys(home: &Home) {
    let other = Home::new();
    other.ok("user list");
    fs::copy(other.path().join("secrets.json"), home.path().join("secrets.json")).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_refuses_keys_that_are_not_the_homes_own() {
    let ((with_channels, _robot), with_a_token) = (household().await, Home::new());
    with_a_token.ok("user set me");
    with_a_token.ok("token create desk --scope read");
    for home in [with_channels, with_a_token] {
        give_other_keys(&home);
        let file = beside(&home, "backup");
        check_refused(&home, &format!("backup {file}"), "密钥与数据不配");
        assert!(!fs::exists(file).unwrap());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_advice_for_lost_keys_works_and_loses_nothing() {
    let (home, robot) = household().await;
    let (file, keys) = (backed_up(&home, "backup"), home.path().join("secrets.json"));
    home.ok("user set later");
    fs::remove_file(&keys).unwrap();
    check_refused(&home, "user list", "--keys-only");

    let (other, _other_robot) = household().await;
    let wrong = backed_up(&other, "backup");
    check_refused(&home, &format!("restore {wrong} --keys-only"), "不是这里的");
    check_refused(&home, &format!("restore {file}"), "--replace");
    assert!(!keys.exists());

    restore(&home, &format!("{file} --keys-only"));
    assert!(home.ok("user list").contains("later"));
    home.ok("brief --send");
    assert_eq!(robot.texts().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_home_that_has_lost_its_keys_can_be_replaced() {
    let (home, robot) = household().await;
    let file = backed_up(&home, "backup");
    fs::remove_file(home.path().join("secrets.json")).unwrap();
    restore(&home, &format!("{file} --replace"));
    home.ok("brief --send");
    assert_eq!(robot.texts().len(), 1);
}

#[test]
fn keys_that_were_changed_on_purpose_are_accepted_and_the_old_tokens_stay_void() {
    let home = Home::new();
    home.ok("user set me");
    home.ok("token create desk --scope read");
    let before = backed_up(&home, "before");
    give_other_keys(&home);
    assert_eq!(run(&home, "accept-keys").code, Some(1));
    home.ok("accept-keys --yes");
    backed_up(&home, "after");

    restore(&home, &format!("{before} --replace"));
    assert_eq!(home.json("token list")["tokens"][0]["status"], "revoked");
}
