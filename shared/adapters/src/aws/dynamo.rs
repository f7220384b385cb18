//! The table, on DynamoDB. Locally the same code runs over the embedded engine.

use std::collections::HashMap;
use std::io::Read;

use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError::TransactionCanceledException;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use aws_sdk_dynamodb::types::ReturnValuesOnConditionCheckFailure::AllOld;
use aws_sdk_dynamodb::types::{
    ConditionCheck, Delete, KeysAndAttributes, Put, ReturnValue, TransactWriteItem,
};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use futures::StreamExt;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::Moment;
use panqian_store::{Counter, Expect, Item, ItemKey, Pages, Table, TransactionStep, Write};

use super::unavailable;

/// Longer records are stored compressed: writes are billed by the kilobyte, and an item holds 400.
const PLAIN_BYTES_MAX: usize = 4_000;
/// DynamoDB ends a page at 1 MB. The embedded engine first reads all that `Limit` allows, and
/// without one the whole rest of the table, for every page.
const QUERY_PAGE: i32 = 1_000;
const SCAN_PAGE_MIN: usize = 25;
const SCAN_PAGE_MAX: usize = 500;
/// The table's time to live, as `template.yaml` names it.
const EXPIRES_AT: &str = "expires_at";
const TABLE: &str = "数据表";

type Attributes = HashMap<String, AttributeValue>;

/// Puts an [`Expect`] on any of the SDK's write builders, which share their methods but no trait.
macro_rules! expecting {
    ($builder:expr, $expect:expr) => {{
        let builder = $builder;
        let on = |condition| {
            (builder.clone().condition_expression(condition))
                .expression_attribute_names("#revision", "revision")
                .return_values_on_condition_check_failure(AllOld)
        };
        match $expect {
            Expect::Anything => builder,
            Expect::Nothing => on("attribute_not_exists(#revision)"),
            Expect::Revision(read) => {
                on("#revision = :read").expression_attribute_values(":read", S(read.to_owned()))
            }
        }
    }};
}

type TakeSnapshot = Box<dyn Fn() -> Result<DynamoTable> + Send + Sync>;

pub struct DynamoTable {
    client: Client,
    name: String,
    take_snapshot: Option<TakeSnapshot>,
}

impl DynamoTable {
    pub const PARTITION_KEY: &str = "pk";
    pub const SORT_KEY: &str = "sk";

    pub fn new(client: Client, name: &str) -> Self {
        Self { client, name: name.to_owned(), take_snapshot: None }
    }

    pub fn with_snapshots(self, take: impl Fn() -> Result<Self> + Send + Sync + 'static) -> Self {
        Self { take_snapshot: Some(Box::new(take)), ..self }
    }

    fn query(&self, partition: &str) -> QueryFluentBuilder {
        (self.client.query().table_name(&self.name))
            .key_condition_expression("#pk = :pk")
            .expression_attribute_names("#pk", Self::PARTITION_KEY)
            .expression_attribute_values(":pk", S(partition.to_owned()))
            .consistent_read(true)
    }

    fn action(
        &self,
        &TransactionStep { item_key, expect, write }: &TransactionStep<'_>,
    ) -> Result<TransactWriteItem> {
        let (action, key) = (TransactWriteItem::builder(), Some(key(item_key)));
        let action = match write {
            Some(Write::Put(item)) => {
                let put =
                    Put::builder().table_name(&self.name).set_item(Some(pack(item_key, item)?));
                expecting!(put, expect).build().map(|put| action.put(put))
            }
            Some(Write::Delete) => {
                let delete = Delete::builder().table_name(&self.name).set_key(key);
                expecting!(delete, expect).build().map(|delete| action.delete(delete))
            }
            None => {
                let check = ConditionCheck::builder().table_name(&self.name).set_key(key);
                expecting!(check, expect).build().map(|check| action.condition_check(check))
            }
        };
        Ok(action.map_err(|error: BuildError| Code::Internal.because(error))?.build())
    }
}

#[async_trait]
impl Table for DynamoTable {
    async fn get(&self, item_key: &ItemKey) -> Result<Option<Item>> {
        let request = self.client.get_item().table_name(&self.name).set_key(Some(key(item_key)));
        let found = request
            .consistent_read(true)
            .send()
            .await
            .map_err(|error| unavailable(TABLE, &error))?;
        Ok(found.item.as_ref().map(unpack))
    }

    async fn get_both(&self, item_keys: [&ItemKey; 2]) -> Result<[Option<Item>; 2]> {
        let keys = KeysAndAttributes::builder().set_keys(Some(item_keys.map(key).into()));
        let keys =
            keys.consistent_read(true).build().map_err(|error| Code::Internal.because(error))?;
        let request = self.client.batch_get_item().request_items(&self.name, keys);
        let reply = request.send().await.map_err(|error| unavailable(TABLE, &error))?;
        // A throttled batch succeeds in part. Single reads then get the SDK's retries.
        if reply.unprocessed_keys().is_some_and(|left| !left.is_empty()) {
            return Ok([self.get(item_keys[0]).await?, self.get(item_keys[1]).await?]);
        }
        let mut found: HashMap<_, _> =
            reply.responses().into_iter().flat_map(HashMap::values).flatten().map(placed).collect();
        Ok(item_keys.map(|item_key| found.remove(item_key)))
    }

    async fn list(&self, partition: &str) -> Result<Vec<(ItemKey, Item)>> {
        let pages = self.query(partition).into_paginator().page_size(QUERY_PAGE);
        let items = pages.items().send().try_collect().await;
        Ok(items.map_err(|error| unavailable(TABLE, &error))?.iter().map(placed).collect())
    }

    async fn last(&self, partition: &str, limit: usize) -> Result<Vec<(ItemKey, Item)>> {
        let page_size = limit.clamp(1, QUERY_PAGE as usize) as i32;
        let mut items = self
            .query(partition)
            .scan_index_forward(false)
            .into_paginator()
            .page_size(page_size)
            .items()
            .send();
        let mut last = Vec::new();
        while last.len() < limit
            && let Some(item) = items.next().await
        {
            last.push(placed(&item.map_err(|error| unavailable(TABLE, &error))?));
        }
        Ok(last)
    }

    async fn count(&self, item_key: &ItemKey, window: i64, by: u64) -> Result<u64> {
        const ADD: (&str, &str) = ("ADD #count :by", "#window >= :window");
        const RESTART: (&str, &str) = (
            "SET #count = :by, #window = :window",
            "attribute_not_exists(#window) OR #window < :window",
        );
        // Whoever loses the race to restart it finds it restarted.
        for (update, condition) in [ADD, RESTART, ADD] {
            let request =
                (self.client.update_item().table_name(&self.name).set_key(Some(key(item_key))))
                    .update_expression(update)
                    .condition_expression(condition)
                    .expression_attribute_names("#count", "count")
                    .expression_attribute_names("#window", "window")
                    .expression_attribute_values(":by", N(by.to_string()))
                    .expression_attribute_values(":window", N(window.to_string()))
                    .return_values(ReturnValue::AllNew);
            match request.send().await {
                Ok(updated) => {
                    return Ok(updated
                        .attributes()
                        .and_then(|item| number(item, "count"))
                        .unwrap_or(u64::MAX));
                }
                Err(error)
                    if error
                        .as_service_error()
                        .is_some_and(|error| error.is_conditional_check_failed_exception()) => {}
                Err(error) => return Err(unavailable(TABLE, &error)),
            }
        }
        Err(Code::StoreUnavailable.because("无法计数，请稍后再试"))
    }

    async fn put(&self, item_key: &ItemKey, item: &Item, expect: Expect<'_>) -> Result<bool> {
        let request =
            self.client.put_item().table_name(&self.name).set_item(Some(pack(item_key, item)?));
        let request = expecting!(request, expect);
        let Err(error) = request.send().await else { return Ok(true) };
        match error.as_service_error() {
            // The SDK repeats a write whose reply was lost, and the repeat fails against the first.
            Some(PutItemError::ConditionalCheckFailedException(lost)) => {
                Ok(lost.item().is_some_and(|stored| text(stored, "revision") == item.revision))
            }
            Some(PutItemError::TransactionConflictException(_)) if expect != Expect::Anything => {
                Ok(false)
            }
            _ => Err(unavailable(TABLE, &error)),
        }
    }

    /// The SDK gives each call a token, by which the table knows a repeat and skips it.
    async fn transact(&self, steps: &[TransactionStep<'_>]) -> Result<bool> {
        const LOST: [&str; 3] =
            ["ConditionalCheckFailed", "TransactionConflict", "ThrottlingError"];
        let actions = steps.iter().map(|step| self.action(step)).collect::<Result<_>>()?;
        let request = self.client.transact_write_items().set_transact_items(Some(actions));
        let Err(error) = request.send().await else { return Ok(true) };
        let reasons = match error.as_service_error() {
            Some(TransactionCanceledException(cancelled)) => cancelled.cancellation_reasons(),
            _ => &[],
        };
        if !reasons.iter().any(|reason| reason.code().is_some_and(|code| LOST.contains(&code))) {
            return Err(unavailable(TABLE, &error));
        }
        Ok(steps.iter().zip(reasons).any(|(step, reason)| match (step.write, reason.item()) {
            (Some(Write::Put(item)), Some(stored)) => text(stored, "revision") == item.revision,
            _ => false,
        }))
    }

    async fn delete(&self, item_key: &ItemKey) -> Result<()> {
        let request = self.client.delete_item().table_name(&self.name).set_key(Some(key(item_key)));
        request.send().await.map(drop).map_err(|error| unavailable(TABLE, &error))
    }

    fn pages(&self) -> Pages<'_> {
        let first = Some((None, SCAN_PAGE_MIN));
        let read = move |next: Option<(Option<Attributes>, usize)>| async move {
            let Some((after, limit)) = next else { return Ok(None) };
            let request = (self.client.scan().table_name(&self.name).consistent_read(true))
                .set_exclusive_start_key(after)
                .limit(limit as i32);
            let page = request.send().await.map_err(|error| unavailable(TABLE, &error))?;
            let items: Vec<_> = page.items().iter().map(placed).collect();
            // Large items fill a page early, and the next then asks for fewer.
            let limit = (2 * items.len()).clamp(SCAN_PAGE_MIN, SCAN_PAGE_MAX);
            Ok(Some((items, page.last_evaluated_key.map(|last| (Some(last), limit)))))
        };
        futures::stream::try_unfold(first, read).boxed()
    }

    fn snapshot(&self) -> Result<Option<Box<dyn Table>>> {
        let Some(take) = &self.take_snapshot else { return Ok(None) };
        Ok(Some(Box::new(take()?)))
    }
}

fn key(item_key: &ItemKey) -> Attributes {
    let parts = [
        (DynamoTable::PARTITION_KEY, &item_key.partition),
        (DynamoTable::SORT_KEY, &item_key.sort),
    ];
    parts.into_iter().map(|(name, value)| (name.to_owned(), S(value.clone()))).collect()
}

fn pack(item_key: &ItemKey, item: &Item) -> Result<Attributes> {
    let body = if item.json.len() <= PLAIN_BYTES_MAX {
        ("json", S(item.json.clone()))
    } else {
        let mut packed = Vec::new();
        (GzEncoder::new(item.json.as_bytes(), Compression::new(3)).read_to_end(&mut packed))
            .map_err(|error| Code::Internal.because(error))?;
        ("json_gzip", B(packed.into()))
    };
    let mut attributes = key(item_key);
    let own =
        [("format", N(item.format.to_string())), ("revision", S(item.revision.clone())), body];
    attributes.extend(own.map(|(name, value)| (name.to_owned(), value)));
    if let Some(at) = item.expires_at {
        attributes.insert(EXPIRES_AT.to_owned(), N(at.unix().to_string()));
    }
    Ok(attributes)
}

/// A damaged item comes back with no JSON, and is reported by name when its record is read.
fn unpack(attributes: &Attributes) -> Item {
    let counter = number(attributes, "window").zip(number(attributes, "count"));
    let json = match (attributes.get("json_gzip"), counter) {
        (_, Some((window, count))) => serde_json::json!(Counter { window, count }).to_string(),
        (Some(B(packed)), _) => {
            std::io::read_to_string(GzDecoder::new(packed.as_ref())).unwrap_or_default()
        }
        _ => text(attributes, "json"),
    };
    let format = number(attributes, "format");
    Item {
        format: format.unwrap_or_default(),
        revision: text(attributes, "revision"),
        json,
        expires_at: number(attributes, EXPIRES_AT).and_then(Moment::from_unix),
    }
}

fn text(attributes: &Attributes, name: &str) -> String {
    attributes.get(name).and_then(|value| value.as_s().ok()).cloned().unwrap_or_default()
}

fn number<T: std::str::FromStr>(attributes: &Attributes, name: &str) -> Option<T> {
    attributes.get(name)?.as_n().ok()?.parse().ok()
}

fn placed(item: &Attributes) -> (ItemKey, Item) {
    let [partition, sort] =
        [DynamoTable::PARTITION_KEY, DynamoTable::SORT_KEY].map(|key| text(item, key));
    (ItemKey { partition, sort }, unpack(item))
}
