//! The way in: one router for Lambda and for `panqian serve`.

mod mcp;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use panqian_domain::refusal::{Code, Refusal};
use panqian_service::App;
use serde_json::json;

pub use self::mcp::serve_stdio;

/// Everything but `/healthz` needs a token, unknown paths too.
pub fn router(app: Arc<App>) -> Router {
    let mcp = mcp::over_http(app.clone());
    Router::new()
        .route_service("/mcp", mcp.clone())
        .route_service("/mcp/", mcp)
        .fallback(async || refuse(&Code::NotFound.because("没有这个路径，MCP 的地址以 /mcp 结尾")))
        .layer(middleware::from_fn_with_state(app, authenticate))
        .route("/healthz", get(async || Json(json!({"ok": true}))))
}

async fn authenticate(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    else {
        return refuse(&Code::Unauthorized.because("请在请求头中带上 Authorization: Bearer 令牌"));
    };
    match app.authenticate(token.trim()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(refusal) => refuse(&refusal),
    }
}

fn refuse(refusal: &Refusal) -> Response {
    let body =
        |message: &str| Json(json!({"ok": false, "error_code": refusal.code, "message": message}));
    match refusal.code {
        Code::Unauthorized => (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            body(&refusal.message),
        )
            .into_response(),
        Code::NotFound => (StatusCode::NOT_FOUND, body(&refusal.message)).into_response(),
        // The caller is still a stranger, so the cause goes to the log alone.
        _ => {
            tracing::error!(%refusal, "token not checked");
            (StatusCode::SERVICE_UNAVAILABLE, body("暂时无法验证令牌，请稍后再试")).into_response()
        }
    }
}
