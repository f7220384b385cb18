//! MCP over HTTP and stdio, and who gets in.

use std::io::{BufRead, BufReader, Write};

use reqwest::{Client, Method};
use serde_json::{Value, json};

use crate::support::Home;

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn hello(version: &str) -> Value {
    request(
        "initialize",
        json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    )
}

fn call(tool: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": tool, "arguments": arguments}))
}

async fn send(method: Method, url: &str, token: &str, body: &Value) -> (u16, Value) {
    let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request =
        client.request(method, url).header("accept", "application/json, text/event-stream");
    // As a Dify container would name this machine.
    let request = request.header("host", "host.docker.internal:8080").json(body);
    let reply =
        if token.is_empty() { request } else { request.bearer_auth(token) }.send().await.unwrap();
    assert!(!reply.headers().contains_key("mcp-session-id"));
    (reply.status().as_u16(), reply.json().await.unwrap_or_default())
}

fn with_user() -> Home {
    let home = Home::new();
    home.ok("user set me --positions 茅台");
    home
}

#[tokio::test]
async fn difys_three_posts_get_the_same_signal_as_the_briefing() {
    let home = with_user();
    let (token, (_server, url)) = (home.ok("token create dify --scope read"), home.serve());
    let post = async |body| send(Method::POST, &url, &token, &body).await;
    for version in ["2024-11-05", "2025-03-26", "2025-06-18"] {
        assert_eq!(post(hello(version)).await.1["result"]["protocolVersion"], version);
    }
    assert_eq!(post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await.0, 202);
    assert_eq!(send(Method::GET, &url, &token, &json!(null)).await.0, 405);

    let signal =
        post(call("get_symbol_signal", json!({"symbol": 600519}))).await.1["result"].take();
    let briefing = send(Method::POST, &format!("{url}/"), &token, &call("get_briefing", json!({})))
        .await
        .1["result"]
        .take();
    let line = format!("贵州茅台 600519.SH 评分 {}", signal["structuredContent"]["score"]);
    for result in [signal, briefing] {
        assert!(result["content"][0]["text"].as_str().unwrap().contains(&line), "{result}");
        assert_eq!(result["structuredContent"]["generated_at"], "2026-08-03T09:20:00+08:00");
    }

    let (status, reply) = post(call("get_symbol_signal", json!({"symbol": "平安"}))).await;
    assert_eq!((status, &reply["result"]["isError"]), (200, &json!(true)));
    assert_eq!(reply["result"]["structuredContent"]["candidates"][1]["name"], "平安银行");
}

#[tokio::test]
async fn only_the_health_check_answers_without_a_valid_token() {
    let mut home = with_user();
    let expired = home.ok("token create old --scope read --expires 1h");
    let revoked = home.ok("token create gone --scope read");
    home.now = "2026-08-03 10:20";
    let (_server, url) = home.serve();
    assert_eq!(send(Method::POST, &url, &revoked, &hello("2025-06-18")).await.0, 200);
    home.ok("token revoke gone");
    let renewed = home.ok("token create gone --scope read");
    let forged = format!("pq_{}{}", "A".repeat(8), &renewed[11..]);

    let origin = url.trim_end_matches("/mcp");
    for token in ["", "wrong", &expired, &revoked, &forged] {
        for path in ["/mcp", "/mcp/", "/", "/healthz/x"] {
            assert_eq!(
                send(Method::POST, &format!("{origin}{path}"), token, &hello("2025-06-18")).await.0,
                401,
                "{path} {token}"
            );
        }
    }
    assert_eq!(send(Method::GET, &format!("{origin}/healthz"), "", &json!(null)).await.0, 200);
}

#[tokio::test]
async fn a_hidden_tool_answers_as_an_unknown_one_does() {
    let home = with_user();
    let token = home.ok("token create narrow --scope read --allow get_quote");
    let (_server, url) = home.serve();
    let post = async |body| send(Method::POST, &url, &token, &body).await.1;
    let listed = post(request("tools/list", json!({}))).await["result"]["tools"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &json!("get_quote")));

    let unknown = post(call("NAME", json!({}))).await.to_string();
    for hidden in ["get_bars", "set_alert"] {
        assert_eq!(
            post(call(hidden, json!({}))).await.to_string(),
            unknown.replace("NAME", hidden)
        );
    }
    assert_eq!(
        home.run("token allow narrow set_alert").code,
        Some(1),
        "it is outside the token's scopes"
    );
}

#[test]
fn stdio_serves_a_token_until_it_is_revoked() {
    let home = with_user();
    assert_eq!(
        home.command("serve --stdio").env("PANQIAN_TOKEN", "wrong").output().unwrap().status.code(),
        Some(1)
    );

    let token = home.ok("token create desktop --scope read");
    let mut server = home.command("serve --stdio").env("PANQIAN_TOKEN", token).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |request: Value| {
        writeln!(input, "{request}").unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()
    };
    ask(hello("2025-06-18"));
    let days = call("get_trading_calendar", json!({"from": "2026/10/6", "to": "20261010"}));
    assert_eq!(
        ask(days.clone())["result"]["structuredContent"]["trading_days"],
        json!(["2026-10-08", "2026-10-09"])
    );
    home.ok("token revoke desktop");
    assert!(ask(days)["error"].is_object());
    drop(input);
    assert!(server.wait().unwrap().success());
}
