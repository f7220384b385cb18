//! The way in: one router for Lambda and for `panqian serve`.

pub mod backtest_page;
pub mod chart;
mod console;
mod mcp;
mod v1;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use panqian_domain::refusal::{Code, Refusal};
use panqian_service::App;
use serde_json::json;

pub use self::mcp::serve_stdio;

/// The look that the console and the backtest report share, charts included.
pub const STYLESHEET: &str = include_str!("style.css");

const BODY_BYTES_MAX: usize = 256 * 1024;

/// The console needs a session. All else but `/healthz` needs a token, unknown paths too.
pub fn router(app: Arc<App>) -> Router {
    let mcp = mcp::over_http(app.clone());
    Router::new()
        .route_service("/mcp", mcp.clone())
        .route_service("/mcp/", mcp)
        .route("/v1/profile", get(v1::profile))
        .route("/v1/retrieval", post(v1::retrieval))
        .fallback(async || refuse(&Code::NotFound.because("没有这个路径，MCP 的地址以 /mcp 结尾")))
        .layer(middleware::from_fn_with_state(app.clone(), authenticate))
        .with_state(app.clone())
        .merge(console::router(app))
        .route("/", get(console::home).fallback(async || refuse(&no_token())))
        .route("/healthz", get(async || Json(json!({"ok": true}))))
        // The console allows more to those who are signed in.
        .layer(DefaultBodyLimit::max(BODY_BYTES_MAX))
}

async fn authenticate(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let refuse = if request.uri().path().starts_with("/v1/") { v1::refuse } else { refuse };
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    else {
        return refuse(&no_token());
    };
    match app.access.authenticate(token.trim()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(refusal) if refusal.code == Code::Unauthorized => refuse(&refusal),
        // The caller is still a stranger, so the cause goes to the log alone.
        Err(refusal) => {
            tracing::error!(%refusal, "token not checked");
            refuse(&Code::StoreUnavailable.because("暂时无法验证令牌，请稍后再试"))
        }
    }
}

fn no_token() -> Refusal {
    Code::Unauthorized.because("请在请求头中带上 Authorization: Bearer 令牌")
}

fn refuse(refusal: &Refusal) -> Response {
    let body = Json(json!({"ok": false, "error_code": refusal.code, "message": refusal.message}));
    match refusal.code {
        Code::Unauthorized => {
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], body).into_response()
        }
        Code::NotFound => (StatusCode::NOT_FOUND, body).into_response(),
        _ => (StatusCode::SERVICE_UNAVAILABLE, body).into_response(),
    }
}
