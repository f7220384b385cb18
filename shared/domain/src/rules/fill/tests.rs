use proptest::prelude::*;

use super::*;
use crate::fixtures::{price, seeded, symbol};
use crate::time::date;

fn session(market: &str) -> TradingSession {
    let limits = Some(PriceLimits { down: price("10.22"), up: price("12.49") });
    TradingSession { day: date(2026, 10, 19), price: Price::parse(market), limits }
}

fn book(code: &str, slippage_bps: u16) -> Rulebook {
    Rulebook::new(symbol(code), "", Costs { commission: None, slippage_bps }).unwrap()
}

/// `buy 100` or `sell 100 11.40`, by an account with 100,000 and 1,250 shares, 1,000 of them new.
#[track_caller]
fn check(book: Rulebook, order: &str, session: TradingSession, expected: &str) {
    let words: Vec<_> = order.split(' ').collect();
    let order = FillRequest {
        side: if words[0] == "buy" { Side::Buy } else { Side::Sell },
        shares: words[1].parse().unwrap(),
        limit: words.get(2).map(|limit| price(limit)),
    };
    let buying_power =
        BuyingPower { cash: 100_000.into(), held: 1_250.into(), bought_today: 1_000.into() };
    let outcome = match book.fill(order, session, buying_power) {
        Ok(fill) => format!("{} at {}", fill.cash(), fill.price),
        Err(why) => {
            let admitted = book.admit(order, session, buying_power).is_ok();
            assert_eq!(admitted, why.may_wait() && why != Unfilled::Suspended);
            why.to_string()
        }
    };
    assert!(outcome.contains(expected), "{outcome}");
}

#[test]
fn an_order_obeys_the_exchange() {
    let check =
        |order, market, expected| check(book("000001.SZ", 0), order, session(market), expected);
    check("buy 1000 11.40", "11.40", "-11,405.11 at 11.4");
    check("buy 150", "11.40", "交易单位");
    check("buy 100.5", "11.40", "交易单位");
    check("buy -100", "11.40", "大于 0");
    check("buy 100 12.50", "11.40", "10.22 至 12.49");
    check("buy 100 11.405", "11.40", "0.01 的整数倍");
    check("buy 10000 11.40", "11.40", "资金不足");
    check("buy 100 11.39", "11.40", "未达到");
    check("buy 100", "12.49", "涨停");
    check("buy 100", "", "停牌");
    check("sell 250", "11.80", "2,943.49 at 11.8");
    check("sell 30", "11.80", "交易单位");
    check("sell 300", "11.80", "T+1");
    check("sell 1300", "11.80", "少于委托");
    check("sell 100", "10.22", "跌停");
}

#[test]
fn slippage_is_whole_ticks_within_every_limit() {
    let check =
        |order, market, expected| check(book("000001.SZ", 20), order, session(market), expected);
    check("buy 100", "11.40", "at 11.43");
    check("sell 100", "11.40", "at 11.37");
    check("buy 100 11.41", "11.40", "at 11.41");
    check("buy 100", "12.48", "at 12.49");
}

#[test]
fn coins_trade_in_fractions_and_some_funds_twice_a_day() {
    let free = |market| TradingSession { limits: None, ..session(market) };
    check(book("BTC-USDT", 0), "buy 0.001", free("65000.1"), "-65.07 at 65000.1");
    check(book("513100.SH", 0), "sell 1000", free("1.52"), "1,515.00");
    check(book("510300.SH", 0), "sell 1000", free("4.5"), "T+1");
}

#[test]
fn what_is_affordable_fills_and_one_lot_more_does_not() {
    let cases = [("600000.SH", "100"), ("688981.SH", "1"), ("510300.SH", "100"), ("BTC-USDT", "2")];
    proptest!(seeded(), |(case in 0..4usize, cash in 0..10_i64.pow(10), at in 1..300_000i64, slip in 0..50u16, year in 2000..2027i16)| {
        let (book, step) = (book(cases[case].0, slip), cases[case].1.parse::<Shares>().unwrap());
        let session = TradingSession { day: date(year, 8, 1), price: Price::new(Decimal::new(at, 2)), limits: None };
        let buying_power = BuyingPower { cash: money(cash), ..BuyingPower::default() };
        let buys = |shares| book.fill(FillRequest { side: Side::Buy, shares, limit: None }, session, buying_power).is_ok();
        let most = book.affordable(buying_power.cash, session);
        prop_assert!(most.is_zero() || buys(most));
        prop_assert!(!buys(most + step));
    });
}
