//! However large the account, a reply is small, and says how to get the rest.

use std::collections::BTreeSet;

use panqian_books::orders::Tier;
use panqian_service::access::tokens::Caller;
use panqian_service::orders::LimitChange;
use panqian_service::portfolio::Upload;
use serde_json::{Value, json};

use super::rig::{Rig, assert_refused, terms};
use crate::support::small;

struct Agent<'a>(&'a Rig, Caller);

impl Agent<'_> {
    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let arguments = serde_json::from_value(arguments).unwrap();
        small(panqian_tools::call(&self.0.app, &self.1, tool, arguments).await.unwrap().structured)
    }

    /// Follows the replies' own words through one list, and counts its rows from `skip` on.
    async fn count(&self, tool: &str, list: &str, key: &str, mut skip: usize) -> usize {
        let (argument, mut seen) = (format!("skip_{list}"), BTreeSet::new());
        loop {
            let reply = self.call(tool, json!({&argument: skip})).await;
            for row in reply[list].as_array().unwrap() {
                assert!(seen.insert(row[key].to_string()), "{row} came twice");
            }
            let summary = reply["summary"].as_str().unwrap();
            let Some((_, next)) = summary.split_once(&format!("{argument}=")) else {
                return seen.len();
            };
            skip = next.lines().next().unwrap().parse().unwrap();
        }
    }
}

#[tokio::test]
async fn every_order_tool_answers_in_under_8000_bytes() {
    let rig = Rig::new().await;
    let (app, longest) = (&rig.app, "长".repeat(64));
    let token = rig.token_for(&longest, &longest).await;
    let (agent, user) =
        (Agent(&rig, app.access.authenticate(&token).await.unwrap()), longest.parse().unwrap());
    let codes: Vec<_> = (600_000..600_300).map(|code| format!("{code}.SH")).collect();
    let mut file = "代码,名称,持仓数量,市价".to_owned();
    for code in &codes {
        rig.show(code, "12.34", "12.34");
        file += &format!("\n{code},某某某某控股集团,123400,12.34");
    }
    let upload = Upload { bytes: file.as_bytes(), account: None, date: "2026-10-16".parse().ok() };
    app.portfolios.import(&user, upload).await.unwrap();
    app.portfolios.set_cash(&user, None, 1_000_000.into(), None).await.unwrap();
    let wide = LimitChange {
        order_max: Some(100_000.into()),
        orders_a_day: Some(1_000),
        ..LimitChange::default()
    };
    for tier in [Tier::Paper, Tier::Live] {
        app.orders.set_limits(&rig.me, &user, tier, wide).await.unwrap();
    }

    let place = async |tool, order: String| {
        let placed = agent.call(tool, terms(&order)).await;
        rig.approve(&placed).await.unwrap();
        json!({"order_id": placed["order_id"]})
    };
    let mut last = Value::Null;
    for number in 0..200_usize {
        let id = format!("{}{number:03}", "号".repeat(61));
        last = place(
            "place_paper_order",
            format!("buy 100 {} 12.34 {id}", codes[number.saturating_sub(150)]),
        )
        .await;
    }
    assert_eq!(agent.call("get_order", last).await["status"], "filled");
    for (tool, cancel) in
        [("place_live_order", "cancel_live_order"), ("place_paper_order", "cancel_paper_order")]
    {
        let resting = || format!("buy 100 {} 11.50", codes[0]);
        assert_eq!(agent.call(cancel, place(tool, resting()).await).await["ok"], true);
        for _ in 0..11 {
            place(tool, resting()).await;
        }
        let slip = agent.call(tool, terms(&format!("buy 10000 {} 11.11", codes[0]))).await;
        assert_refused(&slip, "order_rejected", "单笔上限");
    }

    assert_eq!(agent.call("get_live_account", json!({})).await["holding_count"], 300);
    assert_eq!(agent.count("get_live_account", "holdings", "symbol", 260).await, 40);
    assert_eq!(agent.count("get_live_account", "orders", "order_id", 0).await, 12);
    assert_eq!(agent.count("get_paper_account", "holdings", "symbol", 0).await, 50);
    assert_eq!(agent.count("get_paper_account", "orders", "order_id", 0).await, 11 + 1);
    let beyond = agent.call("get_paper_account", json!({"skip_holdings": 51})).await;
    assert_refused(&beyond, "invalid_argument", "0 至 50");
}
