//! `panqian call`: any tool, through the same door as MCP.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use panqian_domain::user::Handle;
use panqian_service::access::tokens::Caller;
use panqian_tools as tools;
use panqian_tools::Object;
use serde_json::Value;

use crate::install::Install;
use crate::output::{Done, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(tools::all().map(|tool| tool.name)))]
    tool: String,
    /// The arguments, e.g. '{"symbols": ["茅台"]}'
    #[arg(value_name = "JSON", default_value = "{}", value_parser = |text: &str| serde_json::from_str::<Object>(text))]
    arguments: Object,
    /// Whose data the tool sees [default: the owner's]
    #[arg(long)]
    user: Option<Handle>,
}

pub async fn run(install: &Install, args: Args) -> Result<Done> {
    let caller = Caller::operator(args.user);
    let call = || panqian_tools::call(&install.app, &caller, &args.tool, args.arguments.clone());
    let mut result = call().await?;
    if lacked_directory(&result.structured) && install.fetch_directory().await? {
        result = call().await?;
    }
    print_json(result.structured);
    Ok(Done::well_if(result.refusal.is_none()))
}

fn lacked_directory(result: &Value) -> bool {
    let mut answers = result["unavailable"].as_array().into_iter().flatten().chain([result]);
    result["complete"] == false
        || answers.any(|answer| answer["error_code"] == "directory_unavailable")
}
