//! What a channel's reply means.

use panqian_domain::time::MINUTE;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::PostOutcome::{Failed, Retry, Sent, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PostOutcome {
    Sent,
    /// Certainly not posted, and it may work after so many seconds.
    Retry(i64),
    /// Refused, and repeating cannot help.
    Failed,
    /// It may have been posted.
    Unknown,
}

/// How a service says what became of a message.
pub(super) enum Replies {
    /// Any 2xx is a success, whatever its body.
    StatusOnly,
    /// Refusals too may come as HTTP 200, so a code in the body decides.
    Coded { code: fn(&Value) -> Option<Code>, outcome: fn(&Code) -> PostOutcome },
}

pub(super) struct Code {
    pub field: &'static str,
    pub number: i64,
    pub words: String,
}

impl Code {
    pub fn read(body: &Value, field: &'static str) -> Option<Self> {
        // DingTalk's own example gives the code as a string.
        let number = body[field].as_i64().or_else(|| body[field].as_str()?.parse().ok())?;
        let words = ["errmsg", "msg", "message"].iter().find_map(|key| body[key].as_str());
        Some(Self { field, number, words: words.unwrap_or_default().to_owned() })
    }
}

impl Replies {
    pub fn judge(&self, status: u16, body: &[u8]) -> (PostOutcome, String) {
        let mut reply = format!("HTTP {status}");
        let by_body = match self {
            Self::StatusOnly => Some(Sent),
            Self::Coded { code, outcome } => {
                let code = code(&serde_json::from_slice(body).unwrap_or_default());
                if let Some(Code { field, number, words }) = &code {
                    reply += format!(" {field} {number} {words}").trim_end();
                }
                code.as_ref().map(outcome)
            }
        };
        let outcome = match (status, by_body) {
            (200..300, Some(outcome)) | (300..500, Some(outcome @ Retry(_))) => outcome,
            (429, _) => Retry(MINUTE),
            (300..500, _) => Failed,
            _ => Unknown,
        };
        (outcome, reply)
    }
}
