//! `replace`.

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::text_file::{IfMissing, edit};
use crate::modules::{ModuleCall, Result};
use crate::template::regex::{self, Pattern};

/// Replaces every match of a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct Replace {
    regexp: String,
    #[serde(default)]
    replace: String,
    /// Only in what follows a match of this.
    after: Option<String>,
    /// Only in what precedes a match of this.
    before: Option<String>,
}

pub fn replace(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Replace = call.parse()?;
    let after = wanted.after.unwrap_or_default();
    let before = wanted.before.unwrap_or_default();
    let lazily = if after.is_empty() || before.is_empty() { "" } else { "?" };
    let section = Pattern::with_flags(&format!("{after}(?P<subsection>.*{lazily}){before}"), "s")?;
    edit(call, IfMissing::Fail, |old| {
        let Some(found) = section.search(old)? else {
            let message = "Pattern for before/after params did not match the given file";
            return Ok((old.to_owned(), map! { "msg" => message, "rc" => 0 }));
        };
        let span = found.name("subsection").map_or(regex::span(&found), |part| part.range());
        let old_section = &old[span.clone()];
        let (replaced, count) = Pattern::with_flags(&wanted.regexp, "m")?.replace(old_section, &wanted.replace, 0)?;
        let message = if replaced == old_section { String::new() } else { format!("{count} replacements made") };
        let new = [&old[..span.start], &replaced, &old[span.end..]].concat();
        Ok((new, map! { "msg" => message, "rc" => 0 }))
    })
}
