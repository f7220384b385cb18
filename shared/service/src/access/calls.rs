//! The record of every tool call, and each token's rate.

use std::time::Duration;

use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{MINUTE, Moment};
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

use super::Access;
use crate::access::records;
use crate::access::tokens::{Caller, Token};

/// How long a call stays on record.
pub const CALL_DAYS: i64 = 90;
/// A token's error rate is over this many of its latest calls.
const RECENT_CALLS: usize = 100;

/// Hears of each call, to make metrics of it.
pub type CallListener = Box<dyn Fn(&CallRecord) + Send + Sync>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallRecord {
    pub at: Moment,
    /// `None` for the CLI.
    pub token: Option<Handle>,
    /// Whose data it was about: a user, or `guest`.
    pub subject: Option<String>,
    /// Empty where no tool has that name, since what was sent in its place could be anything.
    pub tool: String,
    /// Those that the tool has, as JSON, cut short, and without `user_id`.
    pub arguments: String,
    pub error_code: Option<Code>,
    pub took: Duration,
}

/// How a token has been used.
#[derive(Debug, Serialize)]
pub struct Usage {
    /// `None` if it has no call on record. Those expire.
    pub last_used: Option<Moment>,
    pub recent_calls: usize,
    pub recent_errors: usize,
    /// The calls that were refused for its rate, since it was made.
    pub over_rate: u64,
    /// Names on its allow-list that no tool has any more.
    pub missing_tools: Vec<String>,
}

impl Access {
    /// Counts a call against its token's rate, in the table, so that all instances share the count.
    pub async fn admit(&self, caller: &Caller) -> Result<()> {
        let Some(grant) = caller.grant() else { return Ok(()) };
        let now = self.clock.wall_time();
        match self.store.count(&records::rate(&grant.name), now.unix() / MINUTE).await {
            Ok(calls) if calls > grant.calls_a_minute.into() => {
                Err(Code::RateLimited.because(format!(
                    "这个令牌每分钟最多调用 {} 次，请 {} 秒后再试",
                    grant.calls_a_minute,
                    MINUTE - now.unix() % MINUTE
                )))
            }
            Err(refusal) if refusal.code != Code::ReplayRefused => Err(refusal),
            _ => Ok(()),
        }
    }

    /// The call has happened by now, so a record that cannot be stored goes to the log instead.
    /// One that was over its token's rate is only counted, so that a flood fills nothing.
    pub async fn record_call(&self, call: &CallRecord, over_rate: Option<&Token>) {
        self.call_listener.iter().for_each(|hear| hear(call));
        let recorded = match over_rate {
            Some(token) => {
                let key = records::over_rate(&token.grant.name);
                self.store.count(&key, lifetime(token)).await.map(drop)
            }
            None => self.store.append(records::call(call), call).await,
        };
        match recorded {
            Err(error) if error.code != Code::ReplayRefused => {
                tracing::error!(?call, %error, "call not recorded")
            }
            _ => {}
        }
    }

    /// Newest first. `None` gives the CLI's own.
    pub async fn calls(&self, token: Option<&Handle>, limit: usize) -> Result<Vec<CallRecord>> {
        self.store.newest(&records::calls(token), limit).await?.into_iter().collect()
    }

    pub async fn usage(&self, token: &Token) -> Result<Usage> {
        let (name, counter) = (&token.grant.name, records::over_rate(&token.grant.name));
        let (mut calls, over_rate) = futures::try_join!(
            self.calls(Some(name), RECENT_CALLS),
            self.store.counted(&counter, lifetime(token))
        )?;
        // An earlier token may have had the same name.
        calls.retain(|call| call.at >= token.created_at);
        let is_missing = |name: &&String| self.tool_scopes.iter().all(|(tool, _)| tool != name);
        Ok(Usage {
            last_used: calls.first().map(|call| call.at),
            recent_calls: calls.len(),
            recent_errors: calls.iter().filter(|call| call.error_code.is_some()).count(),
            over_rate,
            missing_tools: token.grant.allow.iter().filter(is_missing).cloned().collect(),
        })
    }
}

/// As a counter's window, which starts again with a later token of the same name.
fn lifetime(token: &Token) -> i64 {
    token.created_at.unix()
}
