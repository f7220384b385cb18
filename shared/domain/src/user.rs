//! What every subject knows of a user: their name, and how much risk they take.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::refusal::{Refusal, Result, invalid};
use crate::text::echo;

const NAME_CHARS_MAX: usize = 64;

/// The name of a user, a token or a channel: letters, digits and `_-.@`, so that it is safe in a key or a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle(String);

impl Handle {
    /// Stands for anyone who is no user of this install.
    pub fn guest() -> Self {
        Self("guest".to_owned())
    }
}

impl FromStr for Handle {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.chars().all(|c| c.is_alphanumeric() || "_-.@".contains(c));
        if plain && (1..=NAME_CHARS_MAX).contains(&text.chars().count()) {
            return Ok(Self(text.to_owned()));
        }
        Err(invalid(format!(
            "名字“{}”不可用：应为 1 至 {NAME_CHARS_MAX} 个文字、数字或 _ - . @",
            echo(text)
        )))
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::stored_as_text!(Handle);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u8", try_from = "u8")]
pub enum RiskLevel {
    Conservative = 1,
    Steady,
    #[default]
    Balanced,
    Active,
    Aggressive,
}

crate::described_as!(RiskLevel, "integer");

impl From<RiskLevel> for u8 {
    fn from(level: RiskLevel) -> Self {
        level as u8
    }
}

impl TryFrom<u8> for RiskLevel {
    type Error = Refusal;

    fn try_from(level: u8) -> Result<Self> {
        [Self::Conservative, Self::Steady, Self::Balanced, Self::Active, Self::Aggressive]
            .into_iter()
            .find(|&known| known as u8 == level)
            .ok_or_else(|| invalid("风险等级应为 1（保守）至 5（激进）的整数"))
    }
}

impl fmt::Display for RiskLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = ["保守", "稳健", "平衡", "积极", "激进"][*self as usize - 1];
        write!(f, "{}（{name}）", *self as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_reach_into_another_key() {
        assert!("张三".parse::<Handle>().is_ok() && "u_10086".parse::<Handle>().is_ok());
        assert!(["", "a#b", "a b", "a\n"].iter().all(|name| name.parse::<Handle>().is_err()));
    }
}
