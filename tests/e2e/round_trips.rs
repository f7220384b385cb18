//! What each tool asks of the store and of the providers. On Lambda that is its latency and its bill.

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use panqian_adapters::local::{Embedded, table_over};
use panqian_service::access::tokens::{CALLS_A_MINUTE, Grant, Scope};
use panqian_service::portfolio::Upload;
use panqian_tools as tools;
use serde_json::json;

use crate::support::{Shared, World};

#[derive(Debug)]
struct Counted(Embedded, Shared<Vec<String>>);

impl HttpConnector for Counted {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        self.1.get().extend(request.headers().get("x-amz-target").map(str::to_owned));
        self.0.call(request)
    }
}

/// `--nocapture` prints the table.
#[tokio::test]
async fn a_warm_signal_takes_three_round_trips_and_no_tool_scans() {
    let (mut world, seen) = (World::at("2026-03-09 10:00").await, Shared::<Vec<String>>::default());
    world.table =
        std::sync::Arc::new(table_over(Counted(Embedded::in_memory().unwrap(), seen.clone())));
    world.restart();
    let user = world.join("me", "key", &["600519"]).await;
    let file =
        Upload {
            bytes: "代码,数量\n600519,100\n现金,5000".as_bytes(), account: None, date: None
        };
    world.app.portfolios.import(&user, file).await.unwrap();
    let grant = Grant {
        name: user.clone(),
        user,
        scopes: Scope::ALL.into(),
        allow: [].into(),
        expires_at: None,
        delegate: false,
        calls_a_minute: CALLS_A_MINUTE,
    };
    let token = world.app.access.create_token(grant).await.unwrap();
    let known = json!({
        "symbol": "600519", "symbols": ["600519"], "query": "茅台", "fundCode": "600519", "metric": "pnl",
        "side": "buy", "quantity": 100, "action": "list", "entry": "C>O", "exit": "C<O",
    });
    for tool in tools::all() {
        let (schema, mut arguments) = (tool.input_schema(), known.as_object().unwrap().clone());
        arguments.retain(|name, _| schema["properties"].get(name).is_some());
        let mut cost = None;
        for _warm in [false, true] {
            seen.get().clear();
            world.upstream.take_requests();
            let caller = world.app.access.authenticate(&token).await.unwrap();
            let result = panqian_tools::call(&world.app, &caller, tool.name, arguments.clone())
                .await
                .unwrap();
            assert!(!seen.get().iter().any(|target| target.ends_with("Scan")), "{}", tool.name);
            cost = Some((
                seen.get().len(),
                world.upstream.take_requests().len(),
                result.refusal.map(|it| it.code),
            ));
        }
        println!("{} {cost:?}", tool.name);
        assert!(tool.name != "get_symbol_signal" || cost == Some((3, 0, None)));
        assert!(tool.name != "place_paper_order" || cost == Some((16, 1, None)));
    }
    seen.get().clear();
    world.app.access.sessions(None).await.unwrap();
    assert_eq!(seen.get().len(), 1, "everyone's sessions are one query");
}
