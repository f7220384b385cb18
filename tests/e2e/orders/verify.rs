//! The five steps, by `panqian verify` and by hand, against a running server.

use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use super::rig::{pick, terms};
use crate::mcp::{call, send};
use crate::support::Home;

const BARS: &str = "date,open,high,low,close
2026-10-08,4.400,4.410,4.390,4.400
2026-10-09,4.400,4.410,4.370,4.380
2026-10-12,4.390,4.460,4.380,4.450
2026-10-13,4.480,4.570,4.470,4.560
2026-10-14,4.570,4.610,4.560,4.600
2026-10-15,4.590,4.600,4.510,4.520
2026-10-16,4.490,4.510,4.480,4.500
";
const FIVE: &str = "get_quote,get_bars,run_backtest,get_backtest,place_paper_order";

fn before_mondays_open() -> (Home, TempDir) {
    let (mut home, folder) = (Home::new(), TempDir::new().unwrap());
    std::fs::write(folder.path().join("510300.SH.csv"), BARS).unwrap();
    (home.market, home.now) = (folder.path().into(), "2026-10-19 09:00");
    home.ok("user set me");
    (home, folder)
}

#[test]
fn verify_makes_its_own_tokens_and_leaves_nothing_working() {
    let (home, _folder) = before_mondays_open();
    let (_server, url) = home.serve();
    for _ in 0..2 {
        let report = home.ok(&format!("verify {url}"));
        for words in [
            "5 tools",
            "510300.SH 4.5 as of 2026-10-16",
            "equity 50086.11",
            "for 455 ",
            "now withdrawn",
            "5 of 5",
        ] {
            assert!(report.contains(words), "{words}: {report}");
        }
    }
    assert_eq!(home.json("approval list")["orders"], json!([]));
    assert_eq!(home.ok("token list").matches("revoked").count(), 2);
    assert_eq!(home.ok("token log verify-read").matches("unknown_tool").count(), 4);
}

#[test]
fn verify_fails_on_a_stray_name_a_wide_reader_and_a_halt() {
    let (home, _folder) = before_mondays_open();
    let paper = home.ok(&format!("token create paper --scope read,compute,paper --allow {FIVE}"));
    let (wide, (_server, url)) = (home.ok("token create wide --scope read,compute"), home.serve());
    home.ok("switch halt --yes");
    let elsewhere = Home::new();
    let ran = elsewhere.run(&format!(
        "verify {url} --token {paper} --read-token {wide} --allow {FIVE},market.ticker"
    ));
    for words in ["is offered: market.ticker", "已暂停新委托", "it sees run_backtest", "2 of 5"]
    {
        assert!(ran.out.contains(words) && ran.code == Some(1), "{words}: {ran:?}");
    }
    let refused = elsewhere.run(&format!("verify {url} --token wrong"));
    assert!(refused.err.contains("401") && refused.code == Some(1), "{refused:?}");
}

#[tokio::test]
async fn the_smallest_order_waits_for_a_person_and_then_for_the_open() {
    let (mut home, folder) = before_mondays_open();
    let (token, (server, url)) = (home.ok("token create paper --scope paper"), home.serve());
    let request = call("place_paper_order", terms("buy 100 510300.SH 4.500"));
    let order =
        send(Method::POST, &url, &token, &request).await.1["result"]["structuredContent"].take();
    drop(server);
    let id = order["order_id"].as_str().unwrap();
    assert_eq!(home.json(&format!("approval approve {id}"))["status"], "open");
    let backtest = home.json("backtest 510300.SH --entry C>MA(C,3) --exit C<=MA(C,3)");
    home.ok(&format!(
        "strategy start three {} --cash 50000 --unasked",
        backtest["job_id"].as_str().unwrap()
    ));

    std::fs::write(
        folder.path().join("510300.SH.csv"),
        format!("{BARS}2026-10-19,4.5,4.6,4.4,4.6\n2026-10-20,4.6,4.7,4.5,4.6"),
    )
    .unwrap();
    for now in ["2026-10-19 09:30", "2026-10-20 09:30"] {
        home.now = now;
        home.ok("order tick");
    }
    assert_eq!(
        pick(&home.json(&format!("order show {id}")), ["status", "amount", "source"]),
        json!(["filled", 455, "mcp"])
    );
    assert!(home.ok("strategy list").contains("510300.SH 10800 份"));
    assert_eq!(home.ok("approval stats").lines().count(), 3);
}
