//! The ledger and its reports.
