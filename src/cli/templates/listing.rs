//! What `templates` prints.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rackwright_core::value::json::Json;
use serde_json::json;

use super::assessment::{Assessment, Way};

const KINDS: [&str; 4] = ["template", "role", "workflow", "schedule"];

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub assessment: Assessment,
    /// A role, a playbook, a workflow's nodes, or what a schedule launches.
    pub runs: String,
    pub group: Option<String>,
    /// In the project's config-as-code.
    pub is_defined: bool,
    /// Of the project's playbook, which gets the launches that the built-in role does not cover.
    pub fallback: Option<Assessment>,
    pub next_runs: Vec<Timestamp>,
}

/// By kind, and then by name.
#[derive(Default)]
pub struct Listing(BTreeMap<&'static str, BTreeMap<String, Row>>);

impl Row {
    pub fn new(name: &str, assessment: Assessment) -> Self {
        Self { name: name.to_owned(), assessment, ..Self::default() }
    }

    fn lines(&self, name_width: usize, group_width: usize) -> Vec<String> {
        let Self { name, runs, .. } = self;
        let way = self.assessment.way.words();
        let group = self.group.as_deref().unwrap_or_default();
        let next = self.next_runs.first().map(|time| format!(", next at {time}")).unwrap_or_default();
        let head = format!("  {name:name_width$}  {way:10}  {group:group_width$}  {runs}{next}");
        let mut lines = vec![head.trim_end().to_owned()];
        lines.extend(notes(&self.assessment).map(|note| format!("      {note}")));
        if let Some(fallback) = &self.fallback {
            lines.push(format!("      what the role does not cover: {}", fallback.way.words()));
            lines.extend(notes(fallback).map(|note| format!("        {note}")));
        }
        lines
    }

    fn json(&self, kind: &str) -> Json {
        let mut shown = json_of(&self.assessment);
        shown["name"] = json!(self.name);
        shown["runs"] = json!(self.runs);
        if kind == "template" {
            shown["group"] = json!(self.group);
            shown["is_defined"] = json!(self.is_defined);
            shown["fallback"] = self.fallback.as_ref().map(json_of).into();
        } else if kind == "schedule" {
            shown["next_runs"] = self.next_runs.iter().map(Timestamp::to_string).collect();
        }
        shown
    }
}

impl Listing {
    pub fn add(&mut self, kind: &'static str, row: Row) {
        self.0.entry(kind).or_default().insert(row.name.clone(), row);
    }

    fn rows(&self, kind: &str) -> impl Iterator<Item = &Row> {
        self.0.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn is_all_served(&self) -> bool {
        let mut ways = self.0.values().flat_map(BTreeMap::values).map(|row| row.assessment.way);
        !ways.any(|way| [Way::CannotRun, Way::NotServed].contains(&way))
    }

    pub fn text(&self) -> String {
        let sections = KINDS.into_iter().filter(|kind| self.0.contains_key(kind)).map(|kind| self.section(kind));
        sections.collect::<Vec<_>>().join("\n\n")
    }

    fn section(&self, kind: &str) -> String {
        let mut counts = BTreeMap::<Way, usize>::new();
        for row in self.rows(kind) {
            *counts.entry(row.assessment.way).or_default() += 1;
        }
        let counts: Vec<String> = counts.iter().map(|(way, count)| format!("{count} {}", way.words())).collect();
        let name_width = self.rows(kind).map(|row| row.name.len()).max().unwrap_or_default();
        let group_width = self.rows(kind).flat_map(|row| &row.group).map(String::len).max().unwrap_or_default();
        let mut lines = vec![format!("{} {kind}(s): {}", self.rows(kind).count(), counts.join(", "))];
        lines.extend(self.rows(kind).flat_map(|row| row.lines(name_width, group_width)));
        lines.join("\n")
    }

    pub fn json(&self) -> Json {
        let of_kind = |kind: &str| self.rows(kind).map(|row| row.json(kind)).collect::<Json>();
        KINDS.into_iter().map(|kind| (format!("{kind}s"), of_kind(kind))).collect()
    }
}

fn notes(assessment: &Assessment) -> impl Iterator<Item = String> {
    let bridged: Vec<&str> = assessment.bridged.iter().map(String::as_str).collect();
    let bridged = (!bridged.is_empty()).then(|| format!("through Python: {}", bridged.join(", ")));
    let unchecked = assessment.unchecked.iter().map(|what| format!("not checked: {what}"));
    bridged.into_iter().chain(assessment.lacks.iter().cloned()).chain(unchecked)
}

fn json_of(assessment: &Assessment) -> Json {
    json!({
        "way": assessment.way.words(),
        "bridged": assessment.bridged,
        "lacks": assessment.lacks,
        "unchecked": assessment.unchecked,
    })
}
