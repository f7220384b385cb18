use std::process::{Child, Command};

use serde_json::json;

use super::{call, connect, sweep, until_status};
use crate::support::{Answer, Home, Robot, Shared, at, until};

fn terminate(server: &Child) {
    let kill = format!("kill -TERM {}", server.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

async fn exits_well(server: &mut Child) {
    let server = Shared::new(server);
    until(|| server.get().try_wait().unwrap().is_some()).await;
    assert!(server.get().wait().unwrap().success());
}

#[tokio::test]
async fn a_half_sent_header_does_not_keep_the_server_from_exiting() {
    let home = Home::new();
    let (mut server, url) = home.serve();
    let _unfinished = connect(&url, "GET /healthz HTTP/1.1\r\nHost: loc");
    // Connections are accepted in order, so the server has the first once it answers this one.
    call(&url, "", "get_profile", json!({})).await;
    terminate(&server.0);
    exits_well(&mut server.0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_message_stops_between_parts_and_the_next_server_sends_the_rest() {
    let (home, robot) = (Home::new(), Robot::start(Shared::new(at("2026-08-03 09:20"))).await);
    let positions = Vec::from_iter((0..100).map(|at| format!("{}.SH", 600_000 + at))).join(",");
    let channel = robot.channel("wecom", "k");
    home.ok(&format!("user set me --positions {positions} --channel {channel}"));
    robot.answer(Answer::Slowly);
    let (mut server, _) = home.serve();
    until(|| robot.requests() > 0).await;
    terminate(&server.0);
    let begun = robot.requests();
    exits_well(&mut server.0).await;
    // One more may have been claimed as the signal arrived.
    assert!(robot.requests() <= begun + 1, "{} parts after {begun}", robot.requests());

    robot.answer(Answer::Accept);
    let _next = home.serve();
    until(|| home.json("push list")["deliveries"][0]["state"] == "sent").await;
    let texts = robot.texts();
    assert!(texts.len() > begun + 1);
    for (number, text) in (1..).zip(&texts) {
        assert!(text.contains(&format!("（{number}/{}）", texts.len())), "{text}");
    }
}

#[tokio::test]
async fn a_running_backtest_ends_with_the_reason_and_a_queued_one_survives() {
    let home = Home::new();
    home.ok("user set me");
    let token = home.ok("token create agent --scope compute");
    let (mut server, url) = home.serve();
    let running = call(&url, &token, "run_backtest", sweep(100)).await;
    let hold = json!({"symbols": ["600519.SH"], "strategy": "hold"});
    let queued = call(&url, &token, "run_backtest", hold).await;
    until_status(&url, &token, &running, "running").await;
    terminate(&server.0);
    exits_well(&mut server.0).await;

    let (_next, url) = home.serve();
    let failed = until_status(&url, &token, &running, "failed").await;
    assert!(failed["message"].as_str().unwrap().contains("服务停止"), "{failed}");
    until_status(&url, &token, &queued, "succeeded").await;
}
