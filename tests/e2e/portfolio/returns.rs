//! What was earned, from a statement and the market's history.

use serde_json::json;

use super::{Investor, pick};

const FLOWS: &str = "日期,操作,代码,数量,发生金额
2025-01-02,入金,,,100000
2025-01-02,买入,900002.OF,100000,-100000
2025-07-01,入金,,,100000
2025-07-01,买入,900002.OF,83333.33,-100000
2026-04-01,卖出,900002.OF,26455.03,30000
2026-04-01,出金,,,-30000";
const NAVS: &str = "2025-01-02 1, 2025-07-01 1.2, 2025-12-31 1.08, 04-01 1.134, 10-16 1.1907";

#[test]
fn both_returns_come_from_the_flows_and_name_their_period() {
    let investor = Investor::at("2026-10-16 23:00");
    investor.prices("900002.OF", NAVS);
    investor.imports(FLOWS, "");
    let said = |name| pick(&investor.metric(name), "summary");
    assert!(
        said("xirr").contains("2025-01-02 至 2026-10-16") && said("xirr").contains("+5.66%"),
        "{}",
        said("xirr")
    );
    assert!(
        said("twr").contains("累计 +19.07%，年化 +10.26%") && said("twr").contains("twr-close@1")
    );

    investor.home.ok("portfolio publish --date 2025-12-31");
    let then = |name| {
        pick(
            &investor.call("query_portfolio_metric", json!({"metric": name, "date": "2025-12-31"})),
            "summary",
        )
    };
    assert!(
        then("xirr").contains("盈亏 -2,000.00")
            && then("xirr").contains("-1.34%")
            && then("twr").contains("+8.00%")
    );
    assert_eq!(investor.metric("sharpe")["error_code"], "invalid_argument");
}

#[test]
fn a_return_that_lacks_its_inputs_is_unavailable() {
    let investor = Investor::at("2026-10-16 23:00");
    investor.prices("900002.OF", &NAVS.replace("2025-07-01", "2025-06-30"));
    investor.imports(FLOWS, "");
    let statuses = || ["xirr", "twr"].map(|name| pick(&investor.metric(name), "status"));
    assert_eq!(statuses(), ["available", "unavailable"]);
    investor.imports("代码,份额\n900002.OF,7", "--account 别处 --date 2026-01-05");
    investor.imports("日期,操作,金额\n2026-03-02,入金,100", "--account 别处");
    assert_eq!(statuses(), ["unavailable", "unavailable"]);
}

#[test]
fn a_list_of_flows_and_dated_holdings_is_enough() {
    let investor = Investor::at("2025-12-31 23:00");
    investor.imports("日期,操作,金额\n2025-01-02,入金,100000\n2025-07-01,入金,100000", "");
    investor.imports("代码,份额,净值\n900002.OF,100000,1.2\n现金,100000,", "--date 2025-07-01");
    investor.imports("代码,份额,净值\n900002.OF,100000,0.98\n现金,100000,", "");
    assert_eq!(pick(&investor.metric("twr"), "result/gain result/totalReturn"), "-2000 0.08");
}
