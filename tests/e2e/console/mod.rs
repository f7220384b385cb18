//! The console, as a browser meets it.

mod access;
pub mod browser;
mod pages;
mod sessions;
mod uploads;
