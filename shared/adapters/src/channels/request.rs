//! Each channel's request, with its signature.

use aws_lc_rs::hmac::{
    HMAC_SHA256, {self},
};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use panqian_messages::channel::ChannelKind::*;
use panqian_service::push::{Address, Message};
use serde_json::json;
use url::Url;

/// Server酱's limit, the shortest of those that take a title.
const TITLE_CHARS_MAX: usize = 32;

pub struct Request {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

pub fn build(address: &Address, message: &Message) -> Result<Request, String> {
    let Message { id, text, .. } = message;
    let (seconds, secret) = (message.now.unix(), address.secret.as_deref());
    let title = text.lines().next().unwrap_or_default().replace("**", "");
    let title: String = title.chars().take(TITLE_CHARS_MAX).collect();
    let mut body = match address.kind {
        WeCom => json!({"msgtype": "text", "text": {"content": text}}),
        WeComMarkdown => json!({"msgtype": "markdown", "markdown": {"content": text}}),
        ServerChan => json!({"title": title, "desp": text, "noip": 1}),
        // Its `timestamp` is an expiry: a message that it has queued past then is dropped.
        PushPlus => json!({
            "token": secret, "title": title, "content": text, "template": "txt",
            "timestamp": message.deadline.unix().max(seconds + 60) * 1000,
        }),
        Feishu => json!({"msg_type": "text", "content": {"text": text}}),
        DingTalk => json!({"msgtype": "text", "text": {"content": text}, "msgUuid": id}),
        Webhook => {
            json!({"type": "panqian.message", "timestamp": message.now, "data": {"title": title, "text": text}})
        }
    };
    let (mut url, mut headers) = (address.url.clone(), Vec::new());
    match (address.kind, secret) {
        (Feishu, Some(secret)) => {
            body["timestamp"] = json!(seconds.to_string());
            body["sign"] = json!(sign(format!("{seconds}\n{secret}").as_bytes(), ""));
        }
        (DingTalk, Some(secret)) => {
            let millis = (seconds * 1000).to_string();
            let signature = sign(secret.as_bytes(), &format!("{millis}\n{secret}"));
            url.query_pairs_mut().append_pair("timestamp", &millis).append_pair("sign", &signature);
        }
        (Webhook, secret) => {
            headers
                .extend([("webhook-id", id.clone()), ("webhook-timestamp", seconds.to_string())]);
            if let Some(secret) = secret {
                headers.push((
                    "webhook-signature",
                    sign_webhook(secret, id, seconds, &body.to_string())?,
                ));
            }
        }
        _ => {}
    }
    Ok(Request { url, headers, body: body.to_string() })
}

/// As the Standard Webhooks specification has it.
fn sign_webhook(secret: &str, id: &str, seconds: i64, body: &str) -> Result<String, String> {
    let key =
        BASE64.decode(secret.trim_start_matches("whsec_")).map_err(|_| "签名密钥不是 base64")?;
    Ok(format!("v1,{}", sign(&key, &format!("{id}.{seconds}.{body}"))))
}

fn sign(key: &[u8], message: &str) -> String {
    BASE64.encode(hmac::sign(&hmac::Key::new(HMAC_SHA256, key), message.as_bytes()))
}

#[cfg(test)]
mod tests {
    use panqian_domain::time::Moment;
    use panqian_messages::channel::ChannelKind;

    use super::*;

    fn request(address: &str, text: &str) -> Request {
        let now = Moment::from_unix(1_767_573_720).unwrap();
        let message =
            Message { id: "msg_1".into(), text: text.into(), now, deadline: now.plus(600) };
        build(&address.parse().unwrap(), &message).unwrap()
    }

    #[test]
    fn signatures_match_the_known_vectors() {
        let feishu = request("feishu:https://example.com/hook#demo-secret", "早报").body;
        assert!(feishu.ends_with(
            r#""timestamp":"1767573720","sign":"a8gBvzOO95d2Gw5FCl/i9keRNLcCpCH6TLAGsitdg4U="}"#
        ));

        let dingtalk =
            request("dingtalk:https://example.com/send?access_token=t#SECdemo", "早报").url;
        let signed = "access_token=t&timestamp=1767573720000&sign=UMdBN2CRkBPhK2dJlydIgI9ic7521YM9TsyRg3M%2Fbg0%3D";
        assert_eq!(dingtalk.query(), Some(signed));

        let webhook = sign_webhook(
            "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3",
            "msg_1",
            1_767_573_720,
            r#"{"a":1}"#,
        );
        assert_eq!(webhook.unwrap(), "v1,iO48UDvwGjDdkXOMuF/pDjRb+r4MKxZk2PavLPjhv+k=");
    }

    #[test]
    fn the_longest_part_fits_where_the_whole_request_is_counted() {
        for kind in [ChannelKind::Feishu, ChannelKind::DingTalk, ChannelKind::Webhook] {
            let address = format!("{kind}:https://example.com/hook#whsec_MDEy");
            assert!(request(&address, &"\"".repeat(kind.bytes_max())).body.len() <= 20_000);
        }
    }
}
