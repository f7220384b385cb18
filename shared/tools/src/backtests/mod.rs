//! The tools for backtests.

mod jobs;
mod track_record;

use super::Tool;

pub static TOOLS: [Tool; 3] = [
    Tool::of::<track_record::GetSignalTrackRecord>(),
    Tool::command::<jobs::RunBacktest>(),
    Tool::command::<jobs::GetBacktest>(),
];

/// How many items of a list to try giving, in turn.
const ITEMS_TRIED: [usize; 4] = [usize::MAX, 10, 3, 1];

/// The first `kept` remarks on how symbols were read, and a count of the rest.
fn some_notes(notes: &[String], kept: usize) -> Vec<String> {
    let rest = notes.len().saturating_sub(kept);
    let count = (rest > 0).then(|| format!("另有 {rest} 个代码有歧义，写完整代码即可避免"));
    notes.iter().take(kept).cloned().chain(count).collect()
}
