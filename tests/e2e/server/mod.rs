//! `panqian serve` under clients that are silent, greedy or large, and when it is told to stop.

mod backtests;
mod connections;
mod ledgers;
mod stopping;

use std::io::Write;
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use reqwest::{Method, Url};
use serde_json::{Value, json};

use crate::mcp;
use crate::support::{Home, Robot, Shared, at, until};

/// The clock stands still, five seconds short of a minute, so the server ticks every five seconds.
const TICKING: &str = "2026-08-03 09:20:55";
const FILES_MAX: usize = 128;

fn connect(url: &str, first_bytes: &str) -> TcpStream {
    let address = Url::parse(url).unwrap().socket_addrs(|| None).unwrap()[0];
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(first_bytes.as_bytes()).unwrap();
    stream
}

/// `serve`, with at most [`FILES_MAX`] files open.
fn serve_with_few_files(home: &Home) -> Command {
    let (serve, mut shell) = (home.command(Home::SERVE), Command::new("sh"));
    shell.args(["-c", &format!(r#"ulimit -n {FILES_MAX} && exec "$0" "$@""#)]);
    shell.arg(serve.get_program()).args(serve.get_args()).stderr(Stdio::piped());
    for (name, value) in serve.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
}

async fn call(url: &str, token: &str, tool: &str, arguments: Value) -> Value {
    let (_, mut reply) = mcp::send(Method::POST, url, token, &mcp::call(tool, arguments)).await;
    reply["result"]["structuredContent"].take()
}

/// A sweep of `runs` thousand runs.
fn sweep(runs: usize) -> Value {
    let sweep = ["N=1..1000".to_owned(), format!("M=1..{runs}")];
    let symbols = ["600519.SH", "600036.SH", "300750.SZ", "510300.SH", "601318.SH"];
    json!({"symbols": symbols, "entry": "MA(C,N)>MA(C,M)", "exit": "C<MA(C,N)", "sweep": sweep})
}

async fn until_status(url: &str, token: &str, job: &Value, wanted: &str) -> Value {
    let poll = async {
        loop {
            let polled = call(url, token, "get_backtest", json!({"job_id": job["job_id"]})).await;
            if polled["status"] == wanted {
                return polled;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(40), poll).await.expect(wanted)
}

/// The quick form of `tests/bench/busy_morning.py`.
#[tokio::test(flavor = "multi_thread")]
async fn the_briefing_goes_out_past_idle_connections_and_queued_backtests() {
    let mut home = Home::new();
    home.now = TICKING;
    let robot = Robot::start(Shared::new(at(TICKING))).await;
    home.ok("user set me --positions 600519.SH");
    let token = home.ok("token create agent --scope compute");
    let (_server, url) = Home::serve_by(&mut serve_with_few_files(&home));
    for _ in 0..20 {
        assert_eq!(call(&url, &token, "run_backtest", sweep(100)).await["status"], "queued");
    }
    let _idle = Vec::from_iter((0..FILES_MAX + 6).map(|_| connect(&url, "")));

    home.ok(&format!("user set me --channel {}", robot.channel("wecom", "k")));
    until(|| !robot.texts().is_empty()).await;
    let text = robot.texts().concat();
    assert!(text.contains("贵州茅台 600519.SH") && text.contains("2026-07-31"), "{text}");
}
