//! Laws of the books and of scenarios, on generated histories.

use std::collections::{BTreeMap, HashMap};

use panqian_domain::amount::{Money, Shares, Weight};
use panqian_domain::calendar::Calendar;
use panqian_domain::fixtures::{moment, seeded, series, symbol};
use panqian_domain::rules::{Lot, Side};
use panqian_domain::time::{add_days, date};
use proptest::prelude::*;
use rust_decimal::Decimal;

use super::scenario::{Basis, FeeRates, Hypothesis};
use super::{
    HoldingPrices, Ledger, LedgerAccount, Listing, Operation, PortfolioReport, Producer, Replay,
    Statement, StatementEntry, Trades,
};

const CODES: [&str; 5] = ["600036.SH", "688981.SH", "510300.SH", "900001.OF", "900004.OF"];
const CLOSES: [f64; 5] = [42.0, 95.2, 4.5, 12.0, 1.1];

/// A deposit, then purchases and sales that never sell more than is held.
fn any_trades() -> impl Strategy<Value = Trades> {
    let trade = (0..CODES.len(), any::<bool>(), 1..3_000_i64, 100..9_000_i64);
    prop::collection::vec(trade, 1..40).prop_map(|drawn| {
        let entry = |day, operation, security, shares, cash| StatementEntry {
            date: add_days(date(2026, 1, 5), day),
            time: None,
            operation,
            security,
            shares,
            cash,
            left: None,
            term: None,
        };
        let mut entries = vec![entry(0, Operation::Deposit, None, Shares::ZERO, 12_000_000.into())];
        let mut held = [0; CODES.len()];
        for (day, (at, sells, count, fen)) in (1..).zip(drawn) {
            let (operation, count) = match sells && held[at] > 0 {
                true => (Operation::Sell, count.min(held[at])),
                false => (Operation::Buy, count),
            };
            held[at] += count * i64::from(operation.share_sign());
            let cash = Money::new(Decimal::new(count * fen * i64::from(operation.cash_sign()), 2));
            entries.push(entry(
                day / 3,
                operation,
                Some(symbol(CODES[at]).into()),
                count.into(),
                cash,
            ));
        }
        Trades { entries, ..Trades::default() }
    })
}

fn report_of(statements: &[Statement]) -> PortfolioReport {
    let listing = |(code, close)| {
        let prices = HoldingPrices::Daily(series(code, &[close; 6]));
        (
            symbol(code),
            Listing { name: String::new(), prices, source: String::new(), disclosure: None },
        )
    };
    let market: HashMap<_, _> = CODES.into_iter().zip(CLOSES).map(listing).collect();
    let strategy = super::AllocationStrategy {
        strategy_id: "s".into(),
        ranges: Vec::new(),
        cash_reserve: Money::ZERO,
    };
    let accounts = [LedgerAccount::new("a", statements)];
    let producer = Producer {
        ledger: &Ledger { strategy: Some(strategy), ..Ledger::default() },
        replay: &Replay::until(&accounts, date(2026, 10, 16)),
        calendar: &Calendar::default(),
        now: moment("2026-10-16 23:00"),
        previous: None,
        trusts_past: false,
    };
    producer.report(&market)
}

#[test]
fn weights_sum_to_one_and_gains_to_what_was_made() {
    proptest!(seeded(), |(trades in any_trades())| {
        let report = report_of(&[Statement::Trades(trades)]);
        let weights: Weight = report.groups().iter().map(|group| group.weight).sum();
        prop_assert!((weights - Weight::ONE).abs().decimal() <= Decimal::new(3, 6));
        prop_assert_eq!(report.groups().iter().map(|group| group.value).sum::<Money>(), report.total());
        let gains: Money = report.holdings.iter().map(|it| it.gain().unwrap().total).sum();
        prop_assert_eq!(gains + report.closed_gain, report.total() - 12_000_000.into());
    });
}

#[test]
fn statements_that_overlap_count_each_row_once() {
    proptest!(seeded(), |(whole in any_trades(), until in 0..14_i64, from in 0..14_i64)| {
        let part = |days: std::ops::RangeInclusive<i64>| {
            let day = |offset: &i64| add_days(date(2026, 1, 5), *offset);
            let days = day(days.start())..=day(days.end());
            let entries = whole.entries.iter().filter(|it| days.contains(&it.date)).cloned().collect();
            Statement::Trades(Trades { entries, ..Trades::default() })
        };
        let in_parts = report_of(&[part(from.min(until)..=99), part(0..=until), part(0..=until)]);
        prop_assert_eq!(in_parts, report_of(&[Statement::Trades(whole)]));
    });
}

#[test]
fn a_scenario_loses_only_its_fees_and_keeps_to_lots() {
    proptest!(seeded(), |(trades in any_trades(), parts in prop::array::uniform5(0..20_i64))| {
        let report = report_of(&[Statement::Trades(trades)]);
        let percent = |part: i64| Weight::of_percent(part.into());
        let codes = report.holdings.iter().map(|holding| holding.symbol.to_string());
        let mut targets: BTreeMap<_, _> = codes.zip(parts.map(percent)).collect();
        targets.insert("cash".into(), Weight::ONE - targets.values().copied().sum());
        let rate = Some(Weight::new(Decimal::new(25, 4)));
        let given = Hypothesis {
            report_id: Some(report.report_id.clone()),
            evidence_version: Some(report.evidence_version.clone()),
            content_hash: Some("h".into()),
            strategy_id: Some("s".into()),
            targets: Some(targets),
            fees: Some(FeeRates {
                commission_rate: rate,
                commission_min: Some(5.into()),
                purchase_rate: rate,
                redemption_rate: rate,
                funds: BTreeMap::new(),
            }),
            budget: Some(Money::ZERO),
            reuse_proceeds: Some(true),
        };
        let cash = report.cash.unwrap();
        let outcome = Basis::of(&report, cash.as_of).unwrap().run(&given, "h").unwrap();
        prop_assert_eq!(outcome.cash_after, cash.balance + outcome.legs.iter().map(|it| it.cash).sum());
        // Units round to a hundredth, which at a value of 12 is worth up to six fen.
        let lost = report.total() - outcome.total_after - outcome.fees;
        prop_assert!(lost.abs() <= Money::new(Decimal::new(9, 2)), "{lost}");
        for leg in outcome.legs {
            let held = report.holding(&leg.symbol.to_string()).unwrap().shares;
            let lot = leg.symbol.symbol().and_then(Lot::of);
            let shares = leg.shares.whole().unwrap_or_default();
            let is_in_lots = |lot: Lot| match leg.side {
                Side::Buy => lot.can_buy(shares),
                Side::Sell => lot.can_sell(shares, held.whole().unwrap()),
            };
            prop_assert!(lot.is_none_or(is_in_lots) && (leg.side == Side::Buy || leg.shares <= held));
        }
    });
}
