//! `getent`.

use indexmap::IndexMap;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::program::{Program, check_word, failure_of};
use crate::modules::resource::yes;
use crate::modules::{Effect, ModuleCall, Result};

const NO_SUCH_KEY: &str = "One or more supplied key could not be found in the database.";

/// Reads one of the host's databases, such as `passwd` or `hosts`, into the fact `getent_DATABASE`.
#[derive(Deserialize, JsonSchema)]
pub struct Getent {
    database: String,
    /// Default: all entries.
    key: Option<String>,
    /// The source to ask, such as `files`.
    service: Option<String>,
    /// What separates the fields. Default `:` for accounts, else white space.
    split: Option<String>,
    /// Fail if the key is not there.
    #[serde(default = "yes")]
    fail_key: bool,
}

pub fn getent(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Getent = call.parse()?;
    check_word("database", &wanted.database)?;
    let program = Program::new("getent").option("-s", wanted.service.as_ref());
    let output = program.args(["--", &wanted.database]).args(&wanted.key).output(call)?;
    let mut result = Map::new();
    let entries = match output.status {
        0 => wanted.entries(&output.stdout_text()),
        1 => return Err("Missing arguments, or database unknown.".into()),
        2 if wanted.fail_key => return Err(NO_SUCH_KEY.into()),
        2 => {
            result.set("msg", NO_SUCH_KEY);
            map! { wanted.key.as_ref() => () }
        }
        3 => return Err("Enumeration not supported on this database.".into()),
        _ => return Err(failure_of(&output)),
    };
    let facts = map! { format!("getent_{}", wanted.database) => entries };
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    result.set("ansible_facts", facts);
    Ok(result)
}

impl Getent {
    /// By their first field. A name that has several entries gets a list of them.
    fn entries(&self, listing: &str) -> Map {
        let holds_hashes = matches!(self.database.as_str(), "shadow" | "gshadow");
        let is_of_accounts = holds_hashes || matches!(self.database.as_str(), "passwd" | "group");
        let separator = self.split.as_deref().filter(|given| !given.is_empty()).or(is_of_accounts.then_some(":"));
        let field = |text: &&str| {
            if holds_hashes && text.contains('$') { secret::mark(&(*text).into()) } else { (*text).into() }
        };
        let mut by_name: IndexMap<&str, Vec<Value>> = IndexMap::new();
        for line in listing.lines() {
            let fields: Vec<_> = match separator {
                Some(separator) => line.split(separator).collect(),
                None => line.split_whitespace().collect(),
            };
            if let Some((name, rest)) = fields.split_first() {
                by_name.entry(name).or_default().push(rest.iter().map(field).collect());
            }
        }
        let one_or_all = |mut entries: Vec<Value>| if entries.len() == 1 { entries.remove(0) } else { entries.into() };
        by_name.into_iter().map(|(name, entries)| (name.into(), one_or_all(entries))).collect()
    }
}
