//! The rules for the source tree that the compiler does not keep.
//!
//! Only `std` is used, and the paths below are spelt out, so that `rustc --test` builds this file by itself.

#[path = "shape/circles.rs"]
mod circles;
#[path = "shape/modules.rs"]
mod modules;
#[path = "shape/tokens.rs"]
mod tokens;

use std::path::{Path, PathBuf};

use modules::Crate;

const LONGEST_LINE: usize = 120;

/// Each folder of `crates/`, with the crates that it may depend on. The binary may depend on all.
const MAY_DEPEND_ON: [(&str, &[&str]); 6] = [
    ("server", &["clients", "core"]),
    ("osac", &["ansible", "clients", "core"]),
    ("ansible", &["clients", "core"]),
    ("clients", &["core"]),
    ("core", &[]),
    // So that it cannot share the product's mistakes.
    ("lab", &[]),
];

fn root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into()
}

fn read(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    String::from_utf8_lossy(&bytes).into_owned()
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    entries_of(path).iter().flat_map(|entry| files_under(entry)).collect()
}

fn from_root(path: &Path) -> String {
    path.strip_prefix(root()).unwrap().display().to_string()
}

/// As `file:line`.
fn lines_where(files: &[PathBuf], is_fault: impl Fn(&str) -> bool) -> Vec<String> {
    let mut places = Vec::new();
    for file in files {
        for (index, line) in read(file).lines().enumerate() {
            if is_fault(line) {
                places.push(format!("{}:{}", from_root(file), index + 1));
            }
        }
    }
    places
}

#[track_caller]
fn assert_none(what: &str, faults: &[String]) {
    assert!(faults.is_empty(), "{} {what}:\n{}\n", faults.len(), faults.join("\n"));
}

#[test]
fn no_sibling_modules_import_each_other() {
    let mut packages = entries_of(&root().join("crates"));
    packages.push(root());
    let mut faults = Vec::new();
    for package in packages {
        let source = package.join("src");
        for circle in circles::find(&Crate::read(&source)) {
            faults.push(format!("{}: {circle}", from_root(&source)));
        }
    }
    assert_none("circle(s) of imports", &faults);
}

#[test]
fn run_and_plan_share_one_execution_and_nothing_of_each_other() {
    let imports = circles::sibling_imports(&Crate::read(&root().join("src")));
    for (consumer, other) in [("cli::run", "cli::plan"), ("cli::plan", "cli::run")] {
        assert!(imports[consumer].contains_key("cli::execution"));
        assert_eq!(imports[consumer].get(other), None);
    }
}

/// The first line of each circle's description.
fn circles_in(source: &str) -> Vec<String> {
    let found = circles::find(&Crate::parse(source));
    found.iter().map(|circle| circle.lines().next().unwrap().to_owned()).collect()
}

#[test]
fn a_planted_circle_is_found_however_it_is_written() {
    let ways_back = [
        "use crate::top::a::A;",
        "use super::a::A as Other;",
        "use crate::{top::{a::{self}}};",
        "use super::a::*;",
        "fn f() { super::a::f() }",
        "fn f(_: Vec<crate::top::a::A>) {}",
        "mod deep { use super::super::a::A; }",
        "use super::Renamed;",
        "use crate::top::A;",
        "use crate::AtRoot;",
        "use crate::top; fn f(_: top::Renamed) {}",
        "use super::*; fn f(_: Renamed) {}",
        "const QUOTE: char = '\"'; fn f<'a>(_: &'a super::a::A) {}",
    ];
    for way_back in ways_back {
        let source = format!(
            "pub use top::Renamed as AtRoot;
            mod top {{
                pub use a::*;
                pub use self::a::A as Renamed;
                mod a {{ use super::b::B; pub struct A; }}
                mod b {{ use super::c; pub struct B; }}
                mod c {{ {way_back} }}
            }}"
        );
        assert_eq!(circles_in(&source), ["top::a -> top::b -> top::c -> top::a"], "{way_back}");
    }
}

#[test]
fn what_imports_no_sibling_closes_no_circle() {
    let harmless = [
        "#[cfg(test)] mod tests { use crate::a::A; }",
        "#[cfg(test)] #[allow(unused)] pub(crate) mod tests;",
        "// use crate::a::A;\n/* /* nested */ crate::a::A */",
        r##"const TEXTS: [&str; 2] = ["\" crate::a::A", r#"" crate::a::A"#];"##,
        "use other::a::A;",
        "use super::Shared;",
        "use super::*; fn f(a: Shared) {}",
    ];
    for text in harmless {
        let source = format!("pub struct Shared; mod a {{ use crate::b; pub struct A; }} mod b {{ {text} }}");
        assert_eq!(circles_in(&source), [""; 0], "{text}");
    }
}

/// The workspace's packages that a manifest names outside `[package]`, as any kind of dependency.
fn own_dependencies(manifest: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut is_about_itself = false;
    for line in manifest.lines() {
        let line = line.split('#').next().unwrap().trim();
        if line.starts_with('[') {
            is_about_itself = line == "[package]";
        }
        if !is_about_itself {
            let words = line.split(|c: char| !c.is_alphanumeric() && c != '-');
            names.extend(words.filter(|word| word.starts_with("rackwright")));
        }
    }
    names
}

#[test]
fn each_crate_depends_only_on_those_below_it() {
    let mut faults = Vec::new();
    for folder in entries_of(&root().join("crates")) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let Some((_, allowed)) = MAY_DEPEND_ON.iter().find(|(own, _)| *own == name) else {
            panic!("say in MAY_DEPEND_ON what crates/{name} may depend on");
        };
        for dependency in own_dependencies(&read(&folder.join("Cargo.toml"))) {
            if !allowed.contains(&dependency.trim_start_matches("rackwright-")) {
                faults.push(format!("crates/{name} depends on {dependency}"));
            }
        }
    }
    assert_none("forbidden dependencies", &faults);
}

/// Only at the start of a word, or of a part of a camel-case name: `unicode` does not count.
fn names_osac(line: &str) -> bool {
    let starts_word = |at: usize| match line[..at].chars().next_back() {
        Some(before) if before.is_lowercase() => line[at..].starts_with(char::is_uppercase),
        Some(before) => !before.is_uppercase(),
        None => true,
    };
    let lower = line.to_ascii_lowercase();
    ["osac", "netris", "nico"].iter().flat_map(|name| lower.match_indices(name)).any(|(at, _)| starts_word(at))
}

#[test]
fn the_ansible_crate_knows_nothing_of_osac() {
    assert!(["OSAC's", "use rackwright_osac;", "ForNetris", "NICo"].into_iter().all(names_osac));
    assert!(!["allow_unicode", "UNICODE"].into_iter().any(names_osac));
    let files = files_under(&root().join("crates/ansible"));
    assert_none("line(s) that name OSAC, Netris or NICo", &lines_where(&files, names_osac));
}

#[test]
fn no_rust_line_is_too_long() {
    let places = ["build.rs", "src", "crates", "tests", "benches"];
    let mut files: Vec<_> = places.iter().flat_map(|place| files_under(&root().join(place))).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    let too_long = lines_where(&files, |line| line.chars().count() > LONGEST_LINE);
    assert_none(&format!("line(s) over {LONGEST_LINE} columns"), &too_long);
}
