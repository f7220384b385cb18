//! A strategy on paper, beside its backtest.

use std::sync::Arc;

use panqian_adapters::local::{Archive, Embedded, Sample};
use panqian_books::orders::{Order, OrderStatus, Switch, Tier};
use panqian_domain::calendar::{Calendar, days_after};
use panqian_domain::quote::Source;
use panqian_domain::rules::Costs;
use panqian_domain::time::{Date, Moment, date, time};
use panqian_quant::backtest::{
    Backtest, Experiment, InstrumentHistory, Period, Rules, Sizing, Strategy, TradingPlan,
};
use panqian_service::orders::LimitChange;

use super::rig::Rig;
use crate::support::{at, symbol};

const FIRST_CLOSE: Date = date(2026, 10, 19);

fn strategy(codes: &[&str], plan: TradingPlan) -> Strategy {
    let symbols = codes.iter().map(|code| symbol(code)).collect();
    Strategy { symbols, plan, costs: Costs { commission: None, slippage_bps: 10 } }
}

fn crossing() -> TradingPlan {
    let (entry, exit) = ("C>MA(C,3)".into(), Some("C<MA(C,3)".into()));
    TradingPlan::Rules(Rules { entry, exit, stop_loss_pct: Some(2.0), ..Rules::default() })
}

async fn started(strategy: &Strategy, unasked: bool) -> Rig {
    let table = Arc::new(Embedded::in_memory().unwrap().table());
    let rig = Rig::over(table, Some(Sample::default().into_market())).await;
    rig.move_to("10-20 07:00");
    let name = "trial".parse().unwrap();
    rig.app
        .orders
        .start_strategy(&rig.me, &rig.me.user, &name, strategy, 40_000.into(), unasked)
        .await
        .unwrap();
    rig
}

async fn orders(rig: &Rig) -> Vec<Order> {
    rig.app.orders.orders(&rig.me.user, 1_000).await.unwrap().into_iter().rev().collect()
}

async fn check(strategy: Strategy, last: Date) {
    let rig = started(&strategy, true).await;
    let open =
        if strategy.symbols[0].is_on_exchange() { time(9, 30, 0, 0) } else { time(8, 0, 0, 0) };
    for day in days_after(FIRST_CLOSE).take_while(|&day| day <= last) {
        *rig.now.get() = Moment::at(day, open);
        futures::join!(rig.tick(), rig.tick());
    }
    let on_paper = orders(&rig).await.into_iter().map(|order| {
        assert_eq!(
            (order.status, order.source.kind()),
            (OrderStatus::Filled, "strategy"),
            "{order}"
        );
        let fill = order.fill.unwrap();
        (order.day, order.terms.symbol, fill.side, fill.shares, fill.price)
    });

    let feed = |&symbol| {
        let series = Sample::default().stored(symbol, at("2026-12-31 20:00")).unwrap().series;
        InstrumentHistory { series, name: String::new(), source: Source::Sample }
    };
    let feeds: Vec<_> = strategy.symbols.iter().map(feed).collect();
    let experiment = Experiment {
        strategy,
        cash: 40_000.into(),
        from: Some(FIRST_CLOSE),
        to: Some(last),
        sweep: Vec::new(),
    };
    let backtest = Backtest::new(experiment, &feeds, &Calendar::default()).unwrap();
    let report = backtest.report(backtest.run(&|_, _| Ok(())).unwrap(), None).unwrap();
    let tested: Vec<_> =
        report.trades.iter().map(|it| (it.date, it.symbol, it.side, it.shares, it.price)).collect();
    assert!(tested.len() >= 4, "{tested:?}");
    assert_eq!(on_paper.collect::<Vec<_>>(), tested);
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn day_by_day_on_paper_it_makes_the_trades_of_its_backtest() {
    let last = date(2026, 11, 13);
    check(strategy(&["600036.SH", "510300.SH"], crossing()), last).await;
    check(strategy(&["BTC-USDT"], crossing()), last).await;
    check(
        strategy(&["510300.SH"], TradingPlan::Dca { amount: 5_000.into(), every: Period::Week }),
        last,
    )
    .await;
}

#[tokio::test]
async fn its_orders_need_approval_pass_the_gate_and_stop_at_a_halt() {
    let rig = started(&strategy(&["510300.SH"], TradingPlan::Hold), false).await;
    let open = async |day: &str| {
        rig.move_to(&format!("10-{day} 09:30"));
        rig.tick().await;
        Vec::from_iter(orders(&rig).await.iter().map(|order| order.status))
    };
    let limit = async |most: i64| {
        let change = LimitChange { order_max: Some(most.into()), ..Default::default() };
        rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Paper, change).await.unwrap();
    };
    rig.throw(Switch::Halt).await;
    assert_eq!(open("20").await, []);
    assert!(rig.app.orders.strategies(&rig.me.user).await.unwrap()[0].note.contains("已暂停"));
    rig.throw(Switch::Resume).await;
    limit(1_000).await;
    assert_eq!(open("21").await, [OrderStatus::Rejected]);
    limit(50_000).await;
    assert_eq!(open("22").await, [OrderStatus::Rejected, OrderStatus::PendingApproval]);
    assert!(rig.messages().await[0].contains("策略 trial"));
    rig.app.orders.approve(&rig.me, &orders(&rig).await[1].id).await.unwrap();
    assert_eq!(
        open("23").await,
        [OrderStatus::Rejected, OrderStatus::Filled],
        "it holds what it bought"
    );

    rig.throw(Switch::Flatten).await;
    assert_eq!(
        open("26").await[2..],
        [OrderStatus::Filled, OrderStatus::PendingApproval],
        "and knows when that is gone"
    );
    rig.app.orders.stop_strategy(&rig.me, &rig.me.user, &"trial".parse().unwrap()).await.unwrap();
    assert_eq!(open("27").await[3..], [OrderStatus::Cancelled]);
}

#[tokio::test]
async fn a_sale_past_the_order_limit_goes_in_parts() {
    let restless = Rules { entry: "1".into(), exit: Some("1".into()), ..Rules::default() };
    let rig = started(&strategy(&["510300.SH"], TradingPlan::Rules(restless)), true).await;
    for (day, most) in [(20, 50_000), (21, 15_000)] {
        let change = LimitChange { order_max: Some(most.into()), ..Default::default() };
        rig.app.orders.set_limits(&rig.me, &rig.me.user, Tier::Paper, change).await.unwrap();
        rig.move_to(&format!("10-{day} 09:30"));
        rig.tick().await;
    }
    assert_eq!(
        Vec::from_iter(orders(&rig).await.iter().map(|it| it.status)),
        [OrderStatus::Filled; 4]
    );
    assert_eq!(rig.account().await["holding_count"], 0);
}

#[tokio::test]
async fn a_purchase_counts_on_the_sale_that_waits_before_it() {
    let (entry, exit) = ("C>0".into(), Some("C>0".into()));
    let all_in = Rules { entry, exit, sizing: Sizing::Percent(100.0), ..Rules::default() };
    let rig =
        started(&strategy(&["510300.SH", "159915.SZ"], TradingPlan::Rules(all_in)), false).await;
    let open = async |day: &str| {
        rig.move_to(&format!("10-{day} 09:30"));
        rig.tick().await;
        let is_pending = |order: &Order| order.status == OrderStatus::PendingApproval;
        Vec::from_iter(orders(&rig).await.into_iter().filter(is_pending))
    };
    rig.app.orders.approve(&rig.me, &open("20").await[0].id).await.unwrap();
    let [sale, purchase] = &open("21").await[..] else { panic!("a sale and a purchase") };
    assert!(purchase.estimate.unwrap().gross > 38_000.into());
    let too_soon = rig.app.orders.approve(&rig.me, &purchase.id).await.unwrap_err();
    assert!(too_soon.message.contains(&sale.id.to_string()), "{too_soon}");
    rig.app.orders.reject(&rig.me, &sale.id).await.unwrap();
    let unpaid = rig.app.orders.approve(&rig.me, &purchase.id).await.unwrap_err();
    assert!(unpaid.message.contains("资金不足"), "{unpaid}");
    for order in &open("22").await[..2] {
        assert_eq!(
            rig.app.orders.approve(&rig.me, &order.id).await.unwrap().status,
            OrderStatus::Filled
        );
    }
}

#[tokio::test]
async fn a_strategy_whose_purchases_the_gate_would_refuse_is_told_so() {
    let rig = Rig::new().await;
    let dca = TradingPlan::Dca { amount: 3_000.into(), every: Period::Month };
    for (plan, is_told) in [(TradingPlan::Hold, true), (dca, false)] {
        let (name, strategy) = ("big".parse().unwrap(), strategy(&["510300.SH"], plan));
        let said = rig.app.orders.start_strategy(
            &rig.me,
            &rig.me.user,
            &name,
            &strategy,
            600_000.into(),
            true,
        );
        assert_eq!(said.await.unwrap().contains("会被风控拒绝"), is_told);
        rig.app.orders.stop_strategy(&rig.me, &rig.me.user, &name).await.unwrap();
    }
}
