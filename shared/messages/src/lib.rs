//! What people are told and when: profiles, alerts, reports, their checks, and the state of each
//! delivery. Pure: no I/O, clock or async.

pub mod alert;
pub mod channel;
pub mod delivery;
pub mod evidence;
pub mod narration;
pub mod profile;
pub mod proofread;
pub mod report;

#[cfg(test)]
mod fixtures;
