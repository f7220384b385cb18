//! What every outgoing request has in common.

use std::sync::OnceLock;

use reqwest::{Client, ClientBuilder, Response, redirect};
use url::{Host, Url};

/// Clients that are built on first use, since loading the trusted roots would slow every cold start.
pub struct Clients {
    configure: fn(ClientBuilder) -> ClientBuilder,
    outside: OnceLock<reqwest::Result<Client>>,
    loopback: OnceLock<reqwest::Result<Client>>,
}

impl Clients {
    pub fn new(configure: fn(ClientBuilder) -> ClientBuilder) -> Self {
        Self { configure, outside: OnceLock::new(), loopback: OnceLock::new() }
    }

    pub fn to(&self, url: &Url) -> Result<&Client, String> {
        let builder = || (self.configure)(Client::builder().redirect(redirect::Policy::none()));
        let is_loopback = match url.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let client = match is_loopback && url.scheme() == "http" {
            // A proxy's loopback is not ours.
            true => self.loopback.get_or_init(|| builder().no_proxy().tls_certs_only([]).build()),
            false => self.outside.get_or_init(|| builder().build()),
        };
        client.as_ref().map_err(|error| format!("无法建立 HTTPS 客户端：{error}"))
    }
}

pub async fn body(mut response: Response, bytes_max: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| describe(&error).to_owned())? {
        if body.len() + chunk.len() > bytes_max {
            return Err("答复过大".to_owned());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// In our own words, because the library's repeat the URL, which may hold a key.
pub fn describe(error: &reqwest::Error) -> &'static str {
    match error {
        _ if error.is_connect() => "连接不上",
        _ if error.is_timeout() => "超时",
        _ => "连接中断",
    }
}
