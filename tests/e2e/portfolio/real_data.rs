//! Brokers' own exports, each against the positions that it has to give.

use serde_json::Value;

use super::{Investor, pick};

const NOW: &str = "2026-10-17 09:00";

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../shared/holdings/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn imported(name: &str) -> (Investor, String) {
    let investor = Investor::at(NOW);
    investor.prices("600036.SH", "10-15 41.5, 10-16 42");
    let said = investor.imports(file(name), "");
    assert!(investor.imports(file(name), "").contains("没有任何变化"));
    (investor, said)
}

#[test]
fn each_export_gives_its_expected_positions() {
    let expected: serde_json::Map<_, _> = serde_json::from_slice(&file("expected.json")).unwrap();
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    assert_eq!(expected.len(), 8);
    for (name, positions) in expected {
        let (investor, _) = imported(&name);
        assert_eq!(investor.positions().len(), positions.as_object().unwrap().len(), "{name}");
        for (symbol, position) in positions.as_object().unwrap() {
            let held = investor.analysis(symbol);
            for (theirs, ours) in
                [("shares", "shares"), ("cost", "cost"), ("diluted_cost", "dilutedCost")]
            {
                assert_eq!(
                    number(&held[ours]),
                    number(&position[theirs]),
                    "{name} {symbol} {ours}"
                );
            }
        }
    }
}

#[test]
fn cash_and_gains_are_the_statements_own() {
    for (name, cash) in [
        ("ths-trades.xls", "89,299.13"),
        ("eastmoney-trades.csv", "44,238.95"),
        ("tdx-holdings.txt", "5,200.00"),
        ("tdx-holdings.xls", "800.00"),
    ] {
        assert!(imported(name).1.contains(&format!("现金 {cash} 元")), "{name}");
    }
    let gain = &imported("ths-trades.xls").0.analysis("招商银行")["gain"];
    assert_eq!(pick(gain, "realised unrealised dividends total"), "2973.85 2690.87 1440 7104.72");
}

#[test]
fn an_excerpt_says_what_history_it_lacks() {
    let (investor, said) = imported("public-hxsec-trades.xls");
    assert_eq!(investor.positions(), ["510310.SH 300 @null", "511030.SH 60 @104.9663"]);
    assert!(
        said.contains("缺少更早的交易记录：510310.SH、511090.SH")
            && said.contains("现金 332.30 元")
    );

    let (investor, said) = imported("public-htsec-trades.xlsx");
    assert_eq!(
        investor.positions(),
        ["002304.SZ 100 @160.126", "072988.SZ 10 @100", "159938.SZ 3300 @1.8274"]
    );
    assert!(said.contains("缺少更早的交易记录：513050.SH、002027.SZ、519888.OF"));
    Investor::at(NOW).refuses(file("public-alipay-bill.csv"), "", "99.34 元");
}
