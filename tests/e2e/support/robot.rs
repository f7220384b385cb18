//! A stand-in for a push channel. It enforces WeCom's limits of size and rate.

use std::collections::HashMap;

use async_trait::async_trait;
use axum::http::{StatusCode, Uri};
use axum::{Json, Router};
use panqian_adapters::channels::HttpSender;
use panqian_domain::time::Moment;
use panqian_service::sender::{Address, Message, MessageSender, Receipt};
use reqwest::Url;
use serde_json::Value;

use super::{Shared, on_loopback};

#[derive(Clone, Copy, Default)]
pub enum Answer {
    #[default]
    Accept,
    /// Takes the message, and says so a second later.
    Slowly,
    /// Takes the message, and never replies.
    Hang,
    /// Replies so, and takes nothing.
    Refuse(u16, &'static str),
}

#[derive(Default)]
struct Log {
    answer: Answer,
    requests: usize,
    taken: Vec<(String, Value)>,
    taken_at: HashMap<String, Vec<Moment>>,
}

#[derive(Clone)]
pub struct Robot {
    url: String,
    log: Shared<Log>,
}

impl Robot {
    pub async fn start(now: Shared<Moment>) -> Self {
        let log = Shared::<Log>::default();
        let kept = log.clone();
        let handler = async move |uri: Uri, Json(body): Json<Value>| {
            let key = uri.query().unwrap_or_default().trim_start_matches("key=");
            let answer = kept.get().receive(key, body, *now.get());
            if matches!(answer, Answer::Slowly) {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            }
            match answer {
                Answer::Accept if uri.path() == "/pushplus" => (StatusCode::OK, r#"{"code":200}"#),
                Answer::Accept | Answer::Slowly => {
                    (StatusCode::OK, r#"{"errcode":0,"code":0,"errmsg":"ok"}"#)
                }
                Answer::Hang => std::future::pending().await,
                Answer::Refuse(status, body) => (status.try_into().unwrap(), body),
            }
        };
        Self { url: on_loopback(Router::new().fallback(handler)).await, log }
    }

    /// A channel as `user set` takes it.
    pub fn channel(&self, kind: &str, key: &str) -> String {
        format!("{kind}:{}/{kind}?key={key}", self.url)
    }

    /// The real sender, except that `https://robot.example` is this robot.
    pub fn sender(&self) -> impl MessageSender + use<> {
        ByPublicName { url: self.url.parse().unwrap(), sender: HttpSender::default() }
    }

    pub fn answer(&self, answer: Answer) {
        self.log.get().answer = answer;
    }

    pub fn requests(&self) -> usize {
        self.log.get().requests
    }

    /// Each request that it took, with its key.
    pub fn bodies(&self) -> Vec<(String, Value)> {
        self.log.get().taken.clone()
    }

    pub fn texts(&self) -> Vec<String> {
        self.log.get().taken.iter().map(|(_, body)| text_of(body).to_owned()).collect()
    }
}

/// The console takes only a public name, which no stand-in on loopback can have.
struct ByPublicName {
    url: Url,
    sender: HttpSender,
}

#[async_trait]
impl MessageSender for ByPublicName {
    async fn post(&self, address: &Address, message: &Message) -> Receipt {
        let mut address = address.clone();
        if address.url.host_str() == Some("robot.example") {
            address.url = self.url.join(&format!("?{}", address.url.query().unwrap())).unwrap();
        }
        assert_eq!(address.url.host_str(), Some("127.0.0.1"));
        self.sender.post(&address, message).await
    }
}

impl Log {
    fn receive(&mut self, key: &str, body: Value, now: Moment) -> Answer {
        self.requests += 1;
        let times = self.taken_at.entry(key.to_owned()).or_default();
        let bytes_max = if body["msgtype"] == "markdown" { 4096 } else { 2048 };
        match self.answer {
            refusal @ Answer::Refuse(..) => refusal,
            _ if times.iter().filter(|&&taken| now.since(taken) < 60).count() >= 20 => {
                Answer::Refuse(200, r#"{"errcode":45009}"#)
            }
            _ if body["msgtype"].is_string()
                && body["msgUuid"].is_null()
                && text_of(&body).len() > bytes_max =>
            {
                Answer::Refuse(200, r#"{"errcode":40058}"#)
            }
            answer => {
                times.push(now);
                self.taken.push((key.to_owned(), body));
                answer
            }
        }
    }
}

fn text_of(body: &Value) -> &str {
    let places =
        ["/text/content", "/markdown/content", "/desp", "/content", "/content/text", "/data/text"];
    places.iter().find_map(|place| body.pointer(place)?.as_str()).unwrap()
}
