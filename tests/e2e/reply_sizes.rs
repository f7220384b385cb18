//! A default reply stays small however much a user has, and nothing is out of reach.

use panqian_service::research::knowledge::Document;
use serde_json::{Value, json};

use crate::support::{self, World, symbol};

async fn small(world: &World, tool: &str, arguments: Value) -> Value {
    let result = support::small(world.call(tool, arguments).await);
    assert_eq!(result["ok"], true, "{result}");
    result
}

async fn watching(count: usize) -> (World, Vec<String>) {
    let world = World::at("2026-03-09 09:00").await;
    let codes: Vec<_> = (0..count).map(|number| format!("{}.SH", 600_000 + number)).collect();
    let named = |code: &String| (symbol(code), "名字很长的示例股份有限公司".to_owned());
    world.upstream.facts.get().names.extend(codes.iter().map(named));
    world.join("me", "key", &Vec::from_iter(codes.iter().map(String::as_str))).await;
    (world, codes)
}

#[tokio::test]
async fn a_long_briefing_comes_in_pages_or_whole() {
    let (world, codes) = watching(60).await;
    let first = small(&world, "get_briefing", json!({})).await;
    assert!(first["summary"].as_str().unwrap().ends_with("page=2"), "{first}");
    let mut paged = String::new();
    for page in 1..=first["pages"].as_u64().unwrap() {
        paged += &small(&world, "get_briefing", json!({"page": page})).await["summary"].to_string();
    }
    let whole = world.call("get_briefing", json!({"page": 0})).await["summary"].to_string();
    for text in [paged, whole] {
        assert!(codes.iter().all(|code| text.matches(code).count() == 1), "{text}");
    }
}

#[tokio::test]
async fn a_full_profile_and_all_its_alerts_can_be_read() {
    let (world, codes) = watching(500).await;
    assert_eq!(small(&world, "get_profile", json!({})).await["positions"], json!(codes));
    for code in &codes[..50] {
        let alert = json!({"action": "add", "symbol": code, "condition": "above", "value": 1234.5});
        assert_eq!(small(&world, "set_alert", alert).await["alerts"][0]["symbol"], **code);
    }
    let last = small(&world, "set_alert", json!({"action": "list", "page": 4})).await;
    assert_eq!((&last["total"], &last["alerts"][4]["symbol"]), (&json!(50), &json!(codes[0])));
}

#[tokio::test]
async fn long_passages_come_fewer_at_a_time() {
    let world = World::at("2026-03-09 09:00").await;
    let document =
        Document { name: "家规.md".into(), text: "教育金只买国债。".repeat(300) };
    world.app.knowledge.add_documents(&[document]).await.unwrap();
    let count = |found: Value| found["passages"].as_array().unwrap().len();
    assert_eq!(count(small(&world, "search_knowledge", json!({"query": "教育金"})).await), 1);
    assert_eq!(
        count(world.call("search_knowledge", json!({"query": "教育金", "limit": 3})).await),
        3
    );
}
