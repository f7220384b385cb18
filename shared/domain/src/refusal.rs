//! Why something was not done: a code for programs, and a sentence that says what to correct.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::instrument::Instrument;
use crate::symbol::NotASymbol;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    #[serde(rename = "error_code")]
    #[schemars(with = "String")]
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Instrument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArgument,
    UnknownSymbol,
    AmbiguousSymbol,
    NameMismatch,
    DirectoryUnavailable,
    NoData,
    NotListed,
    InsufficientHistory,
    Suspended,
    CashLike,
    StaleData,
    SuspectData,
    AdjustmentUnavailable,
    MarketUnavailable,
    BadMarketFile,
    CalendarUnknown,
    BadFile,
    BadRule,
    NoSnapshot,
    BadReport,
    ReportChanged,
    NotFound,
    Conflict,
    Unauthorized,
    Forbidden,
    RateLimited,
    QuotaExceeded,
    JobFailed,
    OrderRejected,
    Halted,
    Expired,
    AlreadySent,
    NotSent,
    UnknownTool,
    MessageRefused,
    ReplayRefused,
    StoreUnavailable,
    Internal,
}

impl Code {
    pub fn because(self, message: impl Display) -> Refusal {
        Refusal { code: self, message: message.to_string(), candidates: Vec::new() }
    }

    /// Whether asking again in a minute may give an answer. A market file may be half written.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::MarketUnavailable | Self::BadMarketFile | Self::StoreUnavailable)
    }
}

/// As it is written in JSON.
impl Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl From<NotASymbol> for Refusal {
    fn from(error: NotASymbol) -> Self {
        Code::UnknownSymbol.because(error)
    }
}

pub fn invalid(message: impl Display) -> Refusal {
    Code::InvalidArgument.because(message)
}
