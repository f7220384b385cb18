//! The outside: AWS, push channels and Dify, and their local counterparts.

pub mod aws;
pub mod channels;
pub mod dify;
#[cfg(feature = "local")]
pub mod local;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Logs Panqian's own events to stderr. Libraries stay silent, since theirs can hold a URL or a header.
pub fn start_logging(level: Level) {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let own = Targets::new().with_target("panqian", level);
    tracing_subscriber::registry().with(own).with(lines).init();
}
