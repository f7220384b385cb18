//! DynamoDB's API over a SQLite file, reached by the real SDK with no socket between.

mod snapshot;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use aws_sdk_dynamodb::config::{BehaviorVersion, Region};
use aws_sdk_dynamodb::{Client, Config};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use dynoxide::actions::transact_write_items::TransactWriteItemsRequest;
use dynoxide::{Database, DynoxideError};
use panqian_domain::refusal::{Code, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Semaphore;

use self::snapshot::Snapshot;
use super::private_file;
use crate::aws::DynamoTable;

const TABLE: &str = "panqian";

#[derive(Clone)]
pub struct Embedded {
    database: Database,
    /// A second connection, so that a read by key waits for no write to reach the disk.
    reader: Database,
    /// The engine takes one request at a time. The rest wait here, in turn and without a thread each.
    turns: Arc<Semaphore>,
    /// `None` in memory.
    path: Option<Arc<str>>,
}

impl Embedded {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error: &dyn fmt::Display| {
            Code::StoreUnavailable.because(format!(
                "无法打开 {}：{}",
                path.display(),
                explain(error)
            ))
        };
        // SQLite would make the file readable by all, and its journal takes the file's mode.
        if !path.exists() {
            private_file().append(true).create(true).open(path).map_err(|error| failed(&error))?;
        }
        let path = path.to_str().ok_or_else(|| failed(&"路径不是 UTF-8"))?;
        let with_reader =
            |store| Ok(Self { reader: Database::new(path)?, path: Some(path.into()), ..store });
        Self::prepared(Database::new(path)).and_then(with_reader).map_err(|error| failed(&error))
    }

    pub fn in_memory() -> Result<Self> {
        Self::prepared(Database::memory()).map_err(|error| Code::StoreUnavailable.because(error))
    }

    pub fn table(self) -> DynamoTable {
        match self.path.clone() {
            Some(path) => {
                table_over(self).with_snapshots(move || Snapshot::of(&path).map(table_over))
            }
            None => table_over(self),
        }
    }

    fn prepared(database: dynoxide::Result<Database>) -> dynoxide::Result<Self> {
        let database = database?;
        if database.get_table_metadata(TABLE)?.is_none() {
            let keys = [(DynamoTable::PARTITION_KEY, "HASH"), (DynamoTable::SORT_KEY, "RANGE")];
            let definition = json!({
                "TableName": TABLE,
                "BillingMode": "PAY_PER_REQUEST",
                "KeySchema": keys.map(|(name, role)| json!({"AttributeName": name, "KeyType": role})),
                "AttributeDefinitions": keys.map(|(name, _)| json!({"AttributeName": name, "AttributeType": "S"})),
            });
            let created =
                run(definition.to_string().as_bytes(), |request| database.create_table(request));
            // Another process may have got there first.
            if database.get_table_metadata(TABLE)?.is_none() {
                created?;
            }
        }
        // One request is parsed while another is on the disk.
        Ok(Self { reader: database.clone(), database, turns: Semaphore::new(2).into(), path: None })
    }

    /// Answers as DynamoDB would. It blocks on the disk.
    pub fn answer(&self, request: &HttpRequest) -> Result<HttpResponse, ConnectorError> {
        self.reply(request, true)
    }

    /// To know a repeat, the engine holds each transaction's token in memory for ten minutes.
    /// Where no reply can be lost, nothing repeats.
    fn reply(
        &self,
        request: &HttpRequest,
        may_repeat: bool,
    ) -> Result<HttpResponse, ConnectorError> {
        respond(self.operate(request, may_repeat))
    }

    fn operate(&self, request: &HttpRequest, may_repeat: bool) -> dynoxide::Result<String> {
        let body = request.body().bytes().unwrap_or_default();
        match operation(request) {
            Some("GetItem") => run(body, |request| self.reader.get_item(request)),
            Some("BatchGetItem") => run(body, |request| self.reader.batch_get_item(request)),
            Some("PutItem") => run(body, |request| self.database.put_item(request)),
            Some("UpdateItem") => run(body, |request| self.database.update_item(request)),
            Some("Query") => run(body, |request| self.database.query(request)),
            Some("DeleteItem") => run(body, |request| self.database.delete_item(request)),
            Some("Scan") => run(body, |request| self.database.scan(request)),
            Some("TransactWriteItems") => run(body, |mut request: TransactWriteItemsRequest| {
                request.client_request_token.take_if(|_| !may_repeat);
                self.database.transact_write_items(request)
            }),
            other => {
                Err(DynoxideError::ValidationException(format!("unsupported operation {other:?}")))
            }
        }
    }
}

fn respond(answer: dynoxide::Result<String>) -> Result<HttpResponse, ConnectorError> {
    let (status, body) = match answer {
        Ok(body) => (200, body),
        Err(error) if error.status_code() == 500 => {
            (500, DynoxideError::InternalServerError(explain(&error)).to_json())
        }
        Err(error) => (error.status_code(), error.to_json()),
    };
    let status = status.try_into().map_err(|error| ConnectorError::other(Box::new(error), None))?;
    Ok(HttpResponse::new(status, body.into()))
}

fn operation(request: &HttpRequest) -> Option<&str> {
    request.headers().get("x-amz-target")?.rsplit('.').next()
}

/// What SQLite's words mean to the owner.
fn explain(error: &dyn fmt::Display) -> String {
    const MEANINGS: [(&[&str], &str); 3] = [
        (&["is locked"], "数据文件被另一个程序占用，请关闭它后再试"),
        (
            &["malformed", "not a valid", "not a database"],
            "数据文件已损坏，请用 panqian restore 把备份恢复到新的目录",
        ),
        (&["is full", "I/O error"], "磁盘已满或无法写入，请腾出空间后再试"),
    ];
    let said = error.to_string();
    let meaning = MEANINGS.iter().find(|(words, _)| words.iter().any(|word| said.contains(word)));
    meaning.map_or(said, |(_, meaning)| (*meaning).to_owned())
}

/// The table over any in-process connector, such as one that adds faults to an [`Embedded`].
pub fn table_over(connector: impl HttpConnector + 'static) -> DynamoTable {
    let connector = SharedHttpConnector::new(connector);
    let config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new("local"))
        .allow_no_auth()
        .endpoint_url("http://127.0.0.1") // Never dialled.
        .http_client(http_client_fn(move |_, _| connector.clone()));
    DynamoTable::new(Client::from_conf(config.build()), TABLE)
}

fn run<In: DeserializeOwned, Out: Serialize>(
    body: &[u8],
    operation: impl FnOnce(In) -> dynoxide::Result<Out>,
) -> dynoxide::Result<String> {
    let invalid = |error: serde_json::Error| DynoxideError::ValidationException(error.to_string());
    serde_json::to_string(&operation(serde_json::from_slice(body).map_err(invalid)?)?)
        .map_err(invalid)
}

impl HttpConnector for Embedded {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let engine = self.clone();
        HttpConnectorFuture::new(async move {
            // It takes less time than handing it to another thread would.
            if matches!(operation(&request), Some("GetItem" | "BatchGetItem")) {
                return engine.reply(&request, false);
            }
            let turns = engine.turns.clone();
            let _turn = turns.acquire().await;
            let answer = tokio::task::spawn_blocking(move || engine.reply(&request, false)).await;
            answer.map_err(|error| ConnectorError::other(error.into(), None))?
        })
    }
}

impl fmt::Debug for Embedded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Embedded")
    }
}
