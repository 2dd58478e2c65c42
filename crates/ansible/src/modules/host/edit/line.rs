//! `lineinfile`.

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::text_file::{Anchor, IfMissing, edit, insert, insertion_point, lines_of, matching};
use crate::modules::resource::Presence;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;

/// Makes sure that one line is in a file, or that matching lines are not.
#[derive(Deserialize, JsonSchema)]
pub struct Line {
    #[serde(default)]
    state: Presence,
    #[serde(alias = "value")]
    line: Option<String>,
    /// The last line that matches is replaced.
    #[serde(alias = "regex")]
    regexp: Option<String>,
    search_string: Option<String>,
    /// Fill the groups of `regexp` into `line`, and change nothing if it does not match.
    #[serde(default)]
    backrefs: bool,
    insertafter: Option<String>,
    insertbefore: Option<String>,
    #[serde(default)]
    firstmatch: bool,
    #[serde(default)]
    create: bool,
}

pub fn lineinfile(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Line = call.parse()?;
    if (wanted.backrefs && wanted.regexp.is_none()) || (wanted.regexp.is_some() && wanted.search_string.is_some()) {
        return Err("`backrefs` needs `regexp`, and `regexp` excludes `search_string`".into());
    }
    edit(call, IfMissing::of(wanted.state, wanted.create), |old| match wanted.state {
        Presence::Present => wanted.put_into(old),
        Presence::Absent => wanted.take_out_of(old),
    })
}

impl Line {
    fn take_out_of(&self, old: &str) -> Result<(String, Map)> {
        let lines = lines_of(old);
        let doomed = match self.searched(&lines)? {
            Some(found) => found,
            None if self.line.is_some() => self.equal(&lines),
            None => return Err("one of line, search_string, or regexp is required with state=absent".into()),
        };
        let kept = (0..lines.len()).filter(|at| !doomed.contains(at)).map(|at| lines[at].as_str()).collect();
        let message = if doomed.is_empty() { String::new() } else { format!("{} line(s) removed", doomed.len()) };
        Ok((kept, map! { "found" => doomed.len(), "msg" => message }))
    }

    fn put_into(&self, old: &str) -> Result<(String, Map)> {
        let mut lines = lines_of(old);
        let found = self.searched(&lines)?.and_then(|found| self.chosen(&found));
        let line = self.line.clone().ok_or("line is required with state=present")?;
        let mut message = "line replaced";
        if self.backrefs
            && let Some(pattern) = &self.regexp
        {
            if let Some(at) = found {
                lines[at] = ended(filled_in(line, pattern, &lines[at])?);
            }
        } else if let Some(at) = found.or_else(|| self.equal(&lines).pop()) {
            lines[at] = ended(line);
        } else {
            let find = |pattern: &str| Ok(self.chosen(&matching(&lines, pattern)?).map(Anchor::of_line));
            let at = insertion_point(&lines, self.insertafter.as_deref(), self.insertbefore.as_deref(), find)?;
            insert(&mut lines, at, ended(line));
            message = "line added";
        }
        let new = lines.concat();
        let message = if new == old { "" } else { message };
        Ok((new, map! { "msg" => message, "backup" => "" }))
    }

    /// The lines that `regexp` or `search_string` finds, if either is given.
    fn searched(&self, lines: &[String]) -> Result<Option<Vec<usize>>> {
        if let Some(pattern) = &self.regexp {
            return matching(lines, pattern).map(Some);
        }
        Ok(self.search_string.as_ref().map(|text| indices(lines, |line| line.contains(text))))
    }

    /// The lines that are `line` already.
    fn equal(&self, lines: &[String]) -> Vec<usize> {
        indices(lines, |line| Some(line.trim_end_matches(['\r', '\n'])) == self.line.as_deref())
    }

    fn chosen(&self, found: &[usize]) -> Option<usize> {
        if self.firstmatch { found.first().copied() } else { found.last().copied() }
    }
}

fn indices(lines: &[String], holds: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..lines.len()).filter(|at| holds(&lines[*at])).collect()
}

fn ended(line: String) -> String {
    if line.ends_with('\n') { line } else { line + "\n" }
}

/// `line`, with the groups that the pattern finds in `old_line`.
fn filled_in(line: String, pattern: &str, old_line: &str) -> Result<String> {
    let pattern = Pattern::new(pattern)?;
    match pattern.search(old_line)? {
        Some(found) => Ok(pattern.expand(&found, &line)?),
        None => Ok(line),
    }
}
