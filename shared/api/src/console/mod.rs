//! The console: server-rendered pages for people, with no script and no outside asset.
//!
//! A request passes [`guard`], which checks where it came from, and then [`visit`], which checks
//! who sent it. A page is a function from a [`Visit`] to a [`Page`], and changes nothing. An action
//! is one from a [`Visit`] to a [`Notice`], which is shown on the page that its form came from.

mod action;
mod cookies;
mod fields;
mod form;
mod guard;
mod layout;
mod notice;
mod pages;
mod sign_in;
mod visit;
mod widgets;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Extension};
use axum::middleware::from_fn_with_state;
use axum::response::{Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use panqian_domain::refusal::{Code, Result};
use panqian_service::App;

use self::layout::Page;
use self::notice::Notice;
use self::visit::Visit;

const ROOT: &str = "/console";

pub fn router(app: Arc<App>) -> Router {
    let missing = async |_| Err(Code::NotFound.because("没有这个页面"));
    let signed_in = pages::routes()
        .fallback(page(missing))
        .layer(from_fn_with_state(app.clone(), visit::admit))
        .layer(DefaultBodyLimit::max(fields::BODY_BYTES_MAX));
    let console = signed_in
        .route("/sign-in", get(sign_in::ask).post(sign_in::start).with_state(app.clone()))
        .layer(from_fn_with_state(app, guard::guard))
        .route("/style.css", get(layout::stylesheet))
        .route("/icon.svg", get(layout::icon));
    Router::new().nest(ROOT, console).route("/console/", get(home))
}

pub async fn home() -> Redirect {
    Redirect::to(ROOT)
}

trait Handler<T>: Fn(Visit) -> Self::Reply + Copy + Send + Sync + 'static {
    type Reply: Future<Output = Result<T>> + Send;
}

impl<T, F, Reply> Handler<T> for F
where
    F: Fn(Visit) -> Reply + Copy + Send + Sync + 'static,
    Reply: Future<Output = Result<T>> + Send,
{
    type Reply = Reply;
}

fn page(show: impl Handler<Page>) -> MethodRouter {
    get(move |Extension(visit): Extension<Visit>| async move {
        layout::respond(&visit, show(visit.clone()).await)
    })
}

/// For a form that changes nothing yet, and is answered with a page.
fn preview(show: impl Handler<Page>) -> MethodRouter {
    post(move |Extension(visit): Extension<Visit>| async move {
        layout::respond(&visit, show(visit.clone()).await)
    })
}

fn download(make: impl Handler<Response>) -> MethodRouter {
    get(move |Extension(visit): Extension<Visit>| async move {
        make(visit.clone()).await.unwrap_or_else(|refusal| layout::respond(&visit, Err(refusal)))
    })
}

fn action(act: impl Handler<Notice>) -> MethodRouter {
    post(move |Extension(visit): Extension<Visit>| async move {
        action::run(visit.clone(), act(visit)).await
    })
}
