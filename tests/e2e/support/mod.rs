//! Stand-ins for what is outside, and two ways to run Panqian against them.

mod canned;
mod home;
mod robot;
mod upstream;
mod world;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Moment;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use self::canned::Canned;
pub use self::home::{Home, Ran};
pub use self::robot::{Answer, Robot};
pub use self::upstream::{Mood, Payout, Service, Upstream};
pub use self::world::World;

/// `2026-03-09 08:42`, in Beijing.
pub fn at(text: &str) -> Moment {
    format!("{text}+08:00").parse().unwrap()
}

/// Holds a result to 8,000 bytes as MCP carries it, with the text block beside the data.
#[track_caller]
pub fn small(result: Value) -> Value {
    let text = json!({"type": "text", "text": result["summary"]});
    let reply = json!({"content": [text], "structuredContent": result, "isError": false});
    let bytes = json!({"jsonrpc": "2.0", "id": 1, "result": reply}).to_string().len();
    assert!(bytes <= 8_000, "{bytes} bytes: {result}");
    result
}

pub fn symbol(text: &str) -> Symbol {
    text.parse().unwrap()
}

/// State that a test and its stand-ins both reach.
#[derive(Debug, Default)]
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    pub fn get(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Serves `router` until the test ends, and returns its URL.
pub async fn on_loopback(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

pub async fn until(is_done: impl Fn() -> bool) {
    for _ in 0..1_000 {
        if is_done() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}
