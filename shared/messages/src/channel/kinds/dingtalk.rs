//! A DingTalk custom robot.

use panqian_domain::time::MINUTE;
use serde_json::json;

use super::{Address, AddressForm, Code, Format, Message, PostOutcome, Replies, Request, Spec};

pub const SPEC: Spec = Spec {
    name: "dingtalk",
    label: "钉钉群",
    format: Format::Text,
    bytes_max: super::BYTES_IN_20_KB_REQUEST,
    rates: &[(20, MINUTE)],
    address: AddressForm::Url,
    secret_prefix: "",
    hosts: &["oapi.dingtalk.com"],
    request,
    replies: Replies::Coded { code: |body| Code::read(body, "errcode"), outcome },
};

fn request(to: &Address, message: &Message) -> Result<Request, String> {
    let body = json!({"msgtype": "text", "text": {"content": message.text}, "msgUuid": message.id});
    let mut request = Request::new(to, body);
    if let Some(secret) = &to.secret {
        let millis = (message.now.unix() * 1000).to_string();
        let signature = super::sign(secret.as_bytes(), &format!("{millis}\n{secret}"));
        request.url.query_pairs_mut().extend_pairs([("timestamp", millis), ("sign", signature)]);
    }
    Ok(request)
}

fn outcome(code: &Code) -> PostOutcome {
    match code.number {
        0 => PostOutcome::Sent,
        // "Busy" does not say that the message was dropped.
        -1 => PostOutcome::Unknown,
        410_100 | 130_101 => PostOutcome::Retry(10 * MINUTE),
        _ => PostOutcome::Failed,
    }
}
