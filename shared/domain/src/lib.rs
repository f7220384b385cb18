//! What every other crate builds on: money, time, instruments, bars and the trading rules.
//! Nothing here does I/O, reads a clock or awaits: time is passed in.

pub mod amount;
pub mod calendar;
pub mod directory;
pub mod ex_date;
pub mod exact;
pub mod fund;
pub mod instrument;
pub mod limits;
pub mod money;
pub mod quote;
pub mod refusal;
pub mod rules;
pub mod series;
pub mod symbol;
pub mod text;
pub mod time;
pub mod user;

#[cfg(any(test, feature = "fixtures"))]
pub mod fixtures;
