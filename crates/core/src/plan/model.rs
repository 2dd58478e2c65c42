//! What a plan holds, and how it is saved.

use serde::{Deserialize, Serialize};

use crate::change::{Action, Change};
use crate::event::Report;
use crate::value::json::Json;
use crate::value::secret;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    pub format_version: u32,
    pub targets: Vec<String>,
    /// False if a task failed, or if what some task would do cannot be told.
    pub complete: bool,
    pub changes: Vec<Planned>,
    pub notes: Vec<Remark>,
    /// Name to address, and address to target, for what changes.
    pub paths: Vec<[String; 2]>,
}

#[derive(Serialize, Deserialize)]
pub struct Planned {
    pub action: Action,
    pub kind: String,
    pub name: String,
    pub place: String,
    pub fields: Vec<Field>,
    /// What it waits on whether this happens at all.
    pub may_run: Option<String>,
    pub origin: Origin,
    /// A command's line as it stands in the playbook. A saved plan has it, as a field, only if the line is unknown.
    #[serde(skip)]
    pub(super) written: Option<Json>,
}

#[derive(Serialize, Deserialize)]
pub struct Field {
    pub path: Vec<String>,
    pub before: Json,
    pub after: Json,
    /// What the value, or a part of it, waits on.
    pub waits_on: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub task: String,
    pub host: String,
    /// `file:line:column`.
    pub at: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub kind: RemarkKind,
    pub detail: String,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Failure,
    Hole,
    Ran,
    Deferred,
    Unverified,
}

impl Origin {
    pub(super) fn of(report: &Report) -> Self {
        Self {
            task: secret::redact(&report.task),
            host: secret::redact(&report.host),
            at: report.trail.first().map(ToString::to_string).unwrap_or_default(),
        }
    }
}

impl Planned {
    pub(super) fn of(change: &Change, origin: Origin, may_run: Option<&String>) -> Self {
        // Hiding the fields comes first: it remembers the secrets that it finds, which may stand in the name too.
        let fields = change.hidden_fields().into_iter().map(|(path, before, after)| Field {
            path,
            before: before.to_json(),
            after: after.to_json(),
            waits_on: after.waits_on().map(secret::redact),
        });
        Self {
            action: change.action,
            kind: secret::redact(&change.kind),
            name: secret::redact(&change.name),
            place: secret::redact(&change.place),
            fields: fields.collect(),
            may_run: may_run.map(|why| secret::redact(why)),
            origin,
            written: change.written.as_ref().map(|written| secret::hide(written).to_json()),
        }
    }
}

impl Plan {
    pub fn new(targets: &[String]) -> Self {
        Self { format_version: FORMAT_VERSION, targets: targets.to_vec(), complete: true, ..Self::default() }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let not_a_plan = |error: serde_json::Error| format!("this is not a saved plan: {error}");
        let json: Json = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(not_a_plan)?;
        if let Some(version) = json["format_version"].as_u64()
            && version != u64::from(FORMAT_VERSION)
        {
            return Err(format!("the plan has format {version}, and this release reads format {FORMAT_VERSION}"));
        }
        serde_json::from_value(json).map_err(not_a_plan)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    pub fn has_failed(&self) -> bool {
        self.notes.iter().any(|note| note.kind == RemarkKind::Failure)
    }

    pub fn summary(&self) -> String {
        let count = |action| self.changes.iter().filter(|change| change.action == action).count();
        let verbs =
            [(Action::Create, "create"), (Action::Update, "update"), (Action::Delete, "delete"), (Action::Run, "run")];
        let counts = verbs.map(|(action, verb)| format!("{} to {verb}", count(action))).join(", ");
        if !self.complete {
            format!("INCOMPLETE plan: {counts}, and more that cannot be told.")
        } else if self.changes.is_empty() {
            "No changes.".into()
        } else {
            format!("Plan: {counts}.")
        }
    }

    /// Each kind of remark that there is, with its heading.
    pub fn remarks(&self) -> impl Iterator<Item = (&'static str, Vec<&Remark>)> {
        let headings = [
            (RemarkKind::Deferred, "The run will also wait for, or check"),
            (RemarkKind::Unverified, "These tasks run in Python, and are unverified by rackwright"),
            (RemarkKind::Ran, "These tasks really ran during the plan"),
            (RemarkKind::Hole, "What these tasks would do cannot be told"),
            (RemarkKind::Failure, "These tasks failed, and the plan ends there"),
        ];
        let of_kind = |kind| self.notes.iter().filter(|note| note.kind == kind).collect::<Vec<_>>();
        let grouped = headings.into_iter().map(move |(kind, heading)| (heading, of_kind(kind)));
        grouped.filter(|(_, notes)| !notes.is_empty())
    }
}
