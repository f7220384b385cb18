//! The narration workflow, run through Dify's API. A Chatflow cannot be scheduled, so we call Dify.

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::echo;
use panqian_http::Clients;
use panqian_messages::narration::Phrasing;
use panqian_service::briefing::narration::{NARRATION_TIMEOUT, Narrator};
use panqian_store::vault::Secrets;
use serde_json::{Value, json};
use url::Url;

const REPLY_BYTES_MAX: usize = 256 * 1024;

pub struct Dify {
    secrets: Arc<dyn Secrets>,
    clients: Clients,
}

impl Dify {
    pub fn new(secrets: Arc<dyn Secrets>) -> Self {
        Self {
            secrets,
            clients: Clients::new(|client| {
                client.timeout(NARRATION_TIMEOUT).pool_max_idle_per_host(0)
            }),
        }
    }
}

#[async_trait]
impl Narrator for Dify {
    async fn phrase(&self, briefing: &str) -> Result<Option<Phrasing>> {
        let Some(key) = self.secrets.outside_token("dify_key").await? else { return Ok(None) };
        let base = self.secrets.outside_token("dify_url").await?.unwrap_or_default();
        let url = Url::parse(&format!("{}/workflows/run", base.trim_end_matches('/')));
        let url = url.map_err(|_| failed("dify_url 应是 API 地址，如 https://api.dify.ai/v1"))?;
        // There is no idempotency key, and a second run would only cost more: one try.
        let body = json!({"inputs": {"briefing": briefing}, "user": "panqian", "response_mode": "blocking"});
        let request = self.clients.to(&url).map_err(failed)?.post(url).bearer_auth(key).json(&body);
        let response =
            request.send().await.map_err(|error| failed(panqian_http::describe(&error)))?;
        let status = response.status().as_u16();
        let reply = panqian_http::body(response, REPLY_BYTES_MAX).await.map_err(failed)?;
        let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        // A workflow that fails still answers 200.
        match reply["data"]["status"].as_str().or(reply["code"].as_str()).unwrap_or_default() {
            "succeeded" => serde_json::from_value(reply["data"]["outputs"].clone())
                .map(Some)
                .map_err(|_| failed("输出里没有 market_overview 和 action_advice")),
            other => Err(failed(format!("HTTP {status} {}", echo(other)))),
        }
    }
}

fn failed(why: impl std::fmt::Display) -> Refusal {
    Code::Internal.because(format!("Dify 工作流没有给出结果：{why}"))
}
