//! How past calls did.
