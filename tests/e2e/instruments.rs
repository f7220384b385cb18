//! Which instrument a code means, what may be saved, and an instrument's figures for today.

use panqian_market::clock::Clock;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::console::browser::{Browser, Page};
use crate::support::{Home, Mood, Payout, Service, Shared, Upstream, World, symbol};

const STOCK_LISTS: [Service; 2] = [Service::SinaStockList, Service::EastmoneyStockList];

/// Two stocks whose digits are also those of funds, an ETF, and a fund with digits of its own.
fn list_instruments(upstream: &Upstream) {
    let names = [
        ("002236.SZ", "大华股份"),
        ("002236.OF", "示例互联网指数"),
        ("000725.SZ", "京东方A"),
        ("000725.OF", "示例添利宝"),
        ("512000.SH", "券商ETF"),
        ("110011.OF", "示例精选"),
    ];
    upstream.facts.get().names = names.map(|(code, name)| (symbol(code), name.into())).into();
}

async fn live() -> (Home, Upstream) {
    let (mut home, upstream) = (Home::new(), Upstream::start(Shared::new(Clock::Real.now())).await);
    (home.market, home.now, home.provider_url) = ("live".into(), "", upstream.url.clone());
    list_instruments(&upstream);
    (home, upstream)
}

fn on_files(now: &'static str, files: &[(&str, &str)]) -> (Home, TempDir) {
    let (mut home, folder) = (Home::new(), TempDir::new().unwrap());
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    (home.market, home.now) = (folder.path().into(), now);
    home.ok("user set me");
    (home, folder)
}

/// A file of bars at one price each, from `07-24 18, 07-27 20`.
fn bars(days: &str) -> String {
    let row = |day: &str| {
        let (date, price) = day.split_once(' ').unwrap();
        format!("2026-{date},{price},{price},{price},{price}\n")
    };
    format!("date,open,high,low,close\n{}", days.split(", ").map(row).collect::<String>())
}

fn positions(home: &Home) -> Value {
    home.json("call get_profile")["positions"].take()
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_stock_list_a_stocks_code_never_becomes_a_fund() {
    let (home, upstream) = live().await;
    upstream.set_services(&STOCK_LISTS, Mood::Down);
    home.ok("user set me");
    assert_eq!(home.run("refresh").code, Some(1));

    let ran = home.run("user set me --positions 002236,000725");
    assert!(ran.code == Some(1) && ran.err.contains("002236.SZ"), "{ran:?}");
    let alert = r#"call set_alert {"action":"add","symbol":"002236","condition":"signal"}"#;
    assert_eq!(home.json(alert)["error_code"], "directory_unavailable");
    let quoted = home.json(r#"call get_quote {"symbols":"002236"}"#);
    assert_eq!(quoted["quotes"][0]["symbol"], "002236.SZ");

    let file = home.path().join("holdings.csv");
    std::fs::write(&file, "代码,数量\n002236,100").unwrap();
    let ran = home.run(&format!("import {}", file.display()));
    assert!(ran.code == Some(1) && ran.err.contains("002236.SZ"), "{ran:?}");

    home.ok("user set me --positions 002236.SZ,110011");
    assert_eq!(positions(&home), json!(["002236.SZ", "110011.OF"]));
}

#[test]
fn a_convertibles_code_is_saved_nowhere_as_a_fund() {
    let (home, folder) = on_files("2026-08-03 09:20", &[("600519.SH.csv", &bars("07-31 1350"))]);
    let file = folder.path().join("holdings.txt");
    std::fs::write(&file, "代码,数量\n113052,10").unwrap();
    for line in [
        "user set me --positions 113052",
        "portfolio fill buy 113052 --price 110 --shares 10 --fees 0 --account 甲",
        &format!("import {}", file.display()),
    ] {
        let ran = home.run(line);
        assert!(ran.code == Some(1) && ran.err.contains("可转债暂不支持"), "{line}: {ran:?}");
    }
    assert_eq!(positions(&home), json!([]));
}

#[tokio::test]
async fn the_console_watches_only_what_a_list_or_a_quote_knows() {
    let world = World::at("2026-08-03 08:00").await;
    list_instruments(&world.upstream);
    world.upstream.facts.get().unknown = ["999999.OF", "688999.SH"].map(symbol).into();
    world.join("me", "KEY", &[]).await;
    let browser = Browser::in_world(&world, "me").await;
    let watch = async |typed| browser.submit("/preferences", "/watch", &[("id", typed)]).await;

    watch("999999").await.shows(&["查不到 999999.OF"]);
    world.app.upkeep.refresh().await.unwrap();
    watch("999999").await.shows(&["没有代码为 999999 的"]);
    watch("茅台,688999.SH").await.shows(&["查不到 688999.SH"]);
    watch("，").await.hides(&["已加入自选"]);
    // Listed today: no list has it, and it has a quote.
    watch("603999").await.shows(&["已加入自选"]);

    world.upstream.facts.get().lacks_quotes = true;
    watch("603998").await.shows(&["暂时无法核实 603998.SH"]);
    watch("002236").await.shows(&["已加入自选"]);
    let profile = world.call("get_profile", json!({})).await;
    assert_eq!(profile["positions"], json!(["603999.SH", "002236.SZ"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_only_warns_of_crypto_and_fails_without_a_stock_list() {
    // The stand-in has no OKX.
    let (home, upstream) = live().await;
    assert!(home.ok("doctor").contains("Warning: no source works for crypto"));

    upstream.set_services(&STOCK_LISTS, Mood::Down);
    let ran = home.run("doctor");
    assert!(
        ran.code == Some(1) && ran.out.contains("No source works for exchange_list"),
        "{ran:?}"
    );
}

#[test]
fn a_stock_in_its_first_five_days_has_no_limit_whatever_its_name() {
    let prices = bars("07-24 18, 07-27 20, 07-28 23.4, 07-29 23.4, 07-30 23.4, 07-31 23.4");
    let files = [("603999.SH.csv", &*prices), ("symbols.csv", "symbol,name\n603999.SH,样例股份")];
    let (mut home, _folder) = on_files("2026-07-28 10:00", &files);
    let limit_up = |home: &Home| {
        home.json(r#"call get_quote {"symbols":"603999.SH"}"#)["quotes"][0]["limit_up"].take()
    };
    assert_eq!(limit_up(&home), Value::Null);
    assert_eq!(home.json("order place buy 603999.SH 100")["status"], "filled");

    home.now = "2026-07-30 10:00";
    assert_eq!(limit_up(&home), Value::Null);
    home.now = "2026-07-31 10:00";
    assert_eq!(limit_up(&home), 25.74);
}

async fn page_of(home: &Home, code: &str) -> Page {
    let _server = home.serve();
    Browser::of(home, "me").await.get(&format!("/symbol?q={code}")).await
}

#[tokio::test(flavor = "multi_thread")]
async fn before_the_open_a_page_has_the_coming_days_reference_and_limits() {
    let prices = bars("07-21 1300, 07-22 1300, 07-23 1300, 07-24 1300, 07-27 1290, 07-28 1320");
    let actions = "symbol,ex_date,cash_per_share,new_shares_per_share\n600519.SH,2026-07-29,20,0";
    let (home, folder) = on_files("2026-07-29 08:00", &[("600519.SH.csv", &prices)]);
    let page = page_of(&home, "600519.SH").await;
    page.shows(&["昨收</dt><dd>1320.00", "涨停</dt><dd>1452.00", "跌停</dt><dd>1188.00"]);

    std::fs::write(folder.path().join("actions.csv"), actions).unwrap();
    let page = page_of(&home, "600519.SH").await;
    page.shows(&["除权参考价</dt><dd>1300.00", "涨停</dt><dd>1430.00", "跌停</dt><dd>1170.00"]);
}

#[tokio::test]
async fn on_the_day_of_a_split_the_chart_is_in_that_days_prices() {
    let world = World::at("2026-07-03 10:00").await;
    world.upstream.go_ex("512480.SH", Payout::split("2026-07-03", 2.0));
    world.join("me", "KEY", &[]).await;
    let page = Browser::in_world(&world, "me").await.get("/symbol?q=512480.SH").await;

    // The stand-in's prices were between 10 and 10.18.
    let chart = page.shows(&["前复权"]).html.split("<figure").nth(1).unwrap();
    let labels = chart.split(r#"dy="4">"#).skip(1).map(|rest| rest.split('<').next().unwrap());
    let axis: Vec<f64> = labels.map(|label| label.parse().unwrap()).collect();
    assert!(!axis.is_empty() && axis.iter().all(|price| (4.9..5.2).contains(price)), "{axis:?}");
}
