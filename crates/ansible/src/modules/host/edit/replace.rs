//! `replace`.

use rackwright_core::value::{Gap, Map, MapExt, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::text_file::TextFile;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::{self, Pattern};
use crate::text_encoding::{Codec, utf8};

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
    #[serde(default = "utf8")]
    encoding: String,
}

pub fn replace(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Replace = call.parse()?;
    let after = wanted.after.unwrap_or_default();
    let before = wanted.before.unwrap_or_default();
    let lazily = if after.is_empty() || before.is_empty() { "" } else { "?" };
    let section = format!("{after}(?P<subsection>.*{lazily}){before}");
    let codec = Codec::named(&wanted.encoding)?;
    let file = TextFile::read(call)?;
    let old = codec.decode(file.content.as_ref().ok_or_else(|| file.missing("Path"))?)?;
    let span = if after.is_empty() && before.is_empty() {
        0..old.len()
    } else if let Some(found) = Pattern::with_flags(&section, "s")?.search(&old)? {
        found.name("subsection").map_or(regex::span(&found), |part| part.range())
    } else {
        let message = format!("Pattern for before/after params did not match the given file: {section}");
        return Ok(map! { "msg" => message, "rc" => 0 });
    };
    let pattern = Pattern::with_flags(&wanted.regexp, "m")?;
    let (replaced, count) = check_escapes(&wanted.replace)
        .and_then(|()| pattern.replace(&old[span.clone()], &wanted.replace, 0))
        .map_err(|why| format!("Unable to process replace due to error: {why}"))?;
    let new = [&old[..span.start], &replaced, &old[span.end..]].concat();
    let bytes = if new == old { file.old().to_vec() } else { codec.encode(&new)? };
    let mut result = file.save(bytes, &format!("{count} replacements made"))?;
    let diffs = result.shift_remove("diff").unwrap_or_default();
    if call.wants_diff && new != old {
        result.set("diff", diffs.listed().first());
    }
    result.set("rc", 0);
    Ok(result)
}

/// A bad escape is an error even where nothing matches.
fn check_escapes(replacement: &str) -> std::result::Result<(), Gap> {
    let without_groups = Pattern::new(r"(?s)\\(?:\d+|g<\w+>|\\)")?.replace(replacement, "", 0)?.0;
    Pattern::new("")?.replace("", &without_groups, 1).map(drop)
}
