//! `panqian serve`: the Lambda handlers in one process, with a timer for the Scheduler.

mod connections;
mod work;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use panqian_service::App;
use tokio::time::timeout;

use self::work::{GRACE, Work};
use crate::console::{self, USUAL_ADDRESS};
use crate::install::Install;
use crate::output::Done;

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
    let home = local.as_ref().map(|local| local.home.clone());
    stop_on_signal(app.clone())?;
    let work = Work::new(app.clone(), local);
    if args.stdio {
        let token = std::env::var("PANQIAN_TOKEN")
            .context("set PANQIAN_TOKEN to a token from `panqian token create`")?;
        return work.beside(serve_stdio(app, token), false).await;
    }
    let capacity = connections::capacity().context("cannot read the limit on open files")?;
    let listener = connections::listen(args.listen)
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = reachable(listener.local_addr()?);
    if let Some(home) = &home {
        console::note_server(home, address)?;
        eprint!("{}", introduction(&app, home, address).await?);
    }
    let server = async {
        let router = panqian_api::router(app.clone());
        connections::serve(listener, router, capacity, app.shutdown.until_stopping()).await;
        Ok(())
    };
    work.beside(server, true).await
}

async fn serve_stdio(app: Arc<App>, token: String) -> Result<()> {
    tokio::select! {
        served = panqian_api::serve_stdio(app.clone(), token) => served.map_err(|error| anyhow!(error))?,
        () = app.shutdown.until_stopping() => return Ok(()),
    }
    // A client that has hung up may come back for the result of a backtest.
    let _ = timeout(GRACE, app.shutdown.until_idle()).await;
    Ok(())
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
    let owner = app.access.owner().await?;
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
    if app.access.tokens().await?.is_empty() {
        text +=
            "  panqian token create agent --scope read           get a token for an MCP client\n";
    }
    Ok(text)
}

/// The handlers are in place when this returns, so that no early signal kills a post.
#[cfg(unix)]
fn stop_on_signal(app: Arc<App>) -> Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => app.shutdown.stop(),
            _ = interrupt.recv() => app.shutdown.stop(),
        }
    });
    Ok(())
}

#[cfg(windows)]
fn stop_on_signal(app: Arc<App>) -> Result<()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    tokio::spawn(async move {
        interrupt.recv().await;
        app.shutdown.stop();
    });
    Ok(())
}
