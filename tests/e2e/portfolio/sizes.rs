//! No default reply passes 8,000 bytes on a large ledger, and the pages together leave nothing out.

use std::collections::BTreeSet;

use panqian_service::access::users::Settings;
use panqian_service::portfolio::Upload;
use serde_json::{Value, json};

use super::pick;
use crate::support::World;

const DAY: &str = "2026-03-06";
const GROUPS: [&str; 9] =
    ["stock", "broad", "sector", "nasdaq", "overseas", "bond", "commodity", "cash", "unknown"];

fn code(number: usize) -> String {
    format!("{}.OF", 900_000 + number)
}

/// Filled up to `chars` with characters of three bytes.
fn long(start: impl ToString, chars: usize) -> String {
    format!("{:长<chars$}", start.to_string())
}

/// 500 funds in 50 accounts and all groups, with every name and note as long as a report may have it.
fn large_report(has_flaws: bool) -> Value {
    let name = |number| long(format!("沪深300联接科技{number}"), 100);
    let holding = |number: usize| {
        let is_flawed = has_flaws && number.is_multiple_of(2);
        json!({
            "symbol": code(number), "name": name(number), "category": GROUPS[number % 9],
            "shares": 1_234_567.89, "nav": 1.2345, "navSource": long("来源", 100),
            "navDate": format!("2026-02-{:02}", number % 28 + 1), "dayChange": -12_345.67,
            "cost": 1.2346, "costHistory": {"carried": 1_524_197.52, "realised": 12_345.67, "dividends": 12_345.67},
            "stale": is_flawed, "estimated": is_flawed, "note": long("原因", 200),
            "accounts": [long(number % 50, 30)],
        })
    };
    let disclosure = |number: usize| {
        let held = |at| json!({"symbol": format!("{}.SH", 600_000 + number / 3 + at), "name": long("股票", 100), "weight": 0.05});
        json!({"fund": code(number), "asOf": format!("2025-12-{:02}", number % 28 + 1), "holdings": [held(0), held(1)]})
    };
    let lines: Vec<_> =
        (0..50).map(|at| json!({"symbol": code(at), "name": name(at), "amount": 12_345})).collect();
    let at = format!("{DAY}T20:00:00+08:00");
    json!({
        "schema": "portfolio-report@1", "reportId": "r".repeat(40), "evidenceVersion": "v".repeat(40),
        "generatedAt": at, "snapshotDate": DAY,
        "holdings": Vec::from_iter((0..500).map(holding)),
        "cash": {"balance": 1_234_567.89, "asOf": if has_flaws { "2026-01-05" } else { DAY }},
        "flows": [{"date": "2024-01-02", "amount": 700_000_000, "worth": 700_000_000}],
        "disclosures": Vec::from_iter((0..400).map(disclosure)),
        "strategy": {
            "strategyId": "strategy-4000", "cashReserve": 9_000_000,
            "ranges": GROUPS.map(|group| json!({"group": group, "min": 0.0125, "max": 0.0375})),
        },
        "advice": {"madeAt": at, "budget": 617_250, "method": long("方法", 100), "lines": lines},
        "execution": {"plan": {"confirmedAt": at, "advised": 617_250, "lines": lines, "appliedAt": at}, "filled": vec![0; 50]},
        "gaps": Vec::from_iter((0..150).map(|at| long(at, 200))),
    })
}

async fn world_with(report: Value) -> World {
    let world = World::at("2026-03-09 08:42").await;
    let (user, text) = (world.set("me", Settings::default()).await, report.to_string());
    let upload = Upload { bytes: text.as_bytes(), account: None, date: None };
    world.app.portfolios.import(&user, upload).await.unwrap();
    world
}

async fn small(world: &World, tool: &str, arguments: Value) -> Value {
    let reply = crate::support::small(world.call(tool, arguments).await);
    if let Some(next) = reply.get("nextOffset") {
        assert!(pick(&reply, "summary").contains(&format!("没有列出，请用 offset={next} 继续")));
    }
    reply
}

fn metric(name: &str, mut arguments: Value) -> (&'static str, Value) {
    arguments["metric"] = name.into();
    ("query_portfolio_metric", arguments)
}

#[tokio::test]
async fn every_default_reply_is_small_and_says_what_it_left_out() {
    let world = world_with(large_report(true)).await;
    let many = Vec::from_iter((0..100).map(code));
    for ((tool, arguments), says) in [
        (("get_portfolio_overview", json!({})), "组没有列出"),
        (("get_portfolio_holdings", json!({})), "持仓共 500 项"),
        (("get_portfolio_holdings", json!({"group": "bond"})), "债券共 55 项"),
        (("get_fund_analysis", json!({"fundCode": code(0)})), "累计盈亏"),
        (("get_fund_analysis", json!({"fundCode": many})), "共 100 项"),
        (("get_fund_analysis", json!({"fundCode": "科技"})), "另有 499 只"),
        (("get_fund_analysis", json!({"fundCode": "科技,联接,沪深"})), "对应 500 只"),
        (("get_fund_relationships", json!({})), "一起翻页"),
        (("get_fund_relationships", json!({"fundCode": "科技"})), "另有 499 只"),
        (("get_portfolio_risk", json!({})), "没有足够行情的持仓共"),
        (("get_dca_plan", json!({})), "共 50 项"),
        (("get_execution_status", json!({})), "确认 617,250.00 元"),
        (metric("allocation", json!({})), "allocation@1"),
        (metric("allocation", json!({"dimension": "tag"})), "allocation@1"),
        (metric("concentration", json!({})), "concentration@1"),
        (metric("pnl", json!({})), "另有 148 处不完整"),
        (metric("pnl", json!({"dimension": "holding"})), "共 500 项"),
        (metric("xirr", json!({})), "XIRR"),
        (metric("twr", json!({})), "TWR"),
        (metric("rebalance.context", json!({})), "共 500 项"),
        (metric("rebalance.scenario", json!({})), "是估算的"),
    ] {
        let summary = pick(&small(&world, tool, arguments).await, "summary");
        assert!(summary.contains(says), "{says} in {summary}");
    }
}

#[tokio::test]
async fn the_pages_of_a_template_make_a_whole_scenario() {
    let world = world_with(large_report(false)).await;
    let (mut targets, mut offset, mut scenario) = (serde_json::Map::new(), json!(0), json!({}));
    while !offset.is_null() {
        let (tool, arguments) = metric("rebalance.context", json!({"offset": offset}));
        let mut page = small(&world, tool, arguments).await;
        (scenario, offset) = (page["result"]["template"].take(), page["nextOffset"].take());
        targets.extend(scenario["targets"].as_object().unwrap().clone());
    }
    assert_eq!(targets.len(), 501);

    // Every fund is traded, and every constraint fails.
    for number in 0..500 {
        targets[&code(number)] = json!([0.001, 0.003][number % 2]);
    }
    targets["cash"] = json!(0);
    (scenario["targets"], scenario["budget"]) = (targets.into(), json!(0));
    scenario["reuseProceeds"] = json!(false);
    scenario["fees"] = json!({"purchaseRate": 0.0015, "redemptionRate": 0.005});
    let (tool, mut arguments) = metric("rebalance.scenario", json!({"scenario": scenario}));
    let first = small(&world, tool, arguments.clone()).await;
    assert_eq!(first["result"]["failedConstraints"].as_array().map(Vec::len), Some(11), "{first}");

    (arguments["offset"], arguments["limit"]) = (first["nextOffset"].clone(), json!(500));
    let rest = world.call(tool, arguments).await;
    let legs = [&first, &rest].into_iter().flat_map(|it| it["result"]["legs"].as_array().unwrap());
    let traded: Vec<_> = legs.map(|leg| pick(leg, "symbol")).collect();
    assert_eq!((traded.len(), BTreeSet::from_iter(&traded).len()), (500, 500));
}
