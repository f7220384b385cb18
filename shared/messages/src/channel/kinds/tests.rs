use panqian_domain::time::{DAY, MINUTE, Moment};

use super::ChannelKind::*;
use super::PostOutcome::{Failed, Retry, Sent, Unknown};
use super::*;

fn request(address: &str, text: &str) -> Request {
    let now = Moment::from_unix(1_767_573_720).unwrap();
    let message = Message { id: "msg_1".into(), text: text.into(), now, deadline: now.plus(600) };
    address.parse::<Address>().unwrap().request(&message).unwrap()
}

#[test]
fn signatures_match_the_known_vectors() {
    let feishu = request("feishu:https://example.com/hook#demo-secret", "早报").body;
    assert!(feishu.ends_with(
        r#""timestamp":"1767573720","sign":"a8gBvzOO95d2Gw5FCl/i9keRNLcCpCH6TLAGsitdg4U="}"#
    ));

    let dingtalk = request("dingtalk:https://example.com/send?access_token=t#SECdemo", "早报").url;
    let signed = "access_token=t&timestamp=1767573720000&sign=UMdBN2CRkBPhK2dJlydIgI9ic7521YM9TsyRg3M%2Fbg0%3D";
    assert_eq!(dingtalk.query(), Some(signed));

    let webhook = webhook::signature(
        "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3",
        "msg_1",
        1_767_573_720,
        r#"{"a":1}"#,
    );
    assert_eq!(webhook.unwrap(), "v1,iO48UDvwGjDdkXOMuF/pDjRb+r4MKxZk2PavLPjhv+k=");
}

#[test]
fn the_longest_part_fits_where_the_whole_request_is_counted() {
    for kind in [Feishu, DingTalk, Webhook] {
        let address = format!("{kind}:https://example.com/hook#whsec_MDEy");
        assert!(request(&address, &"\"".repeat(kind.bytes_max())).body.len() <= 20_000);
    }
}

#[track_caller]
fn check(kind: ChannelKind, status: u16, body: &str, expected: PostOutcome) {
    assert_eq!(kind.judge(status, body.as_bytes()).0, expected);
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

#[test]
fn every_kind_has_a_name_of_its_own_and_sends_the_text() {
    for kind in ChannelKind::ALL {
        assert_eq!(kind.name().parse::<ChannelKind>().unwrap(), kind);
        assert!(kind.label().parse::<Handle>().is_ok(), "{kind}: a label names new channels");
        let address = format!("{kind}:https://example.com/#{}MDEy", kind.spec().secret_prefix);
        assert!(request(&address, "早报\n正文").body.contains("正文"), "{kind}");
    }
}

#[test]
fn the_manuals_table_has_every_kind_with_its_limits() {
    let manual = include_str!("../../../../../docs/delivery.md");
    let table = manual.lines().skip_while(|line| !line.starts_with("| Kind | Address |")).skip(2);
    let rows = table.take_while(|line| line.starts_with('|'));
    let documented = rows.map(|row| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        // A kind that is not paced has words in place of a rate.
        let rates = if cells[4].starts_with(char::is_numeric) { cells[4] } else { "" };
        format!("{} {} {rates}", cells[1], cells[3].replace(',', ""))
    });
    let in_words = |&(count, seconds): &(usize, i64)| match seconds {
        1 => format!("{count} a second"),
        MINUTE => format!("{count} a minute"),
        DAY => format!("{count} a day"),
        _ => format!("{count} in {seconds} seconds"),
    };
    let listed = ChannelKind::ALL.map(|kind| {
        let rates: Vec<_> = kind.spec().rates.iter().map(in_words).collect();
        format!("`{kind}` {} {}", kind.bytes_max(), rates.join(", "))
    });
    assert_eq!(documented.collect::<Vec<_>>(), listed);
}
