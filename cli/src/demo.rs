//! `panqian demo`: the real parts, on sample data and loopback, in a home that is thrown away.

use anyhow::{Result, ensure};
use axum::routing::post;
use axum::{Json, Router};
use panqian_domain::report::Session;
use panqian_service::push::Terms;
use panqian_service::tokens::{CALLS_A_MINUTE, Grant, Scope};
use panqian_service::users::Settings;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::install::{Install, Options};
use crate::output::{Done, print};
use crate::{push, upkeep};

const MORNING: &str = "2026-08-03T09:20:00+08:00";
const POSITIONS: [&str; 6] = ["茅台", "宁德时代", "招商银行", "长江电力", "510300", "511990"];

pub async fn run() -> Result<Done> {
    let home = tempfile::tempdir()?;
    let options = Options {
        home: Some(home.path().into()),
        stack: None,
        market: "sample".into(),
        now: Some(MORNING.parse()?),
        json: false,
    };
    let mut install = Install::open(&options).await?;
    let app = install.app.clone();

    let (received, mut group_chat) = mpsc::unbounded_channel();
    let robot = post(async move |Json(message): Json<Value>| {
        let _ = received.send(message["text"]["content"].as_str().unwrap_or_default().to_owned());
        Json(json!({"errcode": 0, "errmsg": "ok"}))
    });
    let robot = on_loopback(Router::new().route("/robot", robot)).await?;
    let user = "demo".parse()?;
    let settings = Settings {
        positions: Some(POSITIONS.map(String::from).into()),
        channels: Some(vec![format!("wecom:{robot}/robot").parse()?]),
        ..Settings::default()
    };
    app.set_user(&user, settings).await?;

    print(format!(
        "1. It is {MORNING}, and the schedule fires. A stand-in WeCom robot at {robot} receives:\n"
    ));
    app.tick(app.now()).await?;
    install.drain().await?;
    print(group_chat.try_recv()?);

    print("\n2. Someone triggers the same briefing by hand:\n");
    print(push::outcome(&app.send_now(&user, Session::Morning, Terms::UNHURRIED).await?));
    ensure!(group_chat.is_empty(), "the briefing was delivered twice");

    let server = on_loopback(panqian_api::router(app.clone())).await?;
    print(format!(
        "\n3. An MCP client calls get_symbol_signal(\"茅台\") at {server}/mcp, with a read-only token:\n"
    ));
    let grant = Grant {
        name: "demo".parse()?,
        user,
        scopes: [Scope::Read].into(),
        allow: [].into(),
        expires_at: None,
        delegate: false,
        calls_a_minute: CALLS_A_MINUTE,
    };
    let call = json!({"name": "get_symbol_signal", "arguments": {"symbol": "茅台"}});
    let request = (reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
        .post(format!("{server}/mcp"))
        .bearer_auth(app.create_token(grant).await?)
        .header("accept", "application/json, text/event-stream")
        .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}));
    let reply: Value = request.send().await?.error_for_status()?.json().await?;
    ensure!(reply["result"]["isError"] == false, "the call failed: {reply}");
    print(reply["result"]["content"][0]["text"].as_str().unwrap_or_default());

    print("\n4. The nightly audit reads the sent text again, against its evidence:\n");
    let audit = app.reconcile(app.now().date()).await?;
    print(upkeep::verdict(&audit));
    print(
        "\nFor real prices, run `panqian brief 茅台 510300`. The README shows how to get them in WeChat.",
    );
    Ok(Done::well_if(audit.findings.is_empty()))
}

/// Serves `router` until the process ends, and returns its URL.
async fn on_loopback(router: Router) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}
