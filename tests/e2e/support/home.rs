//! The `panqian` binary, in a scratch home.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Home {
    scratch: TempDir,
    pub market: PathBuf,
    /// In Beijing, as `2026-08-03 09:20`. Empty for the real clock.
    pub now: &'static str,
    pub provider_url: String,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A process that ends with its test.
pub struct Running(pub Child);

impl Home {
    pub const SERVE: &str = "serve --listen 127.0.0.1:0";

    /// On sample data, on a Monday morning.
    pub fn new() -> Self {
        // Nothing listens on the discard port, so a stray request fails at once.
        Self {
            scratch: TempDir::new().unwrap(),
            market: "sample".into(),
            now: "2026-08-03 09:20",
            provider_url: "http://127.0.0.1:9".into(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_panqian-under-test"));
        std::env::vars()
            .filter(|(name, _)| name.starts_with("PANQIAN_"))
            .for_each(|(name, _)| _ = command.env_remove(name));
        command
            .env("PANQIAN_PROVIDER_URL", &self.provider_url)
            .env("PANQIAN_HOME", self.path())
            .env("PANQIAN_MARKET", &self.market);
        if !self.now.is_empty() {
            command.env("PANQIAN_NOW", super::at(self.now).to_string());
        }
        command
            .args(line.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// What a command that has to succeed prints.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        ran.out.trim_end().to_owned()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("--json {line}")).out).unwrap()
    }

    pub fn start(&self, line: &str) -> Running {
        Running(self.command(line).spawn().unwrap())
    }

    /// A running server, and its MCP URL.
    pub fn serve(&self) -> (Running, String) {
        Self::serve_by(&mut self.command(Self::SERVE))
    }

    /// The same, by a command that the test has adjusted.
    pub fn serve_by(command: &mut Command) -> (Running, String) {
        let mut server = Running(command.spawn().unwrap());
        let mut lines =
            BufReader::new(server.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let url =
            lines.find_map(|line| line.strip_prefix("MCP is at ").map(str::to_owned)).unwrap();
        (server, url)
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
