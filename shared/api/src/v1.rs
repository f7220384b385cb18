//! Two tools by another name, for the Dify nodes that speak plain HTTP.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Extension, RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_service::App;
use panqian_service::access::tokens::Caller;
use panqian_tools::PASSAGES_MAX;
use serde::Deserialize;
use serde_json::{Value, json};

const KNOWLEDGE_ID: &str = "panqian";
const PROFILE_KEYS: [&str; 5] =
    ["user_id", "risk_level", "positions", "push_enabled", "preferred_time"];

/// `GET /v1/profile?user_id=`
pub async fn profile(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    let query = query.unwrap_or_default();
    let ids = url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == "user_id");
    let profile = match &ids.map(|(_, id)| id).collect::<Vec<_>>()[..] {
        // The second could have been smuggled in through the first.
        [_, _, ..] => Err(invalid("user_id 只能有一个")),
        ids => call(&app, &caller, "get_profile", json!({"user_id": ids.first()})).await,
    };
    respond(
        profile.map(|mut profile| {
            PROFILE_KEYS.iter().map(|&key| (key, profile[key].take())).collect()
        }),
    )
}

#[derive(Deserialize)]
struct Retrieval {
    knowledge_id: String,
    query: String,
    retrieval_setting: Option<Setting>,
    #[serde(default)]
    metadata_condition: Value,
}

#[derive(Default, Deserialize)]
struct Setting {
    top_k: Option<usize>,
    score_threshold: Option<f64>,
}

/// `POST /v1/retrieval`, Dify's external knowledge API.
pub async fn retrieval(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Response {
    respond(retrieve(&app, &caller, &body).await.map(|records| json!({"records": records})))
}

async fn retrieve(app: &App, caller: &Caller, body: &[u8]) -> Result<Vec<Value>> {
    const TOOL: &str = "search_knowledge";
    if !panqian_tools::open_to(caller).any(|tool| tool.name == TOOL) {
        // It is refused there too, and so leaves its record.
        call(app, caller, TOOL, json!({})).await?;
    }
    // Dify posts no body when the endpoint is saved.
    if body.is_empty() {
        return Ok(Vec::new());
    }
    let request: Retrieval = serde_json::from_slice(body)
        .map_err(|error| invalid(format!("请求不是有效的检索：{error}")))?;
    if request.knowledge_id != KNOWLEDGE_ID {
        return Err(Code::NotFound.because(format!("知识库的 ID 是 {KNOWLEDGE_ID}")));
    }
    if request.metadata_condition["conditions"].get(0).is_some() {
        return Err(invalid("不支持按元数据过滤"));
    }
    if request.query.trim().is_empty() {
        return Ok(Vec::new());
    }
    let Setting { top_k, score_threshold } = request.retrieval_setting.unwrap_or_default();
    let found = call(
        app,
        caller,
        TOOL,
        json!({"query": request.query, "limit": top_k.map(|k| k.min(PASSAGES_MAX))}),
    )
    .await?;
    let passages = found["passages"].as_array().into_iter().flatten();
    let record = |of: &Value| json!({"content": of["content"], "score": of["score"], "title": of["title"], "metadata": {"source": of["source"]}});
    Ok(passages
        .filter(|passage| passage["score"].as_f64() >= score_threshold)
        .map(record)
        .collect())
}

async fn call(app: &App, caller: &Caller, tool: &str, arguments: Value) -> Result<Value> {
    let result =
        panqian_tools::call(app, caller, tool, arguments.as_object().cloned().unwrap_or_default())
            .await?;
    result.refusal.map_or(Ok(result.structured), Err)
}

fn respond(answer: Result<Value>) -> Response {
    answer.map_or_else(|refusal| refuse(&refusal), |body| Json(body).into_response())
}

/// The numbers are Dify's convention. A 404 would stop Dify from saving the endpoint.
pub fn refuse(refusal: &Refusal) -> Response {
    let (status, number) = match refusal.code {
        Code::Unauthorized | Code::Forbidden | Code::UnknownTool => (StatusCode::FORBIDDEN, 1002),
        Code::NotFound => (StatusCode::BAD_REQUEST, 2001),
        Code::InvalidArgument => (StatusCode::BAD_REQUEST, 400),
        Code::RateLimited => (StatusCode::TOO_MANY_REQUESTS, 429),
        _ => (StatusCode::SERVICE_UNAVAILABLE, 503),
    };
    (status, Json(json!({"error_code": number, "error_msg": refusal.message}))).into_response()
}
