//! `panqian import`.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use panqian_domain::time::{Date, parse_date};
use panqian_domain::user::Handle;
use panqian_service::portfolio::{FILE_BYTES_MAX, Upload};
use serde_json::json;

use super::show;
use crate::install::Install;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    file: PathBuf,
    /// The account that it belongs to [default: the name of the file's layout]
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// The day on which these holdings stood so [default: the file's own, or today]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(Install { app, out, .. }: &Install, user: &Handle, args: Args) -> Result<()> {
    let mut bytes = Vec::new();
    (std::fs::File::open(&args.file)
        .and_then(|file| file.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)))
    .with_context(|| format!("cannot read {}", args.file.display()))?;
    let upload = Upload { bytes: &bytes, account: args.account.as_deref(), date: args.date };
    let (imported, published) = match args.dry_run {
        true => (app.portfolios.preview_import(user, upload).await?, None),
        false => app
            .portfolios
            .import(user, upload)
            .await
            .map(|(imported, report)| (imported, Some(report.report)))?,
    };
    let mut lines =
        vec![format!("{}：{}，账户“{}”", imported.layout, imported.label, imported.account)];
    lines.push(show::shares_and_costs(&imported.holdings));
    lines.extend(imported.cash.map(|cash| format!("现金 {cash} 元")));
    lines.push(match imported.number {
        None => "账本里已经有这些内容，没有任何变化。".to_owned(),
        Some(_) if args.dry_run => "只是预览，没有导入。".to_owned(),
        Some(number) => format!("已导入。撤销请运行 panqian portfolio undo {number} --user {user}"),
    });
    lines.extend(imported.notes.iter().cloned());
    lines.extend(published.iter().map(show::total));
    let mut data = json!(imported);
    data["changed"] = (imported.number.is_some() && !args.dry_run).into();
    data["reportId"] = published.map(|report| report.report_id).into();
    out.show(data, lines.join("\n"));
    Ok(())
}
