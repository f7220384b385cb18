//! Tables in plain text: parted by a separator, or padded with spaces.

use std::borrow::Cow;
use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::{Grid, Header, IsHeader, PREAMBLE_LINES_MAX, is_figure};

const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// Enough text, after any that is ASCII, to tell an encoding by.
const SAMPLE_BYTES: usize = 16 << 10;
const HEADER_BYTES_MAX: usize = 16 << 10;

/// In whatever encoding it was saved.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let sample = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..sample], sample == bytes.len());
    detector.guess(Some(b"cn"), Utf8Detection::Allow).decode(bytes).0
}

/// The header line settles how cells are parted.
pub(super) fn read(
    text: &str,
    is_header: IsHeader<'_>,
    rows_max: usize,
) -> Result<Option<Grid>, String> {
    let text =
        if text.contains('\n') { Cow::Borrowed(text) } else { text.replace('\r', "\n").into() };
    let mut offset = 0;
    for line in text.split_inclusive('\n').take(2 * PREAMBLE_LINES_MAX) {
        if line.len() <= HEADER_BYTES_MAX {
            let parts = |&separator: &u8| {
                line.as_bytes().contains(&separator)
                    && is_header(&Header::new(split(line, separator).iter()))
            };
            if let Some(separator) = SEPARATORS.into_iter().find(parts) {
                return separated(text.split_at(offset), separator, rows_max).map(Some);
            }
            if is_header(&Header::new(line.split_whitespace())) {
                return padded(text.split_at(offset), rows_max).map(Some);
            }
        }
        offset += line.len();
    }
    Ok(None)
}

fn separated(
    (preamble, table): (&str, &str),
    separator: u8,
    rows_max: usize,
) -> Result<Grid, String> {
    let mut grid = Grid::new(rows_max);
    // Line by line, so that a stray quote in a title cannot swallow the header.
    for (number, line) in (1..).zip(preamble.lines()) {
        grid.push(number, split(line, separator).iter())?;
    }
    let (mut records, mut record) = (reader(table, separator), csv::StringRecord::new());
    let above = preamble.lines().count() as u64;
    while records.read_record(&mut record).map_err(|error| error.to_string())? {
        // A record is said to begin where the last ended, which is before any empty lines.
        let (begins, line) = record.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let empty = table.bytes().skip(begins).take_while(|byte| b"\r\n".contains(byte));
        let number = above + line + empty.filter(|&byte| byte == b'\n').count() as u64;
        let swallows = |cell: &str| {
            cell.contains('\n')
                && cell.bytes().filter(|&it| it == separator).count() + 2 > record.len()
        };
        if begins > 0 && record.as_slice().contains('\n') && record.iter().any(swallows) {
            return Err(format!("第 {number} 行：引号没有闭合"));
        }
        grid.push(number, record.iter())?;
    }
    Ok(grid)
}

/// A name can hold spaces, and a cell can be empty. Such a line is cut where the header's columns are.
fn padded((preamble, table): (&str, &str), rows_max: usize) -> Result<Grid, String> {
    let (mut grid, above) = (Grid::new(rows_max), preamble.lines().count() as u64);
    for (number, line) in (1..).zip(preamble.lines()) {
        grid.push(number, line.split_whitespace())?;
    }
    let columns = words(table.lines().next().unwrap_or_default());
    for (number, line) in (above + 1..).zip(table.lines()) {
        let words = words(line);
        match in_columns(&words, &columns) {
            Some(cells) => grid.push(number, cells.iter())?,
            None if words.len() == columns.len() => grid.push(number, line.split_whitespace())?,
            None if !is_figure(line.trim_start()) => {
                grid.push(number, std::iter::once(line))?;
            }
            None => {
                return Err(format!("第 {number} 行：各列与表头没有对齐，请改存为 CSV 或 Excel"));
            }
        }
    }
    Ok(grid)
}

/// A word, and where it stands on a screen on which a Chinese character is two wide.
type Word<'a> = (&'a str, Range<usize>);

fn words(line: &str) -> Vec<Word<'_>> {
    let mut at = 0;
    let placed = line.split(' ').map(|word| {
        let start = at;
        at += word.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>() + 1;
        (word, start..at - 1)
    });
    placed.filter(|(word, _)| !word.is_empty()).collect()
}

fn in_columns(words: &[Word<'_>], columns: &[Word<'_>]) -> Option<Vec<String>> {
    let (mut cells, mut last) = (vec![String::new(); columns.len()], None::<usize>);
    for (word, span) in words {
        let is_aligned =
            |(_, column): &Word<'_>| column.start == span.start || column.end == span.end;
        let is_text = |text: &str| text.parse::<f64>().is_err();
        let continues = last.filter(|&last| is_text(word) && is_text(&cells[last]));
        let at = columns.iter().position(is_aligned).or(continues)?;
        cells[at] += word;
        last = Some(at);
    }
    Some(cells)
}

fn split(line: &str, separator: u8) -> csv::StringRecord {
    reader(line, separator).into_records().next().and_then(Result::ok).unwrap_or_default()
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}
