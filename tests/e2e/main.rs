//! Behaviour through real parts: the binary, the store, and HTTP stand-ins on loopback.

mod alerts;
mod cli;
mod delivery;
mod folder;
mod market;
mod mcp;
mod providers;
#[cfg(feature = "outside-checks")]
mod real_data;
mod reconcile;
#[cfg(feature = "outside-checks")]
mod recorded;
mod refresh;
mod simulation;
mod support;
