//! A WeCom group robot. The key in its URL is the whole credential.

use panqian_domain::time::MINUTE;
use serde_json::json;

use super::{AddressForm, Code, Format, PostOutcome, Replies, Request, Spec};

pub const TEXT: Spec = Spec {
    name: "wecom",
    label: "企业微信群",
    format: Format::Text,
    bytes_max: 2_048,
    rates: &[(20, MINUTE)],
    address: AddressForm::Url,
    secret_prefix: "",
    hosts: &["qyapi.weixin.qq.com"],
    request: |to, message| {
        Ok(Request::new(to, json!({"msgtype": "text", "text": {"content": message.text}})))
    },
    replies: Replies::Coded { code: |body| Code::read(body, "errcode"), outcome },
};

pub const MARKDOWN: Spec = Spec {
    name: "wecom-markdown",
    format: Format::Markdown,
    bytes_max: 4_096,
    request: |to, message| {
        Ok(Request::new(to, json!({"msgtype": "markdown", "markdown": {"content": message.text}})))
    },
    ..TEXT
};

fn outcome(code: &Code) -> PostOutcome {
    match code.number {
        0 => PostOutcome::Sent,
        // "Busy" does not say that the message was dropped.
        -1 => PostOutcome::Unknown,
        45009 | 45033 => PostOutcome::Retry(MINUTE),
        _ => PostOutcome::Failed,
    }
}
