//! The ledger, its reports, and what is computed from them.
