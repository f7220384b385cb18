//! The way to the store: slow, with conflicts and lost replies, and watched.

use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use panqian_adapters::local::Embedded;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::witness::Witness;
use crate::support::Shared;

/// A fault planted in the store, which the simulation has to catch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    None,
    IgnoreRevisions,
    IgnoreSwitches,
}

#[derive(Clone, Debug)]
pub struct Wire {
    pub engine: Embedded,
    pub random: Shared<fastrand::Rng>,
    pub witness: Shared<Witness>,
    pub sabotage: Sabotage,
}

impl Wire {
    pub fn roll(&self, sides: usize) -> usize {
        self.random.get().usize(..sides)
    }

    pub fn strikes(&self, percent: usize) -> bool {
        self.witness.get().is_stormy && self.roll(100) < percent
    }

    async fn carry(self, mut request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        // Now and then a call stalls, long enough for another handler to run from start to end.
        sleep(Duration::from_millis(self.roll(if self.strikes(10) { 600 } else { 30 }) as u64))
            .await;
        let mut body: Value = serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
        if let Some(actions) = body.get_mut("TransactItems").and_then(Value::as_array_mut) {
            if self.strikes(8) {
                let reasons = vec![json!({"Code": "TransactionConflict"}); actions.len()];
                let conflict = json!({"__type": "TransactionCanceledException", "CancellationReasons": reasons});
                return Ok(HttpResponse::new(400.try_into().unwrap(), conflict.to_string().into()));
            }
            self.tamper(actions);
            *request.body_mut() = body.to_string().into();
        }
        let response = self.engine.answer(&request)?;
        if let Some(token) =
            body["ClientRequestToken"].as_str().filter(|_| response.status().is_success())
            && self.witness.get().transactions.insert(token.to_owned())
        {
            let items = body["TransactItems"]
                .as_array()
                .unwrap()
                .iter()
                .map(|action| &action["Put"]["Item"]);
            for item in items.filter(|item| item["pk"]["S"] == "order#me") {
                self.witness
                    .get()
                    .see(serde_json::from_str(item["json"]["S"].as_str().unwrap()).unwrap());
            }
        }
        sleep(Duration::from_millis(self.roll(30) as u64)).await;
        if self.strikes(6) {
            Err(ConnectorError::io("the reply was lost".into()))
        } else {
            Ok(response)
        }
    }

    fn tamper(&self, actions: &mut Vec<Value>) {
        actions.retain(|action| {
            self.sabotage != Sabotage::IgnoreSwitches || action["ConditionCheck"].is_null()
        });
        let puts = actions.iter_mut().filter_map(|action| action.get_mut("Put")?.as_object_mut());
        for put in puts.filter(|_| self.sabotage == Sabotage::IgnoreRevisions) {
            put.retain(|key, _| key == "TableName" || key == "Item");
        }
    }
}

impl HttpConnector for Wire {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().carry(request))
    }
}
