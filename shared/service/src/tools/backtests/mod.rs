//! The tools for backtests.

use super::Tool;

pub static TOOLS: [Tool; 0] = [];
