//! Orders, approvals and switches.

mod approvals;
mod gate;
mod paper;
mod rig;
mod simulation;
mod strategies;
mod switches;
mod tickets;
mod verify;
