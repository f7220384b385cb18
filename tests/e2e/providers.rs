//! Each provider's replies, on fixtures written in their formats, whole and damaged.

mod datasets;

use panqian_domain::quote::Source::{self, *};
use panqian_domain::series::{Action, Effect};
use panqian_domain::time::{Date, date};
use panqian_market::dataset::fetch;
use panqian_market::datasets::{ExDates, FundDisclosures, FundIncome};
use panqian_market::{BarSpan, Provider, ProviderError, ProviderResult, SymbolList};
use serde_json::{Value, json};

use crate::support::{Canned, symbol};

/// Enough for any fixture in one request.
pub const SPAN: BarSpan = BarSpan { rows: 2_000, since: date(1990, 1, 1) };
const TODAY: Date = date(2026, 6, 26);

#[derive(Clone, Copy, Debug)]
pub enum Ask {
    Quote(&'static str),
    Bars(&'static str),
    Actions(&'static str),
    ExDates(&'static str),
    Holdings(&'static str),
    Income(&'static str),
    List(SymbolList),
    Month(i16, i8),
}

pub async fn ask(provider: &dyn Provider, ask: Ask) -> ProviderResult<Value> {
    Ok(match ask {
        Ask::Quote(code) => {
            json!(provider.quotes(&[symbol(code)]).await?.pop().ok_or(ProviderError::Unknown)?)
        }
        Ask::Bars(code) => {
            let history = provider.bars(symbol(code), SPAN).await?;
            // What a signal would do with it must not panic either.
            history.series.last_change();
            json!({"name": history.name, "bars": history.series.bars(), "actions": history.series.actions().map(plain)})
        }
        Ask::Actions(code) => plain(&provider.actions(symbol(code)).await?),
        Ask::ExDates(code) => json!(fetch::<ExDates>(provider, symbol(code), TODAY).await?),
        Ask::Holdings(code) => {
            json!(fetch::<FundDisclosures>(provider, symbol(code), TODAY).await?.pop())
        }
        Ask::Income(code) => json!(fetch::<FundIncome>(provider, symbol(code), TODAY).await?),
        Ask::List(list) => json!(provider.list(list).await?),
        Ask::Month(year, month) => json!(provider.month(date(year, month, 1)).await?),
    })
}

/// Without the trailing zeros that division leaves.
fn plain(actions: &[Action]) -> Value {
    let plain = |action: &Action| {
        let effect = match action.effect {
            Effect::Payout { cash, new_shares } => {
                Effect::Payout { cash: cash.normalize(), new_shares: new_shares.normalize() }
            }
            Effect::Ratio(ratio) => Effect::Ratio(ratio.normalize()),
        };
        json!(Action { effect, ..*action })
    };
    actions.iter().map(plain).collect()
}

/// Panics unless `found` has each value that `expected` gives by JSON pointer.
#[track_caller]
pub fn assert_has(found: &Value, expected: &Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(
            found.pointer(pointer).unwrap_or(&Value::Null),
            value,
            "{pointer} of {found:.300}"
        );
    }
}

struct Fixture {
    source: Source,
    ask: Ask,
    reply: String,
    expected: Value,
}

impl Fixture {
    async fn read(&self, canned: &Canned, reply: &str) -> ProviderResult<Value> {
        let is_gbk = matches!((self.source, self.ask), (Tencent | Sina, Ask::Quote(_)));
        let encoding = if is_gbk { encoding_rs::GBK } else { encoding_rs::UTF_8 };
        let feeder = r#"{"ErrCode":0,"Datas":{"ETFCODE":null}}"#;
        let replies =
            vec![("FundMNInverst", feeder.into()), ("", encoding.encode(reply).0.into_owned())];
        ask(&*canned.told_each(self.source, replies), self.ask).await
    }
}

fn tencent_line(key: &str, market: &str, price: &str, volume: &str, amount: &str) -> String {
    let mut fields = vec![""; 88];
    let totals = format!("{price}/{volume}/{amount}");
    fields[..7].copy_from_slice(&[market, "示 例Ａ", &key[2..], price, price, price, volume]);
    fields[30..36].copy_from_slice(&["20261016161403", "0", "0", price, price, &totals]);
    (fields[47], fields[48], fields[77]) = ("-1", "1.5", "0.31");
    format!("v_{key}=\"{}\";\n", fields.join("~"))
}

fn fixtures() -> Vec<Fixture> {
    let fixture = |source, ask, reply: &str, expected| Fixture {
        source,
        ask,
        reply: reply.to_owned(),
        expected,
    };
    let cash = |cash, new_shares| json!({"payout": {"cash": cash, "new_shares": new_shares}});
    let fund_page = r#"var ishb=false;/*x*/var fS_name = "示例";var fS_code = "510500";var Data_netWorthTrend = [
        {"x":1791993600000,"y":2.0,"unitMoney":"分红：每份派现金0.1元"},{"x":1792080000000,"y":1.01,"unitMoney":"拆分：每份基金份额分拆2份"}];"#;
    vec![
        fixture(
            Eastmoney,
            Ask::Income("000198.OF"),
            r#"var ishb=true;var fS_code = "000198";var Data_millionCopiesIncome = [[1792080000000,0.4],[1792252800000,0.8]];"#,
            json!({"/0/0": "2026-10-16", "/0/1": "0.4", "/1/0": "2026-10-18"}),
        ),
        fixture(
            Tencent,
            Ask::Quote("688001.SH"),
            &tencent_line("sh688001", "1", "120.00", "2000000", "240000000"),
            json!({"/volume": 2_000_000, "/name": "示例A", "/limit_up": null, "/limit_down": 1.5, "/as_of": "2026-10-16T15:00:00+08:00"}),
        ),
        fixture(
            Tencent,
            Ask::Quote("600036.SH"),
            &tencent_line("sh600036", "1", "42.00", "10000", "42000000"),
            json!({"/volume": 1_000_000, "/premium_pct": null}),
        ),
        fixture(
            Tencent,
            Ask::Quote("159915.SZ"),
            &tencent_line("sz159915", "51", "2.5", "1000", "250000"),
            json!({"/premium_pct": 0.31}),
        ),
        fixture(
            Tencent,
            Ask::Quote("110022.OF"),
            r#"v_jj110022="110022~示例~0~0~~2.5~2.5~-0.974~2026-10-15~";"#,
            json!({"/price": 2.5, "/change_pct": -0.97, "/state": "nav"}),
        ),
        fixture(
            Tencent,
            Ask::Bars("300750.SZ"),
            r#"{"code":0,"data":{"sz300750":{"day":[["2026-10-15","20","21","22","19","500",{},"1","105"],
            ["2026-10-16","10","11","12","9","1000",{"FHcontent":"10转10股派5元"},"1","110"]],"qt":{"sz300750":["51","示例"]}}}}"#,
            json!({"/name": "示例", "/bars/1": {"date": "2026-10-16", "open": 10.0, "high": 12.0, "low": 9.0, "close": 11.0, "volume": 100_000, "amount": 1_100_000}, "/actions/0/effect": cash("0.5", "1")}),
        ),
        fixture(
            Sina,
            Ask::Quote("002512.SZ"),
            &format!(
                "var hq_str_sz002512=\"ST示例,10.1,10,10.2,10.3,10.05,0,0,20000,204000{},2026-07-03,10:15:00,00\";",
                ",0".repeat(20)
            ),
            json!({"/price": 10.2, "/open": 10.1, "/change_pct": 2.0, "/limit_up": 10.5, "/volume": 20_000, "/state": "trading"}),
        ),
        fixture(
            Sina,
            Ask::Quote("000198.OF"),
            r#"var hq_str_f_000198="示例货币,0.4000,1.5,,2026-10-16,10";"#,
            json!({"/price": 1.0, "/income_per_10k": 0.4, "/yield_7d_pct": 1.5}),
        ),
        fixture(
            Sina,
            Ask::Bars("600000.SH"),
            r#"[{"day":"2026-10-16","open":"9","high":"11","low":"8","close":"10","volume":"700"}]"#,
            json!({"/bars/0/close": 10.0, "/bars/0/volume": 700, "/actions": null}),
        ),
        fixture(
            Sina,
            Ask::Bars("110022.OF"),
            r#"{"result":{"data":{"data":[{"fbrq":"2026-10-16 00:00:00","jjjz":"1.41","ljjz":"1.51"},{"fbrq":"2026-10-15 00:00:00","jjjz":"1.5","ljjz":"1.5"}],"total_num":"2"}}}"#,
            json!({"/bars/1/close": 1.41, "/actions": null}),
        ),
        fixture(
            Sina,
            Ask::Actions("600000.SH"),
            "var sh600000qfq={\"total\":2,\"data\":[{\"d\":\"2026-07-16\",\"f\":\"1\"},{\"d\":\"1900-01-01\",\"f\":\"1.25\"}]}\n/* x */",
            json!({"/0": {"ex_date": "2026-07-16", "effect": {"ratio": "0.8"}}, "/1": null}),
        ),
        fixture(
            Sina,
            Ask::Actions("510300.SH"),
            r#"var sh510300hfq={"total":2,"data":[{"d":"2026-01-19","f":"1","s":"1","u":"0.3"},{"d":"1900-01-01","f":"1","s":"1","u":"0"}]}"#,
            json!({"/0/effect": cash("0.3", "0")}),
        ),
        fixture(
            Eastmoney,
            Ask::Quote("510300.SH"),
            r#"{"data":{"f43":4653,"f57":"510300","f58":"示例ETF","f59":3,"f60":4605,"f86":1792134000,"f107":1}}"#,
            json!({"/price": 4.653, "/limit_up": 5.066, "/state": "closed"}),
        ),
        fixture(
            Eastmoney,
            Ask::Quote("110022.OF"),
            r#"{"ErrCode":0,"Data":{"FundType":"001","SYType":null,"LSJZList":[{"FSRQ":"2026-10-15","DWJZ":"1.41","JZZZL":"0.67","SGZT":"暂停申购"}]}}"#,
            json!({"/price": 1.41, "/change_pct": 0.67, "/purchase_status": "暂停申购"}),
        ),
        fixture(
            Eastmoney,
            Ask::Bars("000001.SZ"),
            r#"{"data":{"code":"000001","market":0,"name":"示例","klines":["2026-10-16,9,10,11,8,500,500000"]}}"#,
            json!({"/bars/0/close": 10.0, "/bars/0/high": 11.0, "/bars/0/volume": 50_000}),
        ),
        fixture(
            Eastmoney,
            Ask::Bars("510500.OF"),
            fund_page,
            json!({"/bars/1/date": "2026-10-16", "/actions/0/effect": cash("0.1", "0"), "/actions/1/ex_date": "2026-10-16"}),
        ),
        fixture(
            Eastmoney,
            Ask::Actions("510500.SH"),
            fund_page,
            json!({"/0/ex_date": "2026-10-15", "/1": {"ex_date": "2026-10-19", "effect": cash("0", "1")}}),
        ),
        fixture(
            Eastmoney,
            Ask::Actions("300750.SZ"),
            r#"{"result":{"pages":1,"data":[{"SECURITY_CODE":"300750","PRETAX_BONUS_RMB":9,"EX_DIVIDEND_DATE":null},
            {"SECURITY_CODE":"300750","PRETAX_BONUS_RMB":25.2,"BONUS_RATIO":null,"IT_RATIO":8,"EX_DIVIDEND_DATE":"2023-04-26 00:00:00"}]}}"#,
            json!({"/0/effect": cash("2.52", "0.8"), "/1": null}),
        ),
        fixture(
            Eastmoney,
            Ask::ExDates("600036.SH"),
            r#"{"result":{"pages":1,"data":[{"SECURITY_CODE":"600036","PRETAX_BONUS_RMB":9,"EX_DIVIDEND_DATE":null},
            {"SECURITY_CODE":"600036","PRETAX_BONUS_RMB":12.5,"BONUS_RATIO":1,"IT_RATIO":3,"EX_DIVIDEND_DATE":"2026-07-01 00:00:00","NOTICE_DATE":"2026-06-24 00:00:00"},
            {"SECURITY_CODE":"600036","PRETAX_BONUS_RMB":20,"EX_DIVIDEND_DATE":"2025-07-11 00:00:00"}]}}"#,
            json!({"/0": {"date": "2026-07-01", "announced": "2026-06-24", "cash": "1.25", "new_shares": "0.4"}, "/1": null}),
        ),
        fixture(
            Eastmoney,
            Ask::Holdings("161725.OF"),
            "var apidata={ content:\"<a href='/161725.html'>示例</a>截止至：<font>2026-06-30</font><tbody><tr><td>1</td><td><a href='/r/1.600519'>600519</a></td><td>甲</td><td></td><td>17.28%</td><td>1</td><td>2</td></tr>\
             <tr><td>2</td><td><a href='/r/177.000660'>000660</a></td><td>乙</td><td>3.1%</td><td>1</td><td>2</td></tr></tbody>\"};",
            json!({"/as_of": "2026-06-30", "/stocks/0/symbol": "600519.SH", "/stocks/0/weight_pct": 17.28, "/stocks/1/symbol": null}),
        ),
        fixture(
            Eastmoney,
            Ask::List(SymbolList::OpenFunds),
            "\u{feff}var r = [[\"000001\",\"SL\",\"示例\",\"混合型\",\"SHILI\"]];",
            json!({"/0": {"symbol": "000001.OF", "name": "示例"}}),
        ),
        fixture(
            Eastmoney,
            Ask::List(SymbolList::Stocks),
            r#"{"data":{"total":2,"diff":[{"f12":"000001","f14":"甲"},{"f12":"920002","f14":"乙"}]}}"#,
            json!({"/0/symbol": "000001.SZ", "/1/symbol": "920002.BJ"}),
        ),
        fixture(
            Szse,
            Ask::Month(2028, 1),
            r#"{"data":[{"jyrq":"2028-01-03","jybz":"0"},{"jyrq":"2028-01-04","jybz":"1"}]}"#,
            json!({"": [["2028-01-03", false], ["2028-01-04", true]]}),
        ),
        fixture(
            Okx,
            Ask::Quote("BTC-USDT"),
            r#"{"code":"0","data":[{"instId":"BTC-USDT","last":"63630","sodUtc0":"63000","ts":"1792134000123"}]}"#,
            json!({"/price": 63630.0, "/change_pct": 1.0, "/currency": "USDT"}),
        ),
        fixture(
            Okx,
            Ask::Bars("BTC-USDT"),
            r#"{"code":"0","data":[["1792108800000","2","2","2","2","1","1","2","0"],["1792022400000","100","120","90","110","1.5","165","165","1"]]}"#,
            json!({"/bars/0/date": "2026-10-15", "/bars/0/volume": 1.5, "/bars/1": null}),
        ),
        fixture(
            Tushare,
            Ask::Bars("600000.SH"),
            r#"{"code":0,"data":{"fields":["ts_code","trade_date","open","high","low","close","pre_close","vol","amount"],
            "items":[["600000.SH","20261016",18,18,18,18,18,100,180],["600000.SH","20261015",20,20,20,20,20,100,200]]}}"#,
            json!({"/bars/1/volume": 10_000, "/bars/1/amount": 180_000, "/actions/0/effect": {"ratio": "0.9"}}),
        ),
    ]
}

#[tokio::test]
async fn each_reply_is_read_to_the_right_values() {
    let canned = Canned::start().await;
    for fixture in fixtures() {
        let found = fixture.read(&canned, &fixture.reply).await;
        assert_has(
            &found.unwrap_or_else(|miss| panic!("{:?} {:?}: {miss}", fixture.source, fixture.ask)),
            &fixture.expected,
        );
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_short_or_is_a_web_page_is_a_failure() {
    let canned = Canned::start().await;
    for fixture in fixtures() {
        let half = &fixture.reply[..fixture.reply.floor_char_boundary(fixture.reply.len() * 2 / 3)];
        for reply in [half, "<html>请登录</html>", ""] {
            let found = fixture.read(&canned, reply).await;
            assert!(
                matches!(found, Err(ProviderError::Broken(_))),
                "{:?} {:?} {reply}: {found:?}",
                fixture.source,
                fixture.ask
            );
        }
    }
}

#[tokio::test]
async fn a_reply_that_cannot_be_true_is_refused_with_the_reason() {
    let (canned, fixtures) = (Canned::start().await, fixtures());
    for (from, to, reason) in [
        ("~600036~", "~600037~", "不是所问的标的"),
        ("v_sz159915=\"51", "v_sz159915=\"1", "不是所问的标的"),
        ("\"market\":0", "\"market\":1", "不是所问的标的"),
        ("\"instId\":\"BTC", "\"instId\":\"ETH", "不是所问的标的"),
        ("{\"sz300750\":{\"day", "{\"sz300750\":{\"qfqday", "没有不复权的日线"),
        ("[[\"2026-10-15\"", "[[\"2026-10-17\"", "顺序错乱"),
        ("\"high\":\"11\"", "\"high\":\"9.5\"", "不在最高价与最低价之间"),
        ("~2000000~", "~20000~", "成交量与成交额对不上"),
        ("\"total\":2,\"diff\"", "\"total\":5000,\"diff\"", "名录不完整"),
        ("\"SECURITY_CODE\":\"600036", "\"SECURITY_CODE\":\"600037", "不是所问的标的"),
        ("\"EX_DIVIDEND_DATE\":\"2026-07-01", "\"RENAMED\":\"2026-07-01", "格式不对"),
        ("\"PRETAX_BONUS_RMB\":12.5", "\"RENAMED\":12.5", "格式不对"),
        ("2028-01-03", "2027-01-03", "不是所问的月份"),
        (
            "{\"code\":0,\"data\":{\"fields",
            "{\"code\":40101,\"msg\":\"SECRET\",\"data\":{\"fields",
            "code 40101），",
        ),
    ] {
        let fixture = fixtures.iter().find(|fixture| fixture.reply.contains(from)).expect(from);
        let miss = fixture
            .read(&canned, &fixture.reply.replace(from, to))
            .await
            .expect_err(to)
            .to_string();
        assert!(miss.contains(reason) && !miss.contains("SECRET"), "{to}: {miss}");
    }
}

/// `PANQIAN_FUZZ_ROUNDS` makes it longer.
#[tokio::test]
async fn no_damage_to_a_reply_makes_a_parser_panic() {
    const SPLINTERS: [&str; 16] = [
        "",
        "-",
        "0",
        "\"",
        ",",
        "~",
        "null",
        "[]",
        "茅",
        "e999",
        ".",
        "</td>",
        "0.00000001",
        "9999-12-31",
        "79228162514264337593543950335",
        "9223372036854775807",
    ];
    let rounds = std::env::var("PANQIAN_FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let (canned, mut random, mut read) = (Canned::start().await, fastrand::Rng::with_seed(920), 0);
    // A damaged total would have the stock list wait politely for a second page.
    for fixture in
        fixtures().iter().filter(|fixture| !matches!(fixture.ask, Ask::List(SymbolList::Stocks)))
    {
        for _ in 0..rounds {
            let mut reply = fixture.reply.clone();
            for _ in 0..random.usize(1..4) {
                let start = reply.floor_char_boundary(random.usize(..=reply.len()));
                let is_number = |c: char| c.is_ascii_digit() || c == '.';
                let (before, after) = (
                    reply[..start].trim_end_matches(is_number).len(),
                    reply[start..].trim_start_matches(is_number).len(),
                );
                // Either the whole number at that place, or a few characters.
                let span = if random.bool() {
                    before..reply.len() - after
                } else {
                    start..reply.floor_char_boundary(start + random.usize(..6))
                };
                reply.replace_range(span, random.choice(SPLINTERS).unwrap());
            }
            read += usize::from(fixture.read(&canned, &reply).await.is_ok());
        }
    }
    assert!(read > rounds, "most damage should stop at a check, but not all of it at the first");
}
