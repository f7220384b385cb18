//! What a channel's reply means. Most refusals come as HTTP 200, so the body's code decides.

use panqian_domain::time::MINUTE;
use panqian_messages::channel::ChannelKind::{
    *, {self},
};
use panqian_messages::delivery::PostOutcome::{
    Failed, Retry, Sent, Unknown, {self},
};
use serde_json::Value;

/// The outcome, and the reply in short.
pub fn judge(kind: ChannelKind, status: u16, body: &[u8]) -> (PostOutcome, String) {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let field = if matches!(kind, WeCom | WeComMarkdown | DingTalk) { "errcode" } else { "code" };
    // DingTalk's own example gives the code as a string.
    let code = body[field]
        .as_i64()
        .or_else(|| body[field].as_str()?.parse().ok())
        .filter(|_| kind != Webhook);
    let words =
        ["errmsg", "msg", "message"].iter().find_map(|key| body[key].as_str()).unwrap_or_default();

    let outcome = match (status, code.map(|code| by_code(kind, code, words))) {
        (200..300, _) if kind == Webhook => Sent,
        (200..300, Some(outcome)) | (300..500, Some(outcome @ Retry(_))) => outcome,
        (429, _) => Retry(MINUTE),
        (300..500, _) => Failed,
        _ => Unknown,
    };
    let said = code.map(|code| format!(" {field} {code} {words}")).unwrap_or_default();
    (outcome, format!("HTTP {status}{}", said.trim_end()))
}

fn by_code(kind: ChannelKind, code: i64, words: &str) -> PostOutcome {
    match (kind, code) {
        (PushPlus, 200) => Sent,
        (PushPlus, 500) => Unknown,
        (PushPlus, _) => Failed,
        (_, 0) => Sent,
        // "Busy" does not say that the message was dropped.
        (WeCom | WeComMarkdown | DingTalk, -1) => Unknown,
        (WeCom | WeComMarkdown, 45009 | 45033) | (Feishu, 11232) => Retry(MINUTE),
        (Feishu, 9499) if words.contains("too many request") => Retry(MINUTE),
        (DingTalk, 410_100 | 130_101) => Retry(10 * MINUTE),
        _ => Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(kind: ChannelKind, status: u16, body: &str, expected: PostOutcome) {
        assert_eq!(judge(kind, status, body.as_bytes()).0, expected);
    }

    #[test]
    fn each_channel_has_its_own_word_for_success() {
        check(WeCom, 200, r#"{"errcode":0,"errmsg":"ok"}"#, Sent);
        check(DingTalk, 200, r#"{"errcode":"0"}"#, Sent);
        check(PushPlus, 200, r#"{"code":200}"#, Sent);
        check(PushPlus, 200, r#"{"code":0}"#, Failed);
        check(Feishu, 200, r#"{"StatusCode":0,"code":19021}"#, Failed);
        check(Webhook, 204, "", Sent);
    }

    #[test]
    fn a_refusal_is_final_unless_it_is_about_rate() {
        check(WeCom, 200, r#"{"errcode":93000,"errmsg":"invalid webhook url"}"#, Failed);
        check(DingTalk, 200, r#"{"errcode":310000}"#, Failed);
        check(ServerChan, 400, r#"{"code":40001,"message":"[AUTH]错误的Key"}"#, Failed);
        check(Feishu, 400, r#"{"code":9499,"msg":"Bad Request"}"#, Failed);
        check(Webhook, 302, "", Failed);
        check(Feishu, 400, r#"{"code":9499,"msg":"too many request"}"#, Retry(60));
        check(WeCom, 200, r#"{"errcode":45009}"#, Retry(60));
        check(DingTalk, 200, r#"{"errcode":410100}"#, Retry(600));
        check(ServerChan, 429, "slow down", Retry(60));
    }

    #[test]
    fn a_reply_that_proves_nothing_is_unknown() {
        check(WeCom, 200, "<html>gateway</html>", Unknown);
        check(WeCom, 200, r#"{"errcode":-1}"#, Unknown);
        check(WeCom, 502, r#"{"errcode":45009}"#, Unknown);
        check(Webhook, 500, "", Unknown);
    }
}
