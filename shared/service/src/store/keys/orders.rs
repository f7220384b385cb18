//! Where the records of orders live.
