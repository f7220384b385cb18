//! A list of holdings.

use std::collections::{BTreeMap, BTreeSet};

use panqian_books::portfolio::{Held, Security, Snapshot};
use panqian_domain::amount::{Money, Shares, UnitCost};
use panqian_domain::instrument::tidy_name;
use panqian_domain::money::Price;
use panqian_domain::refusal::{Refusal, Result};
use panqian_domain::text::fold;
use panqian_domain::time::{Date, Time};
use rust_decimal::{Decimal, dec};

use super::layouts::*;
use super::summary::AccountSummary;
use super::{Identifier, Remarks, bad_file, figure, is_foreign};
use crate::sheet::{Column, Row, Sheet};

const POSITIONS_MAX: usize = 10_000;
const COLUMNS: [Column; 15] = [
    CODE,
    NAME,
    HELD,
    LAST,
    VALUE,
    UNIT_COST,
    COST,
    TOTAL_COST,
    EITHER_COST,
    MARKET,
    CURRENCY,
    HELD_ON,
    PRICED_ON,
    GROUP,
    DIVIDEND_MODE,
];
/// Sellers of funds count shares on their own days.
const DAYS_APART: Column = Column("份额日期");
/// Collateral that a repo creates, which is no asset.
const STANDARD_BONDS: &str = "888880 131990 131991";
const CASH_WORDS: &str = "CASH 现金 CNY 人民币 可用资金 资金余额";
const NO_ROWS: &str = "表头下面没有任何数据，文件可能不完整。如果确已清仓，请运行 \
    panqian portfolio sold-out 账户名，或者填上账户名，导入只有两行的表：“代码,数量”和“现金,1000”（换成实际余额）";

/// The rows that give cash, as far as they are read.
struct CashRows {
    word: String,
    amount: Money,
    as_of: Option<Date>,
}

/// Also returns whether the file gave the date.
pub fn read<'a>(
    sheet: &'a Sheet,
    identifier: &mut Identifier<'a>,
    remarks: &mut Remarks,
    undated: Snapshot,
) -> Result<(Snapshot, bool)> {
    let (mut positions, mut dates) = (BTreeMap::<Security, Held>::new(), BTreeSet::new());
    let (mut cash, mut cash_date, mut listed_value) = (None, None, Some(Money::ZERO));
    let rows = remarks.each_row(sheet, &COLUMNS, |row| {
        let (code, name) = (row.text(CODE), row.text(NAME));
        if is_among(code, STANDARD_BONDS) {
            return Ok(Some("标准券不是资产".into()));
        }
        let word = fold(if code.is_empty() { name } else { code });
        if is_among(&word, CASH_WORDS) {
            if is_foreign(row) {
                return Ok(Some("外币现金没有折算".into()));
            }
            cash_date = cash_date.max(optional_date(row, HELD_ON)?);
            return add_cash(&mut cash, word, row).map(|()| None);
        }
        dates.extend(optional_date(row, HELD_ON)?);
        let held = held(row, identifier.identify(code, name, row.text(MARKET), false)?)?;
        let value = held.price.map(|price| held.shares.at(price));
        if held.shares.is_positive() {
            listed_value = listed_value.zip(value).map(|(sum, value)| sum + value);
        }
        positions.entry(held.security.clone()).and_modify(|sum| add(sum, &held)).or_insert(held);
        Ok(None)
    })?;
    let summary = AccountSummary::of(sheet);
    if let Some(counted) = summary.rows.filter(|&counted| counted != rows) {
        return Err(bad_file(format!(
            "文件写着共 {counted} 笔，却有 {rows} 行。如果是有意增删的，请删去“总记录数”那一行"
        )));
    }
    // A file that was cut short looks the same, unless it says itself that nothing is held.
    if rows == 0 && !summary.says_nothing_is_held() {
        return Err(bad_file(NO_ROWS));
    }
    if let Some((stated, listed)) = summary.value.zip(listed_value)
        && is_far_from(listed, stated)
    {
        remarks.doubts.push(format!(
            "文件写着市值 {stated} 元，各行合计却是 {listed} 元，请核对文件是否完整"
        ));
    }
    let cash_as_of = cash.as_ref().and_then(|rows| rows.as_of);
    let cash = match (summary.cash, cash.map(|rows| rows.amount)) {
        (Some(above), Some(listed)) if above != listed => {
            return Err(bad_file(format!(
                "表头上方的现金是 {above} 元，表里的却是 {listed} 元，请删去一处"
            )));
        }
        (above, listed) => above.or(listed),
    };
    if positions.len() > POSITIONS_MAX {
        return Err(bad_file(format!("一份文件最多 {POSITIONS_MAX} 只持仓")));
    }
    if dates.len() > 1 && !sheet.header.has(DAYS_APART) {
        return Err(bad_file(
            "各行的日期不同。持仓表只能是某一天的；如果这是交易记录，请加一列“操作”",
        ));
    }
    dates.extend(cash_date.filter(|_| positions.is_empty()));
    let snapshot =
        Snapshot { positions: positions.into_values().collect(), cash, cash_as_of, ..undated };
    Ok(match dates.last() {
        Some(&date) => (Snapshot { date, counted_on: date, time: Time::MAX, ..snapshot }, true),
        None => (snapshot, false),
    })
}

/// Rows under one word add up. 可用资金 is a part of 资金余额, so two words may not.
fn add_cash(so_far: &mut Option<CashRows>, word: String, row: &Row<'_>) -> Result<(), String> {
    let amount = figure(row, VALUE, Money::checked)?.or(figure(row, HELD, Money::checked)?);
    let amount = amount.filter(|&it| it >= Money::ZERO).ok_or("现金的金额应为不小于 0 的数字")?;
    let as_of = optional_date(row, PRICED_ON)?.or(optional_date(row, HELD_ON)?);
    match so_far {
        Some(sum) if sum.word != word => {
            return Err(format!(
                "“{word}”与上面的“{}”可能是同一笔钱，请只留一行，或都写成“现金”",
                sum.word
            ));
        }
        Some(sum) => {
            sum.amount += amount;
            sum.as_of = sum.as_of.into_iter().chain(as_of).min();
        }
        None => *so_far = Some(CashRows { word, amount, as_of }),
    }
    Ok(())
}

/// By more than rounding, or prices of different moments, explain.
fn is_far_from(computed: Money, stated: Money) -> bool {
    (computed - stated).abs().decimal() > stated.decimal() * dec!(0.02) + Decimal::ONE
}

fn held(row: &Row<'_>, security: Security) -> Result<Held, String> {
    let shares = figure(row, HELD, Shares::checked)?.ok_or("没有持仓数量")?;
    if shares < Shares::ZERO {
        return Err("持仓数量是负数，不支持融券".into());
    }
    let (last, value) =
        (row.number(LAST)?.and_then(Price::new), figure(row, VALUE, Money::checked)?);
    let value = value.filter(|value| value.is_positive() && shares.is_positive());
    let implied =
        value.and_then(|value| Price::new(value.decimal().checked_div(shares.decimal())?));
    let price = match (&security, last, value) {
        // A bond may be counted in tens, and a Hong Kong price is not in yuan. The value is.
        (Security::Other(_), _, Some(_)) => implied,
        (Security::Other(full), ..) if full.ends_with("HK") => None,
        (_, Some(last), Some(value)) if is_far_from(shares.at(last), value) => {
            return Err(format!("{security} 的数量 {shares} × 价格 {last} 与市值 {value} 不符"));
        }
        _ => last.or(implied),
    };
    let group = Some(row.text(GROUP)).filter(|group| !group.is_empty()).map(str::parse).transpose();
    Ok(Held {
        name: tidy_name(row.text(NAME)),
        shares,
        cost: cost(row, shares, price)?.filter(|_| !security.to_string().ends_with("HK")),
        price,
        price_date: optional_date(row, PRICED_ON)?,
        group: group.map_err(|why: Refusal| why.message)?,
        reinvests: is_among(&fold(row.text(DIVIDEND_MODE)), "红利再投资 红利再投 再投资 REINVEST"),
        is_foreign: is_foreign(row) && security.symbol().is_some(),
        is_estimated: false,
        security,
    })
}

fn cost(row: &Row<'_>, shares: Shares, price: Option<Price>) -> Result<Option<UnitCost>, String> {
    let read = |column| figure(row, column, UnitCost::checked);
    let each = |total: UnitCost| UnitCost::of(total.decimal(), shares);
    // A cost that could be for one share or for all is the one that lies nearer to the price.
    let either = |stated: UnitCost| {
        let distance =
            |cost: UnitCost| Some((f64::from(cost).abs() / f64::from(price?)).ln().abs());
        let spread = each(stated).filter(|&spread| distance(spread) < distance(stated));
        spread.unwrap_or(stated)
    };
    let clear = read(UNIT_COST)?.or(read(TOTAL_COST)?.and_then(each)).or(read(COST)?.map(either));
    match (clear, read(EITHER_COST)?) {
        (None, Some(_)) if price.is_none() && shares.is_positive() => {
            Err("分不清持仓成本是每份的还是总的，请把列名改为“成本价”或“总成本”".into())
        }
        (clear, unclear) => Ok(clear.or(unclear.map(either))),
    }
}

/// One fund has a row for each seller.
fn add(sum: &mut Held, more: &Held) {
    let total = |held: &Held| match held.shares.is_zero() {
        true => Some(Decimal::ZERO),
        false => Some(held.cost?.decimal() * held.shares.decimal()),
    };
    let costs = total(sum).zip(total(more));
    sum.shares += more.shares;
    sum.cost = costs.and_then(|(first, second)| UnitCost::of(first + second, sum.shares));
    sum.reinvests &= more.reinvests;
    if more.price.is_some() && (sum.price.is_none() || more.price_date > sum.price_date) {
        (sum.price, sum.price_date) = (more.price, more.price_date);
    }
}

fn optional_date(row: &Row<'_>, column: Column) -> Result<Option<Date>, String> {
    (!row.text(column).is_empty()).then(|| row.date(column)).transpose()
}
