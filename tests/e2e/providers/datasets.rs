//! What follows from describing a dataset: the cache, failover, and replays.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::ready;
use panqian_adapters::local::{Archive, Folder, Sample};
use panqian_domain::ex_date::ExDate;
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::{HOUR, Moment, date};
use panqian_market::dataset::Parser;
use panqian_market::datasets::ExDates;
use panqian_market::{Dataset, Dated, Market, MarketContext, ProviderError};
use rust_decimal::{Decimal, dec};
use tokio::time::Instant;

use crate::support::{Mood, Payout, Service, World, at, symbol};

const TIMEOUT: Duration = Duration::from_secs(30);

async fn get<D: Dataset>(world: &World, key: D::Key) -> Result<Dated<Vec<D::Item>>> {
    world.app.markets.view(TIMEOUT).await?.get::<D>(key).await
}

async fn replayed(market: &dyn Market, code: &str, now: &str) -> Result<Vec<ExDate>> {
    let deadline = Instant::now() + TIMEOUT;
    let context = MarketContext { now: at(now), calendar: Arc::default(), deadline };
    Ok(market.get::<ExDates>(symbol(code), &context).await?.value)
}

#[tokio::test]
async fn a_coming_ex_date_is_fetched_once_and_dropped_when_it_is_over() {
    let (mut world, bank) = (World::at("2026-10-15 22:00").await, symbol("600036.SH"));
    world.upstream.go_ex("600036.SH", Payout::cash("2026-07-10", 2.0));
    world.upstream.go_ex("600036.SH", Payout::cash("2026-10-15", 1.013));
    let found = get::<ExDates>(&world, bank).await.unwrap();
    let plan = ExDate {
        date: date(2026, 10, 15),
        announced: Some(date(2026, 10, 8)),
        cash: dec!(1.013),
        new_shares: Decimal::ZERO,
    };
    assert_eq!((found.value, found.source, found.stale), (vec![plan], Source::Eastmoney, false));

    world.restart();
    world.move_to("2026-10-16 01:00");
    assert_eq!(get::<ExDates>(&world, bank).await.unwrap().value, []);
    assert_eq!(world.upstream.take_services(), [Service::EastmoneyDividends]);
}

#[tokio::test]
async fn with_its_source_down_a_dataset_is_stale_and_dated_or_else_refused() {
    let (world, bank) = (World::at("2026-10-15 08:00").await, symbol("600036.SH"));
    world.upstream.go_ex("600036.SH", Payout::cash("2026-10-20", 1.0));
    get::<ExDates>(&world, bank).await.unwrap();
    world.upstream.set(&[Source::Eastmoney], Mood::Down);
    world.move_to("2026-10-16 08:00");
    let kept = get::<ExDates>(&world, bank).await.unwrap();
    assert_eq!((kept.value.len(), kept.stale, kept.fetched), (1, true, at("2026-10-15 08:00")));

    let never_fetched = get::<ExDates>(&world, symbol("600000.SH")).await;
    assert_eq!(never_fetched.unwrap_err().code, Code::MarketUnavailable);
}

#[tokio::test]
async fn an_index_is_not_given_the_ex_dates_of_the_stock_with_its_digits() {
    let world = World::at("2026-10-15 08:00").await;
    world.upstream.go_ex("000001.SZ", Payout::cash("2026-10-20", 0.2));
    let refusal = get::<ExDates>(&world, symbol("000001.SH")).await.unwrap_err();
    assert!(refusal.message.contains("不是 A 股"), "{refusal}");
}

/// Its key is no symbol, and its first source is always down.
struct Doubles;

impl Dataset for Doubles {
    type Key = u32;
    type Item = u32;

    const NAME: &str = "doubles";
    const TITLE: &str = "两倍";
    const SOURCES: &[(Source, Parser<Self>)] = &[
        (Source::Sina, |_, _, _| ready(Err(ProviderError::broken("down"))).boxed()),
        (Source::Tencent, |_, number, _| ready(Ok(vec![number * 2])).boxed()),
    ];
    const FRESH_FOR: i64 = HOUR;
    const PROBE_KEY: &str = "1";

    fn check(_: u32) -> Result<()> {
        Ok(())
    }

    fn known_from(_: &u32) -> Moment {
        at("2026-01-01 00:00")
    }
}

#[tokio::test]
async fn a_datasets_next_source_answers_when_its_first_fails() {
    let world = World::at("2026-10-15 08:00").await;
    let found = get::<Doubles>(&world, 21).await.unwrap();
    assert_eq!((found.value, found.source), (vec![42], Source::Tencent));
}

#[tokio::test]
async fn a_replay_shows_no_plan_before_it_was_announced() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write("600036.SH.csv", "date,open,high,low,close\n2026-07-01,40,40,40,40\n");
    write(
        "actions.csv",
        "symbol,ex_date,cash_per_share,new_shares_per_share,announced\n\
         600036.SH,2026-10-20,1,0,\n\
         600036.SH,2026-07-10,2,0,2026-07-03\n",
    );
    let market = Folder::open(folder.path()).unwrap().into_market();
    for (now, expected) in [
        ("2026-07-03 23:59", None),
        ("2026-07-04 00:00", Some(date(2026, 7, 10))),
        ("2026-07-10 15:00", Some(date(2026, 7, 10))),
        ("2026-07-11 00:00", None),
        // Nothing says when this one was announced.
        ("2026-10-19 23:59", None),
        ("2026-10-20 08:00", Some(date(2026, 10, 20))),
    ] {
        let plans = replayed(&*market, "600036.SH", now).await.unwrap();
        let dates: Vec<_> = plans.iter().map(|plan| plan.date).collect();
        assert_eq!(dates, expected.as_slice(), "{now}");
    }

    // To have no record is not to know that there is no plan.
    for market in [market, Sample::default().into_market()] {
        let unknown = replayed(&*market, "600000.SH", "2026-07-06 08:00").await;
        assert_eq!(unknown.unwrap_err().code, Code::NoData);
    }
}
