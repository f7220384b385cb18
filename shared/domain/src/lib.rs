//! Panqian's pure logic. Nothing here does I/O, reads a clock or awaits: time is passed in.

pub mod alert;
pub mod amount;
pub mod backtest;
pub mod calendar;
pub mod channel;
pub mod delivery;
pub mod directory;
pub mod evidence;
pub mod formula;
pub mod fund;
pub mod money;
pub mod narration;
pub mod orders;
pub mod portfolio;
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
pub mod track_record;

#[cfg(test)]
mod fixtures;
