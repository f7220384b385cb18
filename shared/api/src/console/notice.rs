//! How an action went, in a line at the top of the next page.

use std::fmt::Display;

use maud::{Markup, Render, html};
use serde::{Deserialize, Serialize};

const CHARS_MAX: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Notice {
    went_well: bool,
    text: String,
    /// Where to show it, if not on the page that the form was on.
    pub(super) page: Option<String>,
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
