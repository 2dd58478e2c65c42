//! `blockinfile`.

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::text_file::{Anchor, IfMissing, edit, insert, insertion_point, lines_of, matching};
use crate::modules::resource::Presence;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;

/// Keeps a block of lines between two marker lines.
#[derive(Deserialize, JsonSchema)]
pub struct Block {
    #[serde(default)]
    state: Presence,
    #[serde(default, alias = "content")]
    block: String,
    /// Default `# {mark} ANSIBLE MANAGED BLOCK`.
    marker: Option<String>,
    marker_begin: Option<String>,
    marker_end: Option<String>,
    insertafter: Option<String>,
    insertbefore: Option<String>,
    #[serde(default)]
    create: bool,
    /// Keep a blank line after the block.
    #[serde(default)]
    append_newline: bool,
    /// Keep a blank line before the block.
    #[serde(default)]
    prepend_newline: bool,
}

pub fn blockinfile(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Block = call.parse()?;
    edit(call, IfMissing::of(wanted.state, wanted.create), |old| wanted.edited(old))
}

impl Block {
    fn marker_line(&self, mark: &str) -> String {
        let marker = self.marker.as_deref().unwrap_or("# {mark} ANSIBLE MANAGED BLOCK");
        marker.replace("{mark}", mark) + "\n"
    }

    fn edited(&self, old: &str) -> Result<(String, Map)> {
        let begin = self.marker_line(self.marker_begin.as_deref().unwrap_or("BEGIN"));
        let end = self.marker_line(self.marker_end.as_deref().unwrap_or("END"));
        let mut lines = lines_of(old);
        let found = |marker: &str| lines.iter().rposition(|line| line == marker);
        let at = match found(&begin).zip(found(&end)) {
            Some((begin, end)) => {
                lines.drain(begin.min(end)..=begin.max(end));
                begin.min(end)
            }
            None => {
                let find = |pattern: &str| anchor_of(&lines, pattern);
                insertion_point(&lines, self.insertafter.as_deref(), self.insertbefore.as_deref(), find)?
            }
        };
        let is_wanted = self.state == Presence::Present && !self.block.is_empty();
        if is_wanted {
            let blank = |is_asked: bool, neighbour: Option<&String>| {
                if is_asked && neighbour.is_some_and(|line| line != "\n") { "\n" } else { "" }
            };
            let above = blank(self.prepend_newline, lines[..at].last());
            let below = blank(self.append_newline, lines.get(at));
            let body = self.block.strip_suffix('\n').unwrap_or(&self.block);
            insert(&mut lines, at, format!("{above}{begin}{body}\n{end}{below}"));
        }
        let new = lines.concat();
        let message = if new == old {
            ""
        } else if is_wanted {
            "Block inserted"
        } else {
            "Block removed"
        };
        Ok((new, map! { "msg" => message }))
    }
}

/// The last line that matches. With `(?m)` it is the first match instead, which can span several lines.
fn anchor_of(lines: &[String], pattern: &str) -> Result<Option<Anchor>> {
    if !pattern.starts_with("(?m") {
        return Ok(matching(lines, pattern)?.pop().map(Anchor::of_line));
    }
    let text = lines.concat();
    let line_of = |offset: usize| text[..offset].matches('\n').count().min(lines.len().saturating_sub(1));
    let first = Pattern::new(pattern)?.find_all(&text)?.first().and_then(|found| found.get(0));
    Ok(first.map(|found| Anchor { first: line_of(found.start()), last: line_of(found.end()) }))
}
