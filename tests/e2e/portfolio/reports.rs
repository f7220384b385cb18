//! A report is whole, unchanging and checked, and reading one writes nothing.

use panqian_domain::user::Handle;
use panqian_service::access::users::Settings;
use panqian_service::portfolio::{Upload, report_schema};
use panqian_store::{Expect, Item, ItemKey};
use panqian_tools as tools;
use serde_json::{Value, json};

use super::{Investor, pick};
use crate::support::World;

fn made_elsewhere() -> Value {
    json!({
        "schema": "portfolio-report@1",
        "reportId": "demo-report-2026-10-18",
        "evidenceVersion": "demo-v1",
        "generatedAt": "2026-10-18T20:00:00+08:00",
        "snapshotDate": "2026-10-18",
        "holdings": [
            {"symbol": "900001.OF", "name": "教学科技基金", "category": "nasdaq", "shares": 1000, "nav": 12.0, "navDate": "2026-10-15"},
        ],
        "cash": {"balance": 88000, "asOf": "2026-10-18"},
    })
}

#[test]
fn a_report_made_elsewhere_is_read_as_it_stands() {
    let investor = Investor::at("2026-10-19 09:00");
    let broken = |field: &str, value: Value| {
        let mut report = made_elsewhere();
        report[field] = value;
        report.to_string()
    };
    investor.refuses(broken("snapshotDate", Value::Null), "", "快照日期（snapshotDate）未知");
    investor.refuses(broken("contentHash", json!("sha256:00")), "", "与 contentHash 不符");
    investor.refuses(broken("schema", json!("portfolio-report@2")), "", "schema");
    investor.refuses(broken("total", json!(1)), "", "total");
    investor.refuses(broken("cash", json!({"balance": 1, "asOf": "2026-10-19"})), "", "cash.asOf");
    investor.refuses(broken("gaps", json!(["a\u{1b}[2J"])), "", "一行文字");

    investor.imports(made_elsewhere().to_string(), "");
    let found = investor.call("get_fund_analysis", json!({"fundCode": "900001"}));
    assert_eq!(
        pick(
            &found,
            "status analysis/value analysis/weight provenance/reportId provenance/authority"
        ),
        "available 12000 0.12 demo-report-2026-10-18 report-snapshot"
    );
    let exported = investor.home.ok("portfolio export report");
    assert!(investor.imports(&exported, "").contains("没有任何变化"));
    Investor::at("2026-10-19 09:00").refuses(
        exported.replace("1000", "1001"),
        "",
        "与 contentHash 不符",
    );
}

#[test]
fn an_imported_reports_cash_keeps_its_own_date_in_later_reports() {
    let (mut investor, mut report) = (Investor::at("2026-10-19 09:00"), made_elsewhere());
    report["cash"]["asOf"] = json!("2026-10-12");
    investor.imports(report.to_string(), "");
    let asked = "provenance/snapshotDate total cash/asOf cash/stale cash/investable";
    let overview = investor.call("get_portfolio_overview", json!({}));
    assert_eq!(pick(&overview, asked), "2026-10-18 100000 2026-10-12 false 88000");

    investor.home.now = "2026-10-20 16:00";
    investor.home.ok("portfolio publish");
    let overview = investor.call("get_portfolio_overview", json!({}));
    assert_eq!(pick(&overview, asked), "2026-10-20 100000 2026-10-12 true null");
}

#[test]
fn an_imported_estimate_stays_one_until_the_broker_counts() {
    let (mut investor, mut report) = (Investor::at("2026-10-19 09:00"), made_elsewhere());
    report["holdings"][0]["estimated"] = json!(true);
    investor.imports(report.to_string(), "");
    investor.home.now = "2026-10-20 16:00";
    let is_estimated =
        || investor.home.json("portfolio publish")["holdings"][0]["estimated"] == true;
    assert!(is_estimated());
    investor.imports("代码,份额\n900001.OF,1000", "--account 报告");
    assert!(!is_estimated());
}

#[test]
fn a_part_of_the_cash_never_becomes_all_of_it() {
    let (investor, mut report) = (Investor::at("2026-10-19 09:00"), made_elsewhere());
    report["cashIncomplete"] = json!(true);
    assert!(investor.imports(report.to_string(), "").contains("现金不全"));
    assert_eq!(investor.home.json("portfolio publish")["cash"], Value::Null);
}

#[test]
fn a_report_that_was_replaced_still_opens_by_its_id_or_its_hash() {
    let (investor, mut report) = (Investor::at("2026-10-19 09:00"), made_elsewhere());
    investor.imports(report.to_string(), "");
    let first = investor.home.json("portfolio show");
    investor.home.ok("portfolio cash 1 --date 2026-10-18");
    let by_id = "portfolio show --report demo-report-2026-10-18";
    assert_eq!(investor.home.json(by_id), first);

    report["evidenceVersion"] = json!("demo-v2");
    investor.imports(report.to_string(), "");
    let hash = pick(&first, "contentHash");
    assert!(investor.home.run(by_id).err.contains(&hash));
    assert_eq!(investor.home.json(&format!("portfolio show --report {hash}")), first);
    assert!(investor.home.run("portfolio show --report other").err.contains("没有“other”"));
}

#[test]
fn the_published_schema_is_the_readers_own() {
    let published: Value =
        serde_json::from_str(include_str!("../../../docs/portfolio-report.schema.json")).unwrap();
    assert_eq!(published, report_schema(), "run `panqian portfolio export schema`");
}

pub async fn holding(world: &World, file: &str) -> Handle {
    let user = world.set("me", Settings::default()).await;
    world
        .app
        .portfolios
        .import(&user, Upload { bytes: file.as_bytes(), account: Some("a"), date: None })
        .await
        .unwrap();
    user
}

pub async fn stored_portfolio(world: &World) -> Vec<(ItemKey, Item)> {
    let families = ["ledger", "entries#", "portfolio", "report#", "snapshot#"];
    let mut items = world.table.scan().await.unwrap();
    items.retain(|(place, _)| families.iter().any(|family| place.partition.starts_with(family)));
    items
}

#[tokio::test]
async fn no_read_tool_changes_a_byte_of_the_ledger() {
    let world = World::at("2026-03-09 08:42").await;
    let user = holding(&world, "代码,数量\n600519,100\n510300,1000\n现金,5000").await;
    world
        .app
        .portfolios
        .advise_dca(&user, 100.into(), &[("510300".into(), 1.into())])
        .await
        .unwrap();
    let before = stored_portfolio(&world).await;
    // A day on, the report is overdue, which is when a reader might be tempted.
    world.move_to("2026-03-10 08:42");
    let mut answered = 0;
    for tool in tools::all().filter(|tool| tool.is_read_only()) {
        let known = json!({"fundCode": "510300", "metric": "portfolio.pnl"});
        let schema = tool.input_schema();
        let taken = known
            .as_object()
            .unwrap()
            .iter()
            .filter(|(name, _)| schema["properties"].get(name).is_some());
        let result = world
            .call(tool.name, taken.map(|(name, value)| (name.clone(), value.clone())).collect())
            .await;
        answered += usize::from(
            result["ok"] == true
                && (result.get("provenance").is_some() || tool.name == "get_briefing"),
        );
    }
    assert_eq!((answered, stored_portfolio(&world).await), (9, before));
}

#[tokio::test]
async fn a_report_past_the_item_size_is_read_whole_or_refused() {
    let world = World::at("2026-03-09 08:42").await;
    let bonds = |shares| {
        (110_000..113_000).map(|code| format!("\n{code}.SH,{shares},100")).collect::<String>()
    };
    let file = |shares| format!("代码,数量,价格{}", bonds(shares));
    let user = holding(&world, &file(1)).await;
    let read_meanwhile = async {
        let mut total = 300_000.into();
        while total == 300_000.into() {
            total = world.app.portfolios.report(&user, None).await.unwrap().report.total();
        }
        total
    };
    let doubled = file(2);
    assert_eq!(tokio::join!(holding(&world, &doubled), read_meanwhile).1, 600_000.into());

    let parts = stored_portfolio(&world)
        .await
        .into_iter()
        .filter(|(place, _)| place.partition.starts_with("report#"));
    for (place, item) in parts.filter(|(place, _)| place.sort == "00002") {
        let json = item.json.replacen("100", "101", 1);
        world.table.put(&place, &Item { json, ..item }, Expect::Anything).await.unwrap();
    }
    assert_eq!(world.call("get_portfolio_overview", json!({})).await["error_code"], "bad_report");
}

#[tokio::test]
async fn each_close_publishes_a_report_and_earlier_ones_stand() {
    let world = World::at("2026-03-09 08:42").await;
    let user = holding(&world, "代码,数量\n600519,100").await;
    let first = world.app.portfolios.report(&user, None).await.unwrap();
    for now in ["2026-03-09 15:39", "2026-03-09 15:40", "2026-03-09 15:41", "2026-03-10 15:40"] {
        world.tick_at(now).await;
    }
    let days: Vec<_> = world
        .app
        .portfolios
        .portfolio_history(&user)
        .await
        .unwrap()
        .iter()
        .map(|it| it.date.to_string())
        .collect();
    assert_eq!(days, ["2026-03-06", "2026-03-09", "2026-03-10"]);
    let then = world.app.portfolios.report(&user, Some(first.report.snapshot_date)).await.unwrap();
    assert_eq!(then.content_hash(), first.content_hash());
}
