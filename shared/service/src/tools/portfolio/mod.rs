//! The tools for portfolio.

use super::Tool;

pub static TOOLS: [Tool; 0] = [];
