//! The console commands.

use anyhow::Result;

use crate::install::Install;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(_: &Install, command: Command) -> Result<Done> {
    match command {}
}
