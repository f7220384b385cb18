use std::fs;
use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::{PASSPHRASE, backed_up, beside, check_refused, household, json_of, restore};
use crate::support::{Answer, Home, Ran, until};

/// As the `age` and `gunzip` programs would give it.
fn opened(file: &[u8]) -> String {
    let packed = age::decrypt(&age::scrypt::Identity::new(PASSPHRASE.into()), file).unwrap();
    let mut text = String::new();
    GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
    text
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_opens_only_with_its_passphrase() {
    let ((home, _robot), target) = (household().await, Home::new());
    let keys = fs::read_to_string(home.path().join("secrets.json")).unwrap();
    let key = serde_json::from_str::<Value>(&keys).unwrap()["token-key"].take();
    let file = backed_up(&home, "backup");
    let bytes = fs::read(&file).unwrap();
    assert!(bytes.starts_with(b"age-encryption.org/v1\n-> scrypt "));
    assert!(opened(&bytes).contains(key.as_str().unwrap()));

    let mut guess = target.command(&format!("restore {file}"));
    let guessed = Ran::from(guess.env("PANQIAN_PASSPHRASE", "a guess").output().unwrap());
    assert!(guessed.code == Some(1) && guessed.err.contains("passphrase is wrong"), "{guessed:?}");
    for ran in [target.run(&format!("restore {file}")), home.run(&format!("backup {file}.2"))] {
        assert!(ran.code == Some(1) && ran.err.contains("PANQIAN_PASSPHRASE"), "{ran:?}");
    }
    assert!(!target.path().exists() && !fs::exists(format!("{file}.2")).unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_home_keeps_its_tokens_and_channels_and_does_not_send_again() {
    let (source, robot) = household().await;
    let token = source.ok("token create desk --scope read");
    source.ok("brief --send");
    let (file, mut target) = (backed_up(&source, "backup"), Home::new());
    restore(&target, &file);

    for line in ["call get_profile", "call get_briefing", "user list", "token list", "push list"] {
        assert_eq!(target.json(line), source.json(line), "{line}");
    }
    assert!(target.ok("brief --send").contains("Skipped"));
    let connected = target.command("connect mcp").env("PANQIAN_TOKEN", token).output().unwrap();
    assert!(connected.status.success());
    target.now = "2026-08-04 09:20";
    target.ok("brief --send");
    assert_eq!(robot.texts().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_may_have_been_sent_after_the_backup_waits_for_a_person() {
    let (mut source, robot) = household().await;
    robot.answer(Answer::Refuse(200, r#"{"errcode":45009}"#));
    source.run("brief --send");
    assert_eq!(source.json("push list")["deliveries"][0]["state"], "pending");
    let (file, mut target) = (backed_up(&source, "backup"), Home::new());

    robot.answer(Answer::Accept);
    (source.now, target.now) = ("2026-08-03 09:23", "2026-08-03 09:25");
    let server = source.serve();
    until(|| robot.texts().len() == 2).await;
    drop(server);

    assert_eq!(json_of(&target, &format!("restore {file}"))["held_back"], 2);
    let states = target.json("push list");
    assert_eq!([0, 1].map(|row| states["deliveries"][row]["state"].clone()), ["expired"; 2]);
    target.ok("push retry --user calendar");
    assert_eq!(robot.texts().len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restore_replaces_nothing_unasked_and_nothing_under_a_running_server() {
    let ((source, _robot), target) = (household().await, Home::new());
    let file = backed_up(&source, "backup");
    target.ok("user set other");
    check_refused(&target, &format!("restore {file}"), "--replace");
    let server = target.serve();
    check_refused(&target, &format!("restore {file} --replace"), "请先停止 serve");
    drop(server);
    assert_eq!(target.json("user list")["owner"], "other");

    restore(&target, &format!("{file} --replace"));
    assert_eq!(target.json("user list"), source.json("user list"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replay_never_replaces_real_records() {
    let ((source, _robot), mut real) = (household().await, Home::new());
    (real.market, real.now) = ("live".into(), "");
    real.ok("user set me");
    let file = backed_up(&source, "backup");
    check_refused(&real, &format!("restore {file} --replace"), "回放的备份");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_is_private_and_overwrites_nothing() {
    let (home, _robot) = household().await;
    let file = backed_up(&home, "backup");
    check_refused(&home, &format!("backup {file}"), "already exists");
    check_refused(&Home::new(), &format!("backup {file}.2"), "还没有用户");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(file).unwrap()) & 0o077, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_or_later_backup_changes_nothing() {
    let (home, _robot) = household().await;
    let whole = fs::read(backed_up(&home, "backup")).unwrap();
    let text = opened(&whole);
    let edited = |pointer: &str, value: Value| {
        let mut backup: Value = serde_json::from_str(&text).unwrap();
        *backup.pointer_mut(pointer).unwrap() = value;
        let mut packer = GzEncoder::new(Vec::new(), Default::default());
        write!(packer, "{backup}").unwrap();
        packer.finish().unwrap()
    };
    let flipped = |mut bytes: Vec<u8>| {
        let near_the_end = bytes.len() - 6;
        bytes[near_the_end] ^= 1;
        bytes
    };
    let plain = edited("/panqian_backup", json!(1));
    let (before, bad) = (home.json("user list"), beside(&home, "bad"));
    for (bytes, why) in [
        (whole[..whole.len() / 2].to_vec(), "damaged"),
        (whole[..whole.len() - 4].to_vec(), "damaged"),
        (flipped(whole.clone()), "damaged"),
        (plain[..plain.len() - 4].to_vec(), "damaged"),
        (flipped(plain), "damaged"),
        (b"symbol,shares".to_vec(), "not made by"),
        (edited("/panqian_backup", json!(2)), "升级"),
        (edited("/records/0/format", json!(99)), "升级"),
        (edited("/secrets/token-key", json!("")), "缺少 token-key"),
        (edited("/records", json!([])), "缺少 install"),
    ] {
        fs::write(&bad, bytes).unwrap();
        check_refused(&home, &format!("restore {bad} --replace"), why);
    }
    assert_eq!(home.json("user list"), before);
}
