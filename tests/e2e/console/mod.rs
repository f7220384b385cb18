//! The console, as a browser meets it.

mod access;
mod browser;
mod pages;
mod sessions;
mod uploads;
