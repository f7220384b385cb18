//! `panqian demo`: the real parts, on sample data and loopback, in a home that is thrown away.

use anyhow::{Result, ensure};
use axum::routing::post;
use axum::{Json, Router};
use clap::Parser;
use panqian_messages::report::DailyReport;
use panqian_service::access::tokens::{CALLS_A_MINUTE, Grant, Scope};
use panqian_service::access::users::{ChannelSettings, Settings};
use panqian_service::delivery::SendOptions;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::install::{Install, Options};
use crate::output::{Done, print};
use crate::{Task, push, upkeep};

const MORNING: &str = "2026-08-03T09:20:00+08:00";
const HOLDINGS: &str = "代码,名称,份额,成本价
600519,贵州茅台,100,52.5
600036,招商银行,900,61.2
510300,沪深300ETF,10000,2.41
513100,纳指ETF,8000,2.2
现金,,17700,";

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
        positions: Some(vec!["宁德时代".into()]),
        channels: ChannelSettings::adding(vec![format!("wecom:{robot}/robot").parse()?]),
        ..Settings::default()
    };
    app.access.set_user(&user, settings).await?;

    print("1. The owner imports what their broker exported:\n");
    let file = home.path().join("holdings.csv");
    std::fs::write(&file, HOLDINGS)?;
    command(&install, &["import", &file.to_string_lossy()]).await?;

    print(format!(
        "\n2. It is {MORNING}, and the schedule fires. A stand-in WeCom robot at {robot} receives:\n"
    ));
    app.scheduler.tick(app.clock.now()).await?;
    install.drain().await?;
    print(group_chat.try_recv()?);

    print("\n3. Someone triggers the same briefing by hand:\n");
    print(push::outcome(
        &app.deliveries.send_now(&user, DailyReport::Morning, SendOptions::UNHURRIED).await?,
    ));
    ensure!(group_chat.is_empty(), "the briefing was delivered twice");

    let url = on_loopback(panqian_api::router(app.clone())).await? + "/mcp";
    let grant = Grant {
        name: "agent".parse()?,
        user,
        scopes: [Scope::Read, Scope::Paper].into(),
        allow: [].into(),
        expires_at: None,
        delegate: false,
        calls_a_minute: CALLS_A_MINUTE,
    };
    let token = app.access.create_token(grant).await?;
    print(format!("\n4. An agent at {url} asks about one stock, then about the portfolio:\n"));
    call(&url, &token, "get_symbol_signal", json!({"symbol": "茅台"})).await?;
    call(&url, &token, "get_portfolio_overview", json!({})).await?;

    print("\n5. A moving-average rule is tested under the exchanges' rules:\n");
    command(&install, &["backtest", "510300", "--entry", "C>MA(C,20)", "--exit", "C<MA(C,20)"])
        .await?;

    print("\n6. The agent proposes a paper order, and only the owner can approve it:\n");
    let terms = json!({"symbol": "510300", "side": "buy", "quantity": 1000});
    let order = call(&url, &token, "place_paper_order", terms).await?;
    install.drain().await?;
    command(&install, &["approval", "approve", order["order_id"].as_str().unwrap_or_default()])
        .await?;

    print("\n7. The nightly audit reads the sent text again, against its evidence:\n");
    let audit = app.audits.reconcile(app.clock.now().date()).await?;
    print(upkeep::verdict(&audit));
    print(
        "\nFor real prices, run `panqian brief 茅台 510300`. The README shows how to get them in WeChat.",
    );
    Ok(Done::well_if(audit.findings.is_empty()))
}

async fn command(install: &Install, words: &[&str]) -> Result<()> {
    #[derive(Parser)]
    struct Line {
        #[command(subcommand)]
        task: Task,
    }
    let Line { task } = Line::try_parse_from(["panqian"].iter().chain(words))?;
    ensure!(task.run(install).await? == Done::Well, "{words:?} failed");
    Ok(())
}

/// Prints a tool's text, and returns its data.
async fn call(url: &str, token: &str, name: &str, arguments: Value) -> Result<Value> {
    let params = json!({"name": name, "arguments": arguments});
    let request = (reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
        .post(url)
        .bearer_auth(token)
        .header("accept", "application/json, text/event-stream")
        .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
    let mut reply: Value = request.send().await?.error_for_status()?.json().await?;
    ensure!(reply["result"]["isError"] == false, "the call failed: {reply}");
    print(reply["result"]["content"][0]["text"].as_str().unwrap_or_default());
    Ok(reply["result"]["structuredContent"].take())
}

/// Serves `router` until the process ends, and returns its URL.
async fn on_loopback(router: Router) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}
