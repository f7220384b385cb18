//! Signing in. Opening a link only asks; it is the button that spends it.

use std::sync::Arc;

use axum::Form;
use axum::extract::rejection::FormRejection;
use axum::extract::{Extension, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use panqian_domain::time::DAY;
use panqian_service::App;
use panqian_service::access::sessions::SESSION_LIFE;
use panqian_store::ids::random_id;
use serde::Deserialize;

use super::guard::Site;
use super::{ROOT, cookies, layout};

#[derive(Default, Deserialize)]
pub struct SignInForm {
    key: String,
    once: Option<String>,
}

/// A link without its key is as bad as any other.
fn or_bad(link: Result<Form<SignInForm>, FormRejection>) -> SignInForm {
    link.map(|Form(link)| link).unwrap_or_default()
}

pub async fn ask(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    link: Result<Form<SignInForm>, FormRejection>,
) -> Response {
    let key = or_bad(link).key;
    let cookie = cookies::SESSION.read(&headers).unwrap_or_default();
    let user = match app.access.invited(&key).await {
        Ok(user) => user,
        // People come back by the link that first brought them.
        Err(_) if app.access.person(cookie).await.is_ok() => {
            return Redirect::to(ROOT).into_response();
        }
        Err(refusal) => return layout::refuse(&refusal),
    };
    let body = html! {
        p { "以 " b { (user) } " 的身份在这台设备上登录。" }
        form method="post" action={ (ROOT) "/sign-in" } {
            input type="hidden" name="once" value=(random_id());
            button.primary name="key" value=(key) { "登录" }
        }
        p.muted { "链接只能用一次。登录保持 " (SESSION_LIFE / DAY) " 天，可以随时退出。" }
    };
    layout::signed_out_page("登录", body).into_response()
}

pub async fn start(
    State(app): State<Arc<App>>,
    Extension(site): Extension<Site>,
    headers: HeaderMap,
    link: Result<Form<SignInForm>, FormRejection>,
) -> Response {
    let agent = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
    let SignInForm { key, once } = or_bad(link);
    match app
        .access
        .sign_in(&key, &once.unwrap_or_else(random_id), &device(agent.unwrap_or_default()))
        .await
    {
        Ok(secret) => {
            (cookies::SESSION.set(site, &secret, SESSION_LIFE), Redirect::to(ROOT)).into_response()
        }
        Err(refusal) => layout::refuse(&refusal),
    }
}

/// Enough to tell one's own sessions apart. Each list has the more telling marks first.
fn device(agent: &str) -> String {
    let first = |marks: &[(&str, &'static str)]| {
        marks.iter().find(|(mark, _)| agent.contains(mark)).map(|found| found.1)
    };
    let system = first(&[
        ("iPhone", "iPhone"),
        ("iPad", "iPad"),
        ("Harmony", "鸿蒙"),
        ("Android", "Android"),
        ("Windows", "Windows"),
        ("Macintosh", "Mac"),
        ("Linux", "Linux"),
    ]);
    let browser = first(&[
        ("wxwork", "企业微信"),
        ("MicroMessenger", "微信"),
        ("DingTalk", "钉钉"),
        ("Lark", "飞书"),
        ("Edg", "Edge"),
        ("Firefox", "Firefox"),
        ("Chrome", "Chrome"),
        ("Safari", "Safari"),
    ]);
    format!("{} · {}", system.unwrap_or("未知设备"), browser.unwrap_or("浏览器"))
}
