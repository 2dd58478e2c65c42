//! Holding a run to the plan that was reviewed. Changes are matched by what they do, each entry serves once, and only
//! what the plan called unknown may differ.

use parking_lot::Mutex;

use super::model::{Field, Origin, Plan, Planned, RemarkKind};
use super::outline::fits_line;
use crate::change::{Action, Change};
use crate::event::{Report, Turn};
use crate::value::json::Json;
use crate::value::python::UNKNOWN;
use crate::value::secret;

/// The field of a command whose line is not known yet: the line as it stands in the playbook.
const WRITTEN: &str = "written";
/// The same line, as far as it can be filled in. The plans of rackwright 0.1 have neither it nor [`BESIDE_THE_LINE`].
const OUTLINE: &str = "outline";
const BESIDE_THE_LINE: [&str; 2] = ["chdir", "stdin"];

/// What is left of a reviewed plan while it runs.
pub struct Promise {
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    reviewed: Planned,
    used: Option<Use>,
}

/// The task's turn that has used an entry, and for what. That turn may try the same change again.
#[derive(PartialEq)]
struct Use {
    turn: Turn,
    title: String,
}

impl Promise {
    /// Fails with each way in which a fresh plan departs from the reviewed one.
    pub fn new(mut reviewed: Plan, mut fresh: Plan) -> Result<Self, Vec<String>> {
        reviewed.changes.iter_mut().chain(&mut fresh.changes).for_each(Planned::hide_again);
        let mut departures = new_repetitions(&reviewed, &fresh);
        let mut unmatched = reviewed.changes;
        let mut matched = Vec::new();
        for change in &fresh.changes {
            match best_fit(unmatched.iter().enumerate(), change) {
                Some(at) => matched.push(unmatched.remove(at)),
                None => departures.push(refusal(unmatched.iter(), change)),
            }
        }
        let dropped = no_longer_needed(&unmatched, &departures);
        departures.extend(dropped);
        if !departures.is_empty() {
            return Err(departures);
        }
        let entries = matched.into_iter().chain(unmatched).map(|reviewed| Entry { reviewed, used: None });
        Ok(Self { entries: Mutex::new(entries.collect()) })
    }

    /// Uses up the entry that foresees `change`, or says why there is none.
    pub fn approve(&self, change: &Change, report: &Report, turn: Turn) -> Result<(), String> {
        let change = &Planned::of(change, Origin::of(report), None);
        let foresees = |entry: &Entry| entry.reviewed.foresees(change).is_ok();
        let mut entries = self.entries.lock();
        // Hiding everything again takes time, so it waits until the change would be refused without it.
        if !entries.iter().any(|entry| entry.used.is_none() && foresees(entry)) {
            entries.iter_mut().for_each(|entry| entry.reviewed.hide_again());
        }
        let this_use = Some(Use { turn, title: change.title() });
        let is_retry = entries.iter().any(|entry| entry.used == this_use && foresees(entry));
        if is_retry {
            return Ok(());
        }
        if let Some(at) = best_fit(unused(&entries), change) {
            entries[at].used = this_use;
            return Ok(());
        }
        let why = if entries.iter().any(foresees) {
            format!("{} has been done as often as it was planned", change.title())
        } else {
            refusal(unused(&entries).map(|(_, reviewed)| reviewed), change)
        };
        Err(format!("refused, as the reviewed plan does not hold it: {why}"))
    }
}

/// What has not served yet, each with its index.
fn unused(entries: &[Entry]) -> impl Iterator<Item = (usize, &Planned)> {
    entries.iter().enumerate().filter(|(_, entry)| entry.used.is_none()).map(|(at, entry)| (at, &entry.reviewed))
}

/// The entry that says most about the change, so that a vaguer one is left for a change that needs it.
fn best_fit<'a>(entries: impl Iterator<Item = (usize, &'a Planned)>, change: &Planned) -> Option<usize> {
    let vagueness = |entry: &Planned| {
        let unknown_fields = entry.fields.iter().filter(|field| field.waits_on.is_some()).count();
        let differs_in_certainty = entry.may_run.is_some() != change.may_run.is_some();
        (entry.is_unnamed(), entry.is_unplaced(), unknown_fields, differs_in_certainty)
    };
    let fitting = entries.filter(|(_, entry)| entry.foresees(change).is_ok());
    fitting.min_by_key(|(_, entry)| vagueness(entry)).map(|(at, _)| at)
}

/// A command under `until` runs any number of times, so a wait that the reviewer did not see is a departure.
fn new_repetitions(reviewed: &Plan, fresh: &Plan) -> Vec<String> {
    let mut departures = Vec::new();
    for wait in fresh.notes.iter().filter(|note| note.kind == RemarkKind::Deferred) {
        if reviewed.notes.iter().any(|seen| seen.detail == wait.detail) {
            continue;
        }
        let is_its_command = |change: &&Planned| change.action == Action::Run && change.origin == wait.origin;
        if let Some(command) = fresh.changes.iter().find(is_its_command) {
            departures.push(format!("{} is now repeated, in {}", command.title(), wait.detail));
        }
    }
    departures
}

/// A change that was certain, and that the fresh plan lacks, is a departure, unless one has been told of it already.
fn no_longer_needed(unmatched: &[Planned], departures: &[String]) -> Vec<String> {
    let certain = unmatched.iter().filter(|reviewed| reviewed.may_run.is_none() && !reviewed.is_unplaced());
    let is_told = |title: &String| departures.iter().any(|departure| departure.starts_with(title));
    let untold = certain.map(Planned::title).filter(|title| !is_told(title));
    untold.map(|title| format!("{title} is not needed any more")).collect()
}

fn refusal<'a>(reviewed: impl Iterator<Item = &'a Planned>, change: &Planned) -> String {
    let mut namesakes = reviewed.filter(|reviewed| reviewed.title() == change.title());
    let mismatch = namesakes.find_map(|reviewed| reviewed.foresees(change).err());
    format!("{} {}", change.title(), mismatch.unwrap_or("is new".into()))
}

impl Planned {
    fn title(&self) -> String {
        format!("{} {} {}", self.action.sign(), self.kind, self.name)
    }

    /// Text may have turned out to be a secret since it was planned, and is then hidden in what it is compared with.
    fn hide_again(&mut self) {
        self.name = secret::redact(&self.name);
        self.place = secret::redact(&self.place);
        for side in self.fields.iter_mut().flat_map(|field| [&mut field.before, &mut field.after]) {
            *side = secret::hide(&side.take().into()).to_json();
        }
    }

    /// The plan could not name the object, or tell the command's line.
    fn is_unnamed(&self) -> bool {
        self.name == UNKNOWN
    }

    /// The plan could not look at the place, so it cannot know what is there already.
    fn is_unplaced(&self) -> bool {
        self.place == UNKNOWN
    }

    fn is_deletion(&self) -> bool {
        self.action == Action::Delete
    }

    fn field_at(&self, path: &[String]) -> Option<&Field> {
        self.fields.iter().find(|field| field.path == path)
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.field_at(&[name.to_owned()])
    }

    fn written(&self) -> Option<&Json> {
        self.field(WRITTEN).map(|field| &field.after).or(self.written.as_ref())
    }

    /// Fails with the first way in which `actual` departs from this, worded to follow the title of `actual`.
    fn foresees(&self, actual: &Self) -> Result<(), String> {
        let name_fits = self.is_unnamed() || self.name == actual.name;
        if self.kind != actual.kind || !name_fits {
            return Err("is new".into());
        }
        if self.is_deletion() != actual.is_deletion() {
            return Err(format!("is not what was planned: {}", self.title()));
        }
        if !self.is_unplaced() && (self.action != actual.action || self.place != actual.place) {
            return Err(format!("is on {}, not {}", actual.place, self.place));
        }
        if self.is_unnamed() { self.foresees_unnamed(actual) } else { self.foresees_fields(actual) }
    }

    /// Without a name, what binds is the fields that the plan did show.
    fn foresees_unnamed(&self, actual: &Self) -> Result<(), String> {
        if let Some(written) = self.field(WRITTEN)
            && actual.written() != Some(&written.after)
        {
            return Err(format!("is not written as {}", written.after));
        }
        if let Some(outline) = self.field(OUTLINE) {
            self.foresees_command(&outline.after, actual)?;
        }
        // An object that is made has more fields than the plan can tell. One that is changed does not.
        let is_covered = |field: &&Field| self.fields.iter().any(|planned| planned.covers(field));
        if actual.action == Action::Update
            && let Some(added) = actual.fields.iter().find(|field| !is_covered(field))
        {
            return Err(format!("also sets {}", added.name()));
        }
        for planned in &self.fields {
            if let Some(field) = actual.field_at(&planned.path) {
                planned.foresees_after(field)?;
            }
        }
        Ok(())
    }

    fn foresees_command(&self, outline: &Json, actual: &Self) -> Result<(), String> {
        if !actual.is_unnamed() && !fits_line(outline, &actual.name) {
            return Err(format!("does not fit the outline {outline}"));
        }
        for name in BESIDE_THE_LINE {
            match (self.field(name), actual.field(name)) {
                (None, Some(_)) => return Err(format!("also sets {name}")),
                (Some(planned), None) if planned.waits_on.is_none() => return Err(format!("leaves out {name}")),
                _ => {}
            }
        }
        Ok(())
    }

    fn foresees_fields(&self, actual: &Self) -> Result<(), String> {
        for field in actual.fields.iter().filter(|field| self.is_binding(field)) {
            self.foresees_field(field)?;
        }
        if self.is_unplaced() {
            return Ok(());
        }
        let mut certain = self.fields.iter().filter(|planned| self.is_binding(planned) && planned.waits_on.is_none());
        match certain.find(|planned| actual.field_at(&planned.path).is_none()) {
            Some(left_out) => Err(format!("leaves {} as it is", left_out.name())),
            None => Ok(()),
        }
    }

    fn foresees_field(&self, actual: &Field) -> Result<(), String> {
        let Some(planned) = self.fields.iter().find(|planned| planned.covers(actual)) else {
            // What the plan makes and then deletes has gained the server's defaults in between.
            return if self.is_deletion() { Ok(()) } else { Err(format!("also sets {}", actual.name())) };
        };
        planned.foresees_after(actual)?;
        let knows_before = planned.path == actual.path && !self.is_unplaced();
        if knows_before && !fits(&planned.before, &actual.before) {
            return Err(format!("finds {} at {}, not {}", actual.name(), actual.before, planned.before));
        }
        Ok(())
    }

    /// A controller may change its own labels on an object that an earlier step has made it let go of.
    fn is_binding(&self, field: &Field) -> bool {
        let is_metadata = field.path.first().is_some_and(|first| first == "metadata");
        !(self.is_deletion() && is_metadata)
    }
}

impl Field {
    fn name(&self) -> String {
        self.path.join(".")
    }

    /// An unknown value may turn out to be a map, with fields of its own.
    fn covers(&self, actual: &Self) -> bool {
        self.path == actual.path || (self.after == UNKNOWN && actual.path.starts_with(&self.path))
    }

    fn foresees_after(&self, actual: &Self) -> Result<(), String> {
        if fits(&self.after, &actual.after) {
            return Ok(());
        }
        Err(format!("sets {} to {}, not {}", actual.name(), actual.after, self.after))
    }
}

/// Equal, but for the parts of `planned` that are unknown.
fn fits(planned: &Json, actual: &Json) -> bool {
    match (planned, actual) {
        (Json::Array(planned), Json::Array(actual)) => {
            planned.len() == actual.len() && planned.iter().zip(actual).all(|(planned, actual)| fits(planned, actual))
        }
        (Json::Object(planned), Json::Object(actual)) => {
            planned.len() == actual.len()
                && planned.iter().all(|(key, planned)| actual.get(key).is_some_and(|actual| fits(planned, actual)))
        }
        _ => planned == UNKNOWN || planned == actual,
    }
}
