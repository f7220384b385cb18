//! `panqian console`: sign-in links, and the sessions that they start.

use std::fs;
use std::io::{IsTerminal, stderr};
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use panqian_domain::time::MINUTE;
use panqian_domain::user::Handle;
use panqian_service::App;
use panqian_service::access::sessions::{ConsoleSession, ConsoleUrl, LINK_LIFE};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use serde_json::{Value, json};

use crate::install::Install;
use crate::output::{Done, table};

pub const USUAL_ADDRESS: &str = "127.0.0.1:8080";
/// In a home: where its server last listened.
const SERVER_FILE: &str = "serve.address";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a link that signs a person in to the console; list and revoke sessions
    Console(Args),
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    sessions: Option<Sessions>,
    /// Whom the link signs in [default: the owner]
    #[arg(long)]
    user: Option<Handle>,
    /// Record the address at which phones reach the server, such as https://panqian.example.com
    #[arg(long)]
    url: Option<ConsoleUrl>,
}

#[derive(clap::Subcommand)]
enum Sessions {
    /// List the sessions and the unused links
    List {
        /// [default: everyone]
        #[arg(long)]
        user: Option<Handle>,
    },
    /// End a session, or all of a user's, at once
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Revoke {
        /// From `console list`
        #[arg(group = "which")]
        id: Option<String>,
        #[arg(long, group = "which")]
        user: Option<Handle>,
    },
}

pub async fn run(install: &Install, Command::Console(args): Command) -> Result<Done> {
    let Install { app, out, .. } = install;
    match args.sessions {
        None => invite(install, args.user, args.url).await?,
        Some(Sessions::List { user }) => {
            let sessions = sessions(app, user).await?;
            out.show(views(&sessions), listing(&sessions));
        }
        Some(Sessions::Revoke { id, user }) => {
            let mut sessions = sessions(app, user).await?;
            if let Some(id) = id {
                sessions.retain(|session| session.id == id);
                ensure!(
                    !sessions.is_empty(),
                    "there is no such session; see `panqian console list`"
                );
            }
            for session in &sessions {
                app.access.end_session(&session.user, &session.id).await?;
            }
            out.show(views(&sessions), format!("Ended {} session(s).", sessions.len()));
        }
    }
    Ok(Done::Well)
}

/// A link that signs `user` in once.
pub async fn link(install: &Install, user: &Handle) -> Result<String> {
    let home = install.local.as_ref().map(|local| &*local.home);
    Ok(install.app.access.sign_in_link(&address(&install.app, home).await?, user).await?)
}

/// The recorded address, else that of the home's own server.
pub async fn address(app: &App, home: Option<&Path>) -> Result<ConsoleUrl> {
    if let Some(recorded) = app.access.console_url().await? {
        return Ok(recorded);
    }
    let home = home.context(
        "the stack's address is not recorded yet; give its McpUrl output as --url, once",
    )?;
    let server = fs::read_to_string(home.join(SERVER_FILE));
    Ok(format!("http://{}", server.as_deref().unwrap_or(USUAL_ADDRESS)).parse()?)
}

pub fn note_server(home: &Path, address: SocketAddr) -> Result<()> {
    fs::write(home.join(SERVER_FILE), address.to_string())
        .with_context(|| format!("cannot write to {}", home.display()))
}

async fn invite(install: &Install, user: Option<Handle>, url: Option<ConsoleUrl>) -> Result<()> {
    let user = install.user_or_owner(user).await?;
    if let Some(url) = url {
        install.app.access.set_console_url(&url).await?;
    }
    let link = link(install, &user).await?;
    if stderr().is_terminal() && !link.starts_with("http://127.") {
        // Black on white whatever the terminal's colours, or a camera may not read it.
        let code = QrCode::new(&link)?.render::<Dense1x2>().build();
        code.lines().for_each(|line| eprintln!("\x1b[30;107m{line}\x1b[0m"));
    }
    install.out.show(json!({"user_id": user, "link": link, "valid_for_seconds": LINK_LIFE}), &link);
    eprintln!(
        "It signs {user} in once, within {} minutes. Never send it to a group.",
        LINK_LIFE / MINUTE
    );
    Ok(())
}

async fn sessions(app: &App, user: Option<Handle>) -> Result<Vec<ConsoleSession>> {
    if let Some(user) = &user {
        app.access.profile(user).await?;
    }
    Ok(app.access.sessions(user.as_ref()).await?)
}

fn views(sessions: &[ConsoleSession]) -> Value {
    let view =
        |ConsoleSession { id, user, device, started_at, expires_at, .. }: &ConsoleSession| json!({"id": id, "user_id": user, "device": device, "started_at": started_at, "expires_at": expires_at});
    json!({"sessions": sessions.iter().map(view).collect::<Value>()})
}

fn listing(sessions: &[ConsoleSession]) -> String {
    let row = |session: &ConsoleSession| {
        [
            session.id.clone(),
            session.user.to_string(),
            session.device.clone().unwrap_or("unused link".into()),
            session.started_at.to_minute().to_string(),
            session.expires_at.to_minute().to_string(),
        ]
    };
    match sessions.is_empty() {
        true => "No sessions.".into(),
        false => table(["ID", "USER", "DEVICE", "SINCE", "UNTIL"], sessions.iter().map(row)),
    }
}
