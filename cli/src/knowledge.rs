//! `panqian knowledge`: the owner's own documents.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use panqian_adapters::local::read_text;
use panqian_service::research::knowledge::Document;
use serde_json::json;

use crate::install::Install;
use crate::output::{Done, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add Markdown or text files, or replace those of the same names. Every chat user can read them
    Add {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// List what has been added
    List,
    /// Remove a document
    Remove { name: String },
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let Install { app, out, .. } = install;
    match command {
        Command::Add { files } => {
            let read = |path: &PathBuf| {
                let text = read_text(path).map_err(|why| anyhow!("{} {why}", path.display()))?;
                Ok(Document {
                    name: path.file_name().unwrap_or_default().display().to_string(),
                    text,
                })
            };
            app.knowledge
                .add_documents(&files.iter().map(read).collect::<Result<Vec<_>>>()?)
                .await?;
        }
        Command::Remove { name } => app.knowledge.remove_document(&name).await?,
        Command::List => {}
    }
    let sizes: Vec<_> = app
        .knowledge
        .documents()
        .await?
        .into_iter()
        .map(|Document { name, text }| (name, text.chars().count()))
        .collect();
    let views: Vec<_> = sizes
        .iter()
        .map(|(name, characters)| json!({"name": name, "characters": characters}))
        .collect();
    out.show(
        json!({"documents": views}),
        table(
            ["NAME", "CHARACTERS"],
            sizes.into_iter().map(|(name, size)| [name, size.to_string()]),
        ),
    );
    Ok(Done::Well)
}
