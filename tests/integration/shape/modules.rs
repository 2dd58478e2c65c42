//! A crate's modules, with the paths that each of them names. Modules under `#[cfg(test)]` are left out.

use std::collections::BTreeMap;
use std::path::Path;

use super::tokens::{self, is_word};

/// The parts of a path. A module's own starts below the crate's root.
pub type Names = Vec<String>;

const DEFINING_WORDS: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];
const ONLY_IN_TESTS: [&str; 7] = ["#", "[", "cfg", "(", "test", ")", "]"];

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Names, Module>,
}

#[derive(Default)]
pub struct Module {
    /// Every path that it writes, in a `use` or inline.
    pub paths: Vec<Names>,
    /// The name that a `use` gives, and the path that it stands for.
    pub imports: Vec<(String, Names)>,
    /// What stands before each `::*`.
    pub globs: Vec<Names>,
    /// The items at its top level.
    pub defines: Vec<String>,
}

impl Crate {
    /// From the `lib.rs` in this folder.
    pub fn read(folder: &Path) -> Self {
        let source = std::fs::read_to_string(folder.join("lib.rs")).unwrap();
        let mut own = Self::default();
        own.add_module(Names::new(), &tokens::split(&source), folder);
        own
    }

    /// From one text, whose modules are inline.
    pub fn parse(source: &str) -> Self {
        let mut own = Self::default();
        own.add_module(Names::new(), &tokens::split(source), Path::new(""));
        own
    }

    /// `folder` holds the files of the module's children.
    fn add_module<'a>(&mut self, path: Names, mut rest: &'a [&'a str], folder: &Path) {
        let mut module = Module::default();
        let mut depth = 0;
        let mut is_test_item = false;
        while let Some((&token, after)) = rest.split_first() {
            is_test_item |= rest.starts_with(&ONLY_IN_TESTS);
            rest = match rest {
                ["mod", name, ";", after @ ..] => {
                    if !is_test_item {
                        let source = source_of(folder, name);
                        self.add_module(joined(&path, name), &tokens::split(&source), &folder.join(name));
                    }
                    after
                }
                ["mod", name, "{", inside @ ..] => {
                    let end = closing_brace(inside);
                    if !is_test_item {
                        self.add_module(joined(&path, name), &inside[..end], &folder.join(name));
                    }
                    &inside[end + 1..]
                }
                // `use<..>` is a bound.
                ["use", first, ..] if *first != "<" => module.take_use_tree(Names::new(), after),
                [_, name, ..] if depth == 0 && DEFINING_WORDS.contains(&token) => {
                    module.defines.push((*name).to_owned());
                    after
                }
                _ if is_word(token) => module.take_inline_path(rest),
                _ => after,
            };
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
            if ["mod", ";", "{", "}"].contains(&token) {
                is_test_item = false;
            }
        }
        self.modules.insert(path, module);
    }
}

impl Module {
    /// Gives the tokens after the tree.
    fn take_use_tree<'a>(&mut self, mut path: Names, mut rest: &'a [&'a str]) -> &'a [&'a str] {
        loop {
            match rest {
                ["{", after @ ..] => {
                    rest = after;
                    while rest[0] != "}" {
                        rest = self.take_use_tree(path.clone(), rest);
                        rest = rest.strip_prefix(&[","]).unwrap_or(rest);
                    }
                    return &rest[1..];
                }
                ["*", after @ ..] => {
                    self.paths.push(path.clone());
                    self.globs.push(path);
                    return after;
                }
                // A macro's `$crate` or `$name`.
                ["$", after @ ..] => rest = after,
                // A leading `::` stays as a part, which names nothing in the crate.
                [name @ "::", after @ ..] | [name, "::", after @ ..] => {
                    path.push((*name).to_owned());
                    rest = after;
                }
                [name, "as", alias, after @ ..] => {
                    self.import(path, name, Some(alias));
                    return after;
                }
                [name, after @ ..] => {
                    self.import(path, name, None);
                    return after;
                }
                [] => panic!("a `use` has no end"),
            }
        }
    }

    fn import(&mut self, prefix: Names, name: &str, alias: Option<&str>) {
        let path = if name == "self" && !prefix.is_empty() { prefix } else { joined(&prefix, name) };
        let bound = alias.unwrap_or(&path[path.len() - 1]).to_owned();
        self.paths.push(path.clone());
        self.imports.push((bound, path));
    }

    /// Gives the tokens after the path.
    fn take_inline_path<'a>(&mut self, tokens: &'a [&'a str]) -> &'a [&'a str] {
        let mut path = vec![tokens[0].to_owned()];
        let mut rest = &tokens[1..];
        while let ["::", name, after @ ..] = rest
            && is_word(name)
        {
            path.push((*name).to_owned());
            rest = after;
        }
        // A lone word in lower case is mostly a variable, which may have the name of a module.
        if path.len() > 1 || path[0].starts_with(char::is_uppercase) {
            self.paths.push(path);
        }
        rest
    }
}

pub fn joined(path: &[String], name: &str) -> Names {
    [path, &[name.to_owned()]].concat()
}

fn source_of(folder: &Path, module: &str) -> String {
    let candidates = [folder.join(format!("{module}.rs")), folder.join(module).join("mod.rs")];
    let source = candidates.iter().find_map(|file| std::fs::read_to_string(file).ok());
    source.unwrap_or_else(|| panic!("{} has no file for the module {module}", folder.display()))
}

/// `inside` starts after the opening brace.
fn closing_brace(inside: &[&str]) -> usize {
    let mut depth = 0;
    for (index, token) in inside.iter().enumerate() {
        match *token {
            "{" => depth += 1,
            "}" if depth == 0 => return index,
            "}" => depth -= 1,
            _ => {}
        }
    }
    panic!("a module has no end")
}
