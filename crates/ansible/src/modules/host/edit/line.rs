//! `lineinfile`.

use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::text_file::{Place, TextFile, end_line_before, lines_of, matching};
use crate::modules::resource::Presence;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;
use crate::text_encoding::{bytewise, to_bytes};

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
    let mut wanted: Line = call.parse()?;
    wanted.check(call)?;
    for text in [&mut wanted.line, &mut wanted.regexp, &mut wanted.search_string].into_iter().flatten() {
        *text = bytewise(&*text);
    }
    let file = TextFile::read(call)?;
    let mut lines = lines_of(&bytewise(file.old()));
    let mut result = Map::new();
    let message = match (wanted.state, &file.content) {
        (Presence::Absent, None) => return Ok(map! { "msg" => "file not present" }),
        (Presence::Absent, Some(_)) => {
            let count = wanted.take_out_of(&mut lines)?;
            result.set("found", count);
            format!("{count} line(s) removed")
        }
        (Presence::Present, None) if !wanted.create => return Err(file.missing("Destination")),
        (Presence::Present, None) if wanted.backrefs => return Ok(map! { "msg" => "", "backup" => "" }),
        (Presence::Present, _) => wanted.put_into(&mut lines)?.to_owned(),
    };
    result.extend(file.save(to_bytes(&lines.concat()), &message)?);
    let backup = result.shift_remove("backup_file");
    result.set("backup", backup.unwrap_or(Value::from("")));
    Ok(result)
}

impl Line {
    fn check(&self, call: &ModuleCall<'_>) -> Result<()> {
        let searches = [&self.regexp, &self.search_string];
        if searches.iter().any(|search| search.as_deref() == Some("")) {
            call.journal.warn("an empty `regexp` or `search_string` matches every line of the file");
        }
        let is_present = self.state == Presence::Present;
        let fault = if self.search_string.is_some() && self.regexp.is_some() {
            "parameters are mutually exclusive: regexp|search_string"
        } else if self.search_string.is_some() && self.backrefs {
            "parameters are mutually exclusive: backrefs|search_string"
        } else if is_present && self.backrefs && self.regexp.is_none() {
            "regexp is required with backrefs=true"
        } else if is_present && self.line.is_none() {
            "line is required with state=present"
        } else if self.line.is_none() && searches.iter().all(|search| search.is_none()) {
            "one of line, search_string, or regexp is required with state=absent"
        } else {
            return self.place().map(drop);
        };
        Err(fault.into())
    }

    fn place(&self) -> Result<Place> {
        let place = Place::of(self.insertafter.as_deref(), self.insertbefore.as_deref())?;
        // Unlike here, `blockinfile` takes both for patterns.
        Ok(match place {
            Place::After(pattern) if pattern == "BOF" => Place::Start,
            Place::Before(pattern) if pattern.is_empty() => Place::End,
            other => other,
        })
    }

    /// Says how many lines that were.
    fn take_out_of(&self, lines: &mut Vec<String>) -> Result<usize> {
        let doomed = self.searched(lines)?.unwrap_or_else(|| self.equal(lines));
        let is_kept = |at: &usize| doomed.binary_search(at).is_err();
        *lines = (0..lines.len()).filter(is_kept).map(|at| lines[at].clone()).collect();
        Ok(doomed.len())
    }

    /// Says what it did, for the case that this changes the text.
    fn put_into(&self, lines: &mut Vec<String>) -> Result<&'static str> {
        let line = self.line.clone().unwrap_or_default();
        let found = self.searched(lines)?.and_then(|found| self.chosen(&found));
        if let Some(pattern) = self.regexp.as_ref().filter(|_| self.backrefs) {
            if let Some(at) = found {
                lines[at] = ended(filled_in(line, pattern, &lines[at])?);
            }
            return Ok("line replaced");
        }
        let (at, searched_lines) = self.insertion_point(lines)?;
        if let Some(at) = found.or_else(|| self.equal(&lines[..searched_lines]).pop()) {
            lines[at] = ended(line);
            return Ok("line replaced");
        }
        end_line_before(lines, at);
        lines.insert(at, line + "\n");
        Ok("line added")
    }

    /// Also gives how many lines are searched for the line itself: with `firstmatch`, only those up to its place.
    fn insertion_point(&self, lines: &[String]) -> Result<(usize, usize)> {
        let (pattern, offset) = match self.place()? {
            Place::Start => return Ok((0, lines.len())),
            Place::End => return Ok((lines.len(), lines.len())),
            Place::After(pattern) => (pattern, 1),
            Place::Before(pattern) => (pattern, 0),
        };
        let own = self.equal(lines);
        let mut anchors = matching(lines, &pattern)?;
        anchors.retain(|at| !own.contains(at));
        Ok(match self.chosen(&anchors).map(|anchor| anchor + offset) {
            Some(at) if self.firstmatch => (at, lines.len().min(at + offset)),
            at => (at.unwrap_or(lines.len()), lines.len()),
        })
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
