//! What can be held, which is more than what can be quoted.

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::text::fold;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Security {
    Quoted(Symbol),
    /// A bond or a Hong Kong share, such as `113052.SH` or `00700.HK`. Only its file can price it.
    Other(Box<str>),
}

impl Security {
    pub fn symbol(&self) -> Option<Symbol> {
        match self {
            Self::Quoted(symbol) => Some(*symbol),
            Self::Other(_) => None,
        }
    }

    pub fn code(&self) -> &str {
        match self {
            Self::Quoted(symbol) => symbol.code(),
            Self::Other(full) => full.split('.').next().unwrap_or_default(),
        }
    }

    pub fn is_fund(&self) -> bool {
        self.is_open_fund()
            || self.symbol().is_some_and(|at| at.kind() == InstrumentKind::ListedFund)
    }

    pub fn is_open_fund(&self) -> bool {
        self.symbol().is_some_and(|symbol| symbol.kind() == InstrumentKind::OpenFund)
    }
}

impl From<Symbol> for Security {
    fn from(symbol: Symbol) -> Self {
        Self::Quoted(symbol)
    }
}

impl fmt::Display for Security {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quoted(symbol) => symbol.fmt(f),
            Self::Other(full) => f.write_str(full),
        }
    }
}

impl FromStr for Security {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::Quoted).map_err(Refusal::from).or_else(|refusal| {
            let full = fold(text);
            let (code, venue) = full.split_once('.').unwrap_or_default();
            let fits = matches!((code.len(), venue), (6, "SH" | "SZ" | "BJ") | (5, "HK"));
            match fits && code.bytes().all(|byte| byte.is_ascii_digit()) {
                true => Ok(Self::Other(full.into())),
                false => Err(refusal),
            }
        })
    }
}

panqian_domain::stored_as_text!(Security);
