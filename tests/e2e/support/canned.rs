//! The real providers, in front of a server that answers with given bytes.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, Uri};
use panqian_domain::quote::Source;
use panqian_domain::refusal::Result;
use panqian_market::{Provider, providers};
use panqian_store::vault::{Secret, Secrets};

use super::{Shared, on_loopback};

pub struct Canned {
    url: String,
    /// Each for the requests that contain its text.
    replies: Shared<Vec<(&'static str, Vec<u8>)>>,
}

struct WithTushareToken;

#[async_trait::async_trait]
impl Secrets for WithTushareToken {
    async fn get(&self, _: Secret) -> Result<String> {
        Ok(r#"{"tushare":"SECRET"}"#.into())
    }
}

impl Canned {
    pub async fn start() -> Self {
        let replies = Shared::<Vec<(&str, Vec<u8>)>>::default();
        let known = replies.clone();
        let handler = async move |uri: Uri| {
            let replies = known.get();
            let reply = replies.iter().find(|(text, _)| uri.to_string().contains(text));
            reply.map(|(_, bytes)| bytes.clone()).ok_or(StatusCode::NOT_FOUND)
        };
        Self { url: on_loopback(Router::new().fallback(handler)).await, replies }
    }

    /// A new provider, which gets `reply` to every request.
    #[cfg(feature = "outside-checks")]
    pub fn told(&self, source: Source, reply: impl Into<Vec<u8>>) -> Arc<dyn Provider> {
        self.told_each(source, vec![("", reply.into())])
    }

    pub fn told_each(
        &self,
        source: Source,
        replies: Vec<(&'static str, Vec<u8>)>,
    ) -> Arc<dyn Provider> {
        *self.replies.get() = replies;
        let all = providers::all(self.url.parse().ok(), Arc::new(WithTushareToken));
        all.into_iter().find(|provider| provider.source() == source).unwrap()
    }
}
