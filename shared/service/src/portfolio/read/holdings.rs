//! A list of holdings.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::amount::{Money, Shares, UnitCost};
use panqian_domain::directory::tidy_name;
use panqian_domain::money::Price;
use panqian_domain::portfolio::{Held, Security, Snapshot};
use panqian_domain::refusal::Result;
use panqian_domain::text::{fold, narrow};
use panqian_domain::time::{Date, Time};
use rust_decimal::{Decimal, dec};

use super::layouts::*;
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

/// Also returns whether the file gave the date.
pub fn read<'a>(
    sheet: &'a Sheet,
    identifier: &mut Identifier<'a>,
    remarks: &mut Remarks,
    undated: Snapshot,
) -> Result<(Snapshot, bool)> {
    let (mut positions, mut dates) = (BTreeMap::<Security, Held>::new(), BTreeSet::new());
    let mut cash = cash_above(sheet);
    let rows = remarks.each_row(sheet, &COLUMNS, |row| {
        let (code, name) = (row.text(CODE), row.text(NAME));
        if is_among(code, STANDARD_BONDS) {
            return Ok(Some("标准券不是资产".into()));
        }
        if is_among(
            &fold(if code.is_empty() { name } else { code }),
            "CASH 现金 CNY 人民币 可用资金 资金余额",
        ) {
            let amount = figure(row, VALUE, Money::checked)?.or(figure(row, HELD, Money::checked)?);
            let amount =
                amount.filter(|&it| it >= Money::ZERO).ok_or("现金的金额应为不小于 0 的数字")?;
            *cash.get_or_insert_default() += amount;
            return Ok(None);
        }
        dates.extend(optional_date(row, HELD_ON)?);
        let held = held(row, identifier.identify(code, name, row.text(MARKET), false)?)?;
        positions.entry(held.security.clone()).and_modify(|sum| add(sum, &held)).or_insert(held);
        Ok(None)
    })?;
    let counted = sheet.notes().find_map(|(_, note)| {
        narrow(note).strip_prefix("总记录数:")?.trim_end_matches('笔').trim().parse::<usize>().ok()
    });
    if let Some(counted) = counted.filter(|&counted| counted != rows) {
        return Err(bad_file(format!(
            "文件写着共 {counted} 笔，却有 {rows} 行。如果是有意增删的，请删去“总记录数”那一行"
        )));
    }
    if positions.len() > POSITIONS_MAX {
        return Err(bad_file(format!("一份文件最多 {POSITIONS_MAX} 只持仓")));
    }
    if dates.len() > 1 && !sheet.header.has(DAYS_APART) {
        return Err(bad_file(
            "各行的日期不同。持仓表只能是某一天的；如果这是交易记录，请加一列“操作”",
        ));
    }
    let snapshot = Snapshot { positions: positions.into_values().collect(), cash, ..undated };
    Ok(match dates.last() {
        Some(&date) => (Snapshot { date, counted_on: date, time: Time::MAX, ..snapshot }, true),
        None => (snapshot, false),
    })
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
        (_, Some(last), Some(value))
            if (shares.at(last) - value).abs().decimal()
                > value.decimal() * dec!(0.02) + Decimal::ONE =>
        {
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
        group: group.map_err(|why: panqian_domain::refusal::Refusal| why.message)?,
        reinvests: is_among(&fold(row.text(DIVIDEND_MODE)), "红利再投资 红利再投 再投资 REINVEST"),
        is_foreign: is_foreign(row) && security.symbol().is_some(),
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

/// From `余额:5200.00` on one line, or from a small table of two. What is left of the assets
/// after the holdings is preferred, since the balance still has the money for today's purchases.
fn cash_above(sheet: &Sheet) -> Option<Money> {
    let words = |cells: Vec<&str>| -> Vec<String> {
        let cell = |cell| {
            narrow(cell)
                .split([':', ' '])
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        cells.into_iter().flat_map(cell).collect()
    };
    let is_yuan = |line: &Vec<String>| !line.iter().any(|word| is_among(word, "美元 港币 港元"));
    let lines: Vec<_> = sheet.preamble().map(words).filter(is_yuan).collect();
    let find = |names: &str| {
        lines.iter().enumerate().find_map(|(number, line)| {
            let at = line.iter().position(|word| is_among(word, names))?;
            let below = lines.get(number + 1).and_then(|next| next.get(at));
            line.get(at + 1).into_iter().chain(below).find_map(|word| word.parse::<Money>().ok())
        })
    };
    let rest = find("资产 总资产")
        .zip(find("参考市值 总市值 股票市值"))
        .map(|(assets, held)| assets - held);
    rest.or_else(|| find("余额 资金余额")).filter(|&cash| cash >= Money::ZERO)
}
