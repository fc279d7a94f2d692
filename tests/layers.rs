//! Dependencies point one way: between the modules that `lib.rs` lists, and between the files of
//! one folder.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::{files_in, project, read};
use regex::Regex;

/// A file's code, without its comments and its tests.
fn code_of(file: &str) -> String {
    let text = read(file);
    let code = text
        .split("#[cfg(test)]\nmod tests {")
        .next()
        .unwrap_or_default();
    code.lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .map(|line| format!("{line}\n"))
        .collect()
}

/// The first names after `prefix::`. For `crate::{a::B, c}` they are `a` and `c`.
fn names_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let path = Regex::new(&format!(r"\b{prefix}::(\w+|\{{[^;]*\}};)")).unwrap();
    let first_name = Regex::new(r"(?:^\{?|,)\s*(\w+)").unwrap();
    let mut names = BTreeSet::new();
    for found in path.captures_iter(code) {
        names.extend(
            first_name
                .captures_iter(&found[1])
                .map(|name| name[1].to_owned()),
        );
    }
    names
}

/// The Rust files below a folder, by their paths from the project's root.
fn source_files(folder: &str) -> Vec<String> {
    files_in(&project().join(folder))
        .into_iter()
        .filter(|file| file.ends_with(".rs"))
        .map(|file| format!("{folder}/{file}"))
        .collect()
}

#[test]
fn a_module_uses_only_those_above_it() {
    let lib = read("src/lib.rs");
    let layers: Vec<_> = lib
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    let rank = |name: &str| layers.iter().position(|layer| *layer == name);
    for file in source_files("src") {
        let [_, layer, _, ..] = file.split('/').collect::<Vec<_>>()[..] else {
            continue;
        };
        let own = rank(layer).unwrap();
        for name in names_after("crate", &code_of(&file)) {
            assert!(
                rank(&name).is_some_and(|used| used <= own),
                "{file} uses crate::{name}"
            );
        }
    }
}

#[test]
fn the_files_of_a_folder_make_no_circle() {
    // A file and the files beside it that it uses. A folder's `mod.rs` only declares and exports.
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in [source_files("src"), source_files("crates")].concat() {
        let (folder, name) = file.rsplit_once('/').unwrap();
        if name != "mod.rs" {
            let beside = names_after("super", &code_of(&file))
                .into_iter()
                .map(|used| format!("{folder}/{used}.rs"));
            uses.insert(file.clone(), beside.collect());
        }
    }
    // Take away the files that use none of the others, until no more can go.
    loop {
        let left: BTreeSet<_> = uses.keys().cloned().collect();
        uses.retain(|_, used| !used.is_disjoint(&left));
        if uses.len() == left.len() {
            break;
        }
    }
    assert!(
        uses.is_empty(),
        "these files are in a circle, or use one: {uses:#?}"
    );
}

#[test]
fn the_layers_of_the_kube_crate_point_one_way() {
    for file in source_files("crates/kube/src") {
        let forbidden: &[&str] = match file.split('/').nth(3).unwrap() {
            "admission" => &[],
            "validation" => &["admission"],
            "cel" => &["admission", "validation"],
            _ => &["admission", "cel", "validation"],
        };
        for name in names_after("crate", &code_of(&file)) {
            assert!(
                !forbidden.contains(&name.as_str()),
                "{file} uses crate::{name}"
            );
        }
    }
}

#[test]
fn the_yaml_and_kube_crates_do_no_input_or_output() {
    let io = Regex::new(r"\bstd::(fs|process|env)\b|TcpStream|UdpSocket|\be?print(ln)?!").unwrap();
    for file in source_files("crates") {
        assert!(
            file.contains("/tests/") || !io.is_match(&code_of(&file)),
            "{file}"
        );
    }
}
