//! One instrument's file: its bars, a fund's values, or a money fund's income.

use std::path::Path;

use panqian_domain::money::{Price, Traded};
use panqian_domain::refusal::Result;
use panqian_domain::series::{Bar, Series};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::Date;
use panqian_importer::sheet::{Column, Row};
use rust_decimal::Decimal;

use super::{DATE, funds};
use crate::local::archive::{Income, Stored};
use crate::local::sheet::{self, bad_file};

const OPEN: Column = Column("open 开盘 开盘价");
const HIGH: Column = Column("high 最高 最高价");
const LOW: Column = Column("low 最低 最低价");
const CLOSE: Column = Column("close 收盘 收盘价");
const SHARES: Column = Column("volume 成交量");
const LOTS: Column = Column("成交量(手) 总手");
const AMOUNT: Column = Column("amount 成交额 金额");
const NAV: Column = Column("nav 单位净值 净值");

#[derive(Clone)]
pub enum PriceFile {
    Daily(Stored),
    Income(Income),
}

pub fn read(symbol: Symbol, path: &Path) -> Result<PriceFile> {
    let mut days = match symbol.kind() {
        InstrumentKind::OpenFund => match funds::read_income(path)? {
            Some(days) => return Ok(PriceFile::Income(days.into())),
            None => sheet::read(path, &[DATE, NAV], 2, nav_row)?,
        },
        _ => sheet::read(path, &[DATE, OPEN, HIGH, LOW, CLOSE, SHARES, LOTS, AMOUNT], 5, bar_row)?,
    };
    days.sort_by_key(|&(day, _)| day);
    days.dedup();
    let covers = days.last().map_or(Date::MIN, |&(day, _)| day);
    let series = Series::new(symbol, days.into_iter().filter_map(|(_, bar)| bar).collect());
    let series = series.map_err(|flaw| bad_file(path, flaw))?;
    let hint = "。成交量应以股、成交额应以元为单位；以手为单位的列请命名为“成交量(手)”";
    series.last().check_units(symbol).map_err(|flaw| bad_file(path, format!("{flaw}{hint}")))?;
    Ok(PriceFile::Daily(Stored { series, covers }))
}

#[inline]
fn price(number: Option<Decimal>) -> Result<Price, &'static str> {
    number.and_then(Price::new).ok_or("价格缺失或不是正数（请用不复权的价格）")
}

/// A day, with no bar if it did not trade.
fn bar_row(row: &Row<'_>) -> Result<(Date, Option<Bar>), String> {
    let (date, open) = (row.date(DATE)?, row.number(OPEN)?);
    let shares = row.number(SHARES)?.and_then(|shares| Traded::new(shares, 1));
    let volume = shares.or(row.number(LOTS)?.and_then(|lots| Traded::new(lots, 100)));
    if volume.is_some_and(Traded::is_zero) && open.is_none_or(|open| open.is_zero()) {
        return Ok((date, None));
    }
    let bar = Bar {
        date,
        open: price(open)?,
        high: price(row.number(HIGH)?)?,
        low: price(row.number(LOW)?)?,
        close: price(row.number(CLOSE)?)?,
        volume,
        amount: row.number(AMOUNT)?.and_then(|yuan| Traded::new(yuan, 1)),
    };
    Ok((date, Some(bar)))
}

fn nav_row(row: &Row<'_>) -> Result<(Date, Option<Bar>), String> {
    let date = row.date(DATE)?;
    Ok((date, Some(Bar::of_nav(date, price(row.number(NAV)?)?))))
}
