//! `~`, `~user` and `$NAME`, expanded from the host's environment and accounts.

use std::collections::HashMap;

use crate::connection::Command;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::{self, Pattern};

pub fn is_expandable(word: &str) -> bool {
    word.starts_with('~') || word.contains('$')
}

/// Replaces each `$NAME` that the host has a value for, and then a leading `~` or `~user`.
pub fn expand(call: &ModuleCall<'_>, words: &[String]) -> Result<Vec<String>> {
    let environment = environment_of_host(call)?;
    let reference = Pattern::new(r"\$[A-Za-z0-9_]+|\$\{[^}]*\}")?;
    let expand_word = |word: &String| {
        let mut expanded = word.clone();
        for span in reference.find_all(word)?.iter().rev().map(regex::span) {
            if let Some(value) = environment.get(word[span.clone()].trim_matches(['$', '{', '}'])) {
                expanded.replace_range(span, value);
            }
        }
        with_home(call, expanded, environment.get("HOME"))
    };
    words.iter().map(expand_word).collect()
}

/// A user that the host does not know stays as it is written.
fn with_home(call: &ModuleCall<'_>, word: String, own_home: Option<&String>) -> Result<String> {
    let Some(rest) = word.strip_prefix('~') else { return Ok(word) };
    let (user, inside) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = if user.is_empty() && own_home.is_some() { own_home.cloned() } else { home_of(call, user)? };
    Ok(match home {
        Some(home) if inside.is_empty() => home,
        Some(home) => format!("{}{inside}", home.trim_end_matches('/')),
        None => word,
    })
}

/// Without a name, that of the connecting user.
fn home_of(call: &ModuleCall<'_>, user: &str) -> Result<Option<String>> {
    const ACCOUNTS: &str = r#"u=${1:-$(id -un)}; echo "$u"; getent passwd -- "$u" 2>/dev/null || cat /etc/passwd"#;
    let printed = call.host.run(Command::script(ACCOUNTS, &[user]))?.stdout_text();
    let mut lines = printed.lines();
    let name = lines.next();
    let account = lines.find(|line| line.split(':').next() == name);
    Ok(account.and_then(|line| line.split(':').nth(5)).map(str::to_owned))
}

fn environment_of_host(call: &ModuleCall<'_>) -> Result<HashMap<String, String>> {
    let listing = call.host.script(Command::script("exec cat /proc/self/environ", &[]))?.stdout_text();
    let entries = listing.split('\0').filter_map(|entry| entry.split_once('='));
    Ok(entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}
