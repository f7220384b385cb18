//! The files that people really have: sheets in any format, and the layouts of brokers' exports.

pub mod sheet;
pub mod statement;
