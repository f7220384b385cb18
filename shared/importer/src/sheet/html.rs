//! The rows of a web page's tables, which brokers save under a spreadsheet's name.

use html5gum::{Token, Tokenizer};

use super::Grid;

const SPAN_MAX: usize = 100;

/// A line's number is that of its row.
pub(super) fn read(page: &str, rows_max: usize) -> Result<Grid, String> {
    let (mut grid, mut cells) = (Grid::new(rows_max), Vec::<String>::new());
    let (mut number, mut open) = (0, None::<usize>);
    for token in Tokenizer::new(page).flatten() {
        match token {
            Token::StartTag(tag) if *tag.name == b"tr" => {
                grid.push(number, cells.drain(..))?;
                (number, open) = (number + 1, None);
            }
            Token::StartTag(tag) if matches!(&tag.name[..], b"td" | b"th") => {
                let span = tag.attributes.get(&b"colspan"[..]);
                let span = span.and_then(|span| str::from_utf8(span).ok()?.parse().ok());
                open = Some(cells.len());
                cells.resize(
                    cells.len() + span.unwrap_or(1_usize).clamp(1, SPAN_MAX),
                    String::new(),
                );
                if cells.len() > 100 * SPAN_MAX {
                    return Err(format!("第 {number} 行：列数过多"));
                }
            }
            Token::EndTag(tag) if matches!(&tag.name[..], b"td" | b"th" | b"tr" | b"table") => {
                open = None
            }
            Token::String(text) => {
                open.iter().for_each(|&at| cells[at] += &String::from_utf8_lossy(&text))
            }
            _ => {}
        }
    }
    grid.push(number, cells.iter())?;
    Ok(grid)
}
