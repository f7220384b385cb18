//! The live market: failover, caching, and never the wrong instrument or an old price unmarked.

mod actions;
mod morning;
mod tick;

use panqian_domain::quote::Source::{self, *};
use panqian_domain::time::date;
use serde_json::{Value, json};

use crate::support::{Mood, Payout, Service, World, at, symbol};

const ALL: [Source; 3] = [Tencent, Sina, Eastmoney];

async fn quote(world: &World, code: &str) -> Value {
    world.call("get_quote", json!({"symbols": [code]})).await["quotes"][0].take()
}

async fn signal(world: &World, code: &str) -> Value {
    world.call("get_symbol_signal", json!({"symbol": code})).await
}

/// The values at `keys`, as one JSON list.
fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

#[tokio::test]
async fn one_code_is_three_things_through_every_source_and_cache() {
    let mut world = World::at("2026-10-19 09:00").await;
    let expected = [
        ("000001.SZ", "平安银行", 11.35),
        ("000001.SH", "上证指数", 3900.0),
        ("000001.OF", "华夏成长混合", 1.052),
    ];
    expected.iter().for_each(|&(code, _, price)| world.upstream.close(code, "2026-10-16", price));
    for round in ["first source", "memory", "table", "second source"] {
        match round {
            "table" => world.restart(),
            "second source" => {
                world.move_to("2026-10-19 09:16");
                world.upstream.set(&[Tencent, Eastmoney], Mood::Down);
            }
            _ => {}
        }
        for (code, name, price) in expected {
            assert_eq!(
                pick(&quote(&world, code).await, "symbol name price stale"),
                json!([code, name, price, false]),
                "{round}"
            );
        }
    }
    let summary =
        world.call("get_quote", json!({"symbols": "000001"})).await["summary"].to_string();
    assert!(
        summary.contains("按 平安银行 000001.SZ 处理") && summary.contains("000001.SH"),
        "{summary}"
    );
}

#[tokio::test]
async fn the_name_travels_with_the_prices_and_a_wrong_pair_is_refused() {
    let world = World::at("2026-10-19 09:00").await;
    world.upstream.facts.get().names.insert(symbol("601108.SH"), "财通证券".into());
    assert_eq!(signal(&world, "601108").await["name"], "财通证券");
    assert_eq!(signal(&world, "601108 中国神华").await["error_code"], "name_mismatch");
}

#[tokio::test]
async fn an_empty_reply_is_no_data_and_leaves_the_others_standing() {
    let world = World::at("2026-10-19 09:00").await;
    world.upstream.facts.get().unknown.push(symbol("920748.BJ"));
    let result = world.call("get_quote", json!({"symbols": "920748,900901"})).await;
    assert_eq!(
        pick(&result["unavailable"][0], "symbol error_code"),
        json!(["920748.BJ", "no_data"])
    );
    assert_eq!(pick(&result["quotes"][0], "symbol currency"), json!(["900901.SH", "USD"]));
    assert!(world.upstream.take_requests()[0].contains("bj920748"));
}

#[tokio::test]
async fn yesterdays_close_is_never_called_current() {
    let world = World::at("2026-10-16 16:00").await;
    world.upstream.close("600000.SH", "2026-10-15", 10.0);
    world.upstream.close("600000.SH", "2026-10-16", 10.5);
    world.upstream.facts.get().bars_end = Some(date(2026, 10, 15));
    assert_eq!(
        pick(&quote(&world, "600000").await, "price change_pct as_of"),
        json!([10.5, 5.0, "2026-10-16T15:00:00+08:00"])
    );
    assert_eq!(
        pick(&signal(&world, "600000").await, "close as_of stale"),
        json!([10.0, "2026-10-15", true])
    );
}

#[tokio::test]
async fn a_signal_never_reads_an_unfinished_bar_or_scores_a_suspension() {
    let world = World::at("2026-10-16 14:00").await;
    world.upstream.facts.get().suspended_after.insert(symbol("002731.SZ"), date(2026, 10, 13));
    assert_eq!(pick(&signal(&world, "600519").await, "as_of stale"), json!(["2026-10-15", false]));
    assert_eq!(
        pick(&signal(&world, "002731.SZ").await, "error_code score"),
        json!(["suspended", null])
    );
}

#[tokio::test]
async fn the_next_provider_answers_when_the_first_hangs_babbles_or_lags() {
    let well = World::at("2026-10-16 10:00").await;
    let (price, score) = (
        quote(&well, "600519").await["price"].take(),
        signal(&well, "600519").await["score"].take(),
    );
    for mood in [Mood::Hanging, Mood::Garbled, Mood::AWeekBehind, Mood::Down] {
        let world = World::at("2026-10-16 10:00").await;
        world.upstream.set(&[Tencent], mood);
        let (quote, signal) = futures::join!(quote(&world, "600519"), signal(&world, "600519"));
        assert_eq!(pick(&quote, "price source stale"), json!([price, "sina", false]), "{mood:?}");
        assert_eq!(pick(&signal, "score source stale"), json!([score, "sina", false]), "{mood:?}");
    }
}

#[tokio::test]
async fn a_move_past_the_limit_gets_a_second_opinion_and_is_never_scored() {
    let world = World::at("2026-10-16 10:00").await;
    world.upstream.facts.get().tencent_slips.push(date(2026, 10, 12));
    assert_eq!(pick(&signal(&world, "600519").await, "ok source"), json!([true, "sina"]));

    world.upstream.set(&[Sina], Mood::Down);
    assert_eq!(
        pick(&signal(&world, "600036").await, "error_code score"),
        json!(["suspect_data", null])
    );
    let bars = world.call("get_bars", json!({"symbol": "600036"})).await;
    assert_eq!(bars["suspect_dates"], json!(["2026-10-12", "2026-10-13"]));
}

#[tokio::test]
async fn a_fund_whose_payouts_cannot_be_had_gets_raw_bars_and_no_score() {
    let world = World::at("2026-10-16 10:00").await;
    world.upstream.set(&[Sina, Eastmoney], Mood::Down);
    assert_eq!(signal(&world, "510300").await["error_code"], "adjustment_unavailable");
    assert_eq!(world.call("get_bars", json!({"symbol": "510300"})).await["ok"], true);
}

#[tokio::test]
async fn with_every_provider_down_the_last_good_data_is_marked_and_dated() {
    let mut world = World::at("2026-10-15 10:00").await;
    futures::join!(quote(&world, "600519"), signal(&world, "600519"));
    world.upstream.set(&ALL, Mood::Down);
    world.move_to("2026-10-16 10:00");
    world.restart();
    assert_eq!(
        pick(&quote(&world, "600519").await, "stale as_of"),
        json!([true, "2026-10-15T10:00:00+08:00"])
    );
    assert_eq!(pick(&signal(&world, "600519").await, "stale as_of"), json!([true, "2026-10-14"]));
    let never_seen = signal(&world, "600036").await;
    assert_eq!(never_seen["error_code"], "market_unavailable");
    assert!(never_seen["message"].to_string().contains("腾讯：HTTP 501；新浪：HTTP 501"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_concurrent_calls_make_one_request_for_each_kind_of_data() {
    let world = World::at("2026-10-16 10:00").await;
    let calls = (0..100)
        .map(|_| async { futures::join!(quote(&world, "510300"), signal(&world, "510300")) });
    let answers = futures::future::join_all(calls).await;
    assert!(
        answers
            .iter()
            .all(|(quote, signal)| quote["price"].is_number() && signal["score"].is_number())
    );
    let mut kinds: Vec<_> =
        world.upstream.take_requests().iter().map(|request| request[..6].to_owned()).collect();
    kinds.sort();
    assert_eq!(kinds, ["/ifzqg", "/pingz", "/q=sh5"]);
}

#[tokio::test]
async fn a_list_is_fetched_in_batches() {
    let world = World::at("2026-10-16 10:00").await;
    let codes: Vec<_> = (0..100).map(|n| format!("6000{n:02}")).collect();
    assert_eq!(
        world.call("get_quote", json!({"symbols": codes})).await["quotes"]
            .as_array()
            .unwrap()
            .len(),
        100
    );
    assert_eq!(world.upstream.take_requests().len(), 2);
}

#[tokio::test]
async fn a_quote_is_kept_five_minutes_and_never_across_the_close() {
    let mut world = World::at("2026-10-16 14:50").await;
    for (now, fetches) in [
        ("16 14:50", 1),
        ("16 14:54", 0),
        ("16 14:58", 1),
        ("16 15:01", 1),
        ("18 20:00", 0),
        ("19 09:31", 1),
    ] {
        world.move_to(&format!("2026-10-{now}"));
        world.restart();
        assert_eq!(quote(&world, "600519").await["stale"], false);
        assert_eq!(world.upstream.take_requests().len(), fetches, "{now}");
    }
}

#[tokio::test]
async fn bars_are_kept_until_the_next_close_and_then_only_new_ones_are_fetched() {
    let mut world = World::at("2026-10-15 16:00").await;
    for (now, asked) in [("15 16:00", ",300,"), ("16 15:29", ""), ("16 15:30", ",3,")] {
        world.move_to(&format!("2026-10-{now}"));
        world.restart();
        assert_eq!(pick(&signal(&world, "600519").await, "ok stale"), json!([true, false]));
        let requests = world.upstream.take_requests();
        assert!(
            requests.len() == usize::from(!asked.is_empty()) && requests.concat().ends_with(asked),
            "{requests:?}"
        );
    }
    assert_eq!(
        signal(&world, "600519").await,
        signal(&World::at("2026-10-16 15:30").await, "600519").await
    );
}

#[tokio::test]
async fn a_long_history_is_paged_without_gap_or_overlap() {
    let world = World::at("2026-10-16 16:00").await;
    let range = json!({"from": "2022-01-01", "to": "2025-12-31"});
    let days = world.call("get_trading_calendar", range.clone()).await["trading_days"].take();
    let bars = world
        .call("get_bars", json!({"symbol": "600519", "from": range["from"], "to": range["to"]}))
        .await;
    assert_eq!(
        bars["bars"].as_array().unwrap().iter().map(|bar| bar["date"].clone()).collect::<Value>(),
        days
    );
}

#[tokio::test]
async fn a_failing_provider_is_left_alone_for_a_while() {
    let world = World::at("2026-10-16 10:00").await;
    world.upstream.set(&[Tencent], Mood::Down);
    for code in ["600000", "600001", "600002"] {
        quote(&world, code).await;
    }
    world.upstream.set(&[Tencent], Mood::Well);
    assert_eq!(quote(&world, "600003").await["source"], "sina");
    world.move_to("2026-10-16 10:00:04");
    assert_eq!(quote(&world, "600004").await["source"], "tencent");
}

#[tokio::test]
async fn a_provider_that_stays_down_is_asked_ever_less_often() {
    let (world, mut asked_at) = (World::at("2026-10-16 10:00").await, Vec::new());
    world.upstream.set(&[Tencent], Mood::Down);
    for second in 0..=182 {
        *world.now.get() = at("2026-10-16 10:00").plus(second);
        quote(&world, &format!("600{second:03}")).await;
        let is_asked = world.upstream.take_requests().iter().any(|path| path.starts_with("/q="));
        asked_at.extend(is_asked.then_some(second));
    }
    assert_eq!(asked_at, [0, 1, 2, 6, 14, 30, 62, 122, 182]);
}

#[tokio::test]
async fn a_fund_has_its_purchase_status_and_a_signal_on_its_values() {
    let world = World::at("2026-10-16 10:00").await;
    assert_eq!(
        pick(&quote(&world, "110022.OF").await, "state purchase_status"),
        json!(["nav", "限大额"])
    );
    assert_eq!(
        pick(&signal(&world, "110022.OF").await, "ok as_of source"),
        json!([true, "2026-10-15", "eastmoney"])
    );
}

#[tokio::test]
async fn an_etfs_dividend_is_no_fall_though_it_is_listed_hours_after_the_bar() {
    for has_quotes in [true, false] {
        let world = World::at("2026-10-15 15:40").await;
        world.upstream.close("510300.SH", "2026-10-14", 10.0);
        world.upstream.close("510300.SH", "2026-10-15", 9.5);
        world.upstream.go_ex("510300.SH", Payout::cash("2026-10-15", 0.5));
        world.upstream.facts.get().lacks_quotes = !has_quotes;
        let early = pick(&signal(&world, "510300").await, "as_of stale");
        assert_eq!(early == json!(["2026-10-14", true]), has_quotes, "{early}");
        world.move_to("2026-10-16 09:20");
        let next_morning = pick(&signal(&world, "510300").await, "as_of change_pct");
        assert_eq!(next_morning, json!(["2026-10-15", 0.0]));
    }
}

#[tokio::test]
async fn a_funds_newest_value_is_not_stale_because_another_provider_lacks_it() {
    let world = World::at("2026-10-16 21:00").await;
    world.call("get_quote", json!({"symbols": ["110011.OF", "161725.OF"]})).await;
    world.move_to("2026-10-16 21:10");
    let alone = pick(&quote(&world, "110011.OF").await, "as_of stale");
    assert_eq!(alone, json!(["2026-10-16T15:00:00+08:00", false]));
}

#[tokio::test]
async fn a_quote_has_the_days_trades_so_far_from_either_provider() {
    for down in [&[][..], &[Service::TencentQuotes]] {
        let world = World::at("2026-10-16 10:30").await;
        world.upstream.set_services(down, Mood::Down);
        for (time, price) in [("09:30", 10.1), ("09:50", 10.6), ("10:10", 9.9), ("11:00", 10.9)] {
            world.upstream.trade("600519.SH", &format!("2026-10-16 {time}"), price);
        }
        let range = async || pick(&quote(&world, "600519").await, "price open high low");
        assert_eq!(range().await, json!([9.9, 10.1, 10.6, 9.9]));
        world.move_to("2026-10-16 11:00");
        assert_eq!(range().await, json!([10.9, 10.1, 10.9, 9.9]));
    }
}

#[tokio::test]
async fn waiting_for_our_own_turn_is_no_failure_of_the_providers() {
    let world = World::at("2026-10-16 10:00").await;
    world.upstream.be_realistic();
    // Either provider knows these, and only Eastmoney knows one that has split.
    let plain: Vec<_> = (0..8).map(|n| format!("5120{n:02}.SH")).collect();
    world.call("get_signal", json!({"symbols": plain})).await;
    world.upstream.go_ex("512480.SH", Payout::split("2026-10-12", 2.0));
    assert_eq!(pick(&signal(&world, "512480.SH").await, "ok error_code"), json!([true, ""]));
    assert_eq!(world.upstream.facts.get().throttled, [""; 0]);
}

#[tokio::test]
async fn only_a_feeders_holdings_need_the_mobile_api() {
    let world = World::at("2026-10-16 10:00").await;
    let feeders = ["270042.OF", "007339.OF", "006479.OF"];
    world.upstream.facts.get().feeders = feeders.map(|it| (symbol(it), symbol("159941.SZ"))).into();
    world.upstream.facts.get().is_mobile_busy = true;
    let holdings = async |fund| world.call("get_fund_holdings", json!({"symbol": fund})).await;
    for feeder in feeders {
        assert_eq!(holdings(feeder).await["error_code"], "market_unavailable");
    }
    assert_eq!(holdings("161725.OF").await["stocks"][0]["symbol"], "600519.SH");

    world.upstream.facts.get().is_mobile_busy = false;
    world.move_to("2026-10-16 10:01");
    assert_eq!(pick(&holdings(feeders[0]).await, "target_etf stocks"), json!(["159941.SZ", []]));
}
