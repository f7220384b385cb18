//! Lines of cells, in one allocation.

const CELLS_MAX: usize = 16_000_000;

#[derive(Default)]
pub struct Grid {
    text: String,
    /// Where each cell ends in `text`.
    ends: Vec<u32>,
    /// Each line's number in its file, and where it ends in `ends`.
    lines: Vec<(u64, usize)>,
}

impl Grid {
    /// An empty line is left out.
    pub fn push(
        &mut self,
        number: u64,
        cells: impl Iterator<Item = impl AsRef<str>>,
    ) -> Result<(), String> {
        let (text_before, cells_before) = (self.text.len(), self.ends.len());
        for cell in cells {
            self.text += clean(cell.as_ref());
            if self.ends.len() >= CELLS_MAX || self.text.len() > 4 * super::FILE_BYTES_MAX {
                return Err(format!("表格超过 {} 万个单元格，或文字过多", CELLS_MAX / 10_000));
            }
            self.ends.push(self.text.len() as u32);
        }
        match self.text.len() > text_before {
            true => self.lines.push((number, self.ends.len())),
            false => self.ends.truncate(cells_before),
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn number(&self, line: usize) -> u64 {
        self.lines[line].0
    }

    pub fn cells(&self, line: usize) -> impl Iterator<Item = &str> {
        self.span(line).map(|at| self.text_of(at))
    }

    /// Empty beyond the end of a short line.
    pub fn cell(&self, line: usize, position: usize) -> &str {
        self.span(line).nth(position).map_or("", |at| self.text_of(at))
    }

    fn span(&self, line: usize) -> std::ops::Range<usize> {
        line.checked_sub(1).map_or(0, |before| self.lines[before].1)..self.lines[line].1
    }

    fn text_of(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before]) as usize
            ..self.ends[at] as usize]
    }
}

/// Spreadsheets keep a cell as text by writing `="…"` or `'…`.
pub fn clean(cell: &str) -> &str {
    cell.trim().trim_start_matches(['=', '\'']).trim_matches('"').trim()
}
