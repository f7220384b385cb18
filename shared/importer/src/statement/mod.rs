//! From an exported file to a statement. A row is read, or passed over by name, or refuses the file.

mod holdings;
mod identify;
mod layouts;
mod summary;
mod trades;

use panqian_books::portfolio::{Operation, Snapshot, Statement};
use panqian_domain::directory::Directory;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::{echo, fold};
use rust_decimal::Decimal;

use self::identify::Identifier;
pub use self::layouts::ALL_FUNDS;
use self::layouts::{ALIPAY_ITEM, CURRENCY, GROSS, Layout, Meaning, OPERATIONS};
use crate::sheet::{Column, Row, Sheet};

/// In one ledger, since every valuation holds them all in memory. This is a hundred trades a day for eight years.
pub const ROWS_MAX: usize = 200_000;
/// An error or a note names no more rows than this.
const NAMED_MAX: usize = 10;

pub struct ParsedFile {
    pub layout: &'static str,
    pub statement: Statement,
    /// Whether the file itself says on which day the holdings stood so.
    pub is_dated: bool,
    pub notes: Vec<String>,
}

/// What a reader has to say beside the statement.
#[derive(Default)]
struct Remarks {
    errors: Vec<String>,
    passed_over: Vec<String>,
    /// Of the file as a whole.
    doubts: Vec<String>,
}

/// A list of holdings without a date of its own takes that of `undated`.
pub fn read(bytes: &[u8], directory: &Directory, undated: Snapshot) -> Result<ParsedFile> {
    let sheet = Sheet::open_up_to(ROWS_MAX, bytes, &layouts::is_header).map_err(bad_file)?;
    let sheet = sheet.ok_or_else(|| {
        bad_file("找不到表头。持仓表应有“证券代码”和“持仓数量”两列，交易表应有“日期”“操作”“证券代码”“数量”“价格”")
    })?;
    if sheet.header.has(ALIPAY_ITEM) {
        return Err(refuse_alipay(&sheet));
    }
    let (layout, mut remarks) = (Layout::of(&sheet.header), Remarks::default());
    let mut identifier = Identifier::new(directory, layout.venues);
    let (statement, is_dated) = match layouts::lists_trades(&sheet.header) {
        true => (Statement::Trades(trades::read(&sheet, &mut identifier, &mut remarks)?), true),
        false => {
            let (snapshot, is_dated) =
                holdings::read(&sheet, &mut identifier, &mut remarks, undated)?;
            (Statement::Holdings(snapshot), is_dated)
        }
    };
    let notes = sheet.notes().map(|(line, _)| format!("第 {line} 行不是数据，没有导入"));
    remarks.passed_over.extend(notes);
    let notes =
        [remarks.doubts, first_of(identifier.notes), first_of(remarks.passed_over)].concat();
    Ok(ParsedFile { layout: layout.name, statement, is_dated, notes })
}

/// The word that [`read`] takes for `operation`.
pub fn word_for(operation: Operation) -> &'static str {
    let names = OPERATIONS.iter().find(|(meaning, _)| *meaning == Meaning::Is(operation));
    names.and_then(|(_, names)| names.split(' ').next()).unwrap_or_default()
}

impl Remarks {
    /// Gives `read` each row, and counts them. It may return why the row has no effect.
    fn each_row<'a>(
        &mut self,
        sheet: &'a Sheet,
        columns: &'a [Column],
        mut read: impl FnMut(&Row<'a>) -> Result<Option<String>, String>,
    ) -> Result<usize> {
        let mut count = 0;
        for (line, row) in sheet.rows(columns) {
            match row.and_then(|row| read(&row)) {
                Ok(why) => {
                    self.passed_over.extend(why.map(|why| format!("第 {line} 行没有计入：{why}")))
                }
                Err(why) => self.errors.push(format!("第 {line} 行：{why}")),
            }
            count += 1;
        }
        match self.errors.len() {
            0 => Ok(count),
            bad => Err(bad_file(format!(
                "有 {bad} 行读不了\n{}",
                first_of(std::mem::take(&mut self.errors)).join("\n")
            ))),
        }
    }
}

fn first_of(mut lines: Vec<String>) -> Vec<String> {
    let more = lines.len().saturating_sub(NAMED_MAX);
    lines.truncate(NAMED_MAX);
    lines.extend((more > 0).then(|| format!("……另有 {more} 条")));
    lines
}

pub fn bad_file(why: impl std::fmt::Display) -> Refusal {
    Code::BadFile.because(format!("没有导入任何内容：{why}"))
}

/// A cell as a type that has a limit of size.
fn figure<T>(
    row: &Row<'_>,
    column: Column,
    checked: fn(Decimal) -> Option<T>,
) -> Result<Option<T>, String> {
    let too_large = || format!("{} 列的“{}”过大", column.name(), echo(row.text(column)));
    row.number(column)?.map(|number| checked(number).ok_or_else(too_large)).transpose()
}

fn is_foreign(row: &Row<'_>) -> bool {
    let currency = row.text(CURRENCY);
    !currency.is_empty() && !layouts::is_among(&fold(currency), "人民币 人民币元 元 CNY RMB 156")
}

fn refuse_alipay(sheet: &Sheet) -> Refusal {
    let columns = [ALIPAY_ITEM, GROSS];
    let funds = sheet.rows(&columns).filter_map(|(line, row)| {
        let row = row.ok().filter(|row| row.text(ALIPAY_ITEM).starts_with("蚂蚁财富"))?;
        Some(format!(
            "\n第 {line} 行是基金交易：{}，{} 元",
            echo(row.text(ALIPAY_ITEM)),
            echo(row.text(GROSS))
        ))
    });
    let funds = first_of(funds.collect()).concat();
    bad_file(format!(
        "这是支付宝账单，没有基金代码和份额，得不出持仓。请改用基金E账户的导出文件{funds}"
    ))
}
