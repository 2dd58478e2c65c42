//! The two promises: what a release offered is still offered, and what it stored is still read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{BINARY, Folder, Ran, project};

const FIRST_RELEASE: &str = "1d9a253";

fn check(script: &Path) -> Ran {
    let folder = Folder::new();
    Ran::of(&mut folder.command("python3", &[script.to_str().unwrap(), BINARY]))
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_release_is_still_served() {
    check(&project("tests/released/check")).succeeds().says("0 broken promise(s)");
}

#[test]
fn the_check_fails_on_a_flag_that_is_gone() {
    let copy = Folder::new();
    copy.write("check", std::fs::read(project("tests/released/check")).unwrap());
    for file in entries_of(&project("tests/released").join(FIRST_RELEASE)) {
        copy.write(&format!("release/{}", file.file_name().unwrap().display()), std::fs::read(&file).unwrap());
    }
    let mut offered: Value = serde_json::from_str(&copy.read("release/offered.json")).unwrap();
    offered["command run"].as_array_mut().unwrap().push("--no-such-flag".into());
    copy.write("release/offered.json", offered.to_string());
    check(&copy.path("check"))
        .exits(1)
        .says("release interface: command run lost ['--no-such-flag']")
        .says("\n1 broken promise(s) to 1 release(s)");
}

/// The words of the roles and the product's Rust, by folder. Comments are left out, and so is the lab, which only sets
/// variables.
struct ProductWords(BTreeMap<PathBuf, BTreeSet<String>>);

impl ProductWords {
    fn read() -> Self {
        let mut words = Self(BTreeMap::new());
        for folder in ["roles", "src", "crates"] {
            words.add_folder(&project(folder));
        }
        words
    }

    fn add_folder(&mut self, folder: &Path) {
        for path in entries_of(folder) {
            if path.is_dir() && !path.ends_with("crates/lab") {
                self.add_folder(&path);
            }
            let comment_mark = match path.extension().and_then(|extension| extension.to_str()) {
                Some("rs") => "//",
                Some("yml") => "#",
                _ => continue,
            };
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with(comment_mark));
            let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
            self.0.entry(folder.to_owned()).or_default().extend(words.map(str::to_owned));
        }
    }

    /// Whole, or in two parts within one folder, as `format!("K8S_AUTH_{name}")` and `"HOST"` are.
    fn name(&self, variable: &str) -> bool {
        let splits: Vec<_> = variable.match_indices('_').map(|(at, _)| variable.split_at(at + 1)).collect();
        self.0.values().any(|words| {
            let has_both = |(prefix, rest): &(&str, &str)| words.contains(*prefix) && words.contains(*rest);
            words.contains(variable) || splits.iter().any(has_both)
        })
    }
}

#[test]
fn every_environment_variable_of_a_release_is_still_named() {
    let product = ProductWords::read();
    assert!(!product.name("NETRIS_NO_SUCH_SETTING"));
    for release in entries_of(&project("tests/released")).iter().filter(|path| path.is_dir()) {
        let list = release.with_added_extension("environment.txt");
        let text = std::fs::read_to_string(&list).unwrap_or_else(|error| panic!("{}: {error}", list.display()));
        let variables = text.lines().filter(|line| !line.starts_with('#'));
        let lost: Vec<_> = variables.filter(|variable| !product.name(variable)).collect();
        assert!(lost.is_empty(), "{} has {lost:?}, which the product no longer names", list.display());
    }
}
