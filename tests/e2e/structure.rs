//! What the compiler does not check of the code's layout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use panqian_service::operate::records::all_kinds;
use regex_lite::Regex;

/// For each top-level module of a crate, the others that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The first names after `crate::`, in braces too. `depth` steps of `super::` lead there as well.
fn names_from_root(source: &str, depth: usize) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code = Regex::new(r"//.*").unwrap().replace_all(code, "");
    let path = format!(r"(?:crate::|[^:](?:super::){{{depth}}})(\{{[^;]*|\w+)");
    let first_name = Regex::new(r"(?:^\{?|,)\s*(\w+)").unwrap();
    let mut names = Vec::new();
    for found in Regex::new(&path).unwrap().captures_iter(&code) {
        names.extend(first_name.captures_iter(&found[1]).map(|name| name[1].to_owned()));
    }
    names
}

fn imports(src: &Path) -> Imports {
    // What the crate's root passes on belongs to the module that it comes from.
    let mut home_of = BTreeMap::new();
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap();
    for passed_on in Regex::new(r"use self::(\w+)::([^;]*)").unwrap().captures_iter(&lib) {
        for name in passed_on[2].split(|c: char| !c.is_alphanumeric() && c != '_') {
            home_of.insert(name.to_owned(), passed_on[1].to_owned());
        }
    }
    let mut imports = Imports::new();
    for file in rust_files(src).iter().filter(|file| !file.ends_with("tests.rs")) {
        let inside = file.strip_prefix(src).unwrap().with_extension("");
        let steps: Vec<_> = inside.iter().filter(|step| *step != "mod").collect();
        let module = steps[0].to_str().unwrap();
        let names = names_from_root(&fs::read_to_string(file).unwrap(), steps.len());
        let modules = names.into_iter().map(|name| home_of.get(&name).cloned().unwrap_or(name));
        imports.entry(module.to_owned()).or_default().extend(modules.filter(|it| it != module));
    }
    imports
}

/// The modules that are in a cycle, or import one that is.
fn in_cycles(mut imports: Imports) -> Imports {
    loop {
        let left: BTreeSet<_> = imports.keys().cloned().collect();
        imports.values_mut().for_each(|modules| modules.retain(|module| left.contains(module)));
        imports.retain(|_, modules| !modules.is_empty());
        if imports.len() == left.len() {
            return imports;
        }
    }
}

#[test]
fn no_two_modules_of_a_crate_import_each_other() {
    let shared = fs::read_dir(root().join("shared")).unwrap().map(|entry| entry.unwrap().path());
    for path in shared.chain([root().join("cli")]) {
        assert_eq!(in_cycles(imports(&path.join("src"))), Imports::new(), "in {}", path.display());
    }
}

#[test]
fn a_cycle_is_found_however_its_imports_are_written() {
    for import in ["crate::a::A", "crate::{App, a}", "super::super::a::A", "crate::A"] {
        let src = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(src.path().join(name), text).unwrap();
        fs::create_dir(src.path().join("b")).unwrap();
        write("lib.rs", "pub use self::a::A;");
        write("a.rs", "use super::b::B;");
        write("b/inner.rs", "use super::a::Sibling; // crate::a");
        assert_eq!(in_cycles(imports(src.path())), Imports::new());
        write("b/inner.rs", &format!("use {import};"));
        assert_eq!(Vec::from_iter(in_cycles(imports(src.path())).keys()), ["a", "b"], "{import}");
    }
}

#[test]
fn the_stacks_policies_name_every_kind_of_record_and_no_other() {
    /// Only the operator's own credentials reach these.
    const OPERATORS: [&str; 2] = ["revoked", "vault"];
    let template = fs::read_to_string(root().join("template.yaml")).unwrap();
    let lists = Regex::new(r"LeadingKeys:\s*\[([^\]]*)\]").unwrap();
    let patterns: BTreeSet<_> = (lists.captures_iter(&template))
        .flat_map(|list| list.get(1).unwrap().as_str().split(','))
        .map(|pattern| pattern.trim().trim_matches('"'))
        .collect();
    let grants = |pattern: &str, family: &str| match pattern.split_once('#') {
        Some((named, _)) => named == family,
        None => pattern.strip_suffix('*').map_or(pattern == family, |it| family.starts_with(it)),
    };
    for kind in all_kinds() {
        let is_granted = patterns.iter().any(|pattern| grants(pattern, kind.family));
        assert_eq!(is_granted, !OPERATORS.contains(&kind.family), "{}", kind.family);
    }
    for pattern in &patterns {
        assert!(all_kinds().any(|kind| grants(pattern, kind.family)), "{pattern}");
    }
}
