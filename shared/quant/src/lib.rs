//! The signal, formulas and backtests. Pure: no I/O, clock or async.

pub mod backtest;
pub mod formula;
pub mod signal;
pub mod track_record;
