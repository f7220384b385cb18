//! Real replies, as the providers sent them. The expected values were read off the files.

use panqian_domain::calendar::days_after;
use panqian_domain::limits::price_limits;
use panqian_domain::quote::Source::{self, *};
use panqian_domain::quote::TradingState;
use panqian_domain::symbol::Symbol;
use panqian_market::{ProviderError, SymbolList};
use serde_json::{Value, json};

use crate::providers::{Ask, ask, assert_has};
use crate::real_data::shared;
use crate::support::{Canned, Payout, World};

fn recorded(source: Source, file: &str) -> Vec<u8> {
    let folder = if source == Okx { "crypto".into() } else { format!("{source:?}").to_lowercase() };
    std::fs::read(shared(&format!("market/recorded/{folder}/{file}"))).unwrap()
}

async fn read(source: Source, file: &str, question: Ask) -> Result<Value, ProviderError> {
    ask(&*Canned::start().await.told(source, recorded(source, file)), question).await
}

async fn check(source: Source, file: &str, question: Ask, expected: Value) {
    assert_has(
        &read(source, file, question).await.unwrap_or_else(|miss| panic!("{file}: {miss}")),
        &expected,
    );
}

async fn refused(source: Source, file: &str, question: Ask, reason: &str) {
    let miss = read(source, file, question).await.expect_err(file).to_string();
    assert!(miss.contains(reason), "{file}: {miss}");
}

#[tokio::test]
async fn tencents_quotes() {
    let quote = async |file, code, expected| {
        check(Tencent, &format!("{file}.gbk.txt"), Ask::Quote(code), expected).await
    };
    quote("quotes-2026-09-18", "600519.SH", json!({"/name": "贵州茅台", "/price": 1257.12, "/prev_close": 1266.98, "/change_pct": -0.78, "/volume": 2_489_100, "/amount": 3_135_849_108_u64, "/limit_up": 1393.68, "/limit_down": 1140.28, "/as_of": "2026-09-18T15:00:00+08:00"})).await;
    quote(
        "quotes-2026-09-18",
        "000001.SH",
        json!({"/name": "上证指数", "/price": 3911.87, "/limit_up": null}),
    )
    .await;
    quote("quotes-2026-09-18", "000001.SZ", json!({"/name": "平安银行", "/price": 11.7})).await;
    quote("quotes-star-index-etf-2026-09-30", "688707.SH", json!({"/volume": 15_315_020})).await;
    quote(
        "quotes-star-index-etf-2026-09-30",
        "510300.SH",
        json!({"/price": 4.432, "/premium_pct": 0.04}),
    )
    .await;
    quote("quotes-bj-2026-10-23", "920047.BJ", json!({"/price": 13.28, "/limit_up": 17.3})).await;
    quote(
        "quote-suspended-st-2026-09-02",
        "002731.SZ",
        json!({"/name": "*ST萃华", "/state": "suspended", "/open": null}),
    )
    .await;
    quote(
        "fund-nav-2026-09-28",
        "161725.OF",
        json!({"/price": 0.5166, "/change_pct": -0.81, "/as_of": "2026-09-28T15:00:00+08:00"}),
    )
    .await;
    refused(Tencent, "quote-unknown-code.txt", Ask::Quote("605999.SH"), "没有这项数据").await;
}

#[tokio::test]
async fn tencents_bars() {
    let dividend = json!([{"ex_date": "2023-06-30", "effect": {"payout": {"cash": "25.911", "new_shares": "0"}}}]);
    let last = json!({"date": "2023-06-30", "open": 1700.0, "high": 1708.99, "low": 1686.48, "close": 1691.0, "volume": 2_045_900, "amount": null});
    check(
        Tencent,
        "kline-sh600519-raw-ex-dividend.json",
        Ask::Bars("600519.SH"),
        json!({"/name": "贵州茅台", "/bars/2": last, "/actions": dividend}),
    )
    .await;
    check(
        Tencent,
        "kline-sh000001-1990-1995.json",
        Ask::Bars("000001.SH"),
        json!({"/bars/1/close": 113.5, "/bars/1106": null}),
    )
    .await;
    refused(
        Tencent,
        "kline-sh600519-qfq-2026-11-19.json",
        Ask::Bars("600519.SH"),
        "没有不复权的日线",
    )
    .await;
    refused(Tencent, "kline-unknown-code.json", Ask::Bars("600519.SH"), "不是所问的标的").await;
    refused(Tencent, "kline-param-error.json", Ask::Bars("600519.SH"), "格式不对").await;

    let (canned, text) =
        (Canned::start().await, |file| String::from_utf8(recorded(Tencent, file)).unwrap());
    let read =
        async |reply: String, code| ask(&*canned.told(Tencent, reply), Ask::Bars(code)).await;
    let enveloped =
        format!(r#"{{"data":{{"sz399001":{{"day":[{}]}}}}}}"#, text("newfqkline-one-row.json"));
    assert_has(
        &read(enveloped, "399001.SZ").await.unwrap(),
        &json!({"/bars/0/close": 14354.31, "/bars/0/amount": 1_152_471_301_200_u64}),
    );
    assert_eq!(
        read(text("kline-unknown-code.json").replace("usSPX", "sh605999"), "605999.SH").await,
        Err(ProviderError::Unknown)
    );
    let at_14_38 =
        read(text("kline-sh600519-qfq-2026-11-19.json").replace("qfqday", "day"), "600519.SH")
            .await;
    assert_has(&at_14_38.unwrap(), &json!({"/bars/19/date": "2026-11-18", "/bars/20": null}));
}

/// Every quote in a long reply whose lines begin with `prefix`.
async fn all_quotes(source: Source, file: &str, prefix: &str) -> Vec<panqian_domain::quote::Quote> {
    let (canned, bytes) = (Canned::start().await, recorded(source, file));
    let text = String::from_utf8_lossy(&bytes);
    let symbols: Vec<Symbol> =
        text.split(prefix).filter_map(|line| line.get(..8)?.parse().ok()).collect();
    canned.told(source, &*bytes).quotes(&symbols).await.unwrap()
}

#[tokio::test]
async fn a_whole_market_at_lunch() {
    let count = |quotes: &[panqian_domain::quote::Quote], state| {
        quotes.iter().filter(|quote| quote.state == state).count()
    };
    let tencent = all_quotes(Tencent, "quotes-900-2022-11-22.gbk.txt", "v_").await;
    assert_eq!(
        [count(&tencent, TradingState::Suspended), count(&tencent, TradingState::Trading)],
        [3, 884]
    );
    assert_eq!(tencent.iter().filter(|quote| quote.limit_up == Some(quote.price)).count(), 14);
    for quote in tencent.iter().filter(|quote| quote.state != TradingState::NotListed) {
        let limits =
            price_limits(quote.symbol, &quote.name, quote.as_of.date(), quote.prev_close.unwrap());
        assert_eq!(
            limits.map(|limits| (limits.up, limits.down)),
            quote.limit_up.zip(quote.limit_down),
            "{quote:?}"
        );
    }
    let sina = all_quotes(Sina, "quotes-850-2022-11-22.gbk.txt", "hq_str_").await;
    assert_eq!(count(&sina, TradingState::Suspended), 3);
    assert_eq!(
        sina.len() - count(&sina, TradingState::NotListed),
        850 - 18 - 10 - 1,
        "less the unknown, delisted and unlisted"
    );
}

#[tokio::test]
async fn sina() {
    let quote = async |file, code, expected| {
        check(Sina, &format!("{file}.gbk.txt"), Ask::Quote(code), expected).await
    };
    quote(
        "quotes-2026-09-18",
        "600519.SH",
        json!({"/price": 1257.12, "/open": 1262.99, "/volume": 2_489_087, "/limit_up": 1393.68}),
    )
    .await;
    quote(
        "quotes-2026-09-18",
        "000001.SH",
        json!({"/price": 3911.8714, "/volume": 48_571_250_700_u64}),
    )
    .await;
    quote("quotes-2026-09-18", "515220.SH", json!({"/limit_up": 1.384, "/limit_down": 1.132}))
        .await;
    quote("quote-auction-2026-04-24", "510500.SH", json!({"/price": 8.375, "/state": "pre_open"}))
        .await;
    quote("fund-nav-2026-09-18", "000001.OF", json!({"/price": 1.333})).await;
    quote("fund-nav-2026-09-18", "000198.OF", json!({"/price": 1.0, "/income_per_10k": 0.2229}))
        .await;
    quote("fund-nav-2026-09-18", "002503.OF", json!({"/as_of": "2023-09-18T15:00:00+08:00"})).await;
    for empty in ["000659.OF", "999999.OF"] {
        refused(Sina, "fund-nav-2026-09-18.gbk.txt", Ask::Quote(empty), "没有这项数据").await;
    }
    check(
        Sina,
        "kline-sh600000.json",
        Ask::Bars("600000.SH"),
        json!({"/bars/3/close": 8.85, "/bars/3/volume": 75_582_633}),
    )
    .await;
    check(
        Sina,
        "fund-history-000001.json",
        Ask::Bars("000001.OF"),
        json!({"/bars/2/close": 1.333, "/actions": []}),
    )
    .await;

    let canned = Canned::start().await;
    let list = async |total: &str| {
        let replies = vec![("Count", total.into()), ("", recorded(Sina, "list-etf-page.json"))];
        ask(&*canned.told_each(Sina, replies), Ask::List(SymbolList::ListedFunds)).await
    };
    assert_has(
        &list("\"2\"").await.unwrap(),
        &json!({"/0": {"symbol": "510010.SH", "name": "180治理ETF交银"}}),
    );
    assert!(list("\"1577\"").await.unwrap_err().to_string().contains("名录不完整"));
}

#[tokio::test]
async fn eastmoney_on_the_exchanges() {
    check(
        Eastmoney,
        "quote-600519.json",
        Ask::Quote("600519.SH"),
        json!({"/price": 1277.96, "/change_pct": 0.22, "/as_of": "2026-09-14T15:00:00+08:00"}),
    )
    .await;
    refused(Eastmoney, "quote-600519.json", Ask::Quote("600036.SH"), "不是所问的标的").await;
    refused(Eastmoney, "quote-unknown-code.json", Ask::Quote("605999.SH"), "没有这项数据").await;
    check(
        Eastmoney,
        "kline-600000-raw.json",
        Ask::Bars("600000.SH"),
        json!({"/bars/8/close": 10.02, "/bars/8/volume": 64_886_500}),
    )
    .await;
    refused(Eastmoney, "list-page.json", Ask::List(SymbolList::Stocks), "只取到 5 条").await;
    refused(Eastmoney, "dividend-600519.json", Ask::Actions("600519.SH"), "不完整").await;

    let mut whole: Value =
        serde_json::from_slice(&recorded(Eastmoney, "dividend-600519.json")).unwrap();
    whole["result"]["pages"] = json!(1);
    let actions =
        ask(&*Canned::start().await.told(Eastmoney, whole.to_string()), Ask::Actions("600519.SH"))
            .await;
    assert_has(
        &actions.unwrap(),
        &json!({"/0/ex_date": "2026-06-26", "/0/effect/payout/cash": "28.02423"}),
    );
}

#[tokio::test]
async fn eastmoney_on_funds() {
    check(
        Eastmoney,
        "fund-lsjz-110022.json",
        Ask::Quote("110022.OF"),
        json!({"/price": 3.348, "/change_pct": -2.11, "/purchase_status": "开放申购"}),
    )
    .await;
    check(
        Eastmoney,
        "fund-lsjz-money-000198.json",
        Ask::Quote("000198.OF"),
        json!({"/price": 1.0, "/income_per_10k": 0.2252}),
    )
    .await;
    refused(Eastmoney, "fund-lsjz-no-referer.json", Ask::Quote("110022.OF"), "格式不对").await;
    refused(Eastmoney, "fund-lsjz-unknown-code.json", Ask::Quote("999999.OF"), "没有这项数据")
        .await;
    let page = "fund-pingzhongdata-161725.js.txt";
    check(
        Eastmoney,
        page,
        Ask::Bars("161725.OF"),
        json!({"/bars/1999/date": "2026-02-26", "/bars/1999/close": 0.6867}),
    )
    .await;
    check(Eastmoney, page, Ask::Actions("161725.OF"), json!({"/2/effect/payout/new_shares": "0.494202845", "/11/ex_date": "2021-12-31", "/11/effect/payout/cash": "0.045"})).await;
    // On the exchange, a LOF goes ex a session later: here after the New Year's holiday.
    check(Eastmoney, page, Ask::Actions("161725.SZ"), json!({"/11/ex_date": "2022-01-04"})).await;
    check(
        Eastmoney,
        "fund-list-2020.js.txt",
        Ask::List(SymbolList::OpenFunds),
        json!({"/0/name": "华夏成长混合", "/11007": null}),
    )
    .await;

    let canned = Canned::start().await;
    let holdings = async |code, table: Vec<u8>, position| {
        ask(
            &*canned
                .told_each(Eastmoney, vec![("jjcc", table), ("", recorded(Eastmoney, position))]),
            Ask::Holdings(code),
        )
        .await
    };
    let no_table = || br#"var apidata={ content:"",arryear:[],curyear:2026};"#.to_vec();
    let own = holdings(
        "161725.OF",
        recorded(Eastmoney, "fund-holdings-161725.js.txt"),
        "fund-mobile-unknown-code.json",
    )
    .await;
    assert_has(
        &own.unwrap(),
        &json!({"/as_of": "2026-06-30", "/stocks/2/symbol": "000568.SZ", "/stocks/2/weight_pct": 15.03, "/stocks/10": null}),
    );
    let feeder = holdings("270042.OF", no_table(), "fund-position-feeder-270042.json").await;
    assert_has(&feeder.unwrap(), &json!({"/target_etf": "159941.SZ", "/as_of": "2026-06-30"}));
    assert_eq!(
        holdings("999999.OF", no_table(), "fund-mobile-unknown-code.json").await,
        Err(ProviderError::Unknown)
    );
}

/// They are asked for on 2026-06-26.
#[tokio::test]
async fn eastmoneys_coming_ex_dates() {
    let canned = Canned::start().await;
    let json = |file| serde_json::from_slice::<Value>(&recorded(Eastmoney, file)).unwrap();
    let of_rows = async |code, rows: &Value| {
        let reply = json!({"result": {"pages": 1, "data": rows}, "success": true, "code": 0});
        ask(&*canned.told(Eastmoney, reply.to_string()), Ask::ExDates(code)).await
    };
    assert_eq!(
        of_rows("600675.SH", &json("dividend-planned-600675-rows.json")).await.unwrap(),
        json!([{"date": "2026-08-04", "announced": "2026-07-28", "cash": "0.0059", "new_shares": "0"}])
    );
    assert_eq!(
        of_rows("600519.SH", &json("dividend-page-600519.json")["result"]["data"]).await.unwrap(),
        json!([{"date": "2026-06-26", "announced": "2026-06-22", "cash": "28.02423", "new_shares": "0"}])
    );
    let maotai = Ask::ExDates("600519.SH");
    assert_eq!(read(Eastmoney, "datacenter-no-rows.json", maotai).await, Ok(json!([])));
    refused(Eastmoney, "dividend-page-600519.json", maotai, "不完整").await;
}

#[tokio::test]
async fn the_exchanges_calendar_and_crypto() {
    check(
        Szse,
        "calendar-2026-11.json",
        Ask::Month(2026, 11),
        json!({"/0": ["2026-11-01", false], "/1": ["2026-11-02", true]}),
    )
    .await;
    check(Szse, "calendar-unpublished.json", Ask::Month(2027, 1), json!({"": []})).await;
    refused(Okx, "okx-candles.json", Ask::Bars("BTC-USDT"), "不是 UTC 日线").await;
}

/// The rows of a table whose last column may hold commas.
fn table(path: &str, columns: usize) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(shared(&format!("market/{path}"))).unwrap();
    let cells =
        |line: &str| line.splitn(columns, ',').map(|it| it.trim_matches('"').into()).collect();
    text.lines().skip(1).map(cells).collect()
}

/// The published plans stand for Tencent's notes, and the exchange's reference prices for Sina's
/// factors. 300750's plan for 2024-04-30 names two fifths of what was paid.
#[tokio::test]
async fn real_plans_are_confirmed_or_mended_by_the_exchanges_reference_prices() {
    let world = World::at("2026-07-31 16:00").await;
    let plans = table("actions/stock-dividends.csv", 7);
    let number = |text: &String| text.parse::<f64>().unwrap();
    for row in table("actions/ex-reference-prices.csv", 6) {
        let (code, ex_date, close, reference) =
            (&row[0], &row[1], number(&row[2]), number(&row[3]));
        let plan = plans.iter().find(|plan| (&plan[0], &plan[2]) == (code, ex_date));
        let new_shares = plan.map_or(0.0, |plan| (number(&plan[4]) + number(&plan[5])) / 10.0);
        let paid = Payout::cash(ex_date, close - reference * (1.0 + new_shares));
        let note = plan.map(|plan| &*plan[6].clone().leak());
        if ex_date.as_str() >= "2022" {
            world.upstream.go_ex(code, Payout { new_shares, note, ..paid });
        }
    }
    for code in ["300750.SZ", "600519.SH", "600036.SH", "600900.SH", "601318.SH"] {
        // The stand-in has a bar for every day, so a suspension repeats the last close.
        for pair in table(&format!("bars/{code}.raw.csv"), 7).windows(2) {
            let (first, next) = (pair[0][0].parse().unwrap(), pair[1][0].parse().unwrap());
            for day in days_after(first).take_while(|&day| day <= next) {
                let bar = &pair[usize::from(day == next)];
                world.upstream.close(code, &day.to_string(), number(&bar[4]));
            }
        }
        let asked = json!({"symbol": code, "from": "2022-08-01", "adjust": "forward"});
        let found = world.call("get_bars", asked).await;
        assert_has(&found, &json!({"/message": "", "/unconfirmed_dates": []}));
        let (ours, theirs) = (&found["bars"][0], table(&format!("bars/{code}.qfq.csv"), 7));
        let theirs = theirs.iter().find(|bar| ours["date"] == bar[0]).unwrap();
        let error = ours["close"].as_f64().unwrap() / number(&theirs[4]) - 1.0;
        assert!(error.abs() < 0.002, "{code} is off by {error}");
    }
}
