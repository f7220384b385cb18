//! One row, and the ways in which a cell spells a number or a date.

use panqian_domain::money::parse_decimal;
use panqian_domain::text::{echo, narrow};
use panqian_domain::time::{Date, add_days, date, parse_date};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::{Column, is_figure};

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
    #[inline]
    pub fn raw(&self, column: Column) -> &'a str {
        // It is nearly always the very constant that was asked for, which spares comparing text.
        let same = self.columns.iter().position(|asked| std::ptr::eq(asked.0, column.0));
        let equal = || self.columns.iter().position(|&asked| asked == column);
        same.or_else(equal).map_or("", |at| self.cells[at])
    }

    /// Empty also where the cell says that it is.
    pub fn text(&self, column: Column) -> &'a str {
        let cell = self.raw(column);
        let is_blank = !is_figure(cell) && BLANKS.iter().any(|it| it.eq_ignore_ascii_case(cell));
        if is_blank { "" } else { cell }
    }

    #[inline]
    pub fn number(&self, column: Column) -> Result<Option<Decimal>, String> {
        match self.raw(column) {
            "" => Ok(None),
            cell => plain(cell).map_or_else(|| self.unusual_number(column), |it| Ok(Some(it))),
        }
    }

    #[cold]
    fn unusual_number(&self, column: Column) -> Result<Option<Decimal>, String> {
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

/// Up to 18 digits with a point among them or none, which is nearly every number of a large file.
#[inline]
fn plain(cell: &str) -> Option<Decimal> {
    if cell.len() > 18 || !is_figure(cell) {
        return None;
    }
    let (mut digits, mut places) = (0, 0);
    for (byte, left) in cell.bytes().zip((0..cell.len() as u32).rev()) {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + u64::from(byte - b'0'),
            b'.' if places == 0 && left > 0 => places = left,
            _ => return None,
        }
    }
    Some(Decimal::from_parts(digits as u32, (digits >> 32) as u32, 0, false, places))
}

fn spelled(cell: &str, has_points: bool) -> Option<Decimal> {
    let bare = narrow(cell).replace('−', "-").replace(['¥', '￥'], "");
    let bare = bare.trim_matches(['元', '股', '份', ' ']);
    // An accountant's negative.
    let bracketed = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if let Some(inner) = bracketed.or(bare.strip_suffix('-')) {
        return (!inner.contains(['(', '-']))
            .then(|| spelled(inner, has_points))?
            .map(|number| -number);
    }
    let (whole, fraction) = bare.split_once('.').unwrap_or((bare, ""));
    let is_grouped = has_points && whole.split(',').skip(1).all(|group| group.len() == 3);
    let may_ungroup = is_grouped && !fraction.contains(',');
    parse_decimal(&if may_ungroup { bare.replace(',', "") } else { bare.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_number_is_read_as_the_library_reads_it() {
        for text in ["0", "0.00", "007", "1442.50", "999999999999999999", "0.0000000000000001"] {
            let shown = |number: Option<Decimal>| number.unwrap().to_string();
            assert_eq!(shown(plain(text)), shown(text.parse().ok()));
        }
        for text in ["1.2.3", "1..2", "1.", ".5", "-1", "1e3", "1,442", "9999999999999999999"] {
            assert_eq!(plain(text), None, "{text}");
        }
    }
}
