//! A Feishu or Lark custom bot.

use panqian_domain::time::MINUTE;
use serde_json::json;

use super::{Address, AddressForm, Code, Format, Message, PostOutcome, Replies, Request, Spec};

pub const SPEC: Spec = Spec {
    name: "feishu",
    label: "飞书群",
    format: Format::Text,
    bytes_max: super::BYTES_IN_20_KB_REQUEST,
    rates: &[(5, 1), (100, MINUTE)],
    address: AddressForm::Url,
    secret_prefix: "",
    hosts: &["open.feishu.cn", "open.larksuite.com"],
    request,
    replies: Replies::Coded { code: |body| Code::read(body, "code"), outcome },
};

fn request(to: &Address, message: &Message) -> Result<Request, String> {
    let mut body = json!({"msg_type": "text", "content": {"text": message.text}});
    if let Some(secret) = &to.secret {
        let seconds = message.now.unix();
        body["timestamp"] = json!(seconds.to_string());
        body["sign"] = json!(super::sign(format!("{seconds}\n{secret}").as_bytes(), ""));
    }
    Ok(Request::new(to, body))
}

fn outcome(code: &Code) -> PostOutcome {
    match code.number {
        0 => PostOutcome::Sent,
        11232 => PostOutcome::Retry(MINUTE),
        9499 if code.words.contains("too many request") => PostOutcome::Retry(MINUTE),
        _ => PostOutcome::Failed,
    }
}
