//! A market folder's files as tables. An error names the file, the line and the cause.

use std::path::Path;

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_importer::sheet::{Column, FILE_BYTES_MAX, Header, Row, Sheet, decode};

/// The first `required` of `columns` have to be there.
pub fn read<T>(
    path: &Path,
    columns: &[Column],
    required: usize,
    read_row: impl FnMut(&Row<'_>) -> Result<T, String>,
) -> Result<Vec<T>> {
    read_if_it_has(path, columns, required, read_row)?.ok_or_else(|| {
        let names: Vec<_> = columns[..required].iter().map(|column| column.name()).collect();
        bad_file(path, format!("找不到表头，应有各一列 {}", names.join("、")))
    })
}

/// `None` for a file with other columns.
pub fn read_if_it_has<T>(
    path: &Path,
    columns: &[Column],
    required: usize,
    mut read_row: impl FnMut(&Row<'_>) -> Result<T, String>,
) -> Result<Option<Vec<T>>> {
    let is_header = |header: &Header| columns[..required].iter().all(|&column| header.has(column));
    let sheet = bytes(path).and_then(|bytes| Sheet::open(&bytes, &is_header));
    let Some(sheet) = sheet.map_err(|why| bad_file(path, why))? else { return Ok(None) };
    let mut rows = Vec::new();
    for (line, row) in sheet.rows(columns) {
        match row.and_then(|row| read_row(&row)) {
            Ok(row) => rows.push(row),
            Err(why) => return Err(bad_file(path, format!("第 {line} 行：{why}"))),
        }
    }
    Ok(Some(rows))
}

pub fn bad_file(path: &Path, why: impl std::fmt::Display) -> Refusal {
    Code::BadMarketFile
        .because(format!("行情文件 {} {why}", path.file_name().unwrap_or_default().display()))
}

/// In whatever encoding it was saved.
pub fn read_text(path: &Path) -> Result<String, String> {
    bytes(path).map(|bytes| decode(&bytes).into_owned())
}

fn bytes(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("无法读取：{error}");
    if path.metadata().map_err(unreadable)?.len() > FILE_BYTES_MAX as u64 {
        return Err(format!("超过 {} MB", FILE_BYTES_MAX >> 20));
    }
    std::fs::read(path).map_err(unreadable)
}
