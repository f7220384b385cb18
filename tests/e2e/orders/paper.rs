//! The paper account under the exchanges' rules.

use panqian_domain::money::Price;
use panqian_domain::quote::Source;
use panqian_domain::series::{Action, Bar, Effect, Series};
use panqian_domain::time::date;
use panqian_store::{Expect, Item, ItemKey};
use rust_decimal::dec;
use serde_json::json;

use super::rig::{Rig, assert_refused, pick, terms};
use crate::support::{Mood, World, symbol};

#[tokio::test]
async fn a_round_trip_obeys_lots_limits_ticks_cash_and_t_plus_one() {
    let rig = Rig::with_cash("100000").await;
    rig.show("000001.SZ", "11.35", "11.40");
    for (order, reason) in [
        ("buy 150 000001.SZ 11.40", "交易单位"),
        ("buy 1000 000001.SZ 12.50", "10.22 至 12.49"),
        ("buy 1000 000001.SZ 11.405", "0.01 的整数倍"),
        ("buy 10000 000001.SZ 11.40", "资金不足"),
    ] {
        let refused = rig.propose(order).await;
        assert_refused(&refused, "order_rejected", reason);
        assert_eq!(rig.again(&refused).await["status"], "rejected");
    }

    let bought = rig.trade("buy 1000 000001.SZ 11.40 first").await;
    assert_eq!(pick(&bought, ["status", "fees", "amount"]), json!(["filled", 5.11, 11405.11]));
    assert_eq!(rig.propose("buy 1000 000001.SZ 11.40 first").await["order_id"], bought["order_id"]);
    assert_refused(&rig.propose("buy 900 000001.SZ 11.40 first").await, "conflict", "换一个");
    let account = rig.account().await;
    assert_eq!(account["cash"], 88594.89);
    assert_eq!(
        pick(&account["holdings"][0], ["shares", "sellable", "cost"]),
        json!([1000, 0, 11.4051])
    );
    assert_refused(
        &rig.propose("sell 1000 000001.SZ 11.40").await,
        "order_rejected",
        "今日可卖 0 股",
    );

    rig.move_to("10-20 10:00");
    rig.show("000001.SZ", "11.50", "11.80");
    let sold = rig.trade("sell 1000 000001.SZ 11.80").await;
    assert_eq!(pick(&sold, ["fees", "amount"]), json!([11.02, 11788.98]));
    assert_eq!(rig.account().await["cash"], 100383.87);

    rig.show("000001.SZ", "11.50", "12.65");
    let locked = rig.trade("buy 100 000001.SZ 12.65").await;
    rig.tick().await;
    assert_eq!(
        pick(&rig.again(&locked).await, ["status", "note"]),
        json!(["open", "涨停，买不到"])
    );
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn a_cross_border_fund_and_a_coin_sell_on_the_day() {
    let rig = Rig::with_cash("100000").await;
    rig.show("513100.SH", "1.490", "1.500");
    rig.show("510300.SH", "4.520", "4.500");
    assert_eq!(rig.trade("buy 1000 513100.SH 1.500").await["amount"], 1505);
    rig.show("513100.SH", "1.490", "1.520");
    assert_eq!(rig.trade("sell 1000 513100.SH 1.520").await["amount"], 1515);
    assert_eq!(rig.account().await["cash"], 100010);
    rig.trade("buy 100 510300.SH").await;
    assert_refused(&rig.propose("sell 100 510300.SH").await, "order_rejected", "今日可卖 0 份");

    rig.move_to("10-24 03:00");
    rig.show("BTC-USDT", "64000", "65000");
    assert_eq!(rig.trade("buy 0.01 BTC-USDT").await["amount"], 650.65);
    assert_eq!(rig.trade("sell 0.01 BTC-USDT").await["amount"], 649.35);
    assert_eq!(
        pick(&rig.account().await["balances"][1], ["currency", "cash"]),
        json!(["USDT", 99998.7])
    );
}

#[tokio::test]
async fn a_limit_order_reserves_then_fills_on_a_tick_or_lapses_at_the_close() {
    let rig = Rig::with_cash("20000").await;
    rig.show("510300.SH", "4.520", "4.500");
    rig.show("600036.SH", "41.50", "42.00");
    rig.show("000001.SZ", "11.35", "11.40");
    let (near, far) =
        (rig.trade("buy 1000 510300.SH 4.400").await, rig.trade("buy 200 600036.SH 40").await);
    assert_eq!(near["note"], "现价 4.500 未达到委托价");
    assert_eq!(
        pick(&rig.account().await["balances"][0], ["reserved", "available"]),
        json!([12410.08, 7589.92])
    );
    assert_refused(&rig.propose("buy 700 000001.SZ").await, "order_rejected", "可用 7,589.92");

    rig.show("510300.SH", "4.520", "4.390");
    rig.alter("510300.SH", |shown| shown.age = 900);
    rig.tick().await;
    assert_eq!(rig.again(&near).await["status"], "open", "an old price fills nothing");
    rig.alter("510300.SH", |shown| shown.age = 0);
    rig.move_to("10-19 12:00");
    rig.tick().await;
    assert_eq!(rig.again(&near).await["status"], "open", "nor does the lunch break");
    rig.move_to("10-19 13:00");
    rig.tick().await;
    assert_eq!(pick(&rig.again(&near).await, ["status", "fill_price"]), json!(["filled", 4.39]));

    rig.move_to("10-19 15:00");
    rig.show("600036.SH", "41.50", "39.00");
    rig.tick().await;
    assert_eq!(rig.again(&far).await["status"], "expired");
    assert_eq!(rig.account().await["balances"][0]["available"], 15605);
    let due = rig.table.list("order-due").await.unwrap();
    assert_eq!(
        Vec::from_iter(due.iter().map(|(place, _)| &place.sort)),
        ["*"],
        "ticks leave it alone"
    );
}

#[tokio::test]
async fn after_the_close_an_order_waits_for_the_next_open_and_its_limits() {
    let rig = Rig::new().await;
    rig.move_to("10-23 20:00");
    rig.show("000001.SZ", "11.35", "11.50");
    let (limit, market) =
        (rig.trade("buy 100 000001.SZ 12.65").await, rig.trade("buy 100 000001.SZ").await);
    assert_eq!(
        pick(&limit, ["status", "expires_at"]),
        json!(["open", "2026-10-26T15:00:00+08:00"])
    );
    rig.move_to("10-26 09:29");
    rig.tick().await;
    assert_eq!(rig.again(&market).await["status"], "open");
    rig.move_to("10-26 09:30");
    rig.show("000001.SZ", "11.50", "11.80");
    rig.tick().await;
    for order in [limit, market] {
        assert_eq!(rig.again(&order).await["fill_price"], 11.8);
    }
}

#[tokio::test]
async fn shares_on_order_cannot_be_sold_again_and_an_order_never_guesses() {
    let rig = Rig::new().await;
    rig.show("513100.SH", "1.490", "1.500");
    rig.trade("buy 1000 513100.SH").await;
    let resting = rig.trade("sell 600 513100.SH 1.550").await;
    assert_refused(&rig.propose("sell 500 513100.SH").await, "order_rejected", "另有 600");
    let cancel = async |tool| rig.call(tool, json!({"order_id": resting["order_id"]})).await;
    assert_refused(&cancel("cancel_live_order").await, "invalid_argument", "模拟盘");
    for _ in 0..2 {
        assert_eq!(cancel("cancel_paper_order").await["status"], "cancelled");
    }
    assert_eq!(rig.trade("sell 500 513100.SH").await["status"], "filled");

    assert_refused(&rig.propose("buy 100 000001").await, "ambiguous_symbol", "000001.SZ");
    assert_refused(&rig.propose("buy 100 000300.SH").await, "invalid_argument", "指数");
    assert_refused(&rig.propose("buy 100 900901.SH").await, "invalid_argument", "USD");
    assert_refused(&rig.propose("buy -100 513100.SH").await, "invalid_argument", "大于 0");
    assert_refused(
        &rig.propose("buy 9999999999900 513100.SH 1.5").await,
        "order_rejected",
        "资金不足",
    );
}

/// 300750.SZ paid 2.52 and 0.8 new shares a share on 2023-04-26, after a close of 385.90.
#[tokio::test]
async fn a_bonus_issue_is_booked_once_even_if_learned_a_day_late() {
    let rig = Rig::new().await;
    let bar = |day, close| Bar::of_nav(date(2026, 10, day), Price::parse(close).unwrap());
    let publish = |bars, actions| {
        let series = Series::new(symbol("300750.SZ"), bars).unwrap().with_actions(actions);
        rig.outside.series.get().insert(series.symbol(), series);
    };
    rig.show("300750.SZ", "385.90", "385.90");
    rig.trade("buy 100 300750.SZ").await;
    let cash = rig.account().await["cash"].as_f64().unwrap();

    rig.move_to("10-20 10:00");
    publish(vec![bar(19, "385.90")], Vec::new());
    rig.show("300750.SZ", "212.99", "212.99");
    assert!(rig.account().await["holdings"][0]["note"].as_str().unwrap().contains("收盘后补记"));
    let total_is_doubted = async || {
        let account = rig.call("get_paper_account", json!({})).await;
        let is_said = account["summary"].as_str().unwrap().contains("可能不准");
        assert_eq!(account["balances"][0]["provisional"], is_said);
        is_said
    };
    assert!(total_is_doubted().await);

    rig.move_to("10-21 10:00");
    let effect = Effect::Payout { cash: dec!(2.52), new_shares: dec!(0.8) };
    publish(
        vec![bar(19, "385.90"), bar(20, "212.99")],
        vec![Action { ex_date: date(2026, 10, 20), effect }],
    );
    for _ in 0..2 {
        let account = rig.account().await;
        assert_eq!(account["holdings"][0]["sellable"], 180);
        assert!((account["cash"].as_f64().unwrap() - cash - 252.0).abs() < 1e-6);
        assert!(!total_is_doubted().await);
        rig.propose("sell 180 300750.SZ").await;
    }
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn the_audit_finds_cash_and_fills_that_the_orders_do_not_explain() {
    let rig = Rig::with_cash("100000").await;
    rig.show("000001.SZ", "11.35", "11.40");
    rig.trade("buy 1000 000001.SZ").await;
    let flows = rig.app.audits.reconcile(date(2026, 10, 19)).await.unwrap().orders;
    assert_eq!(pick(&json!(flows[0]), ["source", "fills", "cash"]), json!(["mcp", 1, -11405.11]));
    for (partition, sort, right, wrong, finding) in [
        ("order-book", "me", "88594.89", "88595.89", "应为 88,594.89"),
        ("order-book", "me", r#""shares":1000"#, r#""shares":1100"#, "应为 1000"),
        ("order#me", "0000000001", r#""approved":true"#, r#""approved":false"#, "没有有效的批准"),
        ("order#me", "0000000001", r#""quantity":1000"#, r#""quantity":100"#, "与批准的条件不符"),
    ] {
        let place = ItemKey { partition: partition.into(), sort: sort.into() };
        let item = rig.table.get(&place).await.unwrap().unwrap();
        let forged = Item { json: item.json.replace(right, wrong), ..item.clone() };
        rig.table.put(&place, &forged, Expect::Anything).await.unwrap();
        let findings = rig.findings().await;
        assert!(findings.len() == 1 && findings[0].contains(finding), "{finding}: {findings:?}");
        rig.table.put(&place, &item, Expect::Anything).await.unwrap();
    }
}

#[tokio::test]
async fn an_order_passes_the_quote_cache() {
    let world = World::at("2026-10-19 10:00").await;
    world.join("me", "KEY", &[]).await;
    let quoted = async || world.call("get_quote", json!({"symbols": ["600036.SH"]})).await;
    let propose = async || world.call("place_paper_order", terms("buy 100 600036.SH")).await;
    world.upstream.close("600036.SH", "2026-10-19", 10.0);
    quoted().await;
    world.upstream.close("600036.SH", "2026-10-19", 10.5);
    assert_eq!(quoted().await["quotes"][0]["price"], 10.0);
    assert_eq!(propose().await["estimated_amount"], 1055.01);
    world.upstream.set(&[Source::Tencent, Source::Sina, Source::Eastmoney], Mood::Down);
    assert_eq!(propose().await["gate"][0]["reasons"][0]["check"], "data");
}

#[tokio::test]
async fn a_merger_of_units_holds_sales_back_until_it_is_booked() {
    let (rig, fund) = (Rig::new().await, symbol("510500.SH"));
    rig.show("510500.SH", "1", "1");
    rig.trade("buy 4000 510500.SH").await;
    rig.move_to("10-20 10:00");
    rig.show("510500.SH", "4", "4");
    let eve = Series::new(fund, vec![Bar::of_nav(date(2026, 10, 19), Price::ONE)]).unwrap();
    rig.outside.series.get().insert(fund, eve.clone().with_actions(Vec::new()));
    assert_refused(&rig.propose("sell 4000 510500.SH").await, "order_rejected", "份额折算");
    let effect = Effect::Payout { cash: dec!(0), new_shares: dec!(-0.75) };
    rig.outside
        .series
        .get()
        .insert(fund, eve.with_actions(vec![Action { ex_date: date(2026, 10, 20), effect }]));
    assert_refused(&rig.propose("sell 4000 510500.SH").await, "order_rejected", "持仓 1000");
    assert_eq!(rig.trade("sell 1000 510500.SH").await["amount"], 3995);
}

#[tokio::test]
async fn what_was_sold_out_on_an_earlier_day_needs_no_price() {
    let rig = Rig::new().await;
    rig.show("513100.SH", "1.500", "1.500");
    rig.show("510300.SH", "4.500", "4.500");
    rig.trade("buy 1000 513100.SH").await;
    rig.trade("sell 1000 513100.SH").await;
    rig.outside.screen.get().remove(&symbol("513100.SH"));
    assert_refused(&rig.propose("buy 100 510300.SH").await, "order_rejected", "513100.SH 无法估值");
    rig.move_to("10-20 10:00");
    assert_eq!(rig.trade("buy 100 510300.SH").await["status"], "filled");
}
