//! `panqian serve`: the Lambda handlers in one process, with a timer for the Scheduler.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use panqian_domain::refusal;
use panqian_domain::time::{MINUTE, Moment, Time, add_days, time};
use panqian_service::App;
use panqian_service::bus::{Event, Tally};
use panqian_service::push::POST_TIMEOUT;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use crate::console;
use crate::install::{EVENT_TIME, Install, Local};
use crate::output::Done;

pub const USUAL_ADDRESS: &str = "127.0.0.1:8080";
// The same hours as the schedules in `template.yaml`.
const REFRESH_AT: Time = time(7, 0, 0, 0);
const RECONCILE_AT: Time = time(22, 0, 0, 0);

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", env = "PANQIAN_LISTEN", default_value = USUAL_ADDRESS)]
    listen: SocketAddr,
    /// Serve MCP alone, on stdin and stdout, as the token in PANQIAN_TOKEN
    #[arg(long)]
    pub stdio: bool,
}

pub async fn run(install: Install, args: Args) -> Result<Done> {
    let Install { app, local, .. } = install;
    let work = Work { app: app.clone(), local, running: JoinSet::new() };
    if args.stdio {
        let token = std::env::var("PANQIAN_TOKEN")
            .context("set PANQIAN_TOKEN to a token from `panqian token create`")?;
        let session =
            async { panqian_api::serve_stdio(app, token).await.map_err(|error| anyhow!(error)) };
        return work.beside(session, false).await;
    }
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = reachable(listener.local_addr()?);
    if let Some(Local { home, .. }) = &work.local {
        console::note_server(home, address)?;
        eprint!("{}", introduction(&app, home, address).await?);
    }
    let server =
        axum::serve(listener, panqian_api::router(app)).with_graceful_shutdown(stop_signal());
    work.beside(async { Ok(server.await?) }, true).await
}

/// `0.0.0.0` can be listened on, but not visited.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

/// Where things are, and the steps of setting up that are still to do.
async fn introduction(app: &App, home: &Path, address: SocketAddr) -> Result<String> {
    let mut text = format!("Data is in {}\n", home.display());
    let owner = app.owner().await?;
    if owner.is_none() {
        text +=
            "  panqian.db    users, holdings, orders, and the record of every message and call\n";
        text +=
            "  secrets.json  this install's keys. Keep it private; `panqian backup` saves both\n";
    }
    text += &format!("The console is at {}\n", console::address(app, Some(home)).await?);
    text += &format!("MCP is at http://{address}/mcp\n");
    if owner.is_none() {
        text += "\nThere is no user yet. Leave this running, and in another terminal, with the same options:\n";
        text += "  panqian user set NAME --positions 600519,510300   make the owner\n";
    } else {
        text += "\n";
    }
    text += "  panqian console                                   get a link that signs you in\n";
    if app.tokens().await?.is_empty() {
        text +=
            "  panqian token create agent --scope read           get a token for an MCP client\n";
    }
    Ok(text)
}

/// What Lambda, the bus and the Scheduler do on AWS.
struct Work {
    app: Arc<App>,
    local: Option<Local>,
    running: JoinSet<()>,
}

impl Work {
    async fn beside(
        mut self,
        server: impl Future<Output = Result<()>>,
        with_schedules: bool,
    ) -> Result<Done> {
        let served = tokio::select! {
            served = server => served,
            () = self.keep_going(with_schedules) => Ok(()),
        };
        // A post that is cut off would be left unknown, so those in flight get time to end.
        let _ = timeout(POST_TIMEOUT + Duration::from_secs(2), self.running.join_all()).await;
        served.map(|()| Done::Well)
    }

    async fn keep_going(&mut self, with_schedules: bool) {
        let Some(Local { mut inbox, is_replay, .. }) = self.local.take() else {
            return std::future::pending().await;
        };
        let (mut last, mut next) = (self.app.now(), Instant::now());
        if !with_schedules {
            self.start("refresh", |app| async move {
                app.ask_for_refresh_if_due().await.map(|()| Tally::default())
            });
        } else if !is_replay {
            // A machine that is off at night would otherwise never be audited.
            self.start("reconcile", move |app| async move {
                app.reconcile(add_days(last.date(), -1)).await.map(|_| Tally::default())
            });
        }
        loop {
            tokio::select! {
                Some(event) = inbox.recv() => self.handle(event),
                Some(_) = self.running.join_next() => {}
                () = sleep_until(next), if with_schedules => {
                    let now = self.app.now();
                    self.fire_schedules(last, now);
                    (last, next) = (now, Instant::now() + Duration::from_secs((MINUTE - now.unix() % MINUTE).unsigned_abs()));
                }
                else => return std::future::pending().await,
            }
        }
    }

    fn fire_schedules(&mut self, last: Moment, now: Moment) {
        let has_come = |hour| (last.plus(1)..=now).contains(&Moment::at(now.date(), hour));
        self.start("tick", move |app| async move { app.tick(now).await });
        if has_come(REFRESH_AT) {
            self.handle(Event::RefreshWanted {});
        }
        if has_come(RECONCILE_AT) {
            self.start("reconcile", move |app| async move { app.nightly(now).await });
        }
    }

    fn handle(&mut self, event: Event) {
        self.start("event", |app| async move { app.handle(event, EVENT_TIME).await });
    }

    fn start<Job>(&mut self, job: &'static str, run: impl FnOnce(Arc<App>) -> Job)
    where
        Job: Future<Output = refusal::Result<Tally>> + Send + 'static,
    {
        let running = run(self.app.clone());
        self.running.spawn(async move {
            match running.await {
                Ok(Tally { sent: 0, .. }) => {}
                Ok(Tally { sent, .. }) => tracing::info!(sent, "delivered"),
                Err(error) => tracing::error!(job, %error, "failed"),
            }
        });
    }
}

async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! { _ = terminate.recv() => (), _ = tokio::signal::ctrl_c() => () };
    }
    let _ = tokio::signal::ctrl_c().await;
}
