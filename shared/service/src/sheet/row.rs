//! One row, and the ways in which a cell spells a number or a date.

use panqian_domain::money::parse_decimal;
use panqian_domain::text::{echo, narrow};
use panqian_domain::time::{Date, add_days, date, parse_date};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::Column;

/// The ways of saying "unknown".
const BLANKS: [&str; 9] = ["", "-", "--", "—", "/", "NAN", "NULL", "NONE", "N/A"];

pub struct Row<'a> {
    /// In the order of the columns asked for, and empty for one that the file lacks.
    pub(super) cells: Vec<&'a str>,
    pub(super) columns: &'a [Column],
    /// Alone, `4,653` could be either. A decimal point elsewhere in the file shows what a comma is.
    pub(super) has_points: bool,
}

impl<'a> Row<'a> {
    /// As it stands in the file.
    pub fn raw(&self, column: Column) -> &'a str {
        // Most names differ in length, so this seldom compares text.
        self.columns.iter().position(|&asked| asked == column).map_or("", |at| self.cells[at])
    }

    /// Empty also where the cell says that it is.
    pub fn text(&self, column: Column) -> &'a str {
        let cell = self.raw(column);
        if BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(cell)) { "" } else { cell }
    }

    pub fn number(&self, column: Column) -> Result<Option<Decimal>, String> {
        let cell = self.text(column);
        if cell.is_empty() {
            return Ok(None);
        }
        let number = parse_decimal(cell).or_else(|| spelled(cell, self.has_points));
        number.map(Some).ok_or_else(|| {
            format!("{} 列的“{}”不是数字（小数点请用“.”）", column.name(), echo(cell))
        })
    }

    pub fn date(&self, column: Column) -> Result<Date, String> {
        parse_date(self.text(column)).or_else(|refusal| {
            // A spreadsheet may have taken it for a number, or written its own count of days.
            let number = self.number(column).ok().flatten().filter(Decimal::is_integer);
            match number.and_then(|number| number.to_i64()) {
                Some(days @ 32_874..=73_050) => Ok(add_days(date(1899, 12, 30), days)),
                whole => {
                    whole.and_then(|it| parse_date(&it.to_string()).ok()).ok_or(refusal.message)
                }
            }
        })
    }
}

fn spelled(cell: &str, has_points: bool) -> Option<Decimal> {
    let plain = narrow(cell).replace('−', "-").replace(['¥', '￥'], "");
    let plain = plain.trim_matches(['元', '股', '份', ' ']);
    // An accountant's negative.
    let bracketed = plain.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if let Some(inner) = bracketed.or(plain.strip_suffix('-')) {
        return (!inner.contains(['(', '-']))
            .then(|| spelled(inner, has_points))?
            .map(|number| -number);
    }
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    let is_grouped = has_points && whole.split(',').skip(1).all(|group| group.len() == 3);
    let may_ungroup = is_grouped && !fraction.contains(',');
    parse_decimal(&if may_ungroup { plain.replace(',', "") } else { plain.to_owned() })
}
