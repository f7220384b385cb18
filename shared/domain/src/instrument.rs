//! A symbol with its name.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::symbol::Symbol;
use crate::text::one_line;

const NAME_CHARS_MAX: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Instrument {
    pub symbol: Symbol,
    /// 名称未知时为空
    pub name: String,
}

impl Instrument {
    pub fn new(symbol: Symbol, name: &str) -> Self {
        Self { symbol, name: tidy_name(name) }
    }
}

impl fmt::Display for Instrument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => self.symbol.fmt(f),
            name => write!(f, "{name} {}", self.symbol),
        }
    }
}

/// Feeds pad names to a width: `万 科Ａ` is 万科A.
pub fn tidy_name(name: &str) -> String {
    let kept = name.chars().filter(|c| !c.is_whitespace()).take(NAME_CHARS_MAX);
    one_line(&kept.map(|c| if c == 'Ａ' { 'A' } else { c }).collect::<String>())
}
