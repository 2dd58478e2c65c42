//! `ini_file`.

use std::ops::Range;

use indexmap::IndexSet;
use rackwright_core::value::{Map, MapExt, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::{Files, Writing, lines_of, text_of};
use crate::modules::resource::{Presence, yes};
use crate::modules::{Failure, ModuleCall, Result};

const BLANKS: [char; 2] = [' ', '\t'];

/// Sets or removes an option or a section of an INI file, and keeps the rest as it is.
#[derive(Deserialize, JsonSchema)]
pub struct IniFile {
    #[serde(alias = "dest")]
    path: String,
    /// Default: the lines before the first section.
    section: Option<String>,
    /// Picks among sections of one name, by the `option` and the `value` or `values` that they have.
    section_has_values: Option<Vec<Condition>>,
    /// Without it, the task is about the whole section.
    option: Option<String>,
    value: Option<String>,
    /// One line for each.
    values: Option<Vec<String>>,
    #[serde(default)]
    backup: bool,
    #[serde(default)]
    state: Presence,
    /// The option's lines with other values go.
    #[serde(default = "yes")]
    exclusive: bool,
    /// Write `a=b`, not `a = b`.
    #[serde(default)]
    no_extra_spaces: bool,
    /// Leave a line that differs only in the spaces around `=`.
    #[serde(default)]
    ignore_spaces: bool,
    /// An option may stand without `=`.
    #[serde(default)]
    allow_no_value: bool,
    /// A line on which the option is commented out counts as the option's.
    #[serde(default = "yes")]
    modify_inactive_option: bool,
    #[serde(default = "yes")]
    create: bool,
    /// Write through a link instead of replacing it.
    #[serde(default)]
    follow: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Condition {
    option: String,
    value: Option<String>,
    values: Option<Vec<String>>,
}

impl Condition {
    fn values(&self) -> Vec<&str> {
        self.value.iter().chain(self.values.iter().flatten()).map(String::as_str).collect()
    }

    fn is_met_by(&self, lines: &[String]) -> bool {
        let values = self.values();
        let mut settings = lines.iter().filter_map(|line| Setting::of(&self.option, line));
        settings.any(|setting| values.is_empty() || values.contains(&setting.value))
    }
}

/// What a line says of an option.
struct Setting<'a> {
    is_active: bool,
    value: &'a str,
}

impl<'a> Setting<'a> {
    fn of(option: &str, line: &'a str) -> Option<Self> {
        let line = line.trim_start_matches(BLANKS);
        let commented = line.strip_prefix(['#', ';']).map(|rest| rest.trim_start_matches(BLANKS));
        let in_comment = commented.and_then(|rest| rest.strip_prefix(option));
        let rest = in_comment.or(line.strip_prefix(option))?.trim_start_matches(BLANKS);
        let value = if rest.is_empty() { rest } else { rest.strip_prefix('=')?.trim_start_matches(BLANKS) };
        Some(Self { is_active: in_comment.is_none(), value })
    }
}

pub fn ini_file(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: IniFile = call.parse()?;
    if wanted.value.is_some() && wanted.values.is_some() {
        return Err("parameters are mutually exclusive: value|values".into());
    }
    if wanted.state == Presence::Present && wanted.values().is_empty() && !wanted.allow_no_value {
        return Err("Parameter 'value(s)' must be defined if state=present and allow_no_value=False.".into());
    }
    let files = Files::new(call);
    let given_path = files.filesystem.expand(&wanted.path)?;
    let path = if wanted.follow { files.filesystem.resolve(&given_path)? } else { given_path.clone() };
    let stored = files.read(&path)?;
    if stored.is_none() && !wanted.create {
        return Err(Failure::with(format!("Destination {path} does not exist!"), map! { "rc" => 257 }));
    }
    let text = stored.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
    // As in Ansible, a new file starts with an empty line.
    let old = lines_of(if text.is_empty() { "\n" } else { text });
    let mut lines = old.clone();
    let message = wanted.edit(&mut lines);
    let mut result = map! { "path" => given_path, "msg" => if lines == old { "OK" } else { message } };

    let is_edited = lines != old || !(text.is_empty() || text.ends_with('\n'));
    let (path, content) = match stored {
        _ if is_edited => (path, text_of(&lines)),
        // The mode and owner may still differ.
        Some(stored) => (files.filesystem.resolve(&path)?, stored),
        None => return Ok(result),
    };
    files.make_room_for(&path)?;
    let is_secret = wanted.values().iter().any(|value| secret::is_secret(wanted.option().unwrap_or_default(), value));
    let writing = Writing { attributes: call.parse()?, backup: wanted.backup, is_secret };
    if let Some(backup) = files.write_as(&path, content, &writing)? {
        result.set("backup_file", backup);
    }
    result.extend(files.describe(&path)?);
    Ok(result)
}

impl IniFile {
    fn section(&self) -> Option<&str> {
        self.section.as_deref().filter(|name| !name.is_empty())
    }

    fn option(&self) -> Option<&str> {
        self.option.as_deref().filter(|name| !name.is_empty())
    }

    fn values(&self) -> IndexSet<&str> {
        self.value.iter().chain(self.values.iter().flatten()).map(String::as_str).collect()
    }

    fn conditions(&self) -> &[Condition] {
        self.section_has_values.as_deref().unwrap_or_default()
    }

    fn line_for(&self, option: &str, value: Option<&str>) -> String {
        match value {
            None => option.into(),
            Some(value) if self.no_extra_spaces => format!("{option}={value}"),
            Some(value) => format!("{option} = {value}"),
        }
    }

    /// Gives what to report if the lines have changed.
    fn edit(&self, lines: &mut Vec<String>) -> &'static str {
        let Some(span) = self.find_section(lines) else {
            return if self.state == Presence::Present { self.add_section(lines) } else { "OK" };
        };
        let mut section = lines[span.clone()].to_vec();
        let message = match (self.state, self.option()) {
            (Presence::Present, None) => "OK",
            (Presence::Present, Some(option)) => self.set_option(option, &mut section),
            (Presence::Absent, Some(option)) => {
                let is_unwanted =
                    |now: Setting<'_>| now.is_active && (self.exclusive || self.values().contains(now.value));
                section.retain(|line| !Setting::of(option, line).is_some_and(is_unwanted));
                "option changed"
            }
            (Presence::Absent, None) => {
                section.clear();
                "section removed"
            }
        };
        lines.splice(span, section);
        message
    }

    /// With its heading.
    fn find_section(&self, lines: &[String]) -> Option<Range<usize>> {
        let end_from = |at: usize| (at..lines.len()).find(|at| lines[*at].starts_with('[')).unwrap_or(lines.len());
        let Some(name) = self.section() else { return Some(0..end_from(0)) };
        let is_heading = |line: &str| {
            let rest = line.strip_prefix('[').and_then(|rest| rest.trim_start().strip_prefix(name.trim()));
            rest.is_some_and(|rest| rest.trim_start().starts_with(']'))
        };
        let mut spans = (0..lines.len()).filter(|at| is_heading(&lines[*at])).map(|at| at..end_from(at + 1));
        spans.find(|span| self.conditions().iter().all(|condition| condition.is_met_by(&lines[span.clone()])))
    }

    fn add_section(&self, lines: &mut Vec<String>) -> &'static str {
        lines.extend(self.section().map(|name| format!("[{name}]")));
        let mut values = self.values();
        for condition in self.conditions() {
            if Some(condition.option.as_str()) != self.option() {
                lines.extend(self.lines_for(&condition.option, condition.values()));
            } else if !self.exclusive {
                values.extend(condition.values());
            }
        }
        let Some(option) = self.option() else { return "only section added" };
        lines.extend(self.lines_for(option, values.into_iter().collect()));
        "section and option added"
    }

    fn lines_for(&self, option: &str, values: Vec<&str>) -> Vec<String> {
        if values.is_empty() && self.allow_no_value {
            return vec![self.line_for(option, None)];
        }
        values.into_iter().map(|value| self.line_for(option, Some(value))).collect()
    }

    /// Each value takes the line that has it already, else one with another value, else a new one.
    fn set_option(&self, option: &str, section: &mut Vec<String>) -> &'static str {
        let mut unplaced: Vec<_> = self.values().into_iter().map(Some).collect();
        if unplaced.is_empty() {
            unplaced.push(None);
        }
        let mut with_other_values = Vec::new();
        for (at, line) in section.iter_mut().enumerate() {
            let Some(now) = Setting::of(option, line).filter(|now| now.is_active || self.modify_inactive_option) else {
                continue;
            };
            let Some(found) = unplaced.iter().position(|value| value.is_none_or(|value| value == now.value)) else {
                with_other_values.push(at);
                continue;
            };
            let value = unplaced.remove(found).filter(|value| !(value.is_empty() && self.allow_no_value));
            if !(self.ignore_spaces && now.is_active && now.value == value.unwrap_or_default()) {
                *line = self.line_for(option, value);
            }
        }
        if self.exclusive && !self.allow_no_value {
            let (reused, surplus) = with_other_values.split_at(unplaced.len().min(with_other_values.len()));
            for (at, value) in reused.iter().zip(unplaced.drain(..reused.len())) {
                section[*at] = self.line_for(option, value);
            }
            for at in surplus.iter().rev() {
                section.remove(*at);
            }
        }
        if unplaced.is_empty() {
            return "option changed";
        }
        let is_content = |line: &String| line.trim_start().starts_with(|c| c != '#' && c != ';');
        let end = section.iter().rposition(is_content).map_or(0, |last| last + 1);
        section.splice(end..end, unplaced.into_iter().map(|value| self.line_for(option, value)));
        "option added"
    }
}
