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
