//! The operate commands.

use anyhow::Result;

use crate::install::Options;
use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(_: &Options, command: Command) -> Result<Done> {
    match command {}
}
