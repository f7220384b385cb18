//! A home whose `secrets.json` is lost, or is another home's.

use std::fs;

use super::stored::copy_of;
use super::{backed_up, beside, check_refused, household, restore, run};
use crate::support::Home;

fn give_other_keys(home: &Home) {
    let other = Home::new();
    other.ok("user list");
    fs::copy(other.path().join("secrets.json"), home.path().join("secrets.json")).unwrap();
}

#[test]
fn doctor_and_backup_notice_keys_that_are_not_the_homes_own() {
    let bare = Home::new();
    bare.ok("user set me");
    for home in [bare, copy_of("0.1.0")] {
        give_other_keys(&home);
        let checkup = home.run("doctor");
        assert!(checkup.code == Some(1) && checkup.out.contains("密钥与数据不配"), "{checkup:?}");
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
