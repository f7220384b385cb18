//! The binary, as an operator runs it.

use panqian_domain::quote::Source;
use panqian_domain::symbol::Symbol;
use panqian_market::clock::Clock;
use serde_json::json;

use crate::support::{Answer, Home, Mood, Ran, Robot, Shared, Upstream, at, until};

/// A home with one user, who has a robot.
async fn with_user() -> (Home, Robot) {
    let (home, robot) = (Home::new(), Robot::start(Shared::new(at("2026-08-03 09:20"))).await);
    home.ok(&format!(
        "user set me --positions 茅台,300750 --channel {}",
        robot.channel("wecom", "TOPSECRET")
    ));
    (home, robot)
}

/// A home on the live market and the real clock.
async fn live() -> (Home, Upstream) {
    let (mut home, upstream) = (Home::new(), Upstream::start(Shared::new(Clock::Real.now())).await);
    (home.market, home.now, home.provider_url) = ("live".into(), "", upstream.url.clone());
    (home, upstream)
}

#[test]
fn the_demo_shows_each_step() {
    let out = Home::new().ok("demo");
    for expected in [
        "【示例数据】盘前早报",
        "仅供参考",
        "Skipped",
        "600519.SH 评分",
        "组合总额",
        "最大回撤",
        "findings: 0",
    ] {
        assert!(out.contains(expected), "{expected} is not in {out}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn twenty_racing_processes_and_a_server_deliver_one_message() {
    let (home, robot) = with_user().await;
    let racers: Vec<_> =
        (0..20).map(|_| home.command("brief --user me --send").spawn().unwrap()).collect();
    let _server = home.serve();
    for racer in racers {
        let ran = Ran::from(racer.wait_with_output().unwrap());
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }
    until(|| home.json("push list")["deliveries"][0]["state"] == "sent").await;
    assert_eq!(robot.texts(), [home.ok("brief")]);
    home.ok("reconcile");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_sends_on_its_own() {
    let (home, robot) = with_user().await;
    let _server = home.serve();
    until(|| robot.texts().len() == 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_holiday_and_a_make_up_working_day_get_nothing() {
    let (mut home, robot) = with_user().await;
    for day in ["2026-10-07 09:20", "2026-10-10 09:20"] {
        home.now = day;
        assert!(home.ok("brief --send").contains("休市"));
    }
    assert_eq!(robot.requests(), 0);
    home.now = "2026-10-08 09:20";
    assert!(home.ok("brief --send").contains("数据截至 2026-09-30 收盘"));
}

#[tokio::test(flavor = "multi_thread")]
async fn past_the_calendar_the_briefing_is_withheld_and_the_owner_is_told_once() {
    let (mut home, robot) = with_user().await;
    home.now = "2028-01-04 09:20";
    for _ in 0..2 {
        let ran = home.run("brief --send");
        assert!(ran.code == Some(1) && ran.err.contains("2027-12-31"), "{ran:?}");
    }
    let [notice] = &robot.texts()[..] else { panic!("{:?}", robot.texts()) };
    assert!(notice.contains("无法确定 2028-01-04 是否开市") && !notice.contains("评分"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_between_send_and_confirm_ends_as_unknown() {
    let (mut home, robot) = with_user().await;
    robot.answer(Answer::Hang);
    let sender = home.start("brief --send");
    until(|| robot.requests() == 1).await;
    drop(sender); // SIGKILL
    robot.answer(Answer::Accept);

    assert!(home.ok("brief --send").contains("another process"));
    home.now = "2026-08-03 09:25";
    for repeat in ["brief --send", "push retry", "reconcile --json"] {
        let ran = home.run(repeat);
        assert!(ran.code == Some(1) && ran.out.contains("unknown"), "{ran:?}");
    }
    assert_eq!(robot.texts().iter().filter(|text| text.contains("评分")).count(), 1);

    home.ok("push retry --settle");
    home.ok("reconcile");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_receiver_that_hangs_ends_as_unknown_and_only_a_person_resends() {
    let (home, robot) = with_user().await;
    robot.answer(Answer::Hang);
    assert_eq!(home.run("brief --send").code, Some(1));
    robot.answer(Answer::Accept);
    assert_eq!(home.run("brief --send").code, Some(1));
    assert_eq!(
        (robot.requests(), &home.json("push list")["deliveries"][0]["state"]),
        (1, &json!("unknown"))
    );

    home.ok("push retry --unknown");
    let texts = robot.texts();
    assert_eq!(texts[1], format!("【补发】{}", texts[0]));
    home.ok("reconcile");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_output_and_no_file_holds_a_key_or_a_token() {
    let (home, robot) = with_user().await;
    let token = home.ok("token create dify --user me --scope read");
    robot.answer(Answer::Refuse(200, r#"{"errcode":93000,"errmsg":"invalid key TOPSECRET"}"#));
    let lines = [
        "brief --send",
        "--json push show",
        "--json user list",
        "--json token list",
        "reconcile",
        "user set me --channel wecom:TOPSECRET",
    ];
    let mut seen: Vec<_> = lines.iter().map(|line| format!("{:?}", home.run(line))).collect();
    assert!(seen[1].contains("errcode 93000"), "the code is kept");

    for file in std::fs::read_dir(home.path()).unwrap().map(Result::unwrap) {
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077,
            0,
            "{file:?}"
        );
        seen.push(String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned());
    }
    assert!(!seen.iter().any(|text| text.contains("TOPSECRET") || text.contains(&token)));
}

#[test]
fn a_refused_setting_changes_nothing() {
    let home = Home::new();
    home.ok("user set me --positions 茅台 --risk 2");
    let ran = home.run("user set me --positions 平安,招行 --risk 5");
    assert!(ran.code == Some(1) && ran.err.contains("中国平安 601318.SH"), "{ran:?}");
    let user = &home.json("user list")["users"][0];
    assert_eq!((&user["risk_level"], &user["positions"]), (&json!(2), &json!(["600519.SH"])));
}

#[test]
fn wrong_usage_exits_2_and_a_refused_call_prints_its_result() {
    let home = Home::new();
    for line in [
        "--market live brief",
        "--stack prod brief",
        "call no_such_tool",
        "call get_quote {",
        "user set me --risk 6",
    ] {
        assert_eq!(home.run(line).code, Some(2), "{line}");
    }
    let line = r#"call get_symbol_signal {"symbol":"511990"}"#;
    let (code, result) = (home.run(line).code, home.json(line));
    assert_eq!(
        (code, &result["error_code"], result.get("score")),
        (Some(1), &json!("cash_like"), None)
    );
    assert_eq!(result["market"], "sample");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replay_writes_nothing_in_a_real_home() {
    let (mut home, _upstream) = live().await;
    let robot = Robot::start(Shared::new(Clock::Real.now())).await;
    home.ok(&format!("user set me --positions 茅台 --channel {}", robot.channel("wecom", "k")));
    (home.market, home.now) = ("sample".into(), "2026-08-03 09:20");
    for line in ["brief --send", "user set me --risk 1", "token create t --scope read"] {
        assert_eq!(home.json(line)["error_code"], "replay_refused", "{line}");
    }
    assert!(home.ok("brief").contains("贵州茅台") && robot.requests() == 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_name_that_needs_the_directory_fetches_it() {
    let (home, upstream) = live().await;
    let names = [("601108.SH", "财通证券"), ("512000.SH", "券商ETF"), ("110011.OF", "示例混合")];
    upstream.facts.get().names =
        names.map(|(code, name)| (code.parse::<Symbol>().unwrap(), name.into())).into();
    assert_eq!(
        home.json(r#"call get_quote {"symbols":"ctzq"}"#)["quotes"][0]["symbol"],
        "601108.SH"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn providers_that_hang_are_named() {
    let (home, upstream) = live().await;
    upstream.set(&[Source::Tencent, Source::Sina, Source::Eastmoney], Mood::Hanging);
    let result = home.json(r#"call get_quote {"symbols":"茅台"}"#);
    assert_eq!(result["message"], "行情暂时取不到（腾讯：超时；新浪：超时；东方财富：超时）");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_says_which_source_fails_and_why() {
    let (home, upstream) = live().await;
    upstream.set(&[Source::Sina], Mood::Down);
    let checkup = home.json("doctor");
    let error = |source: &str| {
        let mut probes = checkup["probes"].as_array().unwrap().iter();
        probes
            .find(|probe| probe["need"] == "bars" && probe["source"] == source)
            .map(|probe| probe["error"].clone())
    };
    assert_eq!(
        [error("tencent"), error("sina"), error("tushare")],
        [Some(json!(null)), Some(json!("HTTP 501")), None]
    );
}
