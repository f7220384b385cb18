//! Why one provider gave no answer.

use std::fmt;

use panqian_domain::refusal::Refusal;
use panqian_domain::series::Flaw;

pub type ProviderResult<T> = Result<T, ProviderError>;

#[derive(Clone, Debug, PartialEq)]
pub enum ProviderError {
    /// It has no such service, or the owner has not set it up.
    NotOffered,
    /// It answered properly that it has nothing.
    Unknown,
    /// It did not answer, or the answer cannot be trusted.
    Broken(String),
    /// An answer that no other provider could improve on.
    Settled(Refusal),
}

impl ProviderError {
    pub fn broken(why: impl fmt::Display) -> Self {
        Self::Broken(why.to_string())
    }
}

impl From<Flaw> for ProviderError {
    fn from(flaw: Flaw) -> Self {
        if flaw == Flaw::Empty { Self::Unknown } else { Self::broken(flaw) }
    }
}

impl fmt::Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOffered => f.write_str("未启用"),
            Self::Unknown => f.write_str("没有这项数据"),
            Self::Broken(why) => f.write_str(why),
            Self::Settled(refusal) => refusal.fmt(f),
        }
    }
}
