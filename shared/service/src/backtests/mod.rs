//! Backtests, run here or queued as jobs.
