//! Charts as inline SVG. They carry classes and no styles, so they work under a strict content
//! security policy, and take their colours from [`crate::STYLESHEET`].

mod allocation;
mod axis;
mod candles;
mod lines;

use maud::{Markup, html};

pub use self::allocation::{AllocationSlice, allocation};
pub use self::axis::Unit;
pub use self::candles::{Marker, MarkerSide, candles};
pub use self::lines::{Line, LineStyle, lines};

fn nothing_to_draw(title: &str) -> Markup {
    html! { p.empty { (title) "：暂无数据" } }
}

fn key(class: &str, name: &str) -> Markup {
    html! { span { i.swatch.(class) {} (name) } }
}
