//! Backups, a user's export and deletion, and a home that an earlier release wrote.

mod backup;
mod busy;
mod keys;
mod personal;
mod retention;
mod revocations;
mod stored;

use reqwest::Method;
use serde_json::Value;

use crate::mcp;
use crate::support::{Home, Ran, Robot, Shared, at};

/// As in `tests/outside/harness.py`, under which the stored backups are made.
const PASSPHRASE: &str = "correct horse battery staple";

/// The owner, and a member who is named like a record. Each has a channel.
async fn household() -> (Home, Robot) {
    let (home, robot) = (Home::new(), Robot::start(Shared::new(at("2026-08-03 09:20"))).await);
    for (user, positions) in [("me", "茅台,300750"), ("calendar", "招商银行")] {
        let channel = robot.channel("wecom", &format!("SECRET-{user}"));
        home.ok(&format!("user set {user} --positions {positions} --channel {channel}"));
    }
    (home, robot)
}

/// A path beside the home.
fn beside(home: &Home, name: &str) -> String {
    home.path().with_file_name(name).display().to_string()
}

/// Runs a command with the passphrase at hand.
fn run(home: &Home, line: &str) -> Ran {
    home.command(line).env("PANQIAN_PASSPHRASE", PASSPHRASE).output().unwrap().into()
}

#[track_caller]
fn succeed(home: &Home, line: &str) -> Ran {
    let ran = run(home, line);
    assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
    ran
}

#[track_caller]
fn check_refused(home: &Home, line: &str, why: &str) {
    let ran = run(home, line);
    assert!(ran.code == Some(1) && ran.err.contains(why), "{line}: {ran:?}");
}

/// Returns the file's path.
#[track_caller]
fn backed_up(home: &Home, name: &str) -> String {
    let file = beside(home, name);
    succeed(home, &format!("backup {file}"));
    file
}

#[track_caller]
fn restore(home: &Home, arguments: &str) -> Ran {
    succeed(home, &format!("restore {arguments}"))
}

#[track_caller]
fn json_of(home: &Home, line: &str) -> Value {
    serde_json::from_str(&succeed(home, &format!("--json {line}")).out).unwrap()
}

/// The reply to a tool call over MCP, as text.
async fn call(url: &str, token: &str, tool: &str, arguments: Value) -> String {
    mcp::send(Method::POST, url, token, &mcp::call(tool, arguments)).await.1.to_string()
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let home = Home::new();
        let script = home.ok(&format!("completions {shell}"));
        assert!(script.contains("restore") && script.contains("replace"), "{shell}");
        assert!(!home.path().exists());
    }
}
