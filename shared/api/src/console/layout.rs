//! What surrounds a page, and the pages that say why there is none.

use std::sync::LazyLock;

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_market::Origin;
use panqian_store::ids::digest;

use super::{ROOT, Visit, cookies};

static STYLES: LazyLock<String> =
    LazyLock::new(|| [crate::STYLESHEET, include_str!("console.css")].concat());
/// In the stylesheet's address, so that it can be cached for good.
static STYLES_VERSION: LazyLock<String> = LazyLock::new(|| digest(&STYLES));

pub struct Page {
    tab: Tab,
    title: String,
    body: Markup,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Briefing,
    Portfolio,
    Orders,
    Backtests,
    More,
}

/// Each with its name, its page and the outline of its icon.
const TABS: [(Tab, &str, &str, &str); 5] = [
    (Tab::Briefing, "早报", "", "M3 18h18M7 18a5 5 0 0 1 10 0M12 6v3M4.5 9.5l2 2M19.5 9.5l-2 2"),
    (
        Tab::Portfolio,
        "组合",
        "/portfolio",
        "M11 5a8 8 0 1 0 8 8h-8zM15 3.5V9h5.5A7.5 7.5 0 0 0 15 3.5",
    ),
    (
        Tab::Orders,
        "委托",
        "/orders",
        "M12 3l8 3v6c0 4.5-3.5 7.5-8 9c-4.5-1.5-8-4.5-8-9V6zM8.5 12l2.5 2.5l4.5-5",
    ),
    (Tab::Backtests, "回测", "/backtests", "M4 4v16h16M8 15l4-5l3 3l5-7"),
    (Tab::More, "我的", "/more", "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M4.5 20c1-6 14-6 15 0"),
];

impl Tab {
    pub fn page(self, title: impl Into<String>, body: Markup) -> Page {
        Page { tab: self, title: title.into(), body }
    }
}

pub fn respond(visit: &Visit, page: Result<Page>) -> Response {
    let (status, tab, title, body) = match page {
        Ok(Page { tab, title, body }) => (StatusCode::OK, Some(tab), title, body),
        Err(refusal) => {
            let (status, title) = verdict(&refusal);
            let body = html! {
                section.card {
                    p role="alert" { (refusal.message) } a.button href=(visit.back()) { "返回" }
                }
            };
            (status, None, title.to_owned(), body)
        }
    };
    let body = html! {
        nav.tabs {
            @for (this, name, path, icon) in TABS {
                a href=(visit.to(path)) aria-current=[(tab == Some(this)).then_some("page")] {
                    svg viewBox="0 0 24 24" aria-hidden="true" { path d=(icon) {} }
                    (name)
                }
            }
        }
        main {
            header {
                h1 { (title) }
                @if visit.app.markets.origin() == Origin::Sample { span.badge.warn { "示例数据" } }
            }
            @if !visit.is_own() {
                p.notice.warn { "正在查看 " b { (visit.user) } " 的数据。" a href=(ROOT) { "回到自己的" } }
            }
            @if let Some(notice) = &visit.notice { (notice) }
            (body)
        }
    };
    let shown = visit.notice.as_ref().map(|_| cookies::SUBMISSION.clear(visit.site));
    (status, shown, document(&title, body)).into_response()
}

/// A page for someone who may not be signed in.
pub fn signed_out_page(title: &str, body: Markup) -> Html<String> {
    let body = html! {
        main.signed_out_page {
            img src={ (ROOT) "/icon.svg" } width="64" height="64" alt="";
            h1 { "盘前" }
            section.card { h2 { (title) } (body) }
        }
    };
    document(title, body)
}

pub fn refuse(refusal: &Refusal) -> Response {
    let (status, title) = verdict(refusal);
    let body = html! {
        @if status.is_server_error() {
            // The visitor may be a stranger, so the cause goes to the log alone.
            p { "请稍后再试。" }
        } @else {
            p role="alert" { (refusal.message) "。" }
        }
        @if refusal.code == Code::Unauthorized {
            p.muted {
                "请向管理员要一个登录链接，在这里打开。管理员运行 " code { "panqian console --user 名字" }
                " 就能生成。消息里的委托链接本身不能用来登录。"
            }
        } @else {
            a.button href=(ROOT) { "回到首页" }
        }
    };
    (status, signed_out_page(title, body)).into_response()
}

fn verdict(refusal: &Refusal) -> (StatusCode, &'static str) {
    match refusal.code {
        Code::Unauthorized => (StatusCode::UNAUTHORIZED, "请先登录"),
        Code::Forbidden => (StatusCode::FORBIDDEN, "没有权限"),
        Code::NotFound => (StatusCode::NOT_FOUND, "没有找到"),
        Code::StoreUnavailable | Code::MarketUnavailable | Code::Internal => {
            tracing::error!(%refusal, "page not served");
            (StatusCode::SERVICE_UNAVAILABLE, "暂时打不开")
        }
        _ => (StatusCode::BAD_REQUEST, "无法完成"),
    }
}

fn document(title: &str, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="zh-CN" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover";
                meta name="color-scheme" content="light dark";
                // iOS would turn a six-digit code into a telephone link.
                meta name="format-detection" content="telephone=no";
                meta name="robots" content="noindex";
                title { (title) " · 盘前" }
                link rel="stylesheet" href={ (ROOT) "/style.css?v=" (*STYLES_VERSION) };
                link rel="icon" href={ (ROOT) "/icon.svg" };
            }
            body { (body) }
        }
    };
    Html(document.into_string())
}

pub async fn stylesheet() -> Response {
    asset("text/css; charset=utf-8", &STYLES)
}

pub async fn icon() -> Response {
    asset("image/svg+xml", include_str!("icon.svg"))
}

fn asset(kind: &'static str, text: &'static str) -> Response {
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000")], text)
        .into_response()
}
