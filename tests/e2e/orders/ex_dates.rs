//! Orders and accounts around a split.

use panqian_books::orders::{Switch, Tier};
use panqian_domain::money::Price;
use panqian_domain::series::{Action, Bar, Effect, Series};
use panqian_domain::time::date;
use panqian_service::orders::LimitChange;
use serde_json::json;

use super::rig::{Rig, assert_refused, pick};
use crate::support::symbol;

/// Bought at 2.700 on 10-19, the day before it splits in two.
async fn holding(is_listed: bool) -> Rig {
    let (rig, etf) = (Rig::new().await, symbol("512480.SH"));
    let bars = vec![Bar::of_nav(date(2026, 10, 19), Price::parse("2.7").unwrap())];
    let effect = Effect::Payout { cash: 0.into(), new_shares: 1.into() };
    let split = is_listed.then_some(Action { ex_date: date(2026, 10, 20), effect });
    let series = Series::new(etf, bars).unwrap().with_actions(Vec::from_iter(split));
    rig.outside.series.get().insert(etf, series);
    rig.show("512480.SH", "2.700", "2.700");
    rig.trade("buy 1000 512480.SH").await;
    rig
}

#[tokio::test]
async fn before_the_open_the_reference_price_values_the_shares_and_bounds_an_order() {
    let rig = holding(true).await;
    rig.move_to("10-20 09:00");
    let held = pick(&rig.account().await["holdings"][0], ["shares", "price", "value"]);
    assert_eq!(held, json!([2000, 1.35, 2700]));
    assert_refused(
        &rig.propose("buy 100 512480.SH 2.700").await,
        "order_rejected",
        "1.215 至 1.485",
    );
    assert_eq!(rig.propose("buy 100 512480.SH 1.350").await["status"], "pending_approval");
}

#[tokio::test]
async fn an_account_is_not_flat_while_new_shares_are_on_their_way() {
    let rig = holding(false).await;
    rig.move_to("10-20 10:00");
    rig.show("512480.SH", "1.350", "1.350");
    assert!(rig.throw(Switch::Flatten).await.left[0].why.contains("新增的股份"));
}

#[tokio::test]
async fn the_live_account_is_marked_until_the_ledger_has_the_split() {
    let rig = Rig::new().await;
    rig.keep_a_ledger().await;
    let cap = LimitChange { order_max: Some(10_000.into()), ..LimitChange::default() };
    rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Live, cap).await.unwrap();
    for (reference, is_marked) in [("4.500", false), ("2.250", true)] {
        rig.show("510300.SH", reference, reference);
        let account = rig.call("get_live_account", json!({})).await;
        assert_eq!(account["balances"][0]["provisional"], is_marked);
    }
}
