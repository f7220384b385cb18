//! Where the records of portfolio live.
