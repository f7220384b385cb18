//! Backups, a user's export and deletion, and a home that an earlier release wrote.

mod backup;
mod personal;
mod stored;

use crate::support::{Home, Robot, Shared, at};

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

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let home = Home::new();
        let script = home.ok(&format!("completions {shell}"));
        assert!(script.contains("restore") && script.contains("replace"), "{shell}");
        assert!(!home.path().exists());
    }
}
