//! Requests to providers, at a rate that each host tolerates.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use encoding_rs::Encoding;
use panqian_http::Clients;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep_until};
use url::{Position, Url};

use crate::attempt::queued;
use crate::{ProviderError, ProviderResult};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Of silence, and not of the whole reply: a fund list is megabytes long.
const READ_TIMEOUT: Duration = Duration::from_secs(4);
const REPLY_BYTES_MAX: usize = 16 << 20;
/// Eastmoney closes the connection on anything that does not look like a browser.
const USER_AGENT: &str = "Mozilla/5.0 (compatible; Panqian)";

/// One host, which takes a `burst` of requests and then one `every` so often.
pub struct ProviderSite {
    pub origin: &'static str,
    pub referer: Option<&'static str>,
    pub encoding: &'static Encoding,
    pub every: Duration,
    pub burst: u32,
}

impl ProviderSite {
    pub const fn new(origin: &'static str, every_ms: u64, burst: u32) -> Self {
        Self {
            origin,
            referer: None,
            encoding: encoding_rs::UTF_8,
            every: Duration::from_millis(every_ms),
            burst,
        }
    }
}

pub struct Fetcher {
    origin: Option<Url>,
    clients: Clients,
    /// By host, the instant at which it will have had its fill of rest.
    rested: Mutex<HashMap<&'static str, Instant>>,
}

impl Fetcher {
    pub fn new(origin: Option<Url>) -> Self {
        let clients = Clients::new(|client| {
            let client = client.connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT);
            client.user_agent(USER_AGENT).pool_idle_timeout(Duration::from_secs(10))
        });
        Self { origin, clients, rested: Mutex::default() }
    }

    pub async fn text(&self, site: &ProviderSite, path: &str) -> ProviderResult<String> {
        self.send(site, path, None).await
    }

    pub async fn json<T: DeserializeOwned>(
        &self,
        site: &ProviderSite,
        path: &str,
    ) -> ProviderResult<T> {
        from_json(&self.text(site, path).await?)
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        site: &ProviderSite,
        body: &serde_json::Value,
    ) -> ProviderResult<T> {
        from_json(&self.send(site, "/", Some(body)).await?)
    }

    async fn send(
        &self,
        site: &ProviderSite,
        path: &str,
        body: Option<&serde_json::Value>,
    ) -> ProviderResult<String> {
        let origin =
            self.origin.as_ref().map_or(site.origin, |origin| &origin[..Position::AfterPath]);
        let url = Url::parse(&format!("{}{path}", origin.trim_end_matches('/')))
            .map_err(ProviderError::broken)?;
        let client = self.clients.to(&url).map_err(ProviderError::Broken)?;
        let request = match body {
            Some(body) => client.post(url).json(body),
            None => client.get(url),
        };
        let request =
            site.referer.into_iter().fold(request, |request, page| request.header("referer", page));
        queued(self.wait_for_turn(site)).await;
        let response = request
            .send()
            .await
            .map_err(|error| ProviderError::broken(panqian_http::describe(&error)))?;
        if !response.status().is_success() {
            return Err(ProviderError::broken(format!("HTTP {}", response.status().as_u16())));
        }
        let body =
            panqian_http::body(response, REPLY_BYTES_MAX).await.map_err(ProviderError::Broken)?;
        Ok(site.encoding.decode(&body).0.into_owned())
    }

    /// A request holds nothing while it waits, so one that has lost a race and is dropped, or is no
    /// longer polled, uses up no turn and keeps nobody waiting.
    async fn wait_for_turn(&self, site: &ProviderSite) {
        while let Some(next_turn) = self.take_turn(site) {
            sleep_until(next_turn).await;
        }
    }

    /// Or else says when to try again.
    fn take_turn(&self, site: &ProviderSite) -> Option<Instant> {
        let (now, mut hosts) =
            (Instant::now(), self.rested.lock().unwrap_or_else(PoisonError::into_inner));
        let rested = hosts.entry(site.origin).or_insert(now);
        let next_turn =
            rested.checked_sub(site.every * (site.burst - 1)).filter(|&turn| turn > now);
        if next_turn.is_none() {
            *rested = now.max(*rested) + site.every;
        }
        next_turn
    }
}

pub fn malformed() -> ProviderError {
    ProviderError::broken("答复格式不对或不完整")
}

fn from_json<T: DeserializeOwned>(text: &str) -> ProviderResult<T> {
    serde_json::from_str(text).map_err(|_| malformed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_host_gets_its_burst_and_then_a_steady_rate() {
        let (fetcher, site, start) =
            (Fetcher::new(None), ProviderSite::new("https://example.com", 1000, 3), Instant::now());
        let mut seconds = Vec::new();
        for _ in 0..5 {
            fetcher.wait_for_turn(&site).await;
            seconds.push(start.elapsed().as_secs());
        }
        assert_eq!(seconds, [0, 0, 0, 1, 2]);

        let mut abandoned = std::pin::pin!(fetcher.wait_for_turn(&site));
        assert!(futures::poll!(&mut abandoned).is_pending());
        fetcher.wait_for_turn(&site).await;
        assert_eq!(start.elapsed().as_secs(), 3);
    }
}
