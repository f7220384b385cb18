//! Lines of cells, in one allocation.

use std::ops::Range;

const CELLS_MAX: usize = 16_000_000;

pub struct Grid {
    text: String,
    /// Where each cell ends in `text`.
    ends: Vec<u32>,
    lines: Vec<GridLine>,
    /// Besides titles and the header.
    rows_max: usize,
}

struct GridLine {
    /// In its file.
    number: u32,
    /// Its places in `ends`.
    cells: Range<u32>,
    has_words: bool,
}

impl Grid {
    pub fn new(rows_max: usize) -> Self {
        Self { text: String::new(), ends: Vec::new(), lines: Vec::new(), rows_max }
    }

    /// An empty line is left out.
    pub fn push(
        &mut self,
        number: u64,
        cells: impl Iterator<Item = impl AsRef<str>>,
    ) -> Result<(), String> {
        let (text_before, first, mut has_words) = (self.text.len(), self.ends.len(), false);
        for cell in cells {
            let mut cell = cell.as_ref();
            if !is_figure(cell) || !cell.as_bytes()[cell.len() - 1].is_ascii_digit() {
                cell = clean(cell);
                has_words |= !cell.is_empty() && !is_figure(cell);
            }
            self.text += cell;
            if self.ends.len() >= CELLS_MAX || self.text.len() > 4 * super::FILE_BYTES_MAX {
                return Err(format!("表格超过 {} 万个单元格，或文字过多", CELLS_MAX / 10_000));
            }
            self.ends.push(self.text.len() as u32);
        }
        match self.text.len() > text_before {
            true => {
                let cells = first as u32..self.ends.len() as u32;
                self.lines.push(GridLine { number: number as u32, cells, has_words });
            }
            false => self.ends.truncate(first),
        }
        if self.lines.len().saturating_sub(super::PREAMBLE_LINES_MAX) > self.rows_max {
            return Err(format!("表格超过 {} 万行", self.rows_max / 10_000));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn number(&self, line: usize) -> u64 {
        self.lines[line].number.into()
    }

    /// Whether any of its cells is neither empty nor a figure.
    pub fn has_words(&self, line: usize) -> bool {
        self.lines[line].has_words
    }

    pub fn cells(&self, line: usize) -> impl Iterator<Item = &str> {
        self.cells_from(line, 0)
    }

    #[inline]
    pub fn cells_from(&self, line: usize, position: usize) -> impl Iterator<Item = &str> {
        let Range { start, end } = self.lines[line].cells;
        (start as usize + position..end as usize).map(|at| self.text_of(at))
    }

    /// Empty beyond the end of a short line.
    #[inline]
    pub fn cell(&self, line: usize, position: usize) -> &str {
        self.cells_from(line, position).next().unwrap_or_default()
    }

    #[inline]
    fn text_of(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before]) as usize
            ..self.ends[at] as usize]
    }
}

/// Spreadsheets keep a cell as text by writing `="…"` or `'…`.
pub fn clean(cell: &str) -> &str {
    cell.trim().trim_start_matches(['=', '\'']).trim_matches('"').trim()
}

/// Whether it begins as a number or a date does. Most cells do, and need no search for words.
#[inline]
pub fn is_figure(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_digit)
}
