//! A folder's files about funds: what they hold, and what money funds earn.

use std::collections::BTreeMap;
use std::path::Path;

use panqian_domain::fund::{FundHoldings, HeldStock};
use panqian_domain::money::Percent;
use panqian_domain::quote::Source;
use panqian_domain::refusal::Result;
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::text::{echo, fold};
use panqian_domain::time::{Date, parse_date};
use panqian_importer::sheet::{Column, Row};
use rust_decimal::{Decimal, dec};

use super::{DATE, NAME, sheet};

const FUND: Column = Column("fund 基金代码");
const AS_OF: Column = Column("as_of quarter date 报告期 截止日期");
const HELD: Column = Column("code symbol 股票代码 证券代码");
const WEIGHT: Column = Column("weight_pct 占净值比例 占净值比例(%)");
const INCOME: Column = Column("income_per_10k 每万份收益 万份收益");
/// A feeder fund has to keep 90% in its ETF, and dips below that at times.
const FEEDER_PERCENT: Decimal = dec!(80);

/// By the fund's six digits, then by date.
pub type FundHoldingsFile = BTreeMap<(String, Date), FundHoldings>;

pub fn read_disclosures(path: &Path) -> Result<FundHoldingsFile> {
    let row = |row: &Row<'_>| {
        let code = fold(row.text(HELD));
        let weight = Percent::parse(row.text(WEIGHT).trim_end_matches('%'));
        let weight =
            weight.filter(|it| (Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(&it.decimal()));
        let stock = HeldStock {
            symbol: code.parse().ok().or_else(|| Symbol::listed(&code)),
            name: echo(row.text(NAME)),
            weight_pct: weight.ok_or("weight_pct 应为 0 至 100 的数字")?,
            code,
        };
        let fund = fold(row.text(FUND));
        let fund = Symbol::split(&fund).map_or(&*fund, |(_, code)| code);
        Ok(((format!("{fund:0>6}"), quarter_end(row.text(AS_OF))?), stock))
    };
    let mut disclosures = FundHoldingsFile::new();
    for (key, stock) in sheet::read(path, &[FUND, AS_OF, HELD, WEIGHT, NAME], 4, row)? {
        let empty = FundHoldings {
            as_of: key.1,
            stocks: Vec::new(),
            target_etf: None,
            source: Source::Folder,
        };
        let fund = disclosures.entry(key).or_insert(empty);
        let is_target = |etf: &Symbol| {
            etf.kind() == InstrumentKind::ListedFund && stock.weight_pct.decimal() >= FEEDER_PERCENT
        };
        fund.target_etf = fund.target_etf.or(stock.symbol.filter(is_target));
        if !fund.stocks.contains(&stock) {
            fund.stocks.push(stock);
        }
    }
    Ok(disclosures)
}

/// `None` for a file of another kind.
pub fn read_income(path: &Path) -> Result<Option<Vec<(Date, Decimal)>>> {
    let row = |row: &Row<'_>| {
        let income = row.number(INCOME)?.filter(|income| income.abs() < Decimal::ONE_THOUSAND);
        Ok((row.date(DATE)?, income.ok_or("没有每万份收益")?))
    };
    let Some(mut days) = sheet::read_if_it_has(path, &[DATE, INCOME], 2, row)? else {
        return Ok(None);
    };
    days.sort();
    days.dedup();
    match days.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(sheet::bad_file(path, format!("{} 有两条不同的记录", pair[0].0))),
        None => Ok(Some(days)),
    }
}

/// A date, or a quarter such as `2026Q2`.
fn quarter_end(text: &str) -> Result<Date, String> {
    let ends = [("Q1", "-03-31"), ("Q2", "-06-30"), ("Q3", "-09-30"), ("Q4", "-12-31")];
    let date =
        ends.iter().fold(text.to_uppercase(), |text, (quarter, end)| text.replace(quarter, end));
    parse_date(&date).map_err(|refusal| refusal.message)
}
