//! The switches in the console, for the owner and for a member.

use panqian_books::orders::{Actor, Switch, Via};
use panqian_service::portfolio::Upload;
use panqian_store::{Expect, Item, ItemKey};

use super::rig::{Rig, id};
use crate::console::browser::{Browser, Fields, Page};

const RESUME: &str = r#"value="resume""#;

async fn with_a_member() -> (Rig, Actor) {
    let rig = Rig::gone_live().await;
    rig.token_for("theirs", "li").await;
    (rig, Actor { user: "li".parse().unwrap(), via: Via::Console })
}

async fn throw(browser: &Browser, switch: &str, more: Fields<'_>) -> Page {
    let fields = [&[("switch", switch), ("confirmed", "on")], more].concat();
    browser.submit("/switches", "/switches", &fields).await
}

#[tokio::test]
async fn what_flatten_leaves_is_listed_whole_and_by_person_and_stays() {
    let (rig, li) = with_a_member().await;
    let codes: Vec<_> = (601_000..601_040).map(|code| format!("{code}.SH")).collect();
    let rows = codes.iter().map(|code| format!("\n{code},700,10"));
    let file = "代码,数量,市价".to_owned() + &String::from_iter(rows);
    let upload = Upload { bytes: file.as_bytes(), account: None, date: "2026-10-16".parse().ok() };
    rig.app.portfolios.import(&li.user, upload).await.unwrap();
    rig.turn_live_on(&li.user).await;

    let owner = rig.browser("me").await;
    let codes: Vec<_> = codes.iter().map(String::as_str).collect();
    let answer = throw(&owner, "flatten", &[]).await;
    answer.shows(&["共有 42 项未了结"]);
    for page in [answer, owner.get("/switches").await] {
        let card = |user: &str| {
            let heading = format!("<h2>{user} ");
            let card = page.html.split("<section").find(|card| card.contains(&heading));
            card.unwrap_or_else(|| panic!("no list of {user} in {}", page.html))
        };
        assert!(codes.iter().all(|code| card("li").contains(&format!("{code} 700 股"))));
        assert!(card("me").contains("600036.SH 900 股") && !card("li").contains("600036"));
    }
    rig.browser("li").await.get("/switches").await.shows(&codes).hides(&["600036"]);

    let printed = rig.throw(Switch::Flatten).await.lines(Switch::Flatten);
    assert_eq!(printed.iter().filter(|line| line.starts_with("未了结（li）")).count(), 40);
}

#[tokio::test]
async fn the_orders_that_a_halt_leaves_open_are_all_listed() {
    let rig = Rig::gone_live().await;
    let mut ids = Vec::new();
    for _ in 0..12 {
        ids.push(id(&rig.trade("buy 100 600036.SH 41.00").await).to_string());
    }
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    throw(&rig.browser("me").await, "halt", &[]).await.shows(&["共有 12 项未了结"]).shows(&ids);
}

#[tokio::test]
async fn the_owner_lifts_a_switch_that_is_for_one_user() {
    let (rig, li) = with_a_member().await;
    let owner = rig.browser("me").await;
    rig.app.orders.throw(&rig.me, Switch::Halt, Some(&rig.me.user), "").await.unwrap();
    owner.get("/switches").await.shows(&["新委托已暂停", RESUME]);
    throw(&owner, "resume", &[]).await.hides(&["新委托已暂停", RESUME]);

    rig.app.orders.throw(&li, Switch::Halt, Some(&li.user), "").await.unwrap();
    let member = owner.get("/switches").await.shows(&[RESUME]).field("member");
    throw(&owner, "resume", &[("member", &member)]).await.hides(&["新委托已暂停", RESUME]);
}

#[tokio::test]
async fn a_member_lifts_their_own_halt_and_not_the_owners_disconnection() {
    let (rig, li) = with_a_member().await;
    let theirs = rig.browser("li").await;
    throw(&theirs, "halt", &[]).await;
    rig.app.orders.throw(&rig.me, Switch::Disconnect, Some(&li.user), "").await.unwrap();

    let after = throw(&theirs, "resume", &[]).await;
    assert_eq!(after.status, 200);
    after.shows(&["智能体已断开", "只有管理员可以恢复"]).hides(&["新委托已暂停", RESUME]);

    rig.app.orders.throw(&rig.me, Switch::Halt, Some(&rig.me.user), "").await.unwrap();
    assert_eq!(throw(&theirs, "resume", &[("member", "me")]).await.status, 403);
    assert_eq!(rig.app.orders.switch_state(None).await.unwrap().on.len(), 2);
}

#[tokio::test]
async fn an_account_that_cannot_be_read_keeps_nobody_from_the_switches() {
    let rig = Rig::gone_live().await;
    let owner = rig.browser("me").await;
    let place = ItemKey { partition: "order-book".into(), sort: "me".into() };
    let damaged = Item { json: "{".into(), ..rig.table.get(&place).await.unwrap().unwrap() };
    rig.table.put(&place, &damaged, Expect::Anything).await.unwrap();
    let page = throw(&owner, "halt", &[]).await;
    page.shows(&["新委托已暂停", "未能处理", "无法列出未了结的委托", RESUME]);
}
