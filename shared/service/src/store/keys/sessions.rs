//! Where the records of sessions live.
