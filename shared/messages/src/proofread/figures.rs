//! Takes the figures out of a line of narrowed text. None of the code that writes them is used.

use std::sync::LazyLock;

use panqian_domain::money::{parse_decimal, round_half_up};
use panqian_domain::text::{narrow, one_line};
use panqian_quant::signal::Direction;
use regex_lite::Regex;
use rust_decimal::Decimal;

use super::earlier;
use crate::report::row::{Cell, Figure, Line};

/// A date with or without its time, a number or a direction.
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let (date, number) = (r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?", r"[+-]?\d+(?:,\d{3})*(?:\.\d+)?%?");
    let direction = "偏强|中性|震荡|偏弱|买入|持有|卖出";
    Regex::new(&format!("{date}|{number}|{direction}")).expect("a valid pattern")
});

/// A figure as the message has it and as the evidence has it, both spelt in one way.
pub struct Statement {
    pub name: &'static str,
    pub said: String,
    pub truth: String,
}

/// The figures of `text`, if its words are those of `line`.
pub fn read(mut text: &str, line: &Line) -> Option<Vec<Statement>> {
    let mut statements = Vec::new();
    for cell in &line.0 {
        match *cell {
            Cell::Text(ref words) => text = text.strip_prefix(&narrow(&one_line(words)))?,
            Cell::Figure(name, figure) => {
                let found = FIGURE.find(text).filter(|found| found.start() == 0)?;
                let said = plain(found.as_str());
                statements.push(Statement { name, said, truth: truth(figure) });
                text = &text[found.end()..];
            }
        }
    }
    text.is_empty().then_some(statements)
}

pub fn all(text: &str) -> Vec<&str> {
    FIGURE.find_iter(text).map(|found| found.as_str()).collect()
}

pub fn has_number(text: &str) -> bool {
    text.contains(|c: char| c.is_numeric() || "零一二两三四五六七八九十百千万亿".contains(c))
}

fn plain(said: &str) -> String {
    if let Some(direction) = earlier::direction(said) {
        return truth(Figure::Direction(direction));
    }
    let (digits, unit) = said.strip_suffix('%').map_or((said, ""), |digits| (digits, "%"));
    match parse_decimal(&digits.replace(',', "")) {
        Some(number) => format!("{}{unit}", number.normalize()),
        None => said.to_owned(),
    }
}

pub fn truth(figure: Figure) -> String {
    let rounded = |number, places| round_half_up(number, places).normalize().to_string();
    match figure {
        Figure::Number(number) => number.normalize().to_string(),
        Figure::Price(symbol, price) => rounded(price.decimal(), symbol.tick_places()),
        Figure::Change(percent) => rounded(percent.decimal(), 2) + "%",
        Figure::Weight(weight) => rounded(weight.decimal() * Decimal::ONE_HUNDRED, 2) + "%",
        Figure::Money(money) | Figure::Gain(money) => rounded(money.decimal(), 2),
        Figure::Date(date) => date.to_string(),
        Figure::Moment(at) => format!("{} {}", at.date(), at.time().strftime("%H:%M")),
        Figure::Direction(Direction::Buy) | Figure::Trend(Direction::Buy) => "偏强".into(),
        Figure::Direction(Direction::Sell) | Figure::Trend(Direction::Sell) => "偏弱".into(),
        Figure::Direction(Direction::Hold) => "中性".into(),
        Figure::Trend(Direction::Hold) => "震荡".into(),
    }
}
