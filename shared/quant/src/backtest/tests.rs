use panqian_domain::amount::Shares;
use panqian_domain::fixtures::{payout, price, seeded, symbol};
use panqian_domain::limits::{PriceLimits, widest_limits};
use panqian_domain::quote::Source;
use panqian_domain::refusal::Code;
use panqian_domain::rules::{
    BuyingPower, Commission, Costs, FillRequest, Rulebook, Side, TradingSession, entitlement,
};
use panqian_domain::series::{Bar, Series};
use panqian_domain::time::date;
use proptest::prelude::{Just, ProptestConfig, prop, prop_assert, prop_assert_eq, proptest};
use proptest::strategy::Strategy as Generator;
use rust_decimal::Decimal;

use super::*;

const FREE: Costs = Costs {
    commission: Some(Commission { rate: Decimal::ZERO, minimum: Decimal::ZERO }),
    slippage_bps: 0,
};

/// One `open/close`, or one price, for each trading day from `first`. A `-` is a suspension.
fn feed_from(first: Date, code: &str, days: &str) -> InstrumentHistory {
    let dates = std::iter::successors(Some(first), |&day| Calendar::default().next(day));
    let bar = |(date, day): (Date, &str)| {
        let (open, close) = day.split_once('/').unwrap_or((day, day));
        let (open, close) = (price(open), price(close));
        Bar { open, high: open.max(close), low: open.min(close), ..Bar::of_nav(date, close) }
    };
    let bars = dates.zip(days.split_whitespace()).filter(|&(_, day)| day != "-").map(bar);
    let series = Series::new(symbol(code), bars.collect()).unwrap().with_actions(Vec::new());
    InstrumentHistory { series, name: "示例".to_owned(), source: Source::Folder }
}

fn history(code: &str, days: &str) -> InstrumentHistory {
    feed_from(date(2026, 10, 8), code, days)
}

fn rules(entry: &str, exit: &str) -> Rules {
    let exit = Some(exit.to_owned()).filter(|exit| !exit.is_empty());
    Rules { entry: entry.to_owned(), exit, ..Rules::default() }
}

fn experiment(plan: TradingPlan, cash: i64, histories: &[InstrumentHistory]) -> Experiment {
    let symbols = histories.iter().map(|history| history.series.symbol()).collect();
    let strategy = Strategy { symbols, plan, costs: Costs::default() };
    Experiment { strategy, cash: cash.into(), from: None, to: None, sweep: Vec::new() }
}

fn run(experiment: Experiment, histories: &[InstrumentHistory]) -> Result<BacktestReport> {
    experiment.check()?;
    let test = Backtest::new(experiment, histories, &Calendar::default())?;
    test.report(test.run(&|_, _| Ok(()))?, None)
}

fn without_commission(
    plan: TradingPlan,
    cash: i64,
    histories: &[InstrumentHistory],
) -> BacktestReport {
    let mut experiment = experiment(plan, cash, histories);
    experiment.strategy.costs = FREE;
    run(experiment, histories).unwrap()
}

/// Each trade and miss, by date: `10-13 买入 100 4.48` or `10-13 涨停，买不到`.
fn story(report: &BacktestReport) -> String {
    let trades = report.trades.iter();
    let trades = trades.map(|it| (it.date, format!("{} {} {}", it.side, it.shares, it.price)));
    let mut all: Vec<_> =
        trades.chain(report.unfilled.iter().map(|it| (it.date, it.why.clone()))).collect();
    all.sort_by_key(|&(day, _)| day);
    let lines = all.iter().map(|(day, what)| format!("{} {what}", day.strftime("%m-%d")));
    lines.collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(rules: Rules, history: InstrumentHistory, expected: &str) -> BacktestReport {
    let rules = Rules { sizing: Sizing::Shares(100.into()), ..rules };
    let report = without_commission(TradingPlan::Rules(rules), 20_000, &[history]);
    assert_eq!(story(&report), expected);
    report
}

#[test]
fn a_week_of_an_etf_worked_by_hand() {
    let days = "4.4 4.4/4.38 4.39/4.45 4.48/4.56 4.57/4.6 4.59/4.52 4.49/4.5";
    let histories = [history("510300.SH", days)];
    let plan = TradingPlan::Rules(rules("C>MA(C,3)", "C<=MA(C,3)"));
    let report = run(experiment(plan, 50_000, &histories), &histories).unwrap();
    assert_eq!(story(&report), "10-13 买入 11100 4.48; 10-16 卖出 11100 4.49");
    assert_eq!(
        report.trades.iter().map(|it| f64::from(it.fees)).collect::<Vec<_>>(),
        [12.43, 12.46]
    );
    let figures = report.summary.figures().map(|(_, figure)| figure);
    assert_eq!(figures[1..5], ["50,086.11", "+0.17%", "—", "2.40%"]);
}

#[test]
fn the_open_alone_decides_whether_a_limit_blocks() {
    let once = || rules("BARSCOUNT(C)=1", "");
    check(once(), history("600000.SH", "10 11 11"), "10-09 涨停，买不到");
    check(once(), history("600000.SH", "10 10.1/11"), "10-09 买入 100 10.1");
    check(once(), history("600000.SH", "10 11/10.4"), "10-09 涨停，买不到");
    check(once(), history("300001.SZ", "10 11"), "10-09 买入 100 11");
}

#[test]
fn a_past_day_has_the_limit_of_its_own_date_and_status() {
    let check = |first, name: &str, days, expected| {
        let history =
            InstrumentHistory { name: name.to_owned(), ..feed_from(first, "600000.SH", days) };
        check(rules("1", ""), history, expected);
    };
    check(date(2026, 7, 2), "ST示例", "10 10.5/10.2", "07-03 涨停，买不到");
    check(date(2026, 7, 3), "ST示例", "10 10.5/10.2", "07-06 买入 100 10.5");
    check(date(2026, 7, 2), "ST示例", "10 10.7", "07-03 买入 100 10.7");
    check(date(2026, 7, 2), "示例", "10 10.5/10.2", "07-03 买入 100 10.5");
    check(date(2026, 7, 2), "示例", "10 10.5", "07-03 涨停，买不到");
}

#[test]
fn nothing_is_sold_on_the_day_of_purchase() {
    let stop = Rules { stop_loss_pct: Some(5.0), ..rules("C=10", "") };
    let report =
        check(stop, history("600000.SH", "10 10/9.5 9.2"), "10-09 买入 100 10; 10-12 卖出 100 9.2");
    assert_eq!(report.trades[1].reason, TradeReason::StopLoss);
    let restless = "10-09 买入 100 10; 10-12 卖出 100 10; 10-13 买入 100 10";
    check(rules("1", "1"), history("600000.SH", "10 10 10 10"), restless);
}

#[test]
fn a_blocked_sale_is_tried_again_and_a_blocked_purchase_is_not() {
    let rules = || rules("C=10", "C=9.9");
    let blocked = "10-09 买入 100 10; 10-12 跌停，卖不出; 10-13 停牌，无法成交; 10-15 卖出 100 8.5";
    check(rules(), history("600000.SH", "10 10/9.9 8.91 - - 8.5"), blocked);
    check(rules(), history("600000.SH", "10 - 10.1 10.2"), "10-09 停牌，无法成交");
}

#[test]
fn a_halt_makes_no_drawdown() {
    let halted = format!("100 100 110 120 130 140 150 {}", "- ".repeat(20));
    let histories = [history("510300.SH", &format!("{halted} 150"))];
    let report = without_commission(TradingPlan::Hold, 10_000, &histories);
    assert_eq!(report.curve[6..].iter().map(|day| day.equity).collect::<Vec<_>>(), [15_000.0; 22]);
    assert_eq!((report.summary.metrics.drawdown, report.trades.len()), (None, 1));

    let histories = [history("510300.SH", &halted), history("510500.SH", &"500 ".repeat(27))];
    let report = without_commission(TradingPlan::Hold, 20_000, &histories);
    assert_eq!(
        (report.holdings[0].value, report.holdings[0].as_of),
        (15_000.into(), date(2026, 10, 16))
    );
    assert!(report.summary.warnings.concat().contains("510300.SH（2026-10-16）"));
}

#[test]
fn an_ex_date_is_no_loss_and_trips_no_stop() {
    let mut history = history("510300.SH", "20 20 9 9");
    history.series = payout(history.series, 2, "2", "1");
    let wary = Rules { stop_loss_pct: Some(1.0), ..rules("1", "C<REF(C,1)") };
    let report = check(wary, history, "10-09 买入 100 20");
    assert!(report.curve.iter().all(|day| day.equity == 20_000.0));
    assert_eq!((report.holdings[0].shares, report.summary.dividends), (200.into(), 200.into()));
}

#[test]
fn an_unrecorded_split_is_refused_with_a_way_round() {
    let histories = [history("510300.SH", "2 2 1 1 1")];
    let whole = experiment(TradingPlan::Hold, 1_000, &histories);
    let refusal = run(whole.clone(), &histories).unwrap_err();
    assert!(refusal.code == Code::SuspectData && refusal.message.contains("2026-10-13 或之后"));
    let later = run(Experiment { from: Some(date(2026, 10, 13)), ..whole }, &histories).unwrap();
    assert_eq!(story(&later), "10-14 买入 900 1");
}

#[test]
fn a_money_fund_is_refused_and_not_shown_as_earning_nothing() {
    let histories = [history("511990.SH", "100 100 100")];
    assert_eq!(
        run(experiment(TradingPlan::Hold, 20_000, &histories), &histories).unwrap_err().code,
        Code::CashLike
    );
}

#[test]
fn the_market_is_compared_over_the_same_days_or_not_at_all() {
    let histories = [history("510300.SH", "4 4 4")];
    let test = Backtest::new(
        experiment(TradingPlan::Hold, 1_000, &histories),
        &histories,
        &Calendar::default(),
    )
    .unwrap();
    let market = |days| {
        let (index, outcome) =
            (history("000300.SH", days).series, test.run(&|_, _| Ok(())).unwrap());
        let report = test.report(outcome, Some(("大盘", &index))).unwrap();
        report.summary.benchmarks.get(1).map(Benchmark::to_string)
    };
    assert_eq!(market("100 95 102 110").unwrap(), "同期大盘：+2.00%，最大回撤 5.00%");
    assert_eq!(market("100 95"), None);
}

#[test]
fn stamp_duty_halves_on_its_day() {
    let fees_of_sale = |first| {
        let histories = [feed_from(first, "600519.SH", "1000 1000 1000")];
        let plan = TradingPlan::Rules(rules("1", "1"));
        run(experiment(plan, 101_000, &histories), &histories).unwrap().trades[1].fees
    };
    assert_eq!([23, 24].map(|day| fees_of_sale(date(2023, 8, day))), [126.into(), 76.into()]);
}

#[test]
fn coins_trade_in_fractions_on_every_day() {
    let bars = [3, 4].map(|day| Bar::of_nav(date(2026, 10, day), price("50000")));
    let series = Series::new(symbol("BTC-USDT"), bars.into()).unwrap();
    let histories = [InstrumentHistory { series, name: String::new(), source: Source::Okx }];
    let report = run(experiment(TradingPlan::Hold, 1_001, &histories), &histories).unwrap();
    assert_eq!(story(&report), "10-04 买入 0.02 50000");
}

#[test]
fn instalments_are_measured_on_what_was_paid_in() {
    let histories = [history("510300.SH", "5 5 5 4.6 4.2 4 4 4 4 4.4")];
    let report = without_commission(
        TradingPlan::Dca { amount: 1_000.into(), every: Period::Week },
        99_999,
        &histories,
    );
    assert_eq!(story(&report), "10-09 买入 200 5; 10-13 买入 200 4.6; 10-20 买入 200 4");
    assert_eq!((report.summary.paid_in, report.summary.final_equity), (2_720.into(), 2_640.into()));
    assert_eq!(report.summary.figures()[4].1, "20.00%");
}

#[test]
fn instalments_that_buy_no_lot_are_pointed_out() {
    let histories = [history("600000.SH", "10 10 10 10.9 11 11 11 11 11")];
    let plan = TradingPlan::Dca { amount: 1_050.into(), every: Period::Week };
    let warnings = without_commission(plan, 99_999, &histories).summary.warnings;
    assert!(warnings.iter().any(|it| it.starts_with("2 次买入")), "{warnings:?}");
}

#[test]
fn the_benchmark_holds_from_the_start_though_the_cash_buys_no_lot_then() {
    let histories = [history("600000.SH", "11 11 10 9.5 9.9")];
    let benchmarks = without_commission(TradingPlan::Hold, 1_000, &histories).summary.benchmarks;
    assert_eq!(benchmarks[0].return_pct.to_string(), "-10.00%");
}

#[test]
fn a_percentage_is_of_equity_on_the_day_of_a_split_too() {
    let history = history("510300.SH", "2 1 1");
    let histories = [InstrumentHistory { series: payout(history.series, 1, "0", "1"), ..history }];
    let plan = TradingPlan::Rules(Rules { sizing: Sizing::Percent(50.0), ..rules("C>0", "") });
    assert_eq!(story(&without_commission(plan, 10_000, &histories)), "10-09 买入 5000 1");
}

#[test]
fn weights_that_read_as_a_ratio_are_refused_and_idle_cash_is_pointed_out() {
    let histories = [history("510300.SH", "1 1"), history("159915.SZ", "1 1")];
    let warnings = |weights: [f64; 2]| {
        let plan = TradingPlan::Rebalance { weights: weights.into(), every: Period::Week };
        run(experiment(plan, 12_000, &histories), &histories).map(|it| it.summary.warnings.concat())
    };
    assert!(warnings([6.0, 4.0]).is_err());
    assert!(warnings([30.0, 20.0]).unwrap().contains("权重合计 50%"));
    assert!(warnings([60.0, 40.0]).unwrap().contains("没有分红送转记录"));
}

#[test]
fn rebalancing_sells_first_to_pay_for_its_purchases() {
    let histories = [history("510300.SH", "1 1 1 1"), history("159915.SZ", "1 1 1.1/1.2 1.2")];
    let plan = TradingPlan::Rebalance { weights: vec![50.0, 50.0], every: Period::Week };
    let expected = "10-09 买入 6000 1; 10-09 买入 6000 1; 10-13 卖出 500 1.2; 10-13 买入 600 1";
    assert_eq!(story(&without_commission(plan, 12_000, &histories)), expected);
}

#[test]
fn a_sweep_chooses_without_the_days_that_judge_it() {
    // Holding from the first close wins the first seven days, and loses the last three.
    let histories = [history("510300.SH", "1 1 1.05 1.1 1.15 1.2 1.25 1.15 1.05 0.95")];
    let mut experiment =
        experiment(TradingPlan::Rules(rules("BARSCOUNT(C)=N", "")), 1_000, &histories);
    (experiment.sweep, experiment.strategy.costs) = (vec!["n=1..10".parse().unwrap()], FREE);
    let report = run(experiment, &histories).unwrap();
    let sweep = report.summary.sweep.unwrap();
    assert_eq!(sweep.best[0].cells(), ["N=1", "+25.00%", "-24.00%", "950.00"]);
    assert_eq!((sweep.runs, sweep.out_of_sample_rank, report.summary.bars), (10, 9, 100));
    assert_eq!(sweep.neighbours[0].cells()[0], "N=2");
    assert_eq!(report.strategy.rules().unwrap().parameters["N"], 1.0);
}

#[test]
fn what_cannot_run_is_refused_before_any_bars() {
    let check = |entry, axes: &str, expected: &str| {
        let mut experiment =
            experiment(TradingPlan::Rules(rules(entry, "")), 1, &[history("510300.SH", "1")]);
        let checked = axes.split(' ').map(str::parse).collect::<Result<_>>().and_then(|axes| {
            experiment.sweep = axes;
            experiment.check()
        });
        assert!(checked.as_ref().unwrap_err().message.contains(expected), "{checked:?}");
    };
    check("C>MA(C,N)", "N=0..5", "周期应为");
    check("C>MA(C,N)", "N=1..5 M=1..2", "没有用到参数 M");
    check("C>MA(C,N)", "N=1..5 N=7", "只能给一次");
    check("C>N*M", "N=1..1000 M=1..1000", "不能超过 100000");
    for axis in ["N=5..1", "N=1..5:0", "N=1..5:-1", "L=1..5", "N", "N=1..1e99"] {
        check("C>N", axis, "无法识别");
    }
}

/// Random days around 10 yuan, with limit opens, suspensions and one ex-date.
fn any_feed(code: &'static str) -> impl Generator<Value = InstrumentHistory> {
    let day = (prop::sample::select(&[-10, -3, -1, 0, 0, 1, 3, 10, 99]), -4..=4i64);
    (prop::collection::vec(day, 40), 1..20usize).prop_map(move |(moves, ex_at)| {
        let (mut close, mut days, mut bars) = (1000, vec!["10".to_owned()], 1);
        for (gap, change) in moves {
            if gap == 99 {
                days.push("-".to_owned());
                continue;
            }
            let reference = if bars == ex_at { ((close - 20) * 2 + 1) / 3 } else { close };
            let moved = |percent: i64| (reference * (100 + percent) + 50) / 100;
            (close, bars) = (moved(change), bars + 1);
            days.push(format!("{}/{}", Decimal::new(moved(gap), 2), Decimal::new(close, 2)));
        }
        let history = history(code, &days.join(" "));
        InstrumentHistory { series: payout(history.series, ex_at, "0.2", "0.5"), ..history }
    })
}

fn any_case() -> impl Generator<Value = (Experiment, [InstrumentHistory; 2])> {
    let sized = |sizing| {
        let stops = Rules { stop_loss_pct: Some(4.0), take_profit_pct: Some(6.0), ..rules("", "") };
        let Rules { entry, exit, .. } = rules("C>MA(C,3) AND C<11", "CROSS(EMA(C,4),C)");
        TradingPlan::Rules(Rules { entry, exit, sizing, ..stops })
    };
    let plans = vec![
        sized(Sizing::Equal),
        sized(Sizing::Percent(70.0)),
        sized(Sizing::Amount(30_000.into())),
        TradingPlan::Hold,
        TradingPlan::Dca { amount: 9_000.into(), every: Period::Week },
        TradingPlan::Rebalance { weights: vec![30.0, 70.0], every: Period::Week },
    ];
    let histories = [any_feed("600000.SH").boxed(), any_feed("000001.SZ").boxed()];
    (prop::sample::select(plans), histories, 0..30u16).prop_flat_map(
        |(plan, histories, slippage_bps)| {
            let mut experiment = experiment(plan, 50_000, &histories);
            experiment.strategy.costs.slippage_bps = slippage_bps;
            Just((experiment, histories))
        },
    )
}

#[test]
fn cash_is_conserved_and_never_overdrawn() {
    proptest!(seeded(), |((experiment, histories) in any_case())| {
        let BacktestReport { summary, trades, holdings, curve, .. } = run(experiment, &histories).unwrap();
        let flow = |trade: &Trade| match trade.side {
            Side::Buy => -trade.shares.at(trade.price) - trade.fees,
            Side::Sell => trade.shares.at(trade.price) - trade.fees,
        };
        let cash = summary.paid_in + summary.dividends + trades.iter().map(flow).sum();
        prop_assert!(cash >= Money::ZERO);
        prop_assert_eq!(cash + holdings.iter().map(|held| held.value).sum(), summary.final_equity);
        prop_assert_eq!(curve[curve.len() - 1].equity, f64::from(summary.final_equity));
    });
}

#[test]
fn changing_later_bars_never_changes_an_earlier_trade() {
    proptest!(seeded(), |((experiment, histories) in any_case(), cut in 5..25usize)| {
        let cut = histories[0].series.bars()[cut].date;
        let frozen = histories.clone().map(|history| {
            let past = history.series.through(cut).unwrap();
            let flat = |bar: &Bar| if bar.date <= cut { *bar } else { Bar::of_nav(bar.date, past.last().close) };
            let actions = past.actions().unwrap().iter().filter(|action| action.ex_date <= cut);
            let series = Series::new(past.symbol(), history.series.bars().iter().map(flat).collect());
            InstrumentHistory { series: series.unwrap().with_actions(actions.copied().collect()), ..history }
        });
        let early = |histories: &[InstrumentHistory]| {
            let BacktestReport { mut trades, mut curve, .. } = run(experiment.clone(), histories).unwrap();
            trades.retain(|trade| trade.date <= cut);
            curve.retain(|point| point.date <= cut);
            (trades, curve)
        };
        prop_assert_eq!(early(&histories), early(&frozen));
    });
}

/// An account that knows only the public rules, and asks the strategy once a day.
fn trade_on_paper(
    experiment: &Experiment,
    histories: &[InstrumentHistory],
    days: &[Date],
) -> Vec<(Date, Shares, Money)> {
    let strategy = &experiment.strategy;
    let (mut cash, mut positions, mut fills) =
        (experiment.cash, [None::<StrategyPosition>; 2], Vec::new());
    for (&day, &next) in days.iter().zip(&days[1..]) {
        let reference = |InstrumentHistory { series, .. }: &InstrumentHistory| {
            series.reference(series.bars().iter().position(|bar| bar.date == next)?)
        };
        let references = &Vec::from_iter(histories.iter().map(reference));
        let standing =
            StrategyAccount { since: days[0], day, cash, positions: &positions, references };
        let orders = next_orders(strategy, histories, standing).unwrap();
        for (InstrumentHistory { series, .. }, position) in histories.iter().zip(&mut positions) {
            let action = series.actions().unwrap().iter().find(|action| action.ex_date == next);
            if let Some((position, action)) = position.as_mut().zip(action) {
                let close = series.through(day).unwrap().last().close;
                let due = entitlement(position.shares, close, action.effect).unwrap();
                (position.shares, cash) = (due.shares, cash + due.cash);
            }
        }
        for order in orders {
            let index = strategy.symbols.iter().position(|&it| it == order.symbol).unwrap();
            let (series, position) = (&histories[index].series, &mut positions[index]);
            let bar = series.bars().iter().position(|bar| bar.date == next);
            let limits: Option<PriceLimits> =
                bar.and_then(|bar| widest_limits(order.symbol, next, series.reference(bar)?));
            let open =
                TradingSession { day: next, price: bar.map(|bar| series.bars()[bar].open), limits };
            let held = position.map_or(Shares::ZERO, |position| position.shares);
            let buying_power = BuyingPower { cash, held, ..BuyingPower::default() };
            let book = Rulebook::new(order.symbol, "", strategy.costs).unwrap();
            let shares = order.shares(&book, open, buying_power);
            let Ok(fill) = book.fill(
                FillRequest { side: order.side, shares, limit: None },
                open,
                buying_power,
            ) else {
                continue;
            };
            let opened = position.unwrap_or(StrategyPosition {
                shares,
                opened_on: next,
                opened_at: fill.price,
            });
            let left = if order.side == Side::Buy { held + shares } else { held - shares };
            *position = left.is_positive().then_some(StrategyPosition { shares: left, ..opened });
            cash += fill.cash();
            fills.push((next, shares, fill.gross));
        }
    }
    fills
}

#[test]
fn asking_day_by_day_makes_the_trades_of_the_backtest() {
    proptest!(ProptestConfig { cases: 60, ..seeded() }, |((experiment, histories) in any_case())| {
        let report = run(experiment.clone(), &histories).unwrap();
        let days: Vec<_> = report.curve.iter().map(|point| point.date).collect();
        let trades = report.trades.iter().map(|it| (it.date, it.shares, it.shares.at(it.price)));
        prop_assert_eq!(trade_on_paper(&experiment, &histories, &days), trades.collect::<Vec<_>>());
    });
}
