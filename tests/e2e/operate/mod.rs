//! Operate.
