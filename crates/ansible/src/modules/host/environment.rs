//! `~` and `$NAME`, expanded from the host's environment.

use std::collections::HashMap;

use crate::connection::Command;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::{self, Pattern};

pub fn is_expandable(word: &str) -> bool {
    word.starts_with('~') || word.contains('$')
}

/// Replaces a leading `~` and each `$NAME` that the host has a value for.
pub fn expand(call: &ModuleCall<'_>, words: &[String]) -> Result<Vec<String>> {
    let environment = environment_of_host(call)?;
    let reference = Pattern::new(r"^~(?=/|$)|\$\w+|\$\{\w+\}")?;
    let expand_word = |word: &String| {
        let mut expanded = word.clone();
        for span in reference.find_all(word)?.iter().rev().map(regex::span) {
            let name = word[span.clone()].replace('~', "HOME");
            if let Some(value) = environment.get(name.trim_matches(['$', '{', '}'])) {
                expanded.replace_range(span, value);
            }
        }
        Ok(expanded)
    };
    words.iter().map(expand_word).collect()
}

fn environment_of_host(call: &ModuleCall<'_>) -> Result<HashMap<String, String>> {
    let listing = call.host.script(Command::script("exec cat /proc/self/environ", &[]))?.stdout_text();
    let entries = listing.split('\0').filter_map(|entry| entry.split_once('='));
    Ok(entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}
