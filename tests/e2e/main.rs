//! Behaviour through real parts: the binary, the store, and HTTP stand-ins on loopback.

mod access;
mod alerts;
mod backtests;
mod cli;
mod console;
mod delivery;
mod folder;
mod instruments;
mod knowledge;
mod market;
mod mcp;
mod narration;
mod operate;
mod orders;
mod portfolio;
mod preferences;
mod providers;
#[cfg(feature = "outside-checks")]
mod real_data;
mod reconcile;
#[cfg(feature = "outside-checks")]
mod recorded;
mod refresh;
mod reply_sizes;
mod round_trips;
#[cfg(unix)]
mod server;
mod simulation;
mod store;
mod structure;
mod support;
