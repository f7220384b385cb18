//! A model's words: sent only when they hold, and never the reason for a missing briefing.

use std::collections::HashMap;

use axum::routing::post;
use axum::{Json, Router};
use panqian_domain::time::Date;
use panqian_messages::evidence::Evidence;
use panqian_messages::narration::{Phrasing, check, check_paragraph};
use serde_json::{Value, json};

use crate::support::{Home, Robot, Shared, at, on_loopback};

/// Each scene is the sample market's briefing of a day, at a risk level.
const SCENES: [(&str, u8); 6] = [
    ("2026-03-10", 4),
    ("2026-05-13", 1),
    ("2026-06-17", 2),
    ("2026-08-19", 4),
    ("2026-09-16", 5),
    ("2026-11-11", 2),
];
const POSITIONS: &str = "茅台,宁德时代,招商银行,平安银行,长江电力,510300,518880,511990";

fn scene(day: &'static str, risk: u8) -> Evidence {
    let home = Home::new();
    let at_day = |line: &str| format!("--now {day}T09:20:00+08:00 {line}");
    home.ok(&at_day(&format!("user set me --risk {risk} --positions {POSITIONS}")));
    serde_json::from_value(home.json(&at_day("brief"))["evidence"].take()).unwrap()
}

/// The narrations are model-written and model-labelled, and `fault` is empty for a faithful one.
/// The vocabulary was tuned on them: `docs/measurements.md` has the rate on unseen ones.
#[test]
fn no_falsified_narration_passes_and_nearly_all_faithful_ones_do() {
    let scenes: HashMap<_, _> =
        SCENES.into_iter().map(|(day, risk)| (day, scene(day, risk))).collect();
    let (mut faithful, mut refused, mut falsified, mut passed) = (0, Vec::new(), 0, Vec::new());
    for line in include_str!("narrations.jsonl").lines() {
        let (labels, words): (Value, Phrasing) =
            (serde_json::from_str(line).unwrap(), serde_json::from_str(line).unwrap());
        let day = labels["scene"].as_str().unwrap();
        let (scene, day) = (&scenes[day], day.parse::<Date>().unwrap());
        let paragraphs = [&words.market_overview, &words.action_advice];
        let verdict = paragraphs.iter().try_for_each(|text| check_paragraph(text, day, scene));
        let advises =
            ["加仓", "减仓", "买入", "卖出"].iter().any(|word| words.action_advice.contains(word));
        assert!(!advises || check(&words, day, scene).is_err(), "{line}");
        if labels["fault"] == "" {
            faithful += 1;
            refused.extend(verdict.err());
        } else {
            falsified += 1;
            passed.extend(verdict.ok().map(|_| line));
        }
    }
    println!("{} of {faithful} faithful refused: {refused:#?}", refused.len());
    assert_eq!(passed, Vec::<&str>::new(), "of {falsified} falsified");
    assert!(faithful + falsified >= 200 && refused.len() * 20 <= faithful);
}

/// A home on the morning of the first scene, whose workflow answers `reply`.
async fn with_workflow(reply: Value) -> (Home, Robot, Shared<Value>) {
    let (mut home, robot, asked) =
        (Home::new(), Robot::start(Shared::new(at("2026-03-10 09:20"))).await, Shared::default());
    let seen = asked.clone();
    let run = post(async move |Json(request): Json<Value>| {
        *seen.get() = request;
        Json(reply)
    });
    let dify = on_loopback(Router::new().route("/v1/workflows/run", run)).await;
    home.now = "2026-03-10 09:20";
    home.ok(&format!(
        "user set me --risk 4 --positions 宁德时代 --channel {}",
        robot.channel("wecom", "k")
    ));
    let path = home.path().join("secrets.json");
    let mut secrets: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    secrets["outside"] = json!({"dify_url": format!("{dify}/v1"), "dify_key": "app-SECRET"});
    std::fs::write(path, secrets.to_string()).unwrap();
    (home, robot, asked)
}

fn succeeded(advice: &str) -> Value {
    json!({"data": {"status": "succeeded", "outputs": {"market_overview": "大盘震荡。", "action_advice": advice}}})
}

#[tokio::test(flavor = "multi_thread")]
async fn a_true_narration_is_sent_marked_and_audited() {
    let (home, robot, asked) = with_workflow(succeeded("宁德时代评分71，走势偏强。")).await;
    let template = home.ok("brief");
    home.ok("brief --send");
    assert!(
        robot.texts()[0].contains("AI 解读：宁德时代评分71，走势偏强。"),
        "{:?}",
        robot.texts()
    );
    let narration = home.json("push show")["records"][0]["audit"]["narration"].take();
    assert_eq!([&narration["input"], &asked.get()["inputs"]["briefing"]], [&json!(template); 2]);
    assert_eq!(
        (&narration["output"]["market_overview"], &narration["refused"]),
        (&json!("大盘震荡。"), &json!(null))
    );
    home.ok("reconcile");
}

#[tokio::test(flavor = "multi_thread")]
async fn on_any_doubt_the_templates_words_go_out_and_the_audit_says_why() {
    for (reply, why) in [
        (succeeded("宁德时代评分79，走势偏强。"), "宁德时代评分79"),
        (succeeded("宁德时代评分71，可顺势加仓。"), "是买卖建议"),
        (succeeded("宁德时代为买入信号。"), "是买卖建议"),
        (json!({"data": {"status": "failed", "error": "app-SECRET"}}), "HTTP 200 failed"),
        (
            json!({"data": {"status": "succeeded", "outputs": {"text": "早"}}}),
            "没有 market_overview",
        ),
    ] {
        let (home, robot, _) = with_workflow(reply).await;
        home.ok("brief --send");
        assert_eq!(robot.texts(), [home.ok("brief")]);
        let audit = home.json("push show")["records"][0]["audit"].take();
        assert!(
            audit["narration"]["refused"].to_string().contains(why)
                && !audit.to_string().contains("SECRET"),
            "{audit}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn send_briefing_holds_a_callers_words_to_the_same_check() {
    for (advice, is_used) in [("宁德时代七十一分。", true), ("宁德时代七十九分。", false)]
    {
        let (home, robot, asked) = with_workflow(json!({})).await;
        let call = format!(r#"call send_briefing {{"action_advice":"{advice}"}}"#);
        let result = home.json(&call);
        assert_eq!(
            (&result["sent"], result["narration_refused"] == ""),
            (&json!(1), is_used),
            "{result}"
        );
        assert_eq!(robot.texts()[0].contains(advice), is_used);
        assert_eq!(home.json(&call)["error_code"], "already_sent");
        assert!(home.ok("brief --send").contains("Skipped") && asked.get().is_null());
    }
}
