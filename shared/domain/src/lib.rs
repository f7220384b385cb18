//! Panqian's pure logic. Nothing here does I/O, reads a clock or awaits: time is passed in.

pub mod alert;
pub mod calendar;
pub mod channel;
pub mod delivery;
pub mod directory;
pub mod evidence;
pub mod fund;
pub mod money;
pub mod narration;
pub mod profile;
pub mod proofread;
pub mod quote;
pub mod refusal;
pub mod report;
pub mod rules;
pub mod series;
pub mod signal;
pub mod symbol;
pub mod text;
pub mod time;

#[cfg(test)]
mod fixtures;
