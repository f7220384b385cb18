//! Tells a file that is still being written, whose last number may lack its last digits.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use panqian_domain::refusal::Result;

use super::watched::stamps;
use crate::local::sheet::{bad_file, read_text};

/// A file with no final line break is believed once it has stood still for so long.
const SETTLES_IN: Duration = Duration::from_millis(500);

/// What `read` makes of the file, unless the file was not whole.
pub fn whole<T>(path: &PathBuf, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let before = stamps(&[path]);
    let value = read(path)?;
    if !ends_its_last_line(path).unwrap_or(false) {
        if is_cut_inside_a_row(&read_text(path).map_err(|why| bad_file(path, why))?) {
            return Err(bad_file(path, "的最后一行不完整，可能还没有写完"));
        }
        std::thread::sleep(SETTLES_IN.saturating_sub(age(path).unwrap_or(SETTLES_IN)));
    }
    match stamps(&[path]) == before {
        true => Ok(value),
        false => Err(bad_file(path, "正在写入，请稍后再试")),
    }
}

/// Two bytes, for UTF-16.
fn ends_its_last_line(path: &Path) -> io::Result<bool> {
    let (mut file, mut end) = (File::open(path)?, [0; 2]);
    file.seek(SeekFrom::End(-2))?;
    file.read_exact(&mut end)?;
    Ok(matches!(end, [_, b'\n' | b'\r'] | [b'\n' | b'\r', 0]))
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Whether the last line begins as a row does, and has fewer cells than the row before it.
fn is_cut_inside_a_row(text: &str) -> bool {
    let mut lines = text.rsplit(['\n', '\r']).filter(|line| !line.is_empty());
    let (Some(last), Some(before)) = (lines.next(), lines.next()) else { return false };
    let separators = |line: &str| {
        let unquoted = line.split('"').step_by(2);
        unquoted.map(|part| part.matches([',', '\t', ';', '|']).count()).sum::<usize>()
    };
    last.trim_start_matches('"').starts_with(|first: char| first.is_ascii_digit())
        && separators(last) < separators(before)
}
