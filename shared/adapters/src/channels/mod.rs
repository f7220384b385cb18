//! Posts a message to a push channel, and says how sure it is of what happened.

use std::time::Duration;

use async_trait::async_trait;
use panqian_domain::text::one_line;
use panqian_http::Clients;
use panqian_messages::channel::Request;
use panqian_messages::delivery::PostOutcome;
use panqian_service::sender::{Address, Message, MessageSender, POST_TIMEOUT, Receipt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const REPLY_BYTES_MAX: usize = 64 * 1024;
const REPLY_CHARS_KEPT: usize = 200;

pub struct HttpSender(Clients);

impl Default for HttpSender {
    fn default() -> Self {
        // A pooled connection can die while Lambda is frozen, and turn a harmless failure into doubt.
        Self(Clients::new(|client| {
            client.connect_timeout(CONNECT_TIMEOUT).timeout(POST_TIMEOUT).pool_max_idle_per_host(0)
        }))
    }
}

#[async_trait]
impl MessageSender for HttpSender {
    async fn post(&self, address: &Address, message: &Message) -> Receipt {
        let (outcome, reply) = self.try_post(address, message).await;
        let reply = one_line(&address.redact(&reply)).chars().take(REPLY_CHARS_KEPT).collect();
        Receipt { outcome, reply }
    }
}

impl HttpSender {
    async fn try_post(&self, address: &Address, message: &Message) -> (PostOutcome, String) {
        let prepared =
            address.request(message).and_then(|request| Ok((self.0.to(&request.url)?, request)));
        let (client, Request { url, headers, body }) = match prepared {
            Ok(prepared) => prepared,
            Err(why) => return (PostOutcome::Failed, why),
        };
        let request = client.post(url).header("content-type", "application/json").body(body);
        let request =
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        match request.send().await {
            Ok(response) => {
                let status = response.status().as_u16();
                let body = panqian_http::body(response, REPLY_BYTES_MAX).await.unwrap_or_default();
                address.kind.judge(status, &body)
            }
            // Only a connection that was never made proves that nothing was posted.
            Err(error) if error.is_connect() => {
                (PostOutcome::Retry(0), panqian_http::describe(&error).into())
            }
            Err(error) => (PostOutcome::Unknown, panqian_http::describe(&error).into()),
        }
    }
}
