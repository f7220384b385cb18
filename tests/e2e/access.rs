//! Every tool and route, against every kind of token.

use panqian_service::access::tokens::{Caller, Grant, Scope};
use panqian_tools as tools;
use reqwest::Method;
use serde_json::{Value, json};

use crate::mcp::{call, hello, request, send};
use crate::support::{Home, World};

const LINKED_ID: &str = "6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42";
/// What only the owner holds.
const SECRET_HOLDING: &str = "601088";

fn with_two_users() -> Home {
    let home = Home::new();
    home.ok(&format!("user set owner --positions {SECRET_HOLDING} --risk 5"));
    home.ok(&format!("order place buy {SECRET_HOLDING} 100"));
    home.ok("user set member --positions 招行");
    home.ok(&format!("user link owner {LINKED_ID}"));
    home
}

/// Arguments with which each tool would do its work for `user_id`, if it takes one. What a tool
/// requires and is not named here is made up from its schema, so a new tool needs no entry.
fn arguments(tool: &str, user_id: Option<&str>) -> Value {
    let mut arguments = match tool {
        "set_preferences" => json!({"risk_level": 1}),
        "set_alert" => json!({"action": "add", "symbol": "茅台", "condition": "signal"}),
        _ => json!({}),
    };
    let schema = json!(tools::all().find(|known| known.name == tool).unwrap().input_schema());
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if arguments[name].is_null() {
            arguments[name] = example(&schema["properties"][name]);
        }
    }
    arguments["user_id"] = json!(user_id);
    arguments
}

fn example(property: &Value) -> Value {
    match property["type"].as_str() {
        _ if property["enum"].is_array() => property["enum"][0].clone(),
        Some("number" | "integer") => json!(100),
        Some("boolean") => json!(true),
        Some("object") => json!({}),
        Some("array") => json!([example(&property["items"])]),
        _ => json!("510300.SH"),
    }
}

fn in_scope(scope: Scope) -> Vec<&'static str> {
    tools::all().filter(|tool| tool.scope == scope).map(|tool| tool.name).collect()
}

fn personal_tools() -> Vec<&'static str> {
    let personal =
        tools::all().filter(|tool| tool.input_schema()["properties"].get("user_id").is_some());
    personal.map(|tool| tool.name).collect()
}

#[tokio::test]
async fn only_the_health_check_answers_without_a_valid_token() {
    let mut home = with_two_users();
    let expired = home.ok("token create old --scope read,prefs --expires 1h");
    let revoked = home.ok("token create gone --scope read,prefs");
    home.now = "2026-08-03 10:20";
    let (_server, url) = home.serve();
    assert_eq!(send(Method::POST, &url, &revoked, &hello("2025-06-18")).await.0, 200);
    home.ok("token revoke gone");
    let renewed = home.ok("token create gone --scope read,prefs");
    let forged = format!("pq_{}{}", "A".repeat(8), &renewed[11..]);

    let origin = url.trim_end_matches("/mcp");
    let calls = tools::all()
        .map(|tool| (Method::POST, "/mcp", call(tool.name, arguments(tool.name, None)), 401));
    let others = ["/mcp", "/mcp/", "/", "/healthz/x"]
        .map(|path| (Method::POST, path, hello("2025-06-18"), 401));
    let routes = [(Method::GET, "/v1/profile"), (Method::POST, "/v1/retrieval")]
        .map(|(how, path)| (how, path, json!({}), 403));
    for (method, path, body, status) in calls.chain(others).chain(routes) {
        for token in ["", "wrong", &expired, &revoked, &forged] {
            assert_eq!(
                send(method.clone(), &format!("{origin}{path}"), token, &body).await.0,
                status,
                "{path} {body} {token}"
            );
        }
    }
    assert_eq!(send(Method::GET, &format!("{origin}/healthz"), "", &json!(null)).await.0, 200);
}

#[tokio::test]
async fn what_a_narrower_token_cannot_call_is_unknown_to_it_by_every_route_and_is_recorded() {
    let home = with_two_users();
    let (_server, url) = home.serve();
    for (name, grant, visible) in [
        ("one", "--scope read,prefs --allow get_quote", vec!["get_quote"]),
        ("prefs", "--scope prefs", vec!["set_preferences", "send_briefing", "set_alert"]),
        ("compute", "--scope compute", in_scope(Scope::Compute)),
        ("paper", "--scope paper", vec!["place_paper_order", "cancel_paper_order"]),
        ("live", "--scope live", vec!["place_live_order", "cancel_live_order", "get_live_account"]),
    ] {
        let token = home.ok(&format!("token create {name} {grant}"));
        let post = async |body| send(Method::POST, &url, &token, &body).await.1;
        let listed = post(request("tools/list", json!({}))).await["result"]["tools"].take();
        assert_eq!(
            Vec::from_iter(listed.as_array().unwrap().iter().map(|tool| &tool["name"])),
            visible
        );

        let unknown = post(call("NAME", json!({}))).await.to_string();
        for hidden in tools::all().map(|tool| tool.name).filter(|tool| !visible.contains(tool)) {
            assert_eq!(
                post(call(hidden, arguments(hidden, None))).await.to_string(),
                unknown.replace("NAME", hidden)
            );
        }
        for (method, path) in [(Method::GET, "/v1/profile"), (Method::POST, "/v1/retrieval")] {
            assert_eq!(send(method, &url.replace("/mcp", path), &token, &json!({})).await.0, 403);
        }
        let calls = home.json(&format!("token log {name} --limit 100"))["calls"].take();
        assert_eq!(
            calls
                .as_array()
                .unwrap()
                .iter()
                .filter(|call| call["error_code"] == "unknown_tool")
                .count(),
            tools::all().count() - visible.len() + 3
        );
        let tried = calls.as_array().unwrap().iter().find(|call| call["tool"] == "get_bars");
        assert!(tried.unwrap()["arguments"].as_str().unwrap().contains("symbol"), "{tried:?}");
    }
    assert_eq!(
        home.run("token allow prefs get_quote").code,
        Some(1),
        "it is outside the token's scopes"
    );
    assert_eq!(home.run("token create d --delegate --scope read,paper").code, Some(1));
}

#[tokio::test]
async fn neither_a_member_nor_a_stranger_reaches_the_owner() {
    let home = with_two_users();
    let member = home.ok("token create m --user member --scope read,prefs,compute,paper,live");
    let delegate = home.ok("token create dify --user owner --delegate --scope read,prefs,compute");
    let ((_server, url), owner_before) = (
        home.serve(),
        [home.json("call get_profile"), home.json(r#"call set_alert {"action":"list"}"#)],
    );
    let tries = [None, Some(""), Some("owner"), Some("OWNER"), Some("guest"), Some("stranger")]
        .map(|id| [(&member, id), (&delegate, id)]);

    for (token, user_id) in tries.concat().into_iter().chain([(&member, Some(LINKED_ID))]) {
        for tool in personal_tools() {
            let reply =
                send(Method::POST, &url, token, &call(tool, arguments(tool, user_id))).await.1;
            let (result, is_named) =
                (&reply["result"]["structuredContent"], user_id.is_some_and(|id| !id.is_empty()));
            assert!(
                result["ok"].is_boolean() && !reply.to_string().contains(SECRET_HOLDING),
                "{tool} {user_id:?}: {reply}"
            );
            assert!(
                *token != member || !is_named || result["error_code"] == "forbidden",
                "{tool} {user_id:?}: {reply}"
            );
        }
        let route =
            url.replace("/mcp", &format!("/v1/profile?user_id={}", user_id.unwrap_or_default()));
        assert!(
            !send(Method::GET, &route, token, &json!(null))
                .await
                .1
                .to_string()
                .contains(SECRET_HOLDING)
        );
    }
    assert_eq!(
        [home.json("call get_profile"), home.json(r#"call set_alert {"action":"list"}"#)],
        owner_before
    );
    assert_eq!(home.json("user list")["users"].as_array().unwrap().len(), 2, "a guest is no user");

    let profile = async || {
        send(
            Method::GET,
            &url.replace("/mcp", &format!("/v1/profile?user_id={LINKED_ID}")),
            &delegate,
            &json!(null),
        )
        .await
        .1
    };
    let expected = json!({"user_id": LINKED_ID, "risk_level": 5, "positions": ["601088.SH"], "push_enabled": true, "preferred_time": "09:20"});
    assert_eq!(profile().await, expected);
    assert!(!home.ok("--json token log dify").contains(LINKED_ID));
    home.ok(&format!("user unlink {LINKED_ID}"));
    assert_eq!(profile().await["positions"], json!([]));
}

#[test]
fn a_link_needs_an_id_that_cannot_be_guessed_and_never_moves_by_accident() {
    let home = with_two_users();
    assert!(home.run("user link member u_10086").err.contains("--web-app-off"));
    home.ok("user link member u_10086 --web-app-off");
    assert_eq!(home.json(&format!("user link member {LINKED_ID}"))["error_code"], "conflict");
}

#[tokio::test]
async fn a_tokens_rate_holds_across_instances_and_its_use_is_summed_up() {
    let mut world = World::at("2026-10-16 10:00").await;
    let (user, name) = (world.join("me", "KEY", &[]).await, "slow".parse().unwrap());
    let grant = Grant {
        name,
        user,
        scopes: [Scope::Read].into(),
        allow: [].into(),
        expires_at: None,
        delegate: false,
        calls_a_minute: 3,
    };
    let token = world.app.access.create_token(grant).await.unwrap();
    let caller: Caller = world.app.access.authenticate(&token).await.unwrap();
    for (now, calls, admitted) in [("10:00:00", 2, 2), ("10:00:59", 6, 1), ("10:01:00", 8, 3)] {
        world.move_to(&format!("2026-10-16 {now}"));
        world.restart();
        let results =
            futures::future::join_all((0..calls).map(|_| {
                panqian_tools::call(&world.app, &caller, "get_profile", Default::default())
            }))
            .await;
        let codes: Vec<_> = results
            .into_iter()
            .map(|result| result.unwrap().structured["error_code"].take())
            .collect();
        assert_eq!(codes.iter().filter(|code| *code != "rate_limited").count(), admitted, "{now}");
    }
    let mut token = world.app.access.tokens().await.unwrap().remove(0);
    token.grant.allow.insert("get_horoscope".into());
    let usage = json!(world.app.access.usage(&token).await.unwrap());
    assert_eq!(
        usage,
        json!({"last_used": "2026-10-16T10:01:00+08:00", "recent_calls": 6, "recent_errors": 0, "over_rate": 10, "missing_tools": ["get_horoscope"]})
    );
}
