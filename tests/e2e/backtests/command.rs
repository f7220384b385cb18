use std::fs;

use serde_json::{Value, json};

use crate::support::Home;

const RULES: &str = "--entry C>MA(C,3) --exit C<=MA(C,3) --cash 50000";

/// A week of an ETF, whose trades and figures were worked by hand.
fn one_week(name: &str) -> Home {
    let mut home = Home::new();
    (home.market, home.now) = (home.path().with_file_name("market"), "2026-10-19 09:00");
    fs::create_dir(&home.market).unwrap();
    let days = ["08", "09", "12", "13", "14", "15", "16"].iter();
    let opens = [4.4, 4.4, 4.39, 4.48, 4.57, 4.59, 4.49];
    let closes = [4.4, 4.38, 4.45, 4.56, 4.6, 4.52, 4.5];
    let row = |((day, open), close)| format!("2026-10-{day},{open},4.6,4.38,{close}\n");
    let rows: String = days.zip(opens).zip(closes).map(row).collect();
    fs::write(home.market.join("510300.SH.csv"), format!("date,open,high,low,close\n{rows}"))
        .unwrap();
    fs::write(home.market.join("symbols.csv"), format!("symbol,name\n510300.SH,{name}\n")).unwrap();
    home
}

#[track_caller]
fn assert_figures(result: &Value) {
    let figures =
        ["final_equity", "return_pct", "max_drawdown_pct", "bars"].map(|key| &result[key]);
    assert_eq!(json!(figures), json!([50086.11, 0.17, 2.4, 7]), "{result}");
}

#[track_caller]
fn assert_trades(result: &Value) {
    let brief =
        |trade: &Value| json!([trade["date"], trade["side"], trade["shares"], trade["fees"]]);
    assert_eq!(
        result["trades"].as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([["2026-10-13", "buy", 11100, 12.43], ["2026-10-16", "sell", 11100, 12.46]])
    );
}

#[test]
fn the_command_and_a_job_give_the_worked_figures() {
    let home = one_week("沪深300ETF");
    let here = home.json(&format!("backtest 510300 {RULES}"));
    assert_figures(&here);
    assert_trades(&here);
    assert!(here["engine_seconds"].as_f64().unwrap() > 0.0);

    let settings =
        json!({"symbols": "510300", "entry": "C>MA(C,3)", "exit": "C<=MA(C,3)", "cash": "50000"});
    let id = &home.json(&format!("call run_backtest {settings}"))["job_id"];
    assert_figures(&home.json(&format!("call get_backtest {}", json!({"job_id": id}))));
    assert_trades(
        &home.json(&format!("call get_backtest {}", json!({"job_id": id, "list": "trades"}))),
    );
}

#[test]
fn a_users_run_is_kept_and_its_page_stands_alone() {
    let home = one_week("<b>ETF");
    home.ok("user set me");
    let result = home.json(&format!("backtest 510300 {RULES}"));
    assert_figures(
        &home.json(&format!("call get_backtest {}", json!({"job_id": result["job_id"]}))),
    );

    let page = fs::read_to_string(result["html"].as_str().unwrap()).unwrap();
    for part in ["50,086.11", "资产曲线", "回撤曲线", "C&lt;=MA(C,3)", "仅供参考"] {
        assert!(page.contains(part), "{part}");
    }
    for part in ["<script", "style=", "src=", "href=", "<b>ETF"] {
        assert!(!page.contains(part), "{part}");
    }
}

#[test]
fn a_sweep_counts_every_bar_and_sample_data_says_so() {
    let (home, line) =
        (Home::new(), "backtest 510300 --entry C>MA(C,N) --exit C<MA(C,N) --sweep N=5..14");
    let result = home.json(line);
    assert_eq!(result["bars"], result["curve"].as_array().unwrap().len() * 10);
    assert_eq!(result["final_equity"], result["sweep"]["best"][0]["final_equity"]);
    assert!(result["warnings"][0].as_str().unwrap().contains("示例数据"));
    let text = home.ok(line);
    assert!(text.starts_with("【示例数据】") && text.contains("样本外"), "{text}");
}

#[test]
fn what_is_wrong_is_named() {
    let home = one_week("沪深300ETF");
    let check = |line: &str, code, expected: &str| {
        let ran = home.run(&format!("backtest {line}"));
        assert!(ran.code == Some(code) && ran.err.contains(expected), "{ran:?}");
    };
    check("510300", 2, "--entry");
    check("510300 --entry C>REFX(C,1)", 1, "C>▶REFX");
    check("510300 --strategy hold --stop-loss 5", 1, "不使用 stop_loss_pct");
    check("510300 --entry 1 --take-profit 0.2", 1, "20 表示 20%");
    check("510300 --strategy dca", 1, "amount");
    check("510300 --entry 1 --shares 150", 1, "交易单位");
    check("510300 --entry 1 --from 2026-10-17", 1, "2026-10-08 至 2026-10-16");
    check("000300.SH --strategy hold", 1, "指数");
    check("510300 BTC-USDT --strategy hold", 1, "币种");
    check("510300 600519.SH --strategy hold", 1, "600519.SH：");
}

#[test]
fn a_formula_shows_its_values() {
    let values = &one_week("沪深300ETF").json("formula 510300 C>MA(C,6) --last 3")["values"];
    let values: Value = values.as_array().unwrap().iter().map(|day| day["value"].clone()).collect();
    assert_eq!(values, json!([null, 1.0, 0.0]));
}
