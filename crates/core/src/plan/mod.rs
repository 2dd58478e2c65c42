//! A dry run's events, gathered into a plan that holds no secret.

mod promise;

pub use promise::Promise;
use serde::{Deserialize, Serialize};

use crate::change::{Action, Change};
use crate::event::{Event, Note, Report, Status};
use crate::value::json::Json;
use crate::value::{Value, secret};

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
    written: Option<Json>,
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
}

impl Origin {
    fn of(report: &Report) -> Self {
        let [task, host] = [&report.task, &report.host].map(|text| secret::redact(text));
        Self { task, host, at: report.trail.first().map(ToString::to_string).unwrap_or_default() }
    }
}

impl Planned {
    fn of(change: &Change, origin: Origin, may_run: Option<&String>) -> Self {
        let fields = change.hidden_fields().into_iter().map(|(path, before, after)| Field {
            path,
            before: before.to_json(),
            after: after.to_json(),
            waits_on: after.waits_on().map(secret::redact),
        });
        let [kind, name, place] = [&change.kind, &change.name, &change.place].map(|text| secret::redact(text));
        Self {
            action: change.action,
            kind,
            name,
            place,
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
        let json: Json = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("this is not a saved plan: {error}"))?;
        match json["format_version"].as_u64() {
            Some(version) if version != u64::from(FORMAT_VERSION) => {
                Err(format!("the plan has format {version}, and this release reads format {FORMAT_VERSION}"))
            }
            _ => serde_json::from_value(json).map_err(|error| format!("this is not a saved plan: {error}")),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    pub fn take_in(&mut self, event: &Event<'_>) {
        let Event::Finished(report) = event else { return };
        let origin = Origin::of(report);
        for change in &report.changes {
            self.changes.push(Planned::of(change, origin.clone(), report.depends_on.as_ref()));
            for path in paths_of(change) {
                self.paths.extend((!self.paths.contains(&path)).then_some(path));
            }
        }
        for note in &report.notes {
            match note {
                Note::Deferred(what) => self.remark(RemarkKind::Deferred, what, &origin),
                Note::Hole(why) => self.remark(RemarkKind::Hole, why, &origin),
                Note::Ran => self.remark(RemarkKind::Ran, "it has `check_mode: false`", &origin),
                Note::Nested(plan) => self.take_in_nested(plan, report, &origin),
            }
        }
        let is_lost = report.status == Status::Unreachable || (report.status == Status::Failed && !report.is_rescued);
        if is_lost && !report.is_ignored && !report.is_summary {
            self.remark(RemarkKind::Failure, &secret::hide(&report.result.get("msg").into()).to_string(), &origin);
        }
    }

    fn take_in_nested(&mut self, text: &str, report: &Report, origin: &Origin) {
        match Self::parse(&secret::redact(text)) {
            Ok(nested) => {
                self.changes.extend(
                    nested
                        .changes
                        .into_iter()
                        .map(|change| Planned { may_run: change.may_run.or(report.depends_on.clone()), ..change }),
                );
                nested.notes.iter().for_each(|note| self.remark(note.kind, &note.detail, &note.origin));
                self.paths.extend(nested.paths);
            }
            Err(_) => {
                self.remark(RemarkKind::Hole, &format!("its playbook cannot be planned: {}", text.trim()), origin)
            }
        }
    }

    fn remark(&mut self, kind: RemarkKind, detail: &str, origin: &Origin) {
        self.complete &= !matches!(kind, RemarkKind::Failure | RemarkKind::Hole);
        let remark = Remark { kind, detail: secret::redact(detail), origin: origin.clone() };
        self.notes.extend((!self.notes.contains(&remark)).then_some(remark));
    }

    pub fn has_failed(&self) -> bool {
        self.notes.iter().any(|note| note.kind == RemarkKind::Failure)
    }

    pub fn summary(&self) -> String {
        let count = |action| self.changes.iter().filter(|change| change.action == action).count();
        let counts =
            [(Action::Create, "create"), (Action::Update, "update"), (Action::Delete, "delete"), (Action::Run, "run")]
                .map(|(action, verb)| format!("{} to {verb}", count(action)));
        match (self.changes.is_empty(), self.complete) {
            (true, true) => "No changes.".into(),
            (_, true) => format!("Plan: {}.", counts.join(", ")),
            (_, false) => format!("INCOMPLETE plan: {}, and more that cannot be told.", counts.join(", ")),
        }
    }

    /// Each kind of remark that there is, with its heading.
    pub fn remarks(&self) -> impl Iterator<Item = (&'static str, Vec<&Remark>)> {
        let headings = [
            (RemarkKind::Deferred, "The run will also wait for, or check"),
            (RemarkKind::Ran, "These tasks really ran during the plan"),
            (RemarkKind::Hole, "What these tasks would do cannot be told"),
            (RemarkKind::Failure, "These tasks failed, and the plan ends there"),
        ];
        let grouped = headings
            .into_iter()
            .map(|(kind, heading)| (heading, self.notes.iter().filter(|note| note.kind == kind).collect::<Vec<_>>()));
        grouped.filter(|(_, notes)| !notes.is_empty())
    }
}

fn paths_of(change: &Change) -> Vec<[String; 2]> {
    let after = secret::hide(&change.after);
    let words: Vec<_> = change.name.split(' ').collect();
    let following = |word: &str| {
        words.iter().skip_while(|own| **own != word).nth(1).map(|next| next.trim_end_matches("/32").to_owned())
    };
    match change.kind.as_str() {
        _ if after.is_null() => Vec::new(),
        "NAT rule" => {
            let public = after["public"].to_string();
            vec![[public.split(':').next().unwrap_or_default().to_owned(), after["target"].to_string()]]
        }
        "DNAT rule" => following("-d").zip(following("--to-destination")).map(Into::into).into_iter().collect(),
        kind if kind.starts_with("DNS A") => after["values"]
            .listed()
            .iter()
            .map(Value::to_string)
            .map(|address| [change.name.clone(), address])
            .collect(),
        _ => Vec::new(),
    }
}
