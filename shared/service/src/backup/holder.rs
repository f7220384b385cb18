//! Whose a record is. Each family is listed, since a user may well be named `calendar` or `600519.SH`.

use panqian_domain::refusal::{Code, Result};
use serde_json::Value;

use super::{Record, first_segment};

#[derive(Debug, PartialEq)]
pub enum Holder {
    User(String),
    /// Whoever the token of this name belongs to.
    Token(String),
    /// The install, a guest or the market.
    Nobody,
}

impl Record {
    pub(super) fn holder(&self) -> Result<Holder> {
        let in_partition = || self.pk.split('#').nth(1).unwrap_or_default().to_owned();
        let in_field =
            |name: &str| Some(Holder::User(self.read::<Value>()?.get(name)?.as_str()?.to_owned()));
        Ok(match self.family() {
            "profile" | "alerts" | "delivery" | "audit" | "order-book" | "order-due" | "switch" => {
                Holder::User(first_segment(&self.sk).to_owned())
            }
            "session" | "pushed" | "backtest" | "backtest-result" | "order" | "order-key"
            | "order-payout" | "order-log" => Holder::User(in_partition()),
            "token" | "link" => in_field("user").unwrap_or(Holder::Nobody),
            // A delegate's log is about many people, and names every guest `guest`.
            "call" => (in_field("subject").filter(|user| *user != Holder::User("guest".into())))
                .unwrap_or_else(|| Holder::Token(in_partition())),
            "rate" => Holder::Token(in_partition()),
            "install" | "guest" | "knowledge" | "pace" | "reconcile" | "calendar" | "directory"
            | "upkeep" | "market" | "console" | "order-drill" => Holder::Nobody,
            family => {
                return Err(Code::Internal.because(format!(
                    "不认识 {family} 这类记录，无法确定它属于谁。请先升级 Panqian"
                )));
            }
        })
    }
}
