//! The small pieces that pages share.

use std::cmp::Ordering;
use std::fmt::Display;

use maud::{Markup, Render, html};
use panqian_domain::amount::Money;
use panqian_domain::money::Percent;
use panqian_quant::signal::Direction;
use rust_decimal::Decimal;

/// Stands for what is unknown, which is never shown as zero.
pub const UNKNOWN: &str = "—";

pub fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or(UNKNOWN.to_owned(), |value| value.to_string())
}

/// Red for a rise and green for a fall, as on the mainland's exchanges.
pub fn tinted(by: Decimal, text: impl Display) -> Markup {
    let class = match by.cmp(&Decimal::ZERO) {
        Ordering::Greater => "up",
        Ordering::Less => "down",
        Ordering::Equal => "flat",
    };
    html! { span.(class) { (text.to_string()) } }
}

pub fn change(change: Option<Percent>) -> Markup {
    change.map_or_else(|| UNKNOWN.render(), |change| tinted(change.decimal(), change))
}

pub fn gain(gain: Option<Money>) -> Markup {
    gain.map_or_else(|| UNKNOWN.render(), |gain| tinted(gain.decimal(), gain.signed()))
}

pub fn direction(direction: Direction) -> Markup {
    html! {
        span.badge.up[direction == Direction::Buy].down[direction == Direction::Sell] { (direction) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Quiet,
    Good,
    Warn,
    Bad,
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! {
        span.badge.good[tone == Tone::Good].warn[tone == Tone::Warn].bad[tone == Tone::Bad] { (text) }
    }
}

/// One entry of a `dl.stats` or a `dl.facts`.
pub fn fact(name: &str, value: impl Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

/// The left of a row: a name over a line of detail.
pub fn named(name: impl Render, detail: impl Render) -> Markup {
    html! { div.name { b { (name) } small { (detail) } } }
}

/// One of a row of choices, each of which is a page.
pub fn chip(link: &str, is_chosen: bool, label: impl Render) -> Markup {
    html! { a href=(link) aria-current=[is_chosen.then_some("true")] { (label) } }
}

pub fn toggle(field: &str, is_on: bool, name: &str, detail: &str) -> Markup {
    html! {
        label.row { (named(name, detail)) input.toggle type="checkbox" name=(field) checked[is_on]; }
    }
}

pub fn confirmation(text: &str) -> Markup {
    html! { label.tick { input type="checkbox" name="confirmed" required; (text) } }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join("、")
}
