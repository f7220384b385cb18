//! A table in a file, as brokers, people and spreadsheets save one. Its content tells its format.

mod grid;
mod html;
mod row;
mod text;
mod workbook;

use panqian_domain::text::fold;

use self::grid::{Grid, is_figure};
pub use self::row::Row;
pub use self::text::decode;

pub const FILE_BYTES_MAX: usize = 64 << 20;
/// How far down the header may be, below titles and notes.
const PREAMBLE_LINES_MAX: usize = 60;
const TOTALS: [&str; 5] = ["合计", "总计", "小计", "汇总", "TOTAL"];

/// The names that a column goes by, best first and parted by spaces. An error uses the first.
#[derive(Clone, Copy, PartialEq)]
pub struct Column(pub &'static str);

/// A line's cells, in the form in which names are compared.
pub struct Header(Vec<String>);

type IsHeader<'a> = &'a dyn Fn(&Header) -> bool;

pub struct Sheet {
    grid: Grid,
    header_at: usize,
    pub header: Header,
}

impl Column {
    pub fn name(self) -> &'static str {
        self.0.split(' ').next().unwrap_or_default()
    }
}

impl Header {
    fn new<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        Self(cells.map(comparable).collect())
    }

    pub fn has(&self, column: Column) -> bool {
        self.positions(column).is_some()
    }

    /// Of the best name that it has, which may stand twice.
    fn positions(&self, column: Column) -> Option<(usize, usize)> {
        column.0.split(' ').map(comparable).find_map(|name| {
            Some((
                self.0.iter().position(|it| *it == name)?,
                self.0.iter().rposition(|it| *it == name)?,
            ))
        })
    }
}

fn comparable(name: &str) -> String {
    let name = fold(grid::clean(name)).replace(['_', '-'], "");
    let bare = ["(元)", "(股)", "(份)"].iter().find_map(|unit| name.strip_suffix(unit));
    bare.unwrap_or(&name).to_owned()
}

impl Sheet {
    /// `None` if no line near the top is a header.
    pub fn open(bytes: &[u8], is_header: IsHeader<'_>) -> Result<Option<Self>, String> {
        Self::open_up_to(usize::MAX, bytes, is_header)
    }

    /// The same, but it stops reading at once when a sheet has too many rows.
    pub fn open_up_to(
        rows_max: usize,
        bytes: &[u8],
        is_header: IsHeader<'_>,
    ) -> Result<Option<Self>, String> {
        if bytes.len() > FILE_BYTES_MAX {
            return Err(format!("文件超过 {} MB", FILE_BYTES_MAX >> 20));
        }
        let grids = match workbook::read(bytes, rows_max)? {
            Some(sheets) => sheets,
            None => match decode(bytes) {
                page if page.trim_start().starts_with('<') => vec![html::read(&page, rows_max)?],
                plain => Vec::from_iter(text::read(&plain, is_header, rows_max)?),
            },
        };
        let mut sheets = grids.into_iter().filter_map(|grid| {
            let headers =
                (0..grid.len().min(PREAMBLE_LINES_MAX)).map(|at| Header::new(grid.cells(at)));
            let (header_at, header) = headers.enumerate().find(|(_, header)| is_header(header))?;
            Some(Self { grid, header_at, header })
        });
        match (sheets.next(), sheets.next()) {
            (_, Some(_)) => Err("工作簿里有不止一张这样的表，请每张另存为一个文件".into()),
            (only, None) => Ok(only),
        }
    }

    /// The lines above the header.
    pub fn preamble(&self) -> impl Iterator<Item = Vec<&str>> {
        (0..self.header_at).map(|at| self.grid.cells(at).collect())
    }

    /// The lines under the header that hold one piece of text, each with its number.
    pub fn notes(&self) -> impl Iterator<Item = (u64, &str)> {
        self.body().filter_map(|at| Some((self.grid.number(at), self.note(at)?)))
    }

    /// Each row of data, with its cells in the order of `columns`. Notes, totals and repeats of
    /// the header are no data.
    pub fn rows<'a>(
        &'a self,
        columns: &'a [Column],
    ) -> impl Iterator<Item = (u64, Result<Row<'a>, String>)> {
        let positions: Vec<_> =
            columns.iter().map(|&column| self.header.positions(column)).collect();
        let has_points = self
            .body()
            .flat_map(|at| self.grid.cells(at))
            .any(|cell| cell.matches('.').count() == 1);
        let doubled = positions.iter().zip(columns).filter_map(|(&found, &column)| {
            found.filter(|(first, last)| first != last).map(|places| (places, column))
        });
        let doubled: Vec<_> = doubled.collect();
        self.body().filter(|&at| !self.grid.has_words(at) || self.is_data(at)).map(move |at| {
            let cell = |position| self.grid.cell(at, position);
            let twice = doubled.iter().find(|&&((first, last), _)| cell(first) != cell(last));
            let row = if self.grid.cells_from(at, self.header.0.len()).any(|it| !it.is_empty()) {
                Err("列数比表头多，可能是名称或数字里有分隔符".to_owned())
            } else if let Some((_, column)) = twice {
                Err(format!("有两列都叫{}，内容却不同，请删去一列", column.name()))
            } else {
                let cells =
                    positions.iter().map(|found| found.map_or("", |(first, _)| cell(first)));
                Ok(Row { cells: cells.collect(), columns, has_points })
            };
            (self.grid.number(at), row)
        })
    }

    fn body(&self) -> std::ops::Range<usize> {
        self.header_at + 1..self.grid.len()
    }

    /// Text alone, or a caption such as `打印时间：…` with a stray cell beside it.
    fn note(&self, at: usize) -> Option<&str> {
        let mut filled = self.grid.cells(at).filter(|cell| !cell.is_empty());
        let first = filled.next().filter(|it| !is_figure(it))?;
        let strays = usize::from(first.contains('：'));
        filled.nth(strays).is_none().then_some(first)
    }

    fn is_data(&self, at: usize) -> bool {
        let cells = || self.grid.cells(at).filter(|cell| !cell.is_empty());
        let is_total = |cell: &str| {
            let cell = cell.trim_end_matches([':', '：']);
            TOTALS.iter().any(|total| total.eq_ignore_ascii_case(cell))
        };
        let is_rule = cells().next().is_some_and(|it| it.starts_with("---") || it.starts_with('#'));
        let pairs = self.grid.cells(at).zip(self.grid.cells(self.header_at));
        let repeated = pairs.filter(|(cell, name)| !name.is_empty() && cell == name).count();
        !(self.note(at).is_some() || is_rule || repeated > 1 || cells().any(is_total))
    }
}
