//! As much of an MCP client as the five steps need.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{Url, redirect};
use serde_json::{Value, json};

const PROTOCOL: &str = "2025-06-18";
/// API Gateway gives up then.
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Client {
    http: reqwest::Client,
    url: Url,
    token: String,
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

impl Client {
    pub async fn connect(url: &Url, token: &str) -> Result<Self> {
        let mut http =
            reqwest::Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none());
        if is_loopback(url) && url.scheme() == "http" {
            http = http.no_proxy().tls_certs_only([]);
        }
        let client = Self { http: http.build()?, url: url.clone(), token: token.to_owned() };
        let about = json!({"name": "panqian verify", "version": env!("CARGO_PKG_VERSION")});
        client
            .ask(
                "initialize",
                json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": about}),
            )
            .await?
            .map_err(|why| anyhow!(why))?;
        client.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        Ok(client)
    }

    pub async fn tools(&self) -> Result<BTreeSet<String>> {
        let listed = self.ask("tools/list", json!({})).await?.map_err(|why| anyhow!(why))?;
        let tools = listed["tools"].as_array().context("the reply lists no tools")?;
        Ok(tools.iter().filter_map(|tool| Some(tool["name"].as_str()?.to_owned())).collect())
    }

    /// The structured result of a call that has to succeed.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let result = self.try_call(tool, arguments).await?.map_err(|why| anyhow!(why))?;
        ensure!(result["ok"] == true, "{tool}: {}", text(&result["message"]));
        Ok(result)
    }

    /// The inner error is the protocol's, as for a tool that the token cannot see.
    pub async fn try_call(&self, tool: &str, arguments: Value) -> Result<Result<Value, String>> {
        let reply = self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await?;
        Ok(reply.map(|mut result| result["structuredContent"].take()))
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Result<Value, String>> {
        let reply = self
            .post(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            .await?;
        let status = reply.status();
        let reply: Value = reply.json().await.unwrap_or_default();
        match (reply.get("result"), reply.pointer("/error/message")) {
            (Some(result), _) => Ok(Ok(result.clone())),
            (_, Some(message)) => Ok(Err(text(message))),
            _ => Err(anyhow!("HTTP {status}, with no MCP reply. {}", text(&reply["message"]))),
        }
    }

    async fn post(&self, message: Value) -> Result<reqwest::Response> {
        let request = (self.http.post(self.url.clone()).bearer_auth(&self.token))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", PROTOCOL);
        Ok(request.json(&message).send().await.map_err(reqwest::Error::without_url)?)
    }
}

/// What the other side said, fit for a terminal.
pub fn text(value: &Value) -> String {
    panqian_domain::text::one_line(value.as_str().unwrap_or_default())
}
