//! Real Excel workbooks.

use std::io::{self, Cursor, Read};

use calamine::{Data, Reader, Xls, Xlsx};

use super::Grid;

const UNPACKED_BYTES_MAX: u64 = 256 << 20;
const COLUMNS_MAX: usize = 256;

/// One grid a sheet, or `None` for what is no workbook.
pub(super) fn read(bytes: &[u8], rows_max: usize) -> Result<Option<Vec<Grid>>, String> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => {
            check_unpacked_size(bytes).and_then(|()| xlsx(bytes, rows_max)).map(Some)
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => xls(bytes, rows_max).map(Some),
        [b'%', b'P', b'D', b'F', ..] => Err("这是 PDF，请改用 Excel 或 CSV 格式导出".into()),
        _ => Ok(None),
    }
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("无法作为 Excel 工作簿打开，压缩包请先解压，加密的请先去掉密码（{error}）")
}

/// By unpacking it, since the sizes that an archive declares can be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut left = UNPACKED_BYTES_MAX;
    for at in 0..archive.len() {
        let file = archive.by_index(at).map_err(damaged)?;
        let size = match file.size() < left {
            true => io::copy(&mut file.take(left), &mut io::sink()).map_err(damaged)?,
            false => left,
        };
        left -= size;
        if left == 0 {
            return Err(format!("解压后超过 {} MB", UNPACKED_BYTES_MAX >> 20));
        }
    }
    Ok(())
}

/// Cell by cell: a whole range would be allocated for one stray cell in a far corner.
fn xlsx(bytes: &[u8], rows_max: usize) -> Result<Vec<Grid>, String> {
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let names = book.sheet_names();
    let read = |name: String| {
        let mut reader = book.worksheet_cells_reader(&name).map_err(damaged)?;
        let (mut grid, mut cells, mut line) = (Grid::new(rows_max), Vec::new(), 0);
        while let Some(cell) = reader.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            if row != line {
                grid.push(u64::from(line) + 1, cells.drain(..))?;
                line = row;
            }
            if (cells.len()..COLUMNS_MAX).contains(&(column as usize)) {
                cells.resize(column as usize, String::new());
                cells.push(text(&cell.get_value().clone().into()));
            }
        }
        grid.push(u64::from(line) + 1, cells.iter()).map(|()| grid)
    };
    names.into_iter().map(read).collect()
}

fn xls(bytes: &[u8], rows_max: usize) -> Result<Vec<Grid>, String> {
    let read = |(_, range): (String, calamine::Range<Data>)| {
        let (mut grid, first) = (Grid::new(rows_max), range.start().map_or(0, |(row, _)| row));
        for (number, cells) in (u64::from(first) + 1..).zip(range.rows()) {
            grid.push(number, cells.iter().map(text))?;
        }
        Ok(grid)
    };
    Xls::new(Cursor::new(bytes)).map_err(damaged)?.worksheets().into_iter().map(read).collect()
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(stamp) => {
            let (year, month, day, hour, minute, second, _) = stamp.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        other => other.to_string(),
    }
}
