//! A list of trades and other movements.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use panqian_books::portfolio::{Operation, StatementEntry, Trades};
use panqian_domain::amount::{Money, Shares};
use panqian_domain::instrument::tidy_name;
use panqian_domain::money::Price;
use panqian_domain::refusal::Result;
use panqian_domain::text::{echo, fold};
use panqian_domain::time::Time;

use super::layouts::*;
use super::{Identifier, Remarks, bad_file, figure, is_foreign};
use crate::sheet::{Column, Row, Sheet};

const COLUMNS: [Column; 21] = [
    ACCOUNT,
    DATE,
    TIME,
    OPERATION,
    CODE,
    NAME,
    QUANTITY,
    CASH,
    CASH_LEFT,
    SHARES_LEFT,
    MARKET,
    STATUS,
    CURRENCY,
    PRICE,
    GROSS,
    ALL_FEES,
    FEES[0],
    FEES[1],
    FEES[2],
    FEES[3],
    FEES[4],
];

/// An entry, with the cash that the file shows after it.
type Line = (StatementEntry, Option<Money>);

pub fn read<'a>(
    sheet: &'a Sheet,
    identifier: &mut Identifier<'a>,
    remarks: &mut Remarks,
) -> Result<Trades> {
    if let Some(missing) = [DATE, OPERATION].into_iter().find(|&column| !sheet.header.has(column)) {
        return Err(bad_file(format!("这是交易记录，却没有“{}”这一列", missing.name())));
    }
    let is_negative =
        |row: Row<'_>| row.number(CASH).is_ok_and(|it| it.is_some_and(|it| it.is_sign_negative()));
    let is_signed = sheet.rows(&[CASH]).any(|(_, row)| row.is_ok_and(is_negative));
    let (mut trades, mut lines) = (Trades::default(), Vec::new());
    let (mut meanings, mut accounts) = (HashMap::new(), HashSet::new());
    let rows = remarks.each_row(sheet, &COLUMNS, |row| {
        if let Some(why) = not_done(row)? {
            return Ok(Some(why));
        }
        let word = row.text(OPERATION);
        let meaning = *meanings.entry(word).or_insert_with(|| meaning(word));
        let Some(operation) = operation(row, meaning)? else {
            return Ok(Some(format!("{}不影响份额和资金", echo(word))));
        };
        let mut entry = entry(row, operation, is_signed)?;
        if meaning == Some(Meaning::Prepayment) {
            (entry.shares, entry.left) = (Shares::ZERO, None);
        }
        let may_name = matches!(operation, Operation::Income | Operation::Charge)
            && !row.text(CODE).is_empty();
        if operation.share_sign() != 0 || may_name {
            let is_off_exchange = word.starts_with("开放基金") || word.ends_with("基金");
            let security = identifier.identify(
                row.text(CODE),
                row.text(NAME),
                row.text(MARKET),
                is_off_exchange,
            )?;
            if security.symbol().is_some_and(|symbol| symbol.currency() != "CNY") {
                return Ok(Some(format!("{security} 以外币结算")));
            }
            if !trades.names.contains_key(&security) {
                trades.names.insert(security.clone(), tidy_name(row.text(NAME)));
            }
            entry.security = Some(security);
        }
        accounts.extend(Some(row.text(ACCOUNT)).filter(|name| !name.is_empty()));
        lines.push((entry, figure(row, CASH_LEFT, Money::checked)?));
        Ok(None)
    })?;
    if rows == 0 {
        return Err(bad_file("表头下面没有任何数据"));
    }
    if accounts.len() > 1 && lines.iter().any(|(entry, _)| entry.operation.is_transfer_of_cash()) {
        return Err(bad_file(
            "“账户”一列有不止一个账户，合在一起现金会算错。请按账户分开导入（导出时用 --account）",
        ));
    }
    put_in_order(&mut lines);
    trades.cash = closing_cash(&lines);
    trades.entries = lines.into_iter().map(|(entry, _)| entry).collect();
    keep_sure_counts(&mut trades.entries);
    Ok(trades)
}

fn not_done(row: &Row<'_>) -> Result<Option<String>, String> {
    Ok(Some(match fold(row.text(STATUS)) {
        _ if is_foreign(row) => "以外币结算".into(),
        status if status.is_empty() || is_among(&status, DONE) => return Ok(None),
        status if is_among(&status, FAILED) => format!("状态是“{status}”"),
        status if is_among(&status, AWAITED) => "还在等待确认，确认后请再导入一次".into(),
        status => return Err(format!("不认识状态“{}”", echo(&status))),
    }))
}

fn meaning(word: &str) -> Option<Meaning> {
    let word = fold(word);
    OPERATIONS.iter().find(|(_, names)| is_among(&word, names)).map(|&(meaning, _)| meaning)
}

/// `None` for a row that moves nothing.
fn operation(row: &Row<'_>, meaning: Option<Meaning>) -> Result<Option<Operation>, String> {
    let is_zero = |column| row.number(column).is_ok_and(|it| it.is_some_and(|it| it.is_zero()));
    // Some files call both legs of a repo by the names of a trade.
    let is_repo = repo_term(row.text(CODE)).is_some();
    let is_out =
        || Ok::<_, String>(row.number(CASH)?.ok_or("没有发生金额，分不清方向")?.is_sign_negative());
    Ok(Some(match meaning {
        Some(Meaning::Is(Operation::Buy | Operation::Sell)) if is_repo => {
            if is_out()? {
                Operation::Lend
            } else {
                Operation::Repay
            }
        }
        Some(Meaning::Is(operation)) => operation,
        Some(Meaning::Transfer) => {
            if is_out()? {
                Operation::Withdrawal
            } else {
                Operation::Deposit
            }
        }
        Some(Meaning::Prepayment) => Operation::Buy,
        Some(Meaning::Nothing) => return Ok(None),
        None if is_zero(QUANTITY) && is_zero(CASH) => return Ok(None),
        None => {
            let word = echo(row.text(OPERATION));
            return Err(format!(
                "不认识操作“{word}”，请改成买入、卖出、分红、税费、送股、入金、出金之一"
            ));
        }
    }))
}

/// The days for which the repo with this code lends.
fn repo_term(code: &str) -> Option<u8> {
    const SHENZHEN: [(&str, u8); 9] = [
        ("131810", 1),
        ("131811", 2),
        ("131800", 3),
        ("131809", 4),
        ("131801", 7),
        ("131802", 14),
        ("131803", 28),
        ("131805", 91),
        ("131806", 182),
    ];
    let in_shanghai = code.strip_prefix("204").filter(|days| days.len() == 3);
    let in_shenzhen = SHENZHEN.iter().find(|(known, _)| *known == code).map(|&(_, days)| days);
    in_shenzhen.or_else(|| in_shanghai?.parse().ok())
}

fn entry(row: &Row<'_>, operation: Operation, is_signed: bool) -> Result<StatementEntry, String> {
    let quantity = figure(row, QUANTITY, Shares::checked)?;
    let shares = match operation {
        Operation::Buy if quantity < Some(Shares::ZERO) && quantity.is_some() => {
            return Err("买入的数量是负数".into());
        }
        Operation::Lend | Operation::Repay => quantity.unwrap_or_default(),
        _ if operation.share_sign() != 0 => quantity.ok_or("没有数量")?,
        _ => Shares::ZERO,
    };
    let cash = match (operation.cash_sign(), figure(row, CASH, Money::checked)?) {
        (0, stated) => stated.unwrap_or_default().min(Money::ZERO),
        (_, None) => computed_cash(row, operation, shares.abs())?,
        (-1, Some(stated)) if !is_signed => -stated,
        // Fees can be more than a tiny sale brings in.
        (sign, Some(stated))
            if stated.is_zero()
                || stated.is_positive() == (sign > 0)
                || operation == Operation::Sell =>
        {
            stated
        }
        (_, Some(stated)) => {
            return Err(format!("发生金额 {stated} 的正负与“{}”不符", echo(row.text(OPERATION))));
        }
    };
    Ok(StatementEntry {
        date: row.date(DATE)?,
        time: time(row.text(TIME)).or_else(|| time(row.text(DATE).split_once([' ', 'T'])?.1)),
        operation,
        security: None,
        shares: shares.abs(),
        cash,
        left: figure(row, SHARES_LEFT, Shares::checked)?.filter(|_| operation.share_sign() != 0),
        term: repo_term(row.text(CODE)).filter(|_| operation == Operation::Lend),
    })
}

fn computed_cash(row: &Row<'_>, operation: Operation, shares: Shares) -> Result<Money, String> {
    let money = |column| figure(row, column, Money::checked);
    let price = row.number(PRICE)?.and_then(Price::new).filter(|_| operation.share_sign() != 0);
    let (stated, at_price) = (money(GROSS)?.map(Money::abs), price.map(|price| shares.at(price)));
    let parts = FEES.into_iter().map(|column| Ok(money(column)?.unwrap_or_default().abs()));
    let fees = money(ALL_FEES)?
        .map_or_else(|| parts.sum::<Result<Money, String>>(), |all| Ok(all.abs()))?;
    let with_fees =
        |gross: Money| if operation.cash_sign() > 0 { gross - fees } else { -gross - fees };
    match (stated, at_price) {
        // An amount that is typed by hand may have the fees in it already.
        (Some(stated), Some(gross))
            if (stated - with_fees(gross).abs()).abs() < (stated - gross).abs() =>
        {
            Ok(if operation.cash_sign() > 0 { stated } else { -stated })
        }
        _ => stated
            .or(at_price)
            .and_then(|gross| Money::checked(with_fees(gross).decimal()))
            .ok_or_else(|| match operation.share_sign() {
                0 => format!("{}的钱数要填在“金额”一列", echo(row.text(OPERATION))),
                _ => "没有价格，也没有金额".to_owned(),
            }),
    }
}

/// Midnight is how brokers write "no time".
fn time(text: &str) -> Option<Time> {
    let text = text.rsplit(' ').next()?;
    let read = text.parse().ok().or_else(|| format!("0{text}").parse().ok());
    read.filter(|&time| time != Time::midnight())
}

/// Oldest first. Rows of one day keep the file's order unless their times say otherwise.
fn put_in_order(lines: &mut [Line]) {
    let votes = |vote: fn(&Line, &Line) -> Ordering| {
        lines.windows(2).map(|it| vote(&it[1], &it[0]) as i64).sum::<i64>()
    };
    let by_balance =
        |later: &Line, earlier: &Line| follows(later, earlier).cmp(&follows(earlier, later));
    if (votes(|later, earlier| later.0.date.cmp(&earlier.0.date)), votes(by_balance)) < (0, 0) {
        lines.reverse();
    }
    lines.sort_by_key(|(entry, _)| entry.date);
    for day in lines.chunk_by_mut(|a, b| a.0.date == b.0.date) {
        let mut last = None;
        for (entry, _) in day.iter_mut() {
            last = entry.time.or(last);
            entry.time = last;
        }
        day.sort_by_key(|(entry, _)| entry.time);
    }
}

fn follows((entry, after): &Line, (_, before): &Line) -> bool {
    after.zip(*before).is_some_and(|(after, before)| after == before + entry.cash)
}

/// The last day's balance that no other row starts from, since settlement has an order of its own.
fn closing_cash(lines: &[Line]) -> Option<Money> {
    let last_day = lines.chunk_by(|a, b| a.0.date == b.0.date).next_back()?;
    let mut unmatched = HashMap::<Money, i32>::new();
    for (entry, after) in last_day {
        *unmatched.entry((*after)?).or_default() += 1;
        *unmatched.entry((*after)? - entry.cash).or_default() -= 1;
    }
    let balances = || last_day.iter().rev().filter_map(|&(_, after)| after);
    // A column of zeros has been blanked out.
    let is_filled = lines.iter().any(|(_, after)| after.is_some_and(|after| !after.is_zero()));
    balances().find(|after| unmatched[after] > 0).or(balances().next()).filter(|_| is_filled)
}

/// Keeps the broker's count of shares only where a day's counts for a security follow from each
/// other, and then only on its last row.
fn keep_sure_counts(entries: &mut [StatementEntry]) {
    let has_none_left = |it: &StatementEntry| {
        it.operation == Operation::Buy && it.shares.is_positive() && it.left == Some(Shares::ZERO)
    };
    let is_blanked = entries.iter().any(has_none_left);
    for day in entries.chunk_by_mut(|a, b| a.date == b.date) {
        let mut last = HashMap::new();
        for (at, entry) in
            day.iter_mut().enumerate().filter(|(_, it)| it.operation.share_sign() != 0)
        {
            let (left, change) = (entry.left.take(), entry.share_change());
            let is_sure =
                |&(_, before): &(usize, Option<Shares>)| before.map(|it| it + change) == left;
            let left = left.filter(|&it| {
                !is_blanked && it >= Shares::ZERO && last.get(&entry.security).is_none_or(is_sure)
            });
            last.insert(entry.security.clone(), (at, left));
        }
        last.into_values().for_each(|(at, left)| day[at].left = left);
    }
}
