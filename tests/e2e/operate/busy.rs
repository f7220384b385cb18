//! Backups of a table that is large, or is being written to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use panqian_adapters::local::{Embedded, table_over};
use panqian_books::orders::{Actor, Tier, Via};
use panqian_domain::refusal::Refusal;
use panqian_domain::rules::Side;
use panqian_service::App;
use panqian_service::operate::backup::{Contents, Occupied, RawRecord, Stage};
use panqian_service::orders::Placement;
use panqian_service::portfolio::Upload;
use panqian_store::{Expect, FORMAT, Item, ItemKey, Table, TransactionStep, Write};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Shared, World};

const NOW: &str = "2026-03-09 10:00";

/// Fills a partition, so that a scan needs several pages to cross it.
async fn pad(table: &dyn Table, partition: &str, hundreds: usize) {
    for hundred in 0..hundreds {
        let place = |n| ItemKey { partition: partition.into(), sort: format!("{hundred}-{n}") };
        let places: Vec<_> = (0..100).map(place).collect();
        let put = Write::Put(Item {
            format: FORMAT,
            revision: "r".into(),
            json: "{}".into(),
            expires_at: None,
        });
        let step =
            |item_key| TransactionStep { item_key, expect: Expect::Anything, write: Some(&put) };
        assert!(table.transact(&Vec::from_iter(places.iter().map(step))).await.unwrap());
    }
}

/// An import and an order, each of which changes several records that lie far apart.
async fn trade(app: &App, round: usize) {
    let by = Actor { user: "me".parse().unwrap(), via: Via::Cli };
    let holdings = format!("代码,数量\n600519,{round}00");
    let file = Upload { bytes: holdings.as_bytes(), account: Some("甲"), date: None };
    app.portfolios.import(&by.user, file).await.unwrap();
    let order = Placement {
        account: Tier::Paper,
        symbol: "600036.SH".into(),
        side: Side::Buy,
        quantity: 100.into(),
        limit_price: None,
        client_order_id: None,
    };
    app.orders.place_order(&by, &by.user, order).await.unwrap();
}

/// Takes a backup, and trades between every two pages that it reads.
async fn check_backup_is_whole_under_writes(world: World) {
    world.join("me", "key", &[]).await;
    trade(&world.app, 1).await;
    pad(&*world.table, "market#padding", 1).await;
    pad(&*world.table, "order-log#padding", 2).await;

    let (rounds, runtime) = (AtomicUsize::new(1), tokio::runtime::Handle::current());
    let trade_now = |_, _| {
        let round = rounds.fetch_add(1, Ordering::Relaxed) + 1;
        tokio::task::block_in_place(|| runtime.block_on(trade(&world.app, round)));
    };
    let (header, mut records) = (world.app.backups.backup_header().await.unwrap(), Vec::new());
    let keep = |record| {
        records.push(record);
        Ok::<_, Refusal>(())
    };
    world.app.backups.copy_records(keep, &trade_now).await.unwrap();
    assert!(rounds.into_inner() > 4);

    let content = |record: &RawRecord| serde_json::from_str::<Value>(&record.item.json).unwrap();
    let of =
        |partition| records.iter().filter(move |record| record.item_key.partition == partition);
    let numbered = content(of("order-book").next().unwrap())["numbered"].take();
    assert_eq!(numbered, of("order#me").count());
    let ledger = content(of("ledger").next().unwrap());
    assert_eq!(ledger["revision"], content(of("portfolio").next().unwrap())["revision"]);

    let (target, mut contents) = (World::at(NOW).await, Contents::default());
    records.iter().for_each(|record| contents.add(record.clone()));
    let (checked, records) = (contents.check(header).unwrap(), records.into_iter().map(Ok));
    target
        .app
        .backups
        .restore::<Refusal>(checked, records, Occupied::Refuse, &|_, _| {})
        .await
        .unwrap();
    let me = "me".parse().unwrap();
    target.app.portfolios.report(&me, None).await.unwrap();
    target.app.portfolios.publish_report(&me, None).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_busy_home_holds_no_half_of_a_change() {
    let scratch = TempDir::new().unwrap();
    let engine = Embedded::open(&scratch.path().join("panqian.db")).unwrap();
    check_backup_is_whole_under_writes(World::over(engine, NOW).await).await;
}

/// In memory the engine has no snapshots, as DynamoDB has none.
#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_busy_stack_holds_no_half_of_a_change() {
    check_backup_is_whole_under_writes(World::at(NOW).await).await;
}

/// Counts the requests by operation, and holds each scan to a limit.
#[derive(Debug)]
struct Counted(Embedded, Shared<BTreeMap<String, usize>>);

impl HttpConnector for Counted {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let target = request.headers().get("x-amz-target").unwrap();
        let operation = target.rsplit('.').next().unwrap().to_owned();
        let body: Value = serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
        assert!(operation != "Scan" || body["Limit"].is_number());
        *self.1.get().entry(operation).or_default() += 1;
        self.0.call(request)
    }
}

#[tokio::test]
async fn deleting_a_user_goes_a_page_at_a_time_and_says_how_far_it_is() {
    let (mut world, requests) = (World::at(NOW).await, Shared::<BTreeMap<_, _>>::default());
    world.table = Arc::new(table_over(Counted(Embedded::in_memory().unwrap(), requests.clone())));
    world.restart();
    world.join("me", "key", &[]).await;
    let li = world.join("li", "key", &[]).await;
    pad(&*world.table, "order-log#li", 12).await;
    requests.get().clear();

    let reports = Shared::<Vec<_>>::default();
    let progress = |stage, done| reports.get().push((stage, done));
    assert_eq!(world.app.backups.delete_user(&li, &progress).await, Ok(1_201));
    assert!(requests.get().values().sum::<usize>() < 60, "{}", json!(*requests.get()));
    assert!(reports.get().iter().filter(|(stage, _)| *stage == Stage::Deleting).count() > 3);
}
