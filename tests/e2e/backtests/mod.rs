//! Backtests through the binary, jobs through the bus, and the signal's record.

mod command;
mod jobs;
mod queue;
mod sizes;
mod track_record;
