//! Accounts, repeats, undoing, and what is never stored.

use serde_json::json;

use super::{ACCOUNT, Investor, pick};

const NOW: &str = "2026-10-16 23:00";
const FIRST: &str = "证券代码\t证券名称\t股票余额\t成本价\t股东帐户\n600036\t招商银行\t900\t39\tA123456789\n000001\t平安银行\t100\t11\tA123456789";
const SECOND: &str =
    "证券代码\t证券名称\t股票余额\t成本价\n600036\t招商银行\t100\t49\n601318\t中国平安\t200\t50";

#[test]
fn a_file_replaces_its_own_account_and_asks_when_it_looks_like_another() {
    let investor = Investor::at(NOW);
    investor.imports(FIRST, "");
    investor.refuses(SECOND, "", "像是另一个账户");
    investor.imports(SECOND, "--account 家人");
    assert_eq!(
        investor.positions(),
        ["000001.SZ 100 @11", "600036.SH 1000 @40", "601318.SH 200 @50"]
    );

    investor.imports(FIRST.replace("900", "400"), "");
    assert!(investor.imports(FIRST, "").contains("没有任何变化"));
    assert_eq!(investor.positions()[1], "600036.SH 500 @41");
    investor.refuses("代码,数量\n600036.SH,400\n000001.SZ,100", "", "再导入会重复计算");

    investor.home.ok("portfolio undo 2");
    investor.home.ok("portfolio undo");
    assert_eq!(investor.positions(), ["000001.SZ 100 @11", "600036.SH 900 @39"]);
    assert!(!investor.home.ok("portfolio export ledger").contains("123456789"));
}

#[test]
fn a_holding_without_a_price_is_kept_and_left_out_of_the_total() {
    let investor = Investor::at(NOW);
    investor.imports("代码,名称,数量,现价\n600036,招商银行,100,42\n000001,华夏成长混合,50,\n00700,腾讯控股,100,500", "");
    assert_eq!(
        investor.positions(),
        ["000001.OF 50 @null", "00700.HK 100 @null", "600036.SH 100 @null"]
    );
    assert_eq!(
        pick(&investor.call("get_portfolio_overview", json!({})), "total unpricedCount"),
        "4200 2"
    );
    assert_eq!(pick(&investor.analysis("000001"), "value weight"), "null null");
}

#[test]
fn one_bad_row_refuses_the_file_and_is_named() {
    let investor = Investor::at(NOW);
    let trades = "日期,操作,代码,数量,价格\n\n2026-03-02,买入,600000,100,10\n";
    investor.refuses(
        format!("{trades}2026-03-03,担保品划入,600000,100,10"),
        "",
        "第 4 行：不认识操作“担保品划入”",
    );
    investor.refuses(format!("{trades}03/04/2026,买入,600000,100,10"), "", "第 4 行：无法识别日期");
    investor.refuses(format!("{trades}2026-03-03,买入,600000,,10"), "", "第 4 行：没有数量");
    investor.refuses(
        format!("{trades}2026-03-03,\"买入,600000,1,10\n2026-03-04,买入,600000,1,10"),
        "",
        "第 4 行",
    );
    investor.refuses("代码,名称,数量\n600036,贵州茅台,100", "", "代码与名称不符");
    investor.refuses("代码,名称,数量\n161725,白酒LOF,100", "", "场外是 161725.OF");
    investor.refuses("代码,数量,现价,市值\n600036,9,42,37800", "", "与市值 37,800.00 不符");
    investor.refuses("代码,数量\n", "", "没有任何数据");
}

#[test]
fn a_fill_gives_way_to_the_brokers_own_rows_and_its_later_snapshot() {
    let investor = Investor::at(NOW);
    let trades = "日期,操作,代码,数量,发生金额\n2026-10-12,买入,600000,100,-1005\n";
    investor.imports(trades, "");
    investor
        .home
        .ok("portfolio fill buy 600000 --shares 200 --price 10 --fees 5 --date 2026-10-14");
    assert_eq!(investor.positions(), ["600000.SH 300 @10.0333"]);
    investor.imports(
        format!("{trades}2026-10-14,买入,600000,100,-1002\n2026-10-14,买入,600000,100,-1005"),
        "",
    );
    assert_eq!(investor.positions(), ["600000.SH 300 @10.04"]);
    // Holdings that agree with the trades keep their history.
    investor.imports("代码,数量,成本价\n600000,300,9", "");
    assert_eq!(investor.positions(), ["600000.SH 300 @10.04"]);
    investor.imports("代码,数量,成本价\n600000,400,9", "");
    let said = investor.home.ok("portfolio fill buy 600000 --shares 100 --price 10 --fees 5");
    assert!(said.contains("视为已包含"), "{said}");
    assert_eq!(investor.positions(), ["600000.SH 400 @10.0425"]);
}

#[test]
fn what_is_exported_imports_again_and_runs_no_formula() {
    let investor = Investor::with_account(NOW);
    let other = Investor::at(NOW);
    other.imports(investor.home.ok("portfolio export holdings"), "");
    assert_eq!(other.positions(), investor.positions());
    assert_eq!(
        other.call("get_portfolio_overview", json!({}))["groups"],
        investor.call("get_portfolio_overview", json!({}))["groups"]
    );

    investor.imports(
        "日期,操作,代码,名称,数量,价格\n2026-03-02,买入,601999.SH,@SUM(1),100,10",
        "--account +甲",
    );
    let trades = investor.home.ok("portfolio export trades");
    assert!(trades.ends_with("'+甲,2026-03-02,,买入,601999.SH,'@SUM(1),100,-1000"), "{trades}");
    other.imports(trades, "--account 乙");
    assert_eq!(other.positions(), investor.positions());
    assert!(investor.imports(ACCOUNT, "").contains("没有任何变化"));
}

#[test]
fn imports_that_race_all_land() {
    let investor = Investor::at(NOW);
    let start = |number| {
        let file =
            investor.write(&format!("{number}.xls"), format!("代码,数量\n600036,{number}00"));
        investor.home.start(&format!("import {file} --account {number}"))
    };
    for mut running in (1..=6).map(start).collect::<Vec<_>>() {
        assert!(running.0.wait().unwrap().success());
    }
    assert_eq!(investor.positions(), ["600036.SH 2100 @null"]);
}
