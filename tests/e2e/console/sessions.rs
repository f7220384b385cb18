//! Links, sessions, and what a first `serve` says.

use std::io::{BufRead, BufReader};

use futures::future::join_all;

use super::browser::{Browser, key_of, link_in};
use crate::support::{Home, World};

#[tokio::test]
async fn a_link_survives_being_fetched_and_signs_in_once() {
    let home = Home::new();
    home.ok("user set me");
    let _server = home.serve();
    let link = home.ok("console");
    let (chat_app, path) = (Browser::at(&link), format!("/sign-in?key={}", key_of(&link)));
    for _ in 0..2 {
        chat_app.get(&path).await.shows(&["<b>me</b>"]);
    }
    assert_eq!(chat_app.get("").await.status, 401);

    let rivals: Vec<_> = (0..8).map(|_| Browser::at(&link)).collect();
    let pages = join_all(rivals.iter().map(|rival| rival.sign_in(&link))).await;
    let mut statuses: Vec<_> = pages.iter().map(|page| page.status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 401, 401, 401, 401, 401, 401, 401]);
    assert_eq!(chat_app.get(&path).await.status, 401);
    let winner = rivals.iter().find(|rival| !rival.cookies.get().is_empty()).unwrap();
    winner.get(&path).await.shows(&["盘前早报"]);
}

#[tokio::test]
async fn a_link_is_no_cookie_and_neither_is_stored() {
    let world = World::at("2026-08-03 09:00").await;
    world.join("me", "key", &[]).await;
    let link = link_in(&world, "me").await;
    let browser = Browser::at(&link);
    browser.cookies.get().insert("panqian_session".into(), key_of(&link).into());
    assert_eq!(browser.get("/more").await.status, 401);

    browser.sign_in(&link).await;
    let cookie = browser.cookies.get()["panqian_session"].clone();
    assert_eq!(Browser::at(&link).sign_in(&format!("key={cookie}")).await.status, 401);
    assert!(world.app.access.authenticate(&cookie).await.is_err());
    let stored = format!("{:?}", world.table.scan().await.unwrap());
    assert!(!stored.contains(&cookie) && !stored.contains(key_of(&link)));
}

#[tokio::test]
async fn a_link_lasts_ten_minutes_and_a_session_thirty_days() {
    let world = World::at("2026-08-03 09:00").await;
    world.join("me", "key", &[]).await;
    let (early, late) = (link_in(&world, "me").await, link_in(&world, "me").await);
    world.move_to("2026-08-03 09:09");
    let browser = Browser::following(&early).await;
    world.move_to("2026-08-03 09:10");
    assert_eq!(Browser::at(&late).sign_in(&late).await.status, 401);

    world.move_to("2026-09-02 09:08");
    assert_eq!(browser.get("/more").await.status, 200);
    world.move_to("2026-09-02 09:09");
    assert_eq!(browser.get("/more").await.status, 401);
    link_in(&world, "me").await;
    let (_, stored) = &world.table.list("session#all").await.unwrap()[0];
    assert_eq!(stored.json.matches("expires_at").count(), 1, "the old ones are swept");
}

#[tokio::test]
async fn a_user_has_at_most_a_hundred_sessions_and_links() {
    let world = World::at("2026-08-03 09:00").await;
    let (me, url) = (world.join("me", "key", &[]).await, "http://localhost".parse().unwrap());
    let link = async |user| world.app.access.sign_in_link(&url, user).await;
    for _ in 0..100 {
        link(&me).await.unwrap();
    }
    assert!(link(&me).await.unwrap_err().message.contains("console revoke"));
    let member = world.join("member", "key", &[]).await;
    link(&member).await.unwrap();
    assert_eq!(world.app.access.sessions(None).await.unwrap().len(), 101);
}

#[tokio::test]
async fn a_revoked_session_ends_at_once_and_leaves_the_others() {
    let home = Home::new();
    home.ok("user set me");
    home.ok("user set 妈妈");
    let _server = home.serve();
    let (mine, hers) = (Browser::of(&home, "me").await, Browser::of(&home, "妈妈").await);
    let listed = home.json("console list --user 妈妈");
    home.ok(&format!("console revoke {}", listed["sessions"][0]["id"].as_str().unwrap()));
    assert_eq!((mine.get("").await.status, hers.get("").await.status), (200, 401));

    let id = mine.get("/sessions").await.field("id");
    assert_eq!(mine.submit("/sessions", "/sessions/end", &[("id", &id)]).await.status, 401);

    let unused = home.ok("console");
    home.ok("console revoke --user me");
    assert_eq!(mine.sign_in(&unused).await.status, 401);
    assert_eq!(home.run("console revoke").code, Some(2));
}

#[tokio::test]
async fn only_a_recorded_name_reaches_the_console_and_gets_a_secure_cookie() {
    let home = Home::new();
    home.ok("user set me");
    let (_server, url) = home.serve();
    let browser = Browser::at(&url);
    let by_name = |link: &str| {
        let form = browser.form("/sign-in", &[("key", key_of(link))]);
        form.header("host", "pq.example").header("origin", "https://pq.example").send()
    };
    assert_eq!(by_name(&home.ok("console")).await.unwrap().status(), 403);

    let link = home.ok("console --url https://pq.example/mcp");
    assert!(link.starts_with("https://pq.example/console/sign-in?key="), "{link}");
    let reply = by_name(&link).await.unwrap();
    let cookie = reply.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.ends_with("; Path=/console; Max-Age=2592000; HttpOnly; SameSite=Lax; Secure"));
    assert_eq!(home.run("console --url https://pq.example/prefix").code, Some(2));
}

#[test]
fn a_first_serve_says_what_it_made_and_its_steps_work() {
    let home = Home::new();
    let mut server = home.start("serve --listen 127.0.0.1:0");
    let mut said = Vec::new();
    for line in BufReader::new(server.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap) {
        said.push(line.trim().split("  ").next().unwrap().to_owned());
        if line.contains("panqian token") {
            break;
        }
    }
    assert_eq!(said[0], format!("Data is in {}", home.path().display()));
    assert!(said[1..3].iter().all(|file| home.path().join(file).is_file()), "{said:?}");
    let steps = said.iter().filter_map(|line| line.strip_prefix("panqian "));
    let printed: Vec<_> = steps.map(|step| home.ok(step)).collect();
    assert!(printed[1].starts_with(said[3].strip_prefix("The console is at ").unwrap()));
}
