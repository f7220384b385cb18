//! The ledger and its reports, and orders with their gate. Pure: no I/O, clock or async.

pub mod orders;
pub mod portfolio;
