//! The global options, and the install that they choose: a local home or a deployed stack.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::BoolishValueParser;
use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use panqian_adapters::local::{Archive, Folder, Inbox, Sample};
use panqian_adapters::{aws, local};
use panqian_domain::refusal::{self, Code};
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_market::clock::Clock;
use panqian_service::delivery::SendOptions;
use panqian_service::operate::refresh::Fetch;
use panqian_service::{App, Ports};

use crate::output::Printer;

/// How long one event may take here.
pub const EVENT_TIME: Duration = SendOptions::UNHURRIED.time;
/// An operator may be far from the stack, and a backup reads it a megabyte at a time.
const STACK_TRY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The local data folder [default: the platform's data directory]
    #[arg(long, global = true, env = "PANQIAN_HOME", value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Act on a deployed stack, with your AWS credentials
    #[arg(long, global = true, env = "PANQIAN_STACK", value_name = "NAME")]
    pub stack: Option<String>,
    /// Where prices come from: live, sample, or a folder of your own files
    #[arg(
        long,
        global = true,
        env = "PANQIAN_MARKET",
        value_name = "live|sample|DIR",
        default_value = "live"
    )]
    pub market: PathBuf,
    /// Replay at this instant, with later data hidden, e.g. 2026-08-03T09:20:00+08:00
    #[arg(long, global = true, env = "PANQIAN_NOW", value_name = "TIME")]
    pub now: Option<Moment>,
    /// Print machine-readable output
    #[arg(long, global = true, env = "PANQIAN_JSON", value_parser = BoolishValueParser::new())]
    pub json: bool,
}

impl Options {
    /// Keeps replays and real life apart.
    pub fn check(&self, runs_schedules: bool) -> Result<(), &'static str> {
        let is_live = self.market.as_os_str() == "live";
        match (self.stack.is_some(), self.now.is_some()) {
            (true, true) => Err("--now cannot be used with --stack"),
            (true, _) if !is_live => Err("a stack always uses the live market; leave out --market"),
            (true, _) if runs_schedules => {
                Err("a stack serves and schedules itself; only `serve --stdio` takes --stack")
            }
            (_, true) if is_live => {
                Err("--now needs --market sample or --market DIR: live data cannot be replayed")
            }
            _ => Ok(()),
        }
    }
}

pub struct Install {
    pub app: Arc<App>,
    pub out: Printer,
    /// `None` for a stack, whose events go to its own functions.
    pub local: Option<Local>,
}

pub struct Local {
    pub home: PathBuf,
    /// As `--market` takes it, from any directory.
    pub market: PathBuf,
    pub inbox: Inbox,
    pub is_replay: bool,
}

impl Install {
    pub async fn open(options: &Options) -> Result<Self> {
        Self::open_with(options, local::ports).await
    }

    pub async fn open_with(
        options: &Options,
        open_home: fn(&Path) -> refusal::Result<(Ports, Inbox)>,
    ) -> Result<Self> {
        let out = Printer { json: options.json };
        if let Some(stack) = &options.stack {
            let ports = aws::ports(stack, STACK_TRY_TIMEOUT).await?;
            return Ok(Self { app: App::new(ports).into(), out, local: None });
        }
        let market = options.market.clone();
        let (offline_market, market) = match market.to_str() {
            Some("live") => (None, market),
            Some("sample") => (Some(Sample::default().into_market()), market),
            _ => (Some(Folder::open(&market)?.into_market()), std::path::absolute(market)?),
        };
        let usual_home = || Some(choose_native_strategy().ok()?.data_dir().join("panqian"));
        let home =
            options.home.clone().or_else(usual_home).context("no data directory; give --home")?;
        let (ports, inbox) = open_home(&home)?;
        let clock = options.now.map_or(Clock::Real, Clock::Replay);
        let app = App::new(Ports { offline_market, clock, ..ports }).into();
        let local = Local { home, market, inbox, is_replay: options.now.is_some() };
        Ok(Self { app, out, local: Some(local) })
    }

    /// Acts on every event that is queued.
    pub async fn drain(&mut self) -> Result<()> {
        while let Some(event) = self.local.as_mut().and_then(|local| local.inbox.try_recv().ok()) {
            self.app.scheduler.handle(event, EVENT_TIME).await?;
        }
        Ok(())
    }

    pub async fn user_or_owner(&self, user: Option<Handle>) -> Result<Handle> {
        match user {
            Some(user) => Ok(user),
            None => self
                .app
                .access
                .owner()
                .await?
                .context("there is no user yet; run `panqian user set NAME` first"),
        }
    }

    /// Runs `attempt`, and again after fetching the directory if a name needed it.
    pub async fn with_directory<T>(
        &self,
        attempt: impl AsyncFn() -> refusal::Result<T>,
    ) -> Result<T> {
        match attempt().await {
            Err(refusal)
                if refusal.code == Code::DirectoryUnavailable && self.fetch_directory().await? =>
            {
                Ok(attempt().await?)
            }
            done => Ok(done?),
        }
    }

    /// Whether it is now worth asking again. A server fetches the directory by itself.
    pub async fn fetch_directory(&self) -> Result<bool> {
        if self.local.is_none() {
            return Ok(false);
        }
        eprintln!("Fetching the symbol directory, once. This takes about a minute.");
        let steps = self.app.upkeep.refresh_with(Fetch::Missing).await?.steps;
        for error in steps.into_iter().filter_map(|step| step.error) {
            eprintln!("  {error}");
        }
        Ok(true)
    }
}
