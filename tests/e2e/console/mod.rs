//! The console, as a browser meets it.

mod access;
pub mod browser;
pub mod form;
mod forms;
mod messages;
mod pages;
mod sessions;
mod uploads;
