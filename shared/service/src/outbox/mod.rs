//! Writing a message down before anything is sent.

pub(crate) mod records;
