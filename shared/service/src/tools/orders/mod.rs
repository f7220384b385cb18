//! The tools for orders.

use super::Tool;

pub static TOOLS: [Tool; 0] = [];
