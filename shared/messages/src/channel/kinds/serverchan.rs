//! Server酱, both Turbo and ³.

use serde_json::json;

use super::{AddressForm, Code, Format, PostOutcome, Replies, Request, Spec};

pub const SPEC: Spec = Spec {
    name: "serverchan",
    label: "Server酱",
    format: Format::SpacedMarkdown,
    bytes_max: 32_000,
    // The daily quota depends on the plan.
    rates: &[],
    address: AddressForm::Key { url_of },
    secret_prefix: "",
    hosts: &[],
    request: |to, message| {
        Ok(Request::new(to, json!({"title": message.title(), "desp": message.text, "noip": 1})))
    },
    replies: Replies::Coded {
        code: |body| Code::read(body, "code"),
        outcome: |code| if code.number == 0 { PostOutcome::Sent } else { PostOutcome::Failed },
    },
};

fn url_of(key: &str) -> Option<String> {
    if key.starts_with("SCT") {
        return Some(format!("https://sctapi.ftqq.com/{key}.send"));
    }
    // These digits become a host name, so they have to be digits.
    let account: u64 = key.strip_prefix("sctp")?.split_once('t')?.0.parse().ok()?;
    Some(format!("https://{account}.push.ft07.com/send/{key}.send"))
}
