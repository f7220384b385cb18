//! The bus, on EventBridge.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use panqian_domain::refusal::{Code, Result};
use panqian_service::bus::{Bus, Event};

use super::unavailable;

const ENTRIES_MAX: usize = 10;
const TRIES: u32 = 3;
const PASSING_ERRORS: [&str; 3] = ["InternalFailure", "InternalException", "ThrottlingException"];

pub struct EventBridge {
    client: Client,
    name: String,
}

impl EventBridge {
    pub fn new(config: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(config), name: name.to_owned() }
    }

    fn entry(&self, event: &Event) -> PutEventsRequestEntry {
        let event = serde_json::json!(event);
        (PutEventsRequestEntry::builder().event_bus_name(&self.name).source("panqian"))
            .set_detail_type(event["detail-type"].as_str().map(str::to_owned))
            .detail(event["detail"].to_string())
            .build()
    }

    /// A 200 can hide entries that failed. Returns the error codes of those that never got through.
    async fn put(&self, mut entries: Vec<PutEventsRequestEntry>) -> Result<Vec<String>> {
        let mut lost = Vec::new();
        for tried in 1..=TRIES {
            let request = self.client.put_events().set_entries(Some(entries.clone()));
            let reply = request.send().await.map_err(|error| unavailable("事件总线", &error))?;
            let mut again = Vec::new();
            for (entry, result) in entries.into_iter().zip(reply.entries()) {
                match result.error_code() {
                    Some(code) if tried < TRIES && PASSING_ERRORS.contains(&code) => {
                        again.push(entry)
                    }
                    code => lost.extend(code.map(str::to_owned)),
                }
            }
            if again.is_empty() {
                break;
            }
            entries = again;
            tokio::time::sleep(Duration::from_millis(50 << tried)).await;
        }
        Ok(lost)
    }
}

#[async_trait]
impl Bus for EventBridge {
    async fn publish(&self, events: &[Event]) -> Result<()> {
        let mut lost = Vec::new();
        for chunk in events.chunks(ENTRIES_MAX) {
            lost.extend(self.put(chunk.iter().map(|event| self.entry(event)).collect()).await?);
        }
        match lost.first() {
            Some(code) => {
                Err(Code::StoreUnavailable
                    .because(format!("{} 个事件未能发布（{code}）", lost.len())))
            }
            None => Ok(()),
        }
    }
}
