//! `panqian connect`: what to give Dify or another MCP client, filled in for this install.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use reqwest::Url;
use serde_json::json;

use crate::install::Install;
use crate::output::{Done, print, print_json};

const CHATFLOW: &str = include_str!(concat!(env!("DIFY_APPS"), "/chatflow.yml"));
const NARRATION: &str = include_str!(concat!(env!("DIFY_APPS"), "/narration.yml"));
/// The two values in the Chatflow that differ between installs, as it ships.
const SHIPPED_URL: &str = "'http://host.docker.internal:8080'";
const SHIPPED_TOKEN: &str = "value_type: secret, value: ''";

#[derive(clap::Args)]
#[command(after_help = "The token is filled in from PANQIAN_TOKEN, if that is set.")]
pub struct Args {
    client: Client,
    /// This install as the client reaches it: a stack's McpUrl, or where `serve` listens
    /// [default: http://host.docker.internal:8080 for Dify, else http://127.0.0.1:8080]
    #[arg(long)]
    url: Option<Url>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Client {
    /// The Chatflow, to import into Dify
    Dify,
    /// The optional Dify workflow that phrases the briefing
    Narration,
    /// Settings for any other MCP client, over HTTP and over stdio
    Mcp,
}

pub async fn run(install: &Install, args: Args) -> Result<Done> {
    let usual = if args.client == Client::Dify {
        SHIPPED_URL.trim_matches('\'')
    } else {
        "http://127.0.0.1:8080"
    };
    let base = args
        .url
        .as_ref()
        .map_or(usual, |url| url.as_str().trim_end_matches('/').trim_end_matches("/mcp"));
    let token = std::env::var("PANQIAN_TOKEN").ok().filter(|_| args.client != Client::Narration);
    if let Some(token) = &token {
        let is_delegate = install
            .app
            .access
            .authenticate(token)
            .await?
            .grant()
            .is_some_and(|grant| grant.delegate);
        ensure!(
            is_delegate || args.client != Client::Dify,
            "Dify speaks for many people, so its token needs --delegate"
        );
    }
    let bearer = format!("Bearer {}", token.as_deref().unwrap_or("YOUR-TOKEN"));
    match args.client {
        Client::Dify => {
            let filled = format!(
                "value_type: secret, value: {}",
                json!(token.as_deref().unwrap_or_default())
            );
            print(
                CHATFLOW
                    .replace(SHIPPED_URL, &json!(base).to_string())
                    .replace(SHIPPED_TOKEN, &filled)
                    .trim_end(),
            );
            eprintln!("In Dify:");
            eprintln!(
                "1. Tools > MCP > Add. URL {base}/mcp, server identifier panqian, header Authorization: Bearer and the token."
            );
            eprintln!(
                "2. Studio > Import DSL file, with what this printed. It {} the token.",
                if token.is_some() { "holds" } else { "needs API_TOKEN set to" }
            );
            eprintln!("3. Pick a model in the node 意图识别, and publish.");
        }
        Client::Narration => print(NARRATION.trim_end()),
        Client::Mcp => {
            let mut env = json!({"PANQIAN_TOKEN": bearer.trim_start_matches("Bearer ")});
            match &install.local {
                Some(local) => {
                    env["PANQIAN_HOME"] = json!(std::path::absolute(&local.home)?);
                    env["PANQIAN_MARKET"] = json!(local.market);
                }
                None => eprintln!("For stdio, add PANQIAN_STACK and your AWS settings to its env."),
            }
            print_json(json!({"mcpServers": {
                "panqian": {"type": "http", "url": format!("{base}/mcp"), "headers": {"Authorization": bearer}},
                "panqian-stdio": {"command": std::env::current_exe()?, "args": ["serve", "--stdio"], "env": env},
            }}));
            eprintln!("Keep one of the two.");
        }
    }
    Ok(Done::Well)
}
