//! A table in a text file, as people and spreadsheets save one.

use std::borrow::Cow;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use panqian_domain::money::parse_decimal;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::{echo, fold, narrow};
use rust_decimal::Decimal;

const FILE_BYTES_MAX: u64 = 32 << 20;
/// How far down the header may be, below titles and notes.
const PREAMBLE_LINES_MAX: usize = 30;
const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];

/// A column by the names that it goes by, in upper case. The first is the documented one.
pub struct Column {
    pub names: &'static [&'static str],
    pub required: bool,
}

pub struct Row<'a> {
    /// In the order of the columns asked for, and empty for one that the file lacks.
    cells: Vec<&'a str>,
    columns: &'a [Column],
    /// Alone, `4,653` could be either. A decimal point elsewhere in the file shows what a comma is.
    has_points: bool,
}

impl Row<'_> {
    pub fn text(&self, column: usize) -> &str {
        self.cells[column]
    }

    /// `None` for an empty cell, or one that says so.
    pub fn number(&self, column: usize) -> Result<Option<Decimal>, String> {
        let cell = self.cells[column];
        if let Some(number) = parse_decimal(cell) {
            return Ok(Some(number));
        }
        let plain = narrow(cell);
        let plain = plain.trim_matches(['¥', '￥', '元', ' ']);
        if ["", "-", "--", "NAN", "NULL", "NONE", "N/A"].contains(&plain.to_uppercase().as_str()) {
            return Ok(None);
        }
        let whole = plain.split('.').next().unwrap_or_default();
        let is_grouped = self.has_points && whole.split(',').skip(1).all(|group| group.len() == 3);
        let ungrouped =
            if is_grouped { Cow::Owned(plain.replace(',', "")) } else { Cow::Borrowed(plain) };
        let has_late_comma = plain[whole.len()..].contains(',');
        parse_decimal(&ungrouped).filter(|_| !has_late_comma).map(Some).ok_or_else(|| {
            format!(
                "{} 列的“{}”不是数字（小数点请用“.”）",
                self.columns[column].names[0].to_lowercase(),
                echo(cell)
            )
        })
    }
}

/// Reads each row under the header. An error names the file, the line and the cause.
pub fn read<T>(
    path: &Path,
    columns: &[Column],
    mut read_row: impl FnMut(&Row<'_>) -> Result<T, String>,
) -> Result<Vec<T>> {
    let text = read_text(path).map_err(|why| bad_file(path, why))?;
    let Some(Header { offset, separator, positions, width }) = find_header(&text, columns) else {
        let required = columns.iter().filter(|column| column.required);
        let names: Vec<_> = required.map(|column| column.names[0].to_lowercase()).collect();
        return Err(bad_file(path, format!("找不到表头，应有各一列 {}", names.join("、"))));
    };
    let (lines_above, body) = (text[..offset].lines().count() as u64, &text[offset..]);

    let has_points =
        body.split([char::from(separator), '\n']).any(|cell| cell.matches('.').count() == 1);
    let mut records = reader(body, separator);
    let (mut rows, mut record) = (Vec::new(), csv::StringRecord::new());
    while records.read_record(&mut record).map_err(|error| bad_file(path, error))? {
        let filled = || record.iter().filter(|cell| !clean(cell).is_empty());
        // An empty row, or a note under the table.
        if filled().count() <= 1
            && !filled().any(|cell| clean(cell).starts_with(|c: char| c.is_ascii_digit()))
        {
            continue;
        }
        let cell =
            |position: &Option<usize>| position.and_then(|at| record.get(at)).map_or("", clean);
        let row = match record.iter().skip(width).any(|cell| !clean(cell).is_empty()) {
            true => Err("列数比表头多".to_owned()),
            false => {
                read_row(&Row { cells: positions.iter().map(cell).collect(), columns, has_points })
            }
        };
        let line = lines_above + record.position().map_or(0, csv::Position::line);
        rows.push(row.map_err(|why| bad_file(path, format!("第 {line} 行：{why}")))?);
    }
    Ok(rows)
}

pub fn bad_file(path: &Path, why: impl std::fmt::Display) -> Refusal {
    Code::BadMarketFile
        .because(format!("行情文件 {} {why}", path.file_name().unwrap_or_default().display()))
}

/// In whatever encoding it was saved.
pub fn read_text(path: &Path) -> Result<String, String> {
    let unreadable = |error| format!("无法读取：{error}");
    if path.metadata().map_err(unreadable)?.len() > FILE_BYTES_MAX {
        return Err(format!("超过 {} MB", FILE_BYTES_MAX >> 20));
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    Ok(detector.guess(Some(b"cn"), Utf8Detection::Allow).decode(&bytes).0.into_owned())
}

struct Header {
    /// Where the rows begin.
    offset: usize,
    separator: u8,
    positions: Vec<Option<usize>>,
    width: usize,
}

/// The first line that, by some separator, has each required column exactly once.
fn find_header(text: &str, columns: &[Column]) -> Option<Header> {
    let mut offset = 0;
    text.split_inclusive(['\n', '\r']).take(2 * PREAMBLE_LINES_MAX).find_map(|line| {
        offset += line.len();
        SEPARATORS.into_iter().find_map(|separator| {
            let record = reader(line, separator).into_records().next()?.ok()?;
            let names: Vec<_> =
                record.iter().map(|name| fold(clean(name)).replace(['_', '-'], "")).collect();
            let locate = |column: &Column| {
                let is_named = |name: &String| {
                    column.names.iter().any(|known| known.replace('_', "") == *name)
                };
                let mut found = names.iter().enumerate().filter(|(_, name)| is_named(name));
                match (found.next(), found.next()) {
                    (Some((position, _)), None) => Some(Some(position)),
                    (None, _) if !column.required => Some(None),
                    _ => None,
                }
            };
            let positions = columns.iter().map(locate).collect::<Option<_>>()?;
            Some(Header { offset, separator, positions, width: names.len() })
        })
    })
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// Spreadsheets keep a cell as text by writing `="…"` or `'…`.
fn clean(cell: &str) -> &str {
    cell.trim().trim_start_matches(['=', '\'']).trim_matches('"').trim()
}
