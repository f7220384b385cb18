//! Reports on the schedule: the one that a message names, and a ledger that cannot be valued.

use panqian_domain::time::MINUTE;
use panqian_store::{Expect, Item, ItemKey};

use super::reports::{holding, stored_portfolio};
use super::{Investor, pick};
use crate::support::{Robot, Shared, World, at};

#[tokio::test(flavor = "multi_thread")]
async fn the_report_that_an_overdue_briefing_names_can_be_opened() {
    let robot = Robot::start(Shared::new(at("2026-10-20 09:20"))).await;
    let mut investor = Investor::with_account("2026-10-19 09:20");
    investor.prices("600036.SH", "10-16 42, 10-19 43");
    investor.home.now = "2026-10-20 09:20";
    investor.home.ok(&format!("user set me --channel {}", robot.channel("wecom", "k")));
    investor.home.ok("brief --send");
    let audit = &investor.home.json("push show")["records"][0]["audit"];
    let id = pick(audit, "evidence/portfolio/report_id");

    investor.home.ok("portfolio cash 1");
    let named = investor.home.ok(&format!("portfolio show --report {id}"));
    assert!(
        named.contains(&format!("组合总额 200,900.00 元（2026-10-19 的快照，报告 {id}）")),
        "{named}"
    );
}

/// Returns the statement as it was.
async fn damage_the_ledger(world: &World) -> (ItemKey, Item) {
    let mut stored = stored_portfolio(world).await.into_iter();
    let (place, item) = stored.find(|(place, _)| place.partition.starts_with("entries#")).unwrap();
    let damaged = Item { json: item.json.replace("600519", "600518"), ..item.clone() };
    world.table.put(&place, &damaged, Expect::Anything).await.unwrap();
    (place, item)
}

#[tokio::test]
async fn a_ledger_that_keeps_failing_is_tried_ever_later_and_its_owner_is_told() {
    let world = World::at("2026-03-09 15:00").await;
    world.join("me", "key", &[]).await;
    let user = holding(&world, "代码,数量\n600519,100").await;
    let (place, whole) = damage_the_ledger(&world).await;

    let tick = async |minute: i64| {
        let now = at("2026-03-09 15:40").plus(minute * MINUTE);
        *world.now.get() = now;
        let tally = world.app.scheduler.tick(now).await.unwrap();
        world.deliver().await;
        tally
    };
    let mut tries = Vec::new();
    for minute in 0..130 {
        let tally = tick(minute).await;
        tries.extend((tally.errors > 0).then_some((minute, tally.problems)));
    }
    assert_eq!(tries, [(0, 0), (1, 0), (3, 0), (7, 1), (15, 1), (31, 1), (63, 1), (123, 1)]);
    let texts = world.robot.texts();
    let told = texts.iter().filter(|text| text.contains("portfolio publish --user me"));
    assert_eq!(told.count(), 1, "{texts:?}");

    world.table.put(&place, &whole, Expect::Anything).await.unwrap();
    assert_eq!(tick(183).await.errors, 0);
    let latest = world.app.portfolios.report(&user, None).await.unwrap().report;
    assert_eq!(latest.snapshot_date.to_string(), "2026-03-09");
}

#[tokio::test]
async fn the_briefing_of_such_a_ledger_goes_out_with_its_last_report() {
    let world = World::at("2026-03-09 10:00").await;
    world.join("me", "key", &[]).await;
    holding(&world, "代码,数量\n600519,100").await;
    damage_the_ledger(&world).await;
    world.tick_at("2026-03-11 08:42").await;
    let sent = world.robot.texts().concat();
    assert!(sent.contains("组合截至 2026-03-09"), "{sent}");
}
