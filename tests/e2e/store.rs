//! What DynamoDB may do, and the embedded engine never does.

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use panqian_adapters::local::{Embedded, table_over};
use panqian_store::{Expect, FORMAT, Item, ItemKey, Table};
use serde_json::{Value, json};

/// A throttled batch is a 200 that hands its keys back.
#[derive(Debug)]
struct Throttled(Embedded);

impl HttpConnector for Throttled {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let body: Value = serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
        let Some(keys) = body.get("RequestItems") else { return self.0.call(request) };
        let reply = json!({"Responses": {"panqian": []}, "UnprocessedKeys": keys}).to_string();
        HttpConnectorFuture::ready(Ok(HttpResponse::new(200.try_into().unwrap(), reply.into())))
    }
}

#[tokio::test]
async fn an_item_that_a_batch_leaves_unread_is_not_taken_for_absent() {
    let table = table_over(Throttled(Embedded::in_memory().unwrap()));
    let [stored, absent] =
        ["a", "b"].map(|sort| ItemKey { partition: "p".into(), sort: sort.into() });
    let item = Item { format: FORMAT, revision: "r".into(), json: "{}".into(), expires_at: None };
    table.put(&stored, &item, Expect::Nothing).await.unwrap();
    assert_eq!(table.get_both([&absent, &stored]).await, Ok([None, Some(item)]));
}
