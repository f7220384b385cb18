//! What names a backtest, in the table and on the bus.

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::echo;
use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use panqian_store::ids::random_id;
use serde::{Deserialize, Serialize};

use crate::access::subject::Subject;

/// Whose backtests: a user's, a guest's, or those of an install that has no user yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner(String);

/// No handle has a colon.
const GUEST: &str = "guest:";

impl Owner {
    /// Who takes one turn in the queue. Guests share one, since a delegate can name any number.
    pub(crate) fn group(&self) -> &str {
        if self.0.starts_with(GUEST) { GUEST } else { &self.0 }
    }
}

impl From<&Handle> for Owner {
    fn from(user: &Handle) -> Self {
        Self(user.to_string())
    }
}

impl From<Option<Subject>> for Owner {
    fn from(subject: Option<Subject>) -> Self {
        match subject {
            Some(Subject::User(user)) => Self::from(&user),
            Some(Subject::Guest(hash)) => Self(format!("{GUEST}{hash}")),
            None => Self::default(),
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Sorts by the time of its making.
#[derive(Clone, Debug, PartialEq)]
pub struct JobId(String);

impl JobId {
    pub(crate) fn new(now: Moment) -> Self {
        let time = now.date().to_datetime(now.time()).strftime("%Y%m%d-%H%M%S");
        Self(format!("bt-{time}-{}", &random_id()[..8]))
    }

    pub(crate) fn not_found(&self) -> Refusal {
        Code::NotFound.because(format!("没有编号为 {} 的回测", echo(&self.0)))
    }
}

impl FromStr for JobId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let id = Self(text.to_owned());
        if is_plain && (1..=40).contains(&text.len()) { Ok(id) } else { Err(id.not_found()) }
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

panqian_domain::stored_as_text!(JobId);
