//! What commands print: text for people or JSON for programs, on stdout. Remarks go to stderr.

use std::fmt::Display;
use std::io::Write;

use comfy_table::{Table, presets};
use panqian_domain::refusal::Refusal;
use serde::Serialize;
use serde_json::json;

/// How a command that ran to its end should exit.
#[derive(Clone, Copy, PartialEq)]
pub enum Done {
    Well,
    Badly,
}

impl Done {
    pub fn well_if(condition: bool) -> Self {
        if condition { Self::Well } else { Self::Badly }
    }
}

#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    pub fn show(self, data: impl Serialize, text: impl Display) {
        if self.json { print_json(data) } else { print(text) }
    }

    /// Text that the JSON form has no need of.
    pub fn say(self, text: impl Display) {
        if !self.json {
            print(text);
        }
    }
}

/// Unlike `println!`, this does not panic when the reader has gone, as `head` does.
pub fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

pub fn print_json(data: impl Serialize) {
    print(format_args!("{:#}", json!(data)));
}

pub fn failure(error: &anyhow::Error, as_json: bool) {
    eprintln!("error: {error:#}");
    if as_json {
        let code =
            error.downcast_ref::<Refusal>().map_or(json!("failed"), |refusal| json!(refusal.code));
        print_json(json!({"ok": false, "error_code": code, "message": format!("{error:#}")}));
    }
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}
