use std::fs;
use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use panqian_service::store::{Expect, Item, Place};
use serde_json::{Value, json};

use super::{beside, household};
use crate::support::{Answer, Home, World, until};

fn backed_up(home: &Home) -> String {
    let file = beside(home, "backup.json.gz");
    home.ok(&format!("backup {file}"));
    file
}

#[track_caller]
fn check_refused(home: &Home, line: &str, why: &str) {
    let ran = home.run(line);
    assert!(ran.code == Some(1) && ran.err.contains(why), "{line}: {ran:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_home_keeps_its_tokens_and_channels_and_does_not_send_again() {
    let (source, robot) = household().await;
    let token = source.ok("token create desk --scope read");
    source.ok("brief --send");
    let (file, mut target) = (backed_up(&source), Home::new());
    target.ok(&format!("restore {file}"));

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
    let (file, mut target) = (backed_up(&source), Home::new());

    robot.answer(Answer::Accept);
    (source.now, target.now) = ("2026-08-03 09:23", "2026-08-03 09:25");
    let server = source.serve();
    until(|| robot.texts().len() == 2).await;
    drop(server);

    assert_eq!(target.json(&format!("restore {file}"))["held_back"], 2);
    let states = target.json("push list");
    assert_eq!([0, 1].map(|row| states["deliveries"][row]["state"].clone()), ["expired"; 2]);
    target.ok("push retry --user calendar");
    assert_eq!(robot.texts().len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restore_replaces_nothing_unasked_and_nothing_under_a_running_server() {
    let ((source, _robot), target) = (household().await, Home::new());
    let file = backed_up(&source);
    target.ok("user set other");
    check_refused(&target, &format!("restore {file}"), "--replace");
    let server = target.serve();
    check_refused(&target, &format!("restore {file} --replace"), "请先停止 serve");
    drop(server);
    assert_eq!(target.json("user list")["owner"], "other");

    target.ok(&format!("restore {file} --replace"));
    assert_eq!(target.json("user list"), source.json("user list"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replay_never_replaces_real_records() {
    let ((source, _robot), mut real) = (household().await, Home::new());
    (real.market, real.now) = ("live".into(), "");
    real.ok("user set me");
    check_refused(&real, &format!("restore {} --replace", backed_up(&source)), "回放的备份");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_is_private_and_overwrites_nothing() {
    let (home, _robot) = household().await;
    let file = backed_up(&home);
    check_refused(&home, &format!("backup {file}"), "already exists");
    check_refused(&Home::new(), &format!("backup {file}.2"), "还没有用户");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(file).unwrap()) & 0o077, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_or_later_backup_changes_nothing() {
    let (home, _robot) = household().await;
    let whole = fs::read(backed_up(&home)).unwrap();
    let edited = |pointer: &str, value: Value| {
        let mut text = String::new();
        GzDecoder::new(&whole[..]).read_to_string(&mut text).unwrap();
        let mut backup: Value = serde_json::from_str(&text).unwrap();
        *backup.pointer_mut(pointer).unwrap() = value;
        let mut packer = GzEncoder::new(Vec::new(), Default::default());
        write!(packer, "{backup}").unwrap();
        packer.finish().unwrap()
    };
    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 6] ^= 1;
    let (before, bad) = (home.json("user list"), beside(&home, "bad"));
    for (bytes, why) in [
        (whole[..whole.len() / 2].to_vec(), "damaged"),
        (whole[..whole.len() - 4].to_vec(), "damaged"),
        (wrong_checksum, "damaged"),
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

#[tokio::test]
async fn a_backup_reads_past_the_first_page_of_a_scan() {
    let world = World::at("2026-03-09 08:00").await;
    world.join("me", "key", &["600519.SH"]).await;
    let before = world.app.backup().await.unwrap().records.len();
    let json = json!("x".repeat(3_900)).to_string();
    for n in 0..600 {
        let place = Place { partition: "knowledge".into(), sort: n.to_string() };
        let item = Item { format: 1, revision: n.to_string(), json: json.clone() };
        world.table.put(&place, &item, Expect::Nothing).await.unwrap();
    }
    assert_eq!(world.app.backup().await.unwrap().records.len(), before + 600);
}
