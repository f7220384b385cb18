//! Orders, approvals and switches.

mod approvals;
mod ex_dates;
mod fills;
mod gate;
mod messages;
mod moving_prices;
mod paper;
mod replies;
mod rig;
mod simulation;
mod strategies;
mod switch_page;
mod switches;
mod tickets;
mod verify;
