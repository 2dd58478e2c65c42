//! `blockinfile`.

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::text_file::{Place, TextFile, end_line_before, lines_of, matching};
use crate::modules::resource::Presence;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::{self, Pattern};
use crate::text_encoding::{bytewise, to_bytes};

/// Keeps a block of lines between two marker lines.
#[derive(Deserialize, JsonSchema)]
pub struct Block {
    #[serde(default)]
    state: Presence,
    #[serde(default, alias = "content")]
    block: String,
    #[serde(default = "usual_marker")]
    marker: String,
    #[serde(default = "begin")]
    marker_begin: String,
    #[serde(default = "end")]
    marker_end: String,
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

fn usual_marker() -> String {
    "# {mark} ANSIBLE MANAGED BLOCK".into()
}

fn begin() -> String {
    "BEGIN".into()
}

fn end() -> String {
    "END".into()
}

pub fn blockinfile(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Block = call.parse()?;
    let place = Place::of(wanted.insertafter.as_deref(), wanted.insertbefore.as_deref())?;
    let file = TextFile::read(call)?;
    let message = match file.content {
        None if !wanted.create => return Err(file.missing("Path")),
        None if wanted.state == Presence::Absent => {
            return Ok(map! { "msg" => format!("File {} not present", file.name) });
        }
        None => "File created",
        Some(_) if wanted.has_lines() => "Block inserted",
        Some(_) => "Block removed",
    };
    file.save(to_bytes(&wanted.edited(&bytewise(file.old()), &place)?), message)
}

impl Block {
    fn has_lines(&self) -> bool {
        self.state == Presence::Present && !self.block.is_empty()
    }

    fn marker_line(&self, mark: &str) -> String {
        bytewise(self.marker.replace("{mark}", mark)) + "\n"
    }

    fn edited(&self, old: &str, place: &Place) -> Result<String> {
        let begin = self.marker_line(&self.marker_begin);
        let end = self.marker_line(&self.marker_end);
        let mut lines = lines_of(old);
        let found = |marker: &str| lines.iter().rposition(|line| line == marker);
        let at = match found(&begin).zip(found(&end)) {
            Some((begin, end)) => {
                lines.drain(begin.min(end)..=begin.max(end));
                begin.min(end)
            }
            None => insertion_point(&lines, place)?,
        };
        end_line_before(&mut lines, at);
        let blank = |is_asked: bool, neighbour: Option<&String>| {
            let is_needed = is_asked && self.state == Presence::Present && neighbour.is_some_and(|line| line != "\n");
            if is_needed { "\n" } else { "" }
        };
        let above = blank(self.prepend_newline, lines[..at].last());
        let below = blank(self.append_newline, lines.get(at));
        let body = bytewise(self.block.strip_suffix('\n').unwrap_or(&self.block));
        let block = if self.has_lines() { format!("{begin}{body}\n{end}") } else { String::new() };
        lines.insert(at, format!("{above}{block}{below}"));
        Ok(lines.concat())
    }
}

/// By the last line that matches. With the flag `m` it is the first match instead, which can span several lines.
fn insertion_point(lines: &[String], place: &Place) -> Result<usize> {
    let (pattern, is_after) = match place {
        Place::Start => return Ok(0),
        Place::End => return Ok(lines.len()),
        Place::After(pattern) => (pattern, true),
        Place::Before(pattern) => (pattern, false),
    };
    let anchor = if Pattern::new(r"\(\?[a-z]*m[a-z]*\)")?.matches_start_of(pattern)? {
        let text = lines.concat();
        let span = Pattern::new(pattern)?.search(&text)?.as_ref().map(regex::span);
        span.map(|span| text[..if is_after { span.end } else { span.start }].matches('\n').count())
    } else {
        matching(lines, pattern)?.pop()
    };
    Ok(anchor.map_or(lines.len(), |anchor| lines.len().min(anchor + usize::from(is_after))))
}
