//! Backtests, the track record of the signal, and the knowledge base.

pub mod backtests;
pub mod knowledge;
pub(crate) mod records;
