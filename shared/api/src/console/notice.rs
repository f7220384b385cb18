//! How an action went. It crosses the redirect in a cookie, so reloading the page repeats nothing
//! and no link can put words on it.

use std::fmt::Display;

use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use maud::{Markup, Render, html};
use panqian_domain::time::MINUTE;

use super::{Visit, cookies};

/// Keeps the cookie well under a browser's 4 KB.
const CHARS_MAX: usize = 500;

pub struct Notice {
    went_well: bool,
    text: String,
    /// Where to show it, if not on the page that the form was on.
    page: Option<String>,
}

impl Notice {
    pub fn new(went_well: bool, text: impl Display) -> Self {
        let mut text = text.to_string();
        if let Some((end, _)) = text.char_indices().nth(CHARS_MAX) {
            text.replace_range(end.., "…");
        }
        Self { went_well, text, page: None }
    }

    pub fn done(text: impl Display) -> Self {
        Self::new(true, text)
    }

    pub fn failed(text: impl Display) -> Self {
        Self::new(false, text)
    }

    pub fn on(self, page: String) -> Self {
        Self { page: Some(page), ..self }
    }

    pub fn redirect(self, visit: &Visit) -> Response {
        let value = format!("{}.{}", self.went_well, BASE64.encode(self.text));
        let page = self.page.unwrap_or_else(|| visit.back());
        (cookies::NOTICE.set(visit.site, &value, MINUTE), Redirect::to(&page)).into_response()
    }

    pub fn read(headers: &HeaderMap) -> Option<Self> {
        let (went_well, text) = cookies::NOTICE.read(headers)?.split_once('.')?;
        Some(Self::new(went_well.parse().ok()?, String::from_utf8(BASE64.decode(text).ok()?).ok()?))
    }
}

impl Render for Notice {
    fn render(&self) -> Markup {
        html! {
            p.notice.bad[!self.went_well] role=(if self.went_well { "status" } else { "alert" }) {
                (self.text)
            }
        }
    }
}
