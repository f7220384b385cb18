//! A message, and the HTTP request that carries it.

use aws_lc_rs::hmac::{self, HMAC_SHA256};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use panqian_domain::time::Moment;
use serde_json::Value;
use url::Url;

use super::Address;

/// Server酱's limit, the shortest of those that take a title.
const TITLE_CHARS_MAX: usize = 32;

#[derive(Debug)]
pub struct Message {
    /// The same on every attempt, for the channels that can drop a repeat.
    pub id: String,
    pub text: String,
    pub now: Moment,
    pub deadline: Moment,
}

impl Message {
    pub(super) fn title(&self) -> String {
        let first_line = self.text.lines().next().unwrap_or_default();
        first_line.replace("**", "").chars().take(TITLE_CHARS_MAX).collect()
    }
}

/// A `POST` of JSON. It holds the credential, so it has no `Debug`.
pub struct Request {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Request {
    pub(super) fn new(to: &Address, body: Value) -> Self {
        Self { url: to.url.clone(), headers: Vec::new(), body: body.to_string() }
    }
}

/// HMAC-SHA256, in base64.
pub(super) fn sign(key: &[u8], message: &str) -> String {
    BASE64.encode(hmac::sign(&hmac::Key::new(HMAC_SHA256, key), message.as_bytes()))
}
