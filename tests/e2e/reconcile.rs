//! The nightly audit, against a store that has been tampered with.

use panqian_messages::delivery::DeliveryState;
use panqian_service::access::users::Settings;
use panqian_service::bus::Event;
use panqian_service::operate::reconcile::Fault;
use panqian_store::Expect;
use serde_json::Value;

use crate::support::{Answer, World, at};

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
