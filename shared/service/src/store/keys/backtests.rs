//! Where the records of backtests live.
