//! Finds the Dify apps that `panqian connect` prints.
//!
//! The link `dify` brings them into the packaged crate. Git on Windows may not make it a link.

use std::path::Path;

fn main() {
    let apps = if Path::new("dify").is_dir() { "dify" } else { "../infra/dify" };
    println!("cargo::rustc-env=DIFY_APPS=../{apps}");
    println!("cargo::rerun-if-changed=build.rs");
}
