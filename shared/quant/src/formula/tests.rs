use panqian_domain::fixtures::{payout, seeded, series};
use panqian_domain::series::Series;
use proptest::prelude::*;

use super::*;

const CLOSES: [f64; 6] = [10.0, 11.0, 12.0, 11.0, 11.0, 13.0];

fn values(text: &str, series: &Series) -> Result<Vec<f64>> {
    let formula = Formula::parse(FormulaRole::Line, text, &["N".to_owned()])?;
    let columns = Columns::new(series, 0)?;
    Ok(Evaluator::default().values(&formula, &columns, &[2.0])?.to_vec())
}

#[track_caller]
fn check_on(series: &Series, text: &str, expected: &str) {
    let shown = |value: &f64| match value.is_nan() {
        true => "?".to_owned(),
        false => ((value * 100.0).round() / 100.0).to_string(),
    };
    let found: Vec<_> = values(text, series).unwrap().iter().map(shown).collect();
    assert_eq!(found.join(" "), expected, "{text}");
}

#[track_caller]
fn check(text: &str, expected: &str) {
    check_on(&series("BTC-USDT", &CLOSES), text, expected);
}

#[track_caller]
fn check_error(text: &str, expected: &[&str]) {
    let refusal = values(text, &series("BTC-USDT", &CLOSES)).unwrap_err();
    assert_eq!(refusal.code, Code::BadRule);
    assert!(expected.iter().all(|part| refusal.message.contains(part)), "{refusal}");
}

#[test]
fn functions_give_what_is_worked_by_hand() {
    check("MA(C,N)", "? 10.5 11.5 11.5 11 12");
    check("SUM(C,0)", "10 21 33 44 55 68");
    check("REF(C,2)", "? ? 10 11 12 11");
    check("EMA(C,3)", "10 10.5 11.25 11.13 11.06 12.03");
    check("SMA(C,4,1)", "10 10.25 10.69 10.77 10.82 11.37");
    check("MEMA(C,2)", "? 10.5 11.25 11.13 11.06 12.03");
    check("WMA(C,3)", "? ? 11.33 11.33 11.17 12");
    check("HHV(C,3)", "? ? 12 12 12 13");
    check("LLV(REF(C,1),2)", "? ? 10 11 11 11");
    check("HHVBARS(C,3)", "? ? 0 1 2 0");
    check("LLVBARS(C,0)", "0 1 2 3 4 5");
    check("STD(C,3)", "? ? 1 0.58 0.58 1.15");
    check("AVEDEV(C,3)", "? ? 0.67 0.44 0.44 0.89");
    check("COUNT(C>10,3)", "? ? 2 3 3 3");
    check("EVERY(C>10,3)", "? ? 0 1 1 1");
    check("BARSLAST(C=12)", "? ? 0 1 2 3");
    check("BARSLASTCOUNT(C=11)", "0 1 0 1 2 0");
    check("FILTER(C>10,2)", "0 1 0 0 1 0");
    check("BETWEEN(C,12,11)", "0 1 1 1 1 0");
    check("LONGCROSS(C,11.5,2)", "0 0 1 0 0 1");
    check("ROUND2(C*0.435,2)*100", "435 479 522 479 479 566");
}

#[test]
fn a_window_may_be_a_series_but_never_reaches_forward() {
    check("REF(C,BARSLAST(C=12))", "? ? 12 12 12 12");
    check("LLV(C,BARSLAST(C=12)+1)", "? ? 12 11 11 11");
    check("MA(C,BARSLAST(C=12)+1)", "? ? 12 11.5 11.33 11.75");
    check("REF(C,11-C)", "? 11 ? 11 11 ?");
}

#[test]
fn what_is_undefined_stays_so_and_triggers_nothing() {
    check("1/(C-11)", "-1 ? 1 ? ? 0.5");
    check("EMA(1/(C-11),3)", "-1 ? 0 ? ? 0.25");
    check("NOT(C>MA(C,3))", "? ? 0 1 1 0");
    check("C>10 AND C>MA(C,3)", "0 ? 1 0 0 1");
    check("CROSS(C,MA(C,3))", "0 0 0 0 0 1");
    check("IF(C>11,C,DRAWNULL)", "? ? 12 ? ? 13");
    check("V>0", "? ? ? ? ? ?");
}

#[test]
fn float_noise_breaks_no_tie() {
    let flat = series("600000.SH", &[10.1; 8]);
    check_on(&flat, "MA(C,3)=MA(C,7) AND MA(C,3)-MA(C,7)=0", "? ? ? ? ? ? 1 1");
    check_on(&flat, "CCI(7)", "? ? ? ? ? ? ? ?");
    check("0.1+0.2>0.3", "0 0 0 0 0 0");
}

#[test]
fn a_rule_sees_the_prices_of_its_own_day() {
    let split = payout(series("510300.SH", &[10.0, 10.0, 5.0, 5.2]), 2, "0", "1");
    check_on(&split, "MA(C,2)", "? 10 5 5.1");
    check_on(&split, "C>6", "1 1 0 0");
    check_on(&split, "C<REF(C,1)", "? 0 0 0");
    check_on(&split, "MA(C+1,2)", "? 11 5.75 6.1");
    check_on(&split, "C>=ROUND2(REF(C,1)*1.04,2)", "? 0 0 1");
    check_on(&split, "MA(ROUND2(C,2),2)", "? 10 5 5.1");
    check_on(&split, "FLOOR(C/4)>REF(FLOOR(C/4),1)", "? 0 0 0");
    check_on(&split, "EXP(SUM(LN(C)-LN(REF(C,1)),2))", "? ? 1 1.04");
    check_error("EXP(LN(H)+LN(L)-LN(C))", &["对数"]);
    check_error("C>EXP(MA(LN(C),2))", &["第 3 个字符", "对数"]);
}

#[test]
fn formulas_are_taken_as_people_write_them() {
    let pasted =
        "{均线} 均线：＝ma（close，2）；\nXG:C>均线 && 1+2*3==7,COLORRED;DRAWTEXT(XG,L,'买;');";
    check(pasted, "? 1 1 0 0 1");
    assert!(Formula::parse(FormulaRole::Line, pasted, &[]).unwrap().skips_drawing());
    check("-C*2+30>=8 OR 0 AND 0", "1 1 0 1 1 0");
}

#[test]
fn a_rule_is_the_one_condition_that_can_be_meant() {
    let columns = Columns::new(&series("BTC-USDT", &CLOSES), 0).unwrap();
    let days = |role, text| {
        let formula = Formula::parse(role, text, &[]).map_err(|why| why.message)?;
        let values = Evaluator::default().values(&formula, &columns, &[]).unwrap().to_vec();
        Ok::<_, String>(Vec::from_iter((0..6).filter(|&day| values[day] != 0.0)))
    };
    let expert = "ENTERLONG:C>12; exitlong:C<11; M:MA(C,2);";
    assert_eq!(
        (days(FormulaRole::Entry, expert), days(FormulaRole::Exit, expert)),
        (Ok(vec![5]), Ok(vec![0]))
    );
    assert_eq!(days(FormulaRole::Entry, "高:C>10; XG:IF(高 AND C<12,100,0)"), Ok(vec![1, 3, 4]));
    for marked in ["IF(C>12,L*0.98,0)", "(C>12)*C", "上涨:COUNT(C>O,2); XG:C>12"] {
        assert_eq!(days(FormulaRole::Entry, marked), Ok(vec![5]), "{marked}");
    }
    let refusal = |text| days(FormulaRole::Entry, text).unwrap_err();
    for two in ["买:C>12; 卖:C<=12", "买:IF(C>12,1,0); 卖:IF(C<11,1,0)", "(C>12)*50; (C<11)*50"]
    {
        assert!(refusal(two).contains("不止一个条件"), "{two}");
    }
    for line in [
        "M:MA(C,2); 买:=C>M; DRAWICON(买,L,1);",
        "DMI.ADX",
        "COUNT(C>O,12)/12*100",
        "IF(C>O,MA(C,2),DRAWNULL)",
    ] {
        assert!(refusal(line).contains("不是条件"), "{line}");
    }
}

#[test]
fn an_error_points_at_the_place() {
    check_error("C>MAA(C,5)", &["第 3 个字符", "没有函数 MAA", "C>▶MAA(C,5)"]);
    check_error("均:=MA(C,5;均>1", &["第 10 个字符", "右括号"]);
    check_error("MA(C)", &["需要 2 个参数"]);
    check_error("C>MA(C,M)", &["M 没有定义"]);
    check_error("MACD>0", &["MACD.DIF、MACD.DEA"]);
    check_error("30<RSI(6)<70", &["不能连写"]);
    check_error("X:=C", &["缺少条件"]);
    check_error("C>1,O>1", &["第 4 个字符"]);
    check_error("C>MA(C,2.5)", &["第 3 个字符", "整数"]);
    check_error("1+RSI(C,0)", &["第 3 个字符"]);
    check_error("SCORE(3)", &["1、5 或 20"]);
    check_error("FINANCE(7)>1", &["这里没有"]);
}

#[test]
fn the_future_is_refused() {
    for text in ["ZIG(3,5)>C", "REF(C,-1)>C", "REF(C,1-N)>C", "\"KDJ.K#WEEK\">1"] {
        check_error(text, &["未来"]);
    }
}

#[test]
fn size_and_nesting_are_limited() {
    check_error(&"(".repeat(3000), &["嵌套"]);
    check_error(&"-".repeat(3000), &["嵌套"]);
    check_error(&"C+".repeat(1500), &["太复杂"]);
    check_error(&"1".repeat(5000), &["4000"]);
}

#[test]
fn every_function_compiles() {
    for (name, arguments, _) in library::all() {
        let text = format!("1+{name}({})", vec!["1"; arguments].join(","));
        Formula::parse(FormulaRole::Line, &text, &[]).unwrap().check(&[]).unwrap();
    }
}

fn any_formula() -> impl Strategy<Value = String> {
    let leaves = prop::sample::select(&["C", "H", "C", "N", "0", "1", "3", "0.5", "-2", "1000"]);
    leaves.prop_map(str::to_owned).prop_recursive(4, 24, 3, |inner| {
        let signs = prop::sample::select(&["+", "-", "*", "/", ">", "<=", "=", " AND ", " OR "]);
        let functions: Vec<_> = library::all().map(|(name, count, _)| (name, count)).collect();
        prop_oneof![
            (inner.clone(), signs, inner.clone())
                .prop_map(|(a, sign, b)| format!("({a}{sign}{b})")),
            (prop::sample::select(functions), prop::collection::vec(inner, 3)).prop_map(
                |((name, count), arguments)| format!("{name}({})", arguments[..count].join(","))
            ),
        ]
    })
}

#[test]
fn no_formula_sees_a_later_bar_or_dividend() {
    let closes = prop::collection::vec((100..104).prop_map(f64::from), 40);
    let config = ProptestConfig { cases: 1000, ..seeded() };
    proptest!(config, |(text in any_formula(), closes in closes, cut in 0..40usize)| {
        let whole = payout(series("600000.SH", &closes), 20, "1", "0");
        if let Ok(all) = values(&text, &whole) {
            let early = values(&text, &whole.through(whole.bars()[cut].date).unwrap()).unwrap();
            let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
            prop_assert!(early.iter().zip(&all).all(same), "{early:?} {all:?}");
        }
    });
}

#[test]
fn fuzzed_text_is_run_or_refused() {
    let (bars, config) = (series("BTC-USDT", &CLOSES), ProptestConfig { cases: 2000, ..seeded() });
    let noise = "([(),;:={}'\"#.<>/ （，均-]|AND|DRAWICON\\(|,NODRAW|9{400}|\\PC){0,4}";
    proptest!(config, |(text in any_formula(), noise in noise, at: prop::sample::Index, drop in 0..3usize)| {
        let at = at.index(text.len());
        let text = format!("{}{noise}{}", &text[..at], text.get(at + drop..).unwrap_or_default());
        match values(&text, &bars) {
            Ok(values) => prop_assert_eq!(values.len(), CLOSES.len()),
            Err(refusal) => prop_assert!(refusal.message.contains('▶'), "{refusal}"),
        }
    });
}
