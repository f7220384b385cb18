//! Anyone's own receiver, as the Standard Webhooks specification has it.

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use serde_json::json;

use super::{Address, AddressForm, Format, Message, Replies, Request, Spec};

pub const SPEC: Spec = Spec {
    name: "webhook",
    label: "Webhook",
    format: Format::Text,
    bytes_max: super::BYTES_IN_20_KB_REQUEST,
    rates: &[],
    address: AddressForm::Url,
    secret_prefix: "whsec_",
    hosts: &[],
    request,
    replies: Replies::StatusOnly,
};

fn request(to: &Address, message: &Message) -> Result<Request, String> {
    let Message { id, text, now, .. } = message;
    let data = json!({"title": message.title(), "text": text});
    let body = json!({"type": "panqian.message", "timestamp": now, "data": data});
    let mut request = Request::new(to, body);
    request.headers =
        vec![("webhook-id", id.clone()), ("webhook-timestamp", now.unix().to_string())];
    if let Some(secret) = &to.secret {
        let signature = signature(secret, id, now.unix(), &request.body)?;
        request.headers.push(("webhook-signature", signature));
    }
    Ok(request)
}

pub fn signature(secret: &str, id: &str, seconds: i64, body: &str) -> Result<String, String> {
    let key = secret.trim_start_matches(SPEC.secret_prefix);
    let key = BASE64.decode(key).map_err(|_| "签名密钥不是 base64")?;
    Ok(format!("v1,{}", super::sign(&key, &format!("{id}.{seconds}.{body}"))))
}
