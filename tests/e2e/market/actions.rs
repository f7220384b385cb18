//! Dividends and bonus shares: the right amount, on the right day.

use std::time::Duration;

use panqian_domain::calendar::days_after;
use panqian_domain::quote::Source;
use panqian_domain::time::date;
use panqian_service::access::users::Settings;
use panqian_service::portfolio::Upload;
use serde_json::{Value, json};

use super::{pick, signal};
use crate::support::{Mood, Payout, Service, World};

const STOCK: &str = "300750.SZ";

/// 100 shares that were imported on the 14th, and what they are once the 15th has closed.
async fn held_over_the_15th(world: &World) -> Value {
    world.move_to("2026-10-14 16:00");
    let user = world.set("me", Settings::default()).await;
    let file =
        Upload { bytes: "代码,数量\n300750.SZ,100".as_bytes(), account: None, date: None };
    world.app.portfolios.import(&user, file).await.unwrap();
    world.move_to("2026-10-15 16:00");
    let report = world.app.portfolios.publish_report(&user, None).await.unwrap().to_json().unwrap();
    report["holdings"][0].clone()
}

/// The close before `day`, in terms of the prices from `day` on.
async fn reference_price(world: &World, code: &str, day: &str) -> f64 {
    let asked = json!({"symbol": code, "from": "2026-10-09", "adjust": "forward"});
    let bars = world.call("get_bars", asked).await["bars"].take();
    let before = bars.as_array().unwrap().iter().rfind(|bar| bar["date"].as_str() < Some(day));
    before.unwrap()["close"].as_f64().unwrap()
}

/// Ten shares get 25.2 yuan and eight more.
fn bonus(note: &'static str) -> Payout {
    Payout { new_shares: 0.8, note: Some(note), ..Payout::cash("2026-10-15", 2.52) }
}

#[tokio::test]
async fn bonus_shares_are_counted_in_whatever_order_the_plan_names_them() {
    for note in ["10派25.2元转8股", "10派25.2元送3股转5股", "10转8股派25.2元(含税)"]
    {
        let world = World::at("2026-10-14 16:00").await;
        world.upstream.go_ex(STOCK, bonus(note));
        world.upstream.set_services(&[Service::EastmoneyDividends], Mood::Down);
        assert_eq!(held_over_the_15th(&world).await["shares"], 180, "{note}");
    }
}

#[tokio::test]
async fn a_bonus_issue_is_counted_from_its_plan_when_tencent_gives_none() {
    for down in [&[][..], &[Service::TencentBars]] {
        let world = World::at("2026-10-14 16:00").await;
        world.upstream.go_ex(STOCK, bonus("每10股派25.2元，另行转增"));
        world.upstream.set_services(down, Mood::Down);
        assert_eq!(held_over_the_15th(&world).await["shares"], 180, "{down:?}");
    }
}

/// Two dividends go ex together, and Tencent notes one of them.
async fn with_short_note() -> World {
    let world = World::at("2026-10-15 16:00").await;
    for (day, close) in (9..=16).zip([209.63; 6].into_iter().chain([202.6; 2])) {
        world.upstream.close(STOCK, &format!("2026-10-{day:02}"), close);
    }
    let note = Some("10派30.17元");
    world.upstream.go_ex(STOCK, Payout { note, ..Payout::cash("2026-10-15", 5.01) });
    world
}

#[tokio::test]
async fn a_note_that_is_short_gives_way_to_the_reference_price() {
    let world = with_short_note().await;
    assert_eq!(reference_price(&world, STOCK, "2026-10-15").await, 204.62);
}

#[tokio::test]
async fn a_note_that_no_second_source_confirms_says_so_and_is_checked_again() {
    let world = with_short_note().await;
    let unconfirmed =
        async || world.call("get_bars", json!({"symbol": STOCK})).await["unconfirmed_dates"].take();
    world.upstream.set_services(&[Service::SinaFactors], Mood::Down);
    assert_eq!(unconfirmed().await, json!(["2026-10-15"]));

    world.upstream.set_services(&[Service::SinaFactors], Mood::Well);
    world.move_to("2026-10-15 16:10");
    assert_eq!(unconfirmed().await, json!([]));
    assert_eq!(reference_price(&world, STOCK, "2026-10-15").await, 204.62);
}

#[tokio::test]
async fn a_ledger_and_a_backtest_say_that_a_dividend_is_unconfirmed() {
    for (mood, is_marked) in [(Mood::Well, false), (Mood::Down, true)] {
        let world = World::at("2026-10-14 16:00").await;
        world.upstream.go_ex(STOCK, Payout::cash("2026-10-15", 0.3));
        world.upstream.set(&[Source::Sina, Source::Eastmoney], mood);
        assert_eq!(held_over_the_15th(&world).await["estimated"] == true, is_marked);

        let rules = json!({"symbols": [STOCK], "entry": "C>0", "exit": "C<0"});
        let job = world.call("run_backtest", rules).await["job_id"].take();
        for event in world.take_events() {
            world.app.scheduler.handle(event, Duration::from_secs(120)).await.unwrap();
        }
        let result = world.call("get_backtest", json!({"job_id": job})).await;
        assert_eq!(result["status"], "succeeded");
        assert_eq!(result.to_string().contains("未经第二个来源核对"), is_marked);
    }
}

#[tokio::test]
async fn a_dividend_is_checked_once() {
    let mut world = World::at("2026-10-15 16:00").await;
    world.upstream.go_ex(STOCK, Payout::cash("2026-10-12", 0.3));
    signal(&world, STOCK).await;
    assert_eq!(world.upstream.take_services(), [Service::TencentBars, Service::SinaFactors]);
    world.move_to("2026-10-16 16:00");
    world.restart();
    signal(&world, STOCK).await;
    assert_eq!(world.upstream.take_services(), [Service::TencentBars]);
}

/// Its value falls on Thursday the 15th. Its price stands at 1 until `ex_date`, and then at 0.95.
async fn with_fund_that_pays(code: &str, ex_date: &str) -> World {
    let world = World::at("2026-10-15 23:00").await;
    let days = days_after(date(2025, 1, 1)).take(700).map(|day| day.to_string());
    for day in days {
        world.upstream.close(code, &day, if *day < *ex_date { 1.0 } else { 0.95 });
    }
    let nav_date = "2026-10-15".parse().unwrap();
    world.upstream.go_ex(code, Payout { nav_date, ..Payout::cash(ex_date, 0.05) });
    world
}

#[tokio::test]
async fn a_listed_funds_payout_is_no_rise_or_fall_on_either_day() {
    let check = async |code, ex_date| {
        let world = with_fund_that_pays(code, ex_date).await;
        for (now, days) in [("15 23:00", 3), ("16 09:20", 3), ("16 23:00", 4)] {
            world.move_to(&format!("2026-10-{now}"));
            let asked = json!({"symbol": code, "from": "2026-10-13", "adjust": "forward"});
            let bars = world.call("get_bars", asked).await["bars"].take();
            let closes = Vec::from_iter(bars.as_array().unwrap().iter().map(|bar| &bar["close"]));
            assert_eq!(closes, vec![closes[0]; days], "{code} at {now}");
        }
    };
    futures::join!(
        check("160706.SZ", "2026-10-16"),
        check("508000.SH", "2026-10-16"),
        check("501018.SH", "2026-10-15"),
        check("510300.SH", "2026-10-15"),
    );
}

#[tokio::test]
async fn an_etf_whose_split_could_not_be_had_is_asked_for_again_a_minute_later() {
    let world = World::at("2026-10-16 10:00").await;
    world.upstream.go_ex("512480.SH", Payout::split("2026-10-12", 2.0));
    world.upstream.set_services(&[Service::FundPage], Mood::Down);
    assert_eq!(signal(&world, "512480.SH").await["error_code"], "adjustment_unavailable");
    world.upstream.set_services(&[Service::FundPage], Mood::Well);
    world.move_to("2026-10-16 10:01");
    assert_eq!(pick(&signal(&world, "512480.SH").await, "ok stale"), json!([true, false]));
}
