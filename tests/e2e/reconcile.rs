//! The nightly audit, against a store that has been tampered with.

use panqian_messages::delivery::DeliveryState;
use panqian_service::access::users::Settings;
use panqian_service::bus::Event;
use panqian_service::operate::reconcile::Fault;
use panqian_store::Expect;
use serde_json::{Value, json};

use crate::support::{Answer, Mood, Payout, Service, World, at};

const ON_TIME: &str = "2026-03-09 08:42";
const NIGHT: &str = "2026-03-09 22:00";

async fn with_user() -> World {
    let world = World::at("2026-03-08 12:00").await;
    world.join("me", "KEY", &["600519", "300750"]).await;
    world.upstream.close("600519.SH", "2026-03-06", 10.9);
    world
}

async fn tamper(world: &World, partition: &str, change: impl Fn(&mut Value)) {
    let (place, mut item) = world.table.list(partition).await.unwrap().remove(0);
    let mut record = serde_json::from_str(&item.json).unwrap();
    change(&mut record);
    item.json = record.to_string();
    world.table.put(&place, &item, Expect::Anything).await.unwrap();
}

async fn tamper_with_text(world: &World, change: impl Fn(&str) -> String) {
    tamper(world, "audit#2026-03-09", |audit| {
        let part =
            &mut audit["texts"].as_object_mut().unwrap().values_mut().next().unwrap()["parts"][0];
        *part = change(part.as_str().unwrap()).into();
    })
    .await;
}

async fn faults(world: &World) -> Vec<Fault> {
    world.move_to(NIGHT);
    let result = world.app.audits.reconcile(at(NIGHT).date()).await.unwrap();
    result.findings.iter().map(|finding| finding.fault).collect()
}

#[tokio::test]
async fn an_altered_text_is_found_and_the_owner_hears_of_it_once() {
    let world = with_user().await;
    world.tick_at(ON_TIME).await;
    assert_eq!(faults(&world).await, []);

    tamper_with_text(&world, |text| text.replacen(" 偏强\n", " 偏弱\n", 1)).await;
    assert_eq!(world.app.audits.nightly(at(NIGHT)).await.unwrap().problems, 1);
    assert!(
        world
            .take_events()
            .contains(&Event::ReconcileFindings { day: at(NIGHT).date(), findings: 1 })
    );
    // That lost the event for the notice too, and a tick makes up for it.
    world.tick_at("2026-03-09 22:01").await;
    assert!(world.robot.texts()[1].contains("me 的盘前早报内容与依据不符"));

    world.move_to("2026-03-10 08:00");
    assert_eq!(world.app.audits.nightly(at("2026-03-10 08:00")).await.unwrap().problems, 0);
}

#[tokio::test]
async fn a_figure_in_a_line_that_no_section_writes_is_found() {
    let world = with_user().await;
    world.tick_at(ON_TIME).await;
    tamper_with_text(&world, |text| text.replace("【操作建议】", "【操作建议】\n目标价 12.50 元"))
        .await;
    assert_eq!(faults(&world).await, [Fault::Mismatch]);
}

#[tokio::test]
async fn the_level_that_an_alert_states_is_audited() {
    let world = World::at("2026-03-09 09:35").await;
    world.join("me", "KEY", &[]).await;
    world.upstream.close("600519.SH", "2026-03-06", 10.0);
    let alert = json!({"action": "add", "symbol": "茅台", "condition": "above", "value": 10.3});
    world.call("set_alert", alert).await;
    world.upstream.close("600519.SH", "2026-03-09", 10.4);
    assert_eq!(world.tick_at("2026-03-09 10:00").await.sent, 1);
    assert!(!faults(&world).await.contains(&Fault::Mismatch));
    tamper_with_text(&world, |text| text.replace("涨到 10.30", "涨到 10.80")).await;
    assert!(faults(&world).await.contains(&Fault::Mismatch));
}

#[tokio::test]
async fn the_ex_dates_of_five_trading_days_are_prefetched_sent_and_audited() {
    let mut world = World::at("2026-03-08 12:00").await;
    world.join("me", "KEY", &["600519", "300750", "600036", "510300"]).await;
    let with_shares = Payout { new_shares: 0.4, ..Payout::cash("2026-03-10", 1.25) };
    world.upstream.go_ex("300750.SZ", with_shares);
    world.upstream.go_ex("600519.SH", Payout::cash("2026-03-13", 0.273));
    world.upstream.go_ex("600036.SH", Payout::cash("2026-03-16", 0.5));
    world.tick_at("2026-03-09 08:30").await;
    world.restart();
    world.upstream.set_services(&[Service::EastmoneyDividends], Mood::Down);
    world.tick_at(ON_TIME).await;

    let section = "【除权除息】\n\
        2026-03-10 宁德时代 300750.SZ\n　每 10 股派 12.5 元（税前），送转 4 股｜来源：东方财富\n\
        2026-03-13 贵州茅台 600519.SH\n　每 10 股派 2.73 元（税前）｜来源：东方财富\n\n";
    let text = world.robot.texts().concat();
    assert!(text.contains(section), "{text}");
    assert_eq!(faults(&world).await, []);
    tamper_with_text(&world, |text| text.replace("派 2.73", "派 27.3")).await;
    assert_eq!(faults(&world).await, [Fault::Mismatch]);
}

#[tokio::test]
async fn old_plans_are_marked_and_stocks_without_an_answer_are_counted() {
    let world = with_user().await;
    world.upstream.go_ex("600519.SH", Payout::cash("2026-03-13", 0.273));
    world.tick_at(ON_TIME).await;
    let positions = Some(vec!["600519".into(), "600036".into()]);
    world.set("me", Settings { positions, ..Settings::default() }).await;
    world.upstream.set_services(&[Service::EastmoneyDividends], Mood::Down);
    world.tick_at("2026-03-10 08:42").await;
    let text = &world.robot.texts()[1];
    assert!(text.contains("东方财富，数据滞后\n有 1 只股票的安排没有查到。"), "{text}");
}

#[tokio::test]
async fn a_missing_day_is_judged_by_the_profile_in_force_on_it() {
    let world = with_user().await;
    world.move_to("2026-03-09 12:00");
    world.set("me", Settings { push_enabled: Some(false), ..Settings::default() }).await;
    world.join("newcomer", "OTHER", &[]).await;
    assert_eq!(faults(&world).await, [Fault::Missing]);
}

#[tokio::test]
async fn a_delivery_that_no_tick_finished_is_stuck() {
    let world = with_user().await;
    world.robot.answer(Answer::Refuse(429, ""));
    world.tick_at(ON_TIME).await;
    assert_eq!(faults(&world).await, [Fault::Stuck]);
}

#[tokio::test]
async fn a_part_that_was_posted_twice_is_a_duplicate() {
    let world = with_user().await;
    world.tick_at(ON_TIME).await;
    tamper(&world, "delivery#2026-03-09", |delivery| {
        delivery["lanes"][0]["parts"][0]["state"] = "pending".into()
    })
    .await;
    world.tick_at("2026-03-09 08:50").await;
    assert_eq!((world.robot.requests(), faults(&world).await), (2, vec![Fault::Duplicate]));
}

#[tokio::test]
async fn a_stored_text_without_its_disclaimer_is_never_posted() {
    let world = with_user().await;
    world.robot.answer(Answer::Refuse(429, ""));
    world.tick_at(ON_TIME).await;
    tamper_with_text(&world, |text| text.replace("仅供参考", "")).await;
    world.tick_at("2026-03-09 08:50").await;
    assert_eq!(
        (world.robot.requests(), world.states("2026-03-09").await),
        (1, vec![DeliveryState::Failed])
    );
}

#[tokio::test]
async fn the_nights_that_a_machine_slept_through_are_made_up_for() {
    let world = with_user().await;
    world.move_to("2026-03-13 10:00");
    for missed in [4, 0] {
        assert_eq!(
            world.app.audits.nightly(at("2026-03-12 22:00")).await.unwrap().problems,
            missed
        );
    }
}

#[tokio::test]
async fn an_audit_by_hand_hides_no_later_finding() {
    let world = with_user().await;
    world.set("me", Settings { closing_report: Some(true), ..Settings::default() }).await;
    for now in ["2026-03-09 10:00", NIGHT] {
        world.move_to(now);
        world.app.audits.reconcile(at(now).date()).await.unwrap();
        world.deliver().await;
    }
    assert!(world.robot.texts()[1].contains("收盘简报漏发"), "{:?}", world.robot.texts());
}

#[tokio::test]
async fn a_report_says_so_when_no_ex_date_could_be_checked() {
    let world = World::at("2026-03-08 12:00").await;
    world.join("me", "KEY", &["600519", "510300"]).await;
    world.upstream.set_services(&[Service::EastmoneyDividends], Mood::Down);
    world.tick_at(ON_TIME).await;
    let text = world.robot.texts().concat();
    assert!(text.contains("【除权除息】\n有 1 只股票的安排没有查到。"), "{text}");
    assert_eq!(faults(&world).await, []);
}
