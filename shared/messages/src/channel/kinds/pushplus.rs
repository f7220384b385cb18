//! PushPlus.

use panqian_domain::time::{DAY, MINUTE};
use serde_json::json;

use super::{Address, AddressForm, Code, Format, Message, PostOutcome, Replies, Request, Spec};

pub const SPEC: Spec = Spec {
    name: "pushplus",
    label: "PushPlus",
    format: Format::Text,
    bytes_max: 20_000,
    rates: &[(5, MINUTE), (200, DAY)],
    address: AddressForm::Token { url: "https://www.pushplus.plus/send" },
    secret_prefix: "",
    hosts: &[],
    request,
    replies: Replies::Coded { code: |body| Code::read(body, "code"), outcome },
};

fn request(to: &Address, message: &Message) -> Result<Request, String> {
    // Its `timestamp` is an expiry: a message that it has queued past then is dropped.
    let expiry = message.deadline.max(message.now.plus(MINUTE));
    let body = json!({
        "token": to.secret, "title": message.title(), "content": message.text, "template": "txt",
        "timestamp": expiry.unix() * 1000,
    });
    Ok(Request::new(to, body))
}

fn outcome(code: &Code) -> PostOutcome {
    match code.number {
        200 => PostOutcome::Sent,
        500 => PostOutcome::Unknown,
        _ => PostOutcome::Failed,
    }
}
