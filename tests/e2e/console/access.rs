//! Who may read and act. The tests find the pages by their links and the actions by their forms,
//! so a new page is covered as soon as it can be reached.

use std::collections::{BTreeMap, BTreeSet};

use panqian_books::orders::OrderStatus;
use panqian_domain::time::date;
use panqian_service::access::tokens::{Grant, Scope};
use panqian_store::{Item, ItemKey};
use reqwest::Method;
use serde_json::json;

use super::browser::{Browser, Page, link_in};
use crate::mcp::{call, send};
use crate::support::{Answer, World, symbol};

/// What only `alice` holds and orders, under a name that a page must not obey.
const HOLDING: &str = "601088";
const MARKUP: &str = "<u>神华";

/// An owner and two members. `alice` has a ledger, a failed briefing, an alert, and an agent with
/// an order.
struct Family {
    world: World,
    token: String,
    order: String,
}

impl Family {
    async fn new() -> Self {
        let world = World::at("2026-08-03 08:00").await;
        world.upstream.facts.get().names.insert(symbol("601088.SH"), MARKUP.into());
        world.join("owner", "key", &[]).await;
        world.join("bob", "key", &[]).await;
        let alice = world.join("alice", "key", &["601088.SH"]).await;
        world.robot.answer(Answer::Refuse(200, r#"{"errcode":93000}"#));
        world.tick_at("2026-08-03 08:42").await;
        world.robot.answer(Answer::Accept);
        world.move_to("2026-08-03 10:00");
        world.app.audits.reconcile(date(2026, 8, 3)).await.unwrap();
        let alert = json!({"user_id": "alice", "action": "add", "symbol": "601088.SH", "condition": "signal"});
        world.call("set_alert", alert).await;

        let grant = Grant {
            name: "alice-agent".parse().unwrap(),
            user: alice,
            scopes: Scope::ALL.into(),
            allow: BTreeSet::new(),
            expires_at: None,
            delegate: false,
            calls_a_minute: 600,
        };
        let token = world.app.access.create_token(grant).await.unwrap();
        let browser = Browser::in_world(&world, "alice").await;
        let holdings = format!("证券代码,证券名称,股票余额,成本价\n{HOLDING},{MARKUP},700,9.5\n");
        browser.import(holdings.as_bytes()).await.shows(&["已导入"]);
        let mcp = format!("{}/mcp", browser.origin);
        let terms = json!({"symbol": "601088.SH", "side": "buy", "quantity": 100, "client_order_id": "first"});
        let (_, placed) = send(Method::POST, &mcp, &token, &call("place_paper_order", terms)).await;
        let order = placed["result"]["structuredContent"]["order_id"]
            .as_str()
            .expect("an order")
            .to_owned();
        Self { world, token, order }
    }

    /// All but the market's cache, which any reading may fill.
    async fn records(&self) -> Vec<(ItemKey, Item)> {
        let mut records = self.world.table.scan().await.unwrap();
        // A refused form is remembered like any other.
        records.retain(|(place, _)| place.partition != "session#forms");
        records.retain(|(place, _)| !place.partition.starts_with("market#"));
        records
    }

    async fn status(&self) -> OrderStatus {
        self.world.app.orders.order(&self.order.parse().unwrap()).await.unwrap().status
    }

    /// Fields with which each action would do something to `alice`.
    fn aimed_at_alice<'a>(&'a self, csrf: &'a str) -> Vec<(&'a str, &'a str)> {
        let switch = [("switch", "halt"), ("confirmed", "on")];
        [("csrf", csrf), ("user", "alice"), ("id", &self.order)].into_iter().chain(switch).collect()
    }
}

/// Every page that links lead to, by its path, but for other days, other spans and the indices.
async fn crawl(browser: &Browser) -> BTreeMap<String, Page> {
    let is_an_index = |path: &str| path.starts_with("/symbol") && !path.contains(HOLDING);
    let (mut pages, mut waiting) = (BTreeMap::new(), vec![String::new()]);
    while let Some(path) = waiting.pop() {
        if !pages.contains_key(&path)
            && !path.starts_with("/deliveries?day=")
            && !path.contains("days=")
            && !is_an_index(&path)
        {
            let page = browser.get(&path).await;
            assert_eq!(page.status, 200, "{path}: {}", page.html);
            waiting.extend(page.links());
            pages.insert(path, page);
        }
    }
    pages
}

fn actions(pages: &BTreeMap<String, Page>) -> BTreeSet<&str> {
    let forms = pages
        .values()
        .flat_map(|page| page.html.split(r#"method="post" action="/console"#).skip(1));
    // Only a preview has the form that confirms it.
    forms.filter_map(|rest| rest.split('"').next()).chain(["/upload/confirm"]).collect()
}

#[tokio::test]
async fn every_page_is_confined_keeps_markup_as_text_and_changes_nothing() {
    let family = Family::new().await;
    let owner = Browser::in_world(&family.world, "owner").await;
    let (before, csrf) = (family.records().await, owner.form_token().await);
    let pages = crawl(&owner).await;
    for (_, page) in pages.iter().filter(|(path, _)| !path.starts_with("/export/")) {
        let policy = page.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert_eq!(page.headers["cache-control"], "no-store");
        page.hides(&["<script", " style=", "=\"//", "src=\"http", "href=\"http", "<u>"]);
    }
    for path in ["?user=alice", "/portfolio?user=alice", &format!("/orders/{}", family.order)] {
        pages[path].shows(&[HOLDING, "&lt;u&gt;神华"]);
    }

    let query: Vec<_> = family
        .aimed_at_alice(&csrf)
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    for action in actions(&pages) {
        owner.get(&format!("{action}?{}", query.join("&"))).await;
    }
    assert_eq!(family.records().await, before);
}

#[tokio::test]
async fn a_token_a_used_link_and_an_orders_own_link_can_neither_read_nor_act() {
    let family = Family::new().await;
    let link = link_in(&family.world, "alice").await;
    let alice = Browser::following(&link).await;
    let (pages, csrf) = (crawl(&alice).await, alice.form_token().await);
    assert!(pages.contains_key(&format!("/orders/{}", family.order)));
    let before = family.records().await;

    let outsider = Browser::at(&link);
    assert_eq!(outsider.sign_in(&link).await.status, 401);
    assert_eq!(outsider.sign_in(&format!("key={}", family.token)).await.status, 401);
    outsider.cookies.get().insert("panqian_session".into(), family.token.clone());
    let reads = pages.keys().map(|path| outsider.request(Method::GET, path));
    let posts = actions(&pages)
        .into_iter()
        .map(|action| outsider.form(action, &family.aimed_at_alice(&csrf)));
    for request in reads.chain(posts) {
        let page = outsider.send(request.bearer_auth(&family.token)).await;
        assert_eq!(page.hides(&[HOLDING, "alice"]).status, 401);
    }
    assert_eq!(family.records().await, before);
}

#[tokio::test]
async fn a_member_can_neither_read_nor_act_for_another() {
    let family = Family::new().await;
    let (alice, bob) = (
        Browser::in_world(&family.world, "alice").await,
        Browser::in_world(&family.world, "bob").await,
    );
    let (hers, csrf, before) =
        (crawl(&alice).await, bob.form_token().await, family.records().await);

    crawl(&bob).await.values().for_each(|page| _ = page.hides(&[HOLDING, "alice", "owner"]));
    for path in hers.keys() {
        let joint = if path.contains('?') { '&' } else { '?' };
        assert_eq!(bob.get(&format!("{path}{joint}user=alice")).await.status, 403, "{path}");
    }
    for action in actions(&hers) {
        assert_eq!(
            bob.send(bob.form(action, &family.aimed_at_alice(&csrf))).await.status,
            403,
            "{action}"
        );
    }
    // As himself, with the names of what is hers.
    assert_eq!(bob.get("/members").await.status, 403);
    for path in [&format!("/orders/{}", family.order), "/token?id=alice-agent"] {
        assert_eq!(bob.get(path).await.hides(&[HOLDING]).status, 404);
    }
    let session = hers["/sessions"].field("id");
    let attempts = [
        ("/orders/approve", &*family.order),
        ("/orders/reject", &family.order),
        ("/token/revoke", "alice-agent"),
        ("/sessions/end", &session),
    ];
    for (action, id) in attempts {
        assert_eq!(
            bob.submit("/sessions", action, &[("id", id), ("confirmed", "on")]).await.status,
            404
        );
    }
    assert_eq!(family.records().await, before);

    bob.submit("/switches", "/switches", &[("switch", "cancel"), ("confirmed", "on")])
        .await
        .shows(&["撤销了 0 笔"]);
    assert_eq!(family.status().await, OrderStatus::PendingApproval);
}

#[tokio::test]
async fn a_form_from_another_site_does_nothing_even_with_the_cookie() {
    let family = Family::new().await;
    let (alice, bob) = (
        Browser::in_world(&family.world, "alice").await,
        Browser::in_world(&family.world, "bob").await,
    );
    let (pages, before) = (crawl(&alice).await, family.records().await);
    let (hers, his) = (alice.form_token().await, bob.form_token().await);
    let form = |action, csrf| alice.form(action, &family.aimed_at_alice(csrf));
    for action in actions(&pages) {
        let forged = [
            form(action, ""),
            form(action, &his),
            form(action, &hers).header("origin", "https://other.example"),
            form(action, &hers).header("origin", "null"),
            form(action, &hers)
                .header("host", "other.example")
                .header("origin", "http://other.example"),
        ];
        for request in forged {
            assert_eq!(alice.send(request).await.status, 403, "{action}");
        }
    }
    let rebound = alice.send(alice.request(Method::GET, "").header("host", "other.example")).await;
    assert_eq!(rebound.hides(&[HOLDING]).status, 403);
    assert_eq!(family.records().await, before);

    alice.send(form("/orders/approve", &hers).header("origin", &alice.origin)).await;
    assert_eq!(family.status().await, OrderStatus::Filled);
}

#[tokio::test]
async fn a_halt_stops_an_approval_until_a_person_resumes() {
    let family = Family::new().await;
    let (owner, alice) = (
        Browser::in_world(&family.world, "owner").await,
        Browser::in_world(&family.world, "alice").await,
    );
    let page = format!("/orders/{}", family.order);
    alice.get("").await.shows(&["1 笔委托等你批准"]);
    alice.get(&page).await.shows(&["100 股", "预计支出", "预计费用", "风控", "令牌 alice-agent"]);
    let approve = async || {
        alice
            .submit(
                "/sessions",
                "/orders/approve",
                &[("id", &family.order), ("back", &format!("/console{page}"))],
            )
            .await
    };
    let throw = async |who: &Browser, switch| {
        who.submit("/switches", "/switches", &[("switch", switch)]).await
    };

    throw(&owner, "flatten").await.shows(&["请先勾选确认"]);
    throw(&owner, "halt").await.shows(&["新委托已暂停", "所有人"]);
    throw(&alice, "resume").await.shows(&["共有 1 项未了结", "仍然有效"]);
    approve().await.shows(&["已暂停新委托"]);
    assert_eq!(family.status().await, OrderStatus::PendingApproval);

    throw(&owner, "resume").await.hides(&["新委托已暂停"]);
    for _ in 0..2 {
        approve().await.shows(&["已成交", "alice 在控制台批准"]);
    }
    alice.get("/orders").await.shows(&["100 股，今日可卖 0"]);
}

#[tokio::test]
async fn junk_in_any_field_or_cookie_is_answered_and_stays_text() {
    let family = Family::new().await;
    let alice = Browser::in_world(&family.world, "alice").await;
    let (pages, csrf) = (crawl(&alice).await, alice.form_token().await);
    let names = "id q day days kind time risk symbol condition value address price shares fees data date account switch remedy back";
    let pieces = [
        "<u>",
        "\"",
        "#",
        "%",
        "-",
        "/",
        "\r\n",
        "\0",
        "茅",
        "1e999",
        "9999-12-31",
        "0",
        "morning",
        "above",
        "/console",
    ];
    let mut random = fastrand::Rng::with_seed(9);
    let mut junk =
        || (0..random.usize(1..4)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
    let paths: BTreeSet<_> = pages.keys().filter_map(|path| path.split('?').next()).collect();
    for path in (0..3).flat_map(|_| paths.iter().copied().chain(actions(&pages))) {
        let values: Vec<_> = names.split(' ').map(|name| (name, junk())).collect();
        let mut fields: Vec<_> =
            values.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let query = reqwest::Url::parse_with_params(&alice.origin, &fields).unwrap();
        fields.push(("csrf", &csrf));
        let asked = alice.request(Method::GET, &format!("{path}?{}", query.query().unwrap()));
        let stranger = Browser::at(&alice.origin);
        stranger
            .cookies
            .get()
            .insert("panqian_session".into(), junk().replace(['\r', '\n', '\0'], ""));
        assert_eq!(stranger.get(path).await.status, 401);
        for request in [asked, alice.form(path, &fields)] {
            let page = alice.send(request).await;
            assert!(page.status < 500, "{path} {fields:?}: {}", page.html);
            if !path.starts_with("/export/") {
                page.hides(&["<u>"]);
            }
        }
    }
}
