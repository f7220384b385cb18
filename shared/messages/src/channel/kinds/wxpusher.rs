//! WxPusher's simple push (极简推送), whose token names one reader.

use serde_json::{Value, json};

use super::{Address, AddressForm, Code, Format, Message, PostOutcome, Replies, Request, Spec};

const QUEUED: i64 = 1000;
const PLAIN_TEXT: u8 = 1;

pub const SPEC: Spec = Spec {
    name: "wxpusher",
    label: "WxPusher",
    format: Format::Text,
    // Its limit is in characters, which are never more than bytes.
    bytes_max: 40_000,
    rates: &[(20, 10)],
    address: AddressForm::Token {
        url: "https://wxpusher.zjiecode.com/api/send/message/simple-push",
    },
    secret_prefix: "SPT_",
    hosts: &[],
    request,
    replies: Replies::Coded { code, outcome },
};

fn request(to: &Address, message: &Message) -> Result<Request, String> {
    let body = json!({
        "spt": to.secret, "summary": message.title(), "content": message.text,
        "contentType": PLAIN_TEXT,
    });
    Ok(Request::new(to, body))
}

/// A call can succeed and still refuse its reader, who has a code of their own in `data`.
fn code(body: &Value) -> Option<Code> {
    let (call, reader) = (Code::read(body, "code")?, &body["data"][0]);
    match Code::read(reader, "code") {
        Some(code) if call.number == QUEUED => {
            Some(Code { words: reader["status"].as_str().unwrap_or_default().to_owned(), ..code })
        }
        _ => Some(call),
    }
}

fn outcome(code: &Code) -> PostOutcome {
    match code.number {
        QUEUED => PostOutcome::Sent,
        // In its Java SDK, a fault of its own and one in reaching WeChat. Either may come after queuing.
        1005 | 1006 => PostOutcome::Unknown,
        _ => PostOutcome::Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::PostOutcome::{Failed, Sent, Unknown};
    use super::*;

    #[test]
    fn a_bare_token_goes_to_the_simple_push_url() {
        let address: Address = "wxpusher:SPT_abc".parse().unwrap();
        assert_eq!(
            address.url.as_str(),
            "https://wxpusher.zjiecode.com/api/send/message/simple-push"
        );
        assert_eq!(address.secret.as_deref(), Some("SPT_abc"));
    }

    #[test]
    fn both_the_call_and_its_reader_have_to_succeed() {
        let judge = |body: &str| SPEC.replies.judge(200, body.as_bytes()).0;
        assert_eq!(judge(r#"{"code":1000,"data":[{"code":1000}]}"#), Sent);
        assert_eq!(judge(r#"{"code":1000,"data":null}"#), Sent);
        assert_eq!(judge(r#"{"code":1000,"data":[{"code":1001}]}"#), Failed);
        assert_eq!(judge(r#"{"code":1001,"data":[{"code":1000}]}"#), Failed);
        assert_eq!(judge(r#"{"code":0}"#), Failed);
        assert_eq!(judge(r#"{"code":1005}"#), Unknown);
        assert_eq!(judge(r#"{"success":true}"#), Unknown);
    }
}
