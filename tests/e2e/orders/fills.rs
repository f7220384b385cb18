//! A ticket's fill in the ledger: its figures, its place among imports, and taking it back.

use panqian_domain::amount::{Money, Shares};
use panqian_service::portfolio::Upload;
use serde_json::{Value, json};

use super::rig::{Rig, id, page_of, pick, terms};
use crate::console::browser::{Browser, Fields, Page};
use crate::support::Home;

const TRADES: &str = "日期,操作,代码,数量,价格,费用";

async fn import(rig: &Rig, at: &str, file: &str) {
    rig.move_to(at);
    let upload = Upload { bytes: file.as_bytes(), account: Some("华泰证券"), date: None };
    rig.app.portfolios.import(&rig.me.user, upload).await.unwrap();
}

/// 1,000 of 510300 and 100,000 in cash, as the broker listed them at 10:00.
async fn listed_in_session() -> (Rig, Browser) {
    let rig = Rig::new().await;
    rig.show("510300.SH", "4.000", "3.920");
    import(&rig, "10-19 10:00", "代码,数量,市价\n510300.SH,1000,3.92\n现金,100000,").await;
    rig.turn_live_on(&rig.me.user).await;
    let browser = rig.browser("me").await;
    (rig, browser)
}

async fn record(browser: &Browser, ticket: &Value, fields: Fields<'_>) -> Page {
    let id = id(ticket).to_string();
    let fields = [&[("id", id.as_str())], fields].concat();
    browser.submit(&page_of(ticket), "/orders/fill", &fields).await
}

async fn buy(rig: &Rig, browser: &Browser, at: &str, shares: u32) -> Value {
    rig.move_to(at);
    let ticket = rig.ticket(&format!("buy {shares} 510300.SH 3.920")).await;
    record(browser, &ticket, &[("price", "3.92"), ("fees", "5")]).await.shows(&["已登记成交"]);
    ticket
}

/// The shares of 510300, and the cash.
async fn held(rig: &Rig) -> (Shares, Money) {
    let report = rig.app.portfolios.report(&rig.me.user, None).await.unwrap().report;
    (report.holding("510300").unwrap().shares, report.cash.unwrap().balance)
}

fn of(shares: i64, cash: i64) -> (Shares, Money) {
    (shares.into(), cash.into())
}

#[tokio::test]
async fn a_trade_without_a_time_takes_the_place_of_its_ticket() {
    let check = async |bought: u32, rows: &str, expected| {
        let (rig, browser) = listed_in_session().await;
        buy(&rig, &browser, "10-19 10:30", bought).await;
        import(&rig, "10-19 20:00", rows).await;
        assert_eq!(held(&rig).await, expected, "{rows}");
    };
    let row = |shares, fees| format!("\n2026-10-19,买入,510300.SH,{shares},3.92,{fees}");
    check(2_000, &format!("{TRADES}{}", row(2_000, 5)), of(3_000, 92_155)).await;
    check(1_000, &format!("{TRADES}{}", row(1_000, 5)), of(2_000, 96_075)).await;
    // The broker split it, and lists the purchase that the 10:00 holdings had too.
    let split = format!("{TRADES}{}{}{}", row(1_000, 5), row(200, 5), row(300, 0));
    check(500, &split, of(1_500, 98_035)).await;
    let with_balance =
        "日期,操作,代码,数量,发生金额,资金余额\n2026-10-19,买入,510300.SH,500,-1965,98035";
    check(500, with_balance, of(1_500, 98_035)).await;
}

#[tokio::test]
async fn holdings_that_were_listed_in_session_show_which_trades_they_had() {
    let check = async |eve: Option<u32>, rows: &[u32], shares: i64, is_estimated: bool| {
        let rig = Rig::new().await;
        if let Some(eve) = eve {
            import(&rig, "10-16 16:00", &format!("代码,数量\n510300.SH,{eve}")).await;
        }
        import(&rig, "10-19 10:00", "代码,数量,市价\n510300.SH,1000,3.92").await;
        let row = |shares| format!("\n2026-10-19,买入,510300.SH,{shares},3.92,5");
        let file = TRADES.to_owned() + &String::from_iter(rows.iter().map(row));
        import(&rig, "10-19 20:00", &file).await;
        let reply = rig.call("get_portfolio_holdings", json!({})).await;
        let holding = &reply["holdings"][0];
        let is_marked = holding["note"].as_str().is_some_and(|note| note.contains("没有时间"));
        let found = (holding["shares"].as_i64(), is_marked);
        assert_eq!(found, (Some(shares), is_estimated), "{eve:?} {rows:?}");
    };
    check(Some(700), &[300], 1_000, false).await;
    check(Some(700), &[300, 500], 1_500, false).await;
    check(None, &[2_000], 3_000, false).await;
    // Nothing tells whether these 500 were among the 1,000.
    check(None, &[500], 1_000, true).await;
}

#[tokio::test]
async fn only_holdings_that_are_imported_after_a_doubtful_trade_settle_it() {
    let rig = Rig::new().await;
    let list = |price| format!("代码,数量,市价\n510300.SH,1000,{price}");
    let is_estimated = async || {
        let report = rig.app.portfolios.report(&rig.me.user, None).await.unwrap().report;
        report.holding("510300").unwrap().estimated
    };
    import(&rig, "10-19 10:00", &list("3.91")).await;
    import(&rig, "10-19 11:00", &list("3.92")).await;
    import(&rig, "10-19 13:30", &format!("{TRADES}\n2026-10-19,买入,510300.SH,500,3.92,5")).await;
    assert!(is_estimated().await);
    import(&rig, "10-19 14:00", &list("3.93")).await;
    assert!(!is_estimated().await);
}

#[tokio::test]
async fn a_ticket_that_fills_after_the_days_trades_were_imported_counts_too() {
    let (rig, browser) = listed_in_session().await;
    let morning = format!("{TRADES}\n2026-10-19,买入,510300.SH,2000,3.92,5");
    buy(&rig, &browser, "10-19 10:30", 2_000).await;
    import(&rig, "10-19 12:00", &morning).await;
    buy(&rig, &browser, "10-19 14:00", 500).await;
    assert_eq!(held(&rig).await, of(3_500, 90_190));
    import(&rig, "10-19 20:00", &format!("{morning}\n2026-10-19,买入,510300.SH,500,3.92,5")).await;
    assert_eq!(held(&rig).await, of(3_500, 90_190));
}

#[tokio::test]
async fn undoing_a_fill_reopens_its_ticket() {
    let (rig, browser) = listed_in_session().await;
    let ticket = buy(&rig, &browser, "10-19 10:30", 500).await;
    browser.submit("/upload", "/upload/undo", &[("id", "2")]).await.shows(&["已重新打开"]);
    assert_eq!(held(&rig).await, of(1_000, 100_000));
    let reopened = rig.again(&ticket).await;
    assert_eq!(pick(&reopened, ["status", "filled_quantity"]), json!(["open", 0]));
    browser.get(&page_of(&ticket)).await.shows(&["成交登记已撤销", "不要再到券商处下单"]);
    let sent = rig.messages().await;
    assert!(
        !sent.iter().any(|text| text.contains("实盘工单")),
        "it is not entered twice: {sent:?}"
    );

    let account = rig.call("get_live_account", json!({})).await;
    assert_eq!(account["holdings"][0]["sellable"], 1_000);
    assert_eq!(rig.call("place_live_order", terms("sell 1000 510300.SH 3.920")).await["ok"], true);

    record(&browser, &ticket, &[("price", "3.90"), ("shares", "200")]).await.shows(&["200 份 ×"]);
    assert_eq!(held(&rig).await, of(1_200, 99_215));
    assert_eq!(rig.findings().await, [""; 0]);
}

#[tokio::test]
async fn a_slip_in_a_fill_is_refused_and_books_nothing() {
    let (rig, browser) = listed_in_session().await;
    let ticket = rig.ticket("buy 1000 510300.SH 3.920").await;
    browser
        .get(&page_of(&ticket))
        .await
        .shows(&[r#"<select name="account""#, ">华泰证券</option>"]);
    let slips: [(Fields, &str); 4] = [
        (&[("price", "3.92"), ("account", "华泰")], "没有账户“华泰”"),
        (&[("price", "3.92"), ("account", "招商")], "现有的账户：华泰证券"),
        (&[("price", "3.92"), ("fees", "3925.04")], "费用 3,925.04 元"),
        (&[("price", "3.29")], "涨跌停范围 3.600 至 4.400"),
    ];
    for (fields, words) in slips {
        record(&browser, &ticket, fields).await.shows(&[words]);
        assert_eq!(rig.again(&ticket).await["status"], "open");
        assert_eq!(held(&rig).await, of(1_000, 100_000));
    }
    let right = [("price", "3.6"), ("fees", "5"), ("account", "华泰证券")];
    record(&browser, &ticket, &right).await.shows(&["已登记成交"]);
    assert_eq!(held(&rig).await, of(2_000, 96_395));
}

#[test]
fn the_same_slips_are_refused_in_what_is_recorded_by_hand() {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set me");
    home.ok("portfolio cash 100000 --account 华泰证券");
    let fill = "portfolio fill buy 510300.SH --shares 1000 --price 3.92";
    for (line, words) in [
        (format!("{fill} --fees 5 --account 华泰"), "华泰证券"),
        ("portfolio cash 90000 --account 华泰".to_owned(), "华泰证券"),
        (format!("{fill} --fees 3925.04"), "费用 3,925.04 元"),
    ] {
        let ran = home.run(&line);
        assert!(ran.code == Some(1) && ran.err.contains(words), "{line}: {ran:?}");
    }
    home.ok("portfolio cash 5000 --account 银行");
    assert_eq!(home.json("portfolio imports")["imports"].as_array().unwrap().len(), 2);
}

#[test]
fn the_command_that_undoes_a_fill_names_the_ticket_that_it_reopens() {
    let mut home = Home::new();
    home.now = "2026-08-03 10:00";
    home.ok("user set me");
    home.ok("portfolio cash 100000");
    home.ok("live on --order-max 5000");
    let quotes = home.json(r#"call get_quote {"symbols":["510300.SH"]}"#);
    let price = &quotes["quotes"][0]["price"];
    let ticket = id(&home.json(&format!("order place buy 510300.SH 500 --live --price {price}")));
    home.ok(&format!("ticket fill {ticket} --price {price}"));

    assert!(home.ok("portfolio undo").contains(&format!("工单 {ticket} 已重新打开")));
    assert_eq!(home.json(&format!("ticket close {ticket}"))["status"], "cancelled");
    assert_eq!(home.json("call get_portfolio_overview")["total"], 100_000);
}
