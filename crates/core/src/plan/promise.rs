//! Holding a run to the plan that was reviewed. Changes are matched by what they do, each entry serves once, and only
//! what the plan called unknown may differ.

use parking_lot::Mutex;

use super::{Field, Origin, Plan, Planned, RemarkKind};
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
    /// The task's turn that has used it, and for what. That turn may try the same change again.
    used: Option<(Turn, String)>,
}

impl Promise {
    /// Fails with each way in which a fresh plan departs from the reviewed one.
    pub fn new(mut reviewed: Plan, mut fresh: Plan) -> Result<Self, Vec<String>> {
        reviewed.changes.iter_mut().chain(&mut fresh.changes).for_each(Planned::hide_again);
        let mut departures = new_repetitions(&reviewed, &fresh);
        let mut unmatched = std::mem::take(&mut reviewed.changes);
        let mut entries = Vec::new();
        for change in &fresh.changes {
            match best_fit(unmatched.iter().enumerate(), change) {
                Some(at) => entries.push(unmatched.remove(at)),
                None => departures.push(refusal(unmatched.iter(), change)),
            }
        }
        let is_dropped = |reviewed: &&Planned| {
            reviewed.may_run.is_none()
                && !reviewed.is_vague()
                && !departures.iter().any(|departure| departure.starts_with(&reviewed.title()))
        };
        let dropped =
            unmatched.iter().filter(is_dropped).map(|gone| format!("{} is not needed any more", gone.title()));
        departures.extend(dropped.collect::<Vec<_>>());
        if !departures.is_empty() {
            return Err(departures);
        }
        let entries = entries.into_iter().chain(unmatched).map(|reviewed| Entry { reviewed, used: None });
        Ok(Self { entries: Mutex::new(entries.collect()) })
    }

    pub fn approve(&self, change: &Change, report: &Report, turn: Turn) -> Result<(), String> {
        self.take(&Planned::of(change, Origin::of(report), None), turn)
    }

    fn take(&self, change: &Planned, turn: Turn) -> Result<(), String> {
        let mut entries = self.entries.lock();
        if entries.iter().all(|entry| entry.used.is_some() || entry.reviewed.foresees(change).is_err()) {
            entries.iter_mut().for_each(|entry| entry.reviewed.hide_again());
        }
        let this_use = Some((turn, change.title()));
        if entries.iter().any(|entry| entry.used == this_use && entry.reviewed.foresees(change).is_ok()) {
            return Ok(());
        }
        let unused = || entries.iter().enumerate().filter(|(_, entry)| entry.used.is_none());
        if let Some(at) = best_fit(unused().map(|(at, entry)| (at, &entry.reviewed)), change) {
            entries[at].used = this_use;
            return Ok(());
        }
        let why = if entries.iter().any(|entry| entry.reviewed.foresees(change).is_ok()) {
            format!("{} has been done as often as it was planned", change.title())
        } else {
            refusal(unused().map(|(_, entry)| &entry.reviewed), change)
        };
        Err(format!("refused, as the reviewed plan does not hold it: {why}"))
    }
}

/// The entry that says most about the change, so that a vaguer one is left for a change that needs it.
fn best_fit<'a>(entries: impl Iterator<Item = (usize, &'a Planned)>, change: &Planned) -> Option<usize> {
    let vagueness = |entry: &Planned| {
        let unknown_fields = entry.fields.iter().filter(|field| field.waits_on.is_some()).count();
        (entry.name == UNKNOWN, entry.is_vague(), unknown_fields, entry.may_run.is_some() != change.may_run.is_some())
    };
    let fitting = entries.filter(|(_, entry)| entry.foresees(change).is_ok());
    fitting.min_by_key(|(_, entry)| vagueness(entry)).map(|(at, _)| at)
}

/// A command under `until` runs any number of times, so a wait that the reviewer did not see is a departure.
fn new_repetitions(reviewed: &Plan, fresh: &Plan) -> Vec<String> {
    let waits = fresh.notes.iter().filter(|note| note.kind == RemarkKind::Deferred);
    let unseen = waits.filter(|note| reviewed.notes.iter().all(|seen| seen.detail != note.detail));
    let repeated = unseen.filter_map(|note| {
        let command =
            fresh.changes.iter().find(|change| change.action == Action::Run && change.origin == note.origin)?;
        Some(format!("{} is now repeated, in {}", command.title(), note.detail))
    });
    repeated.collect()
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

    /// The plan could not look at the place, so it cannot know what is there already.
    fn is_vague(&self) -> bool {
        self.place == UNKNOWN
    }

    fn field(&self, path: &[String]) -> Option<&Field> {
        self.fields.iter().find(|field| field.path == path)
    }

    fn foresees(&self, actual: &Self) -> Result<(), String> {
        if self.kind != actual.kind || ![&actual.name, UNKNOWN].contains(&self.name.as_str()) {
            return Err("is new".into());
        }
        if (self.action == Action::Delete) != (actual.action == Action::Delete) {
            return Err(format!("is not what was planned: {}", self.title()));
        }
        if !self.is_vague() && (self.action, &self.place) != (actual.action, &actual.place) {
            return Err(format!("is on {}, not {}", actual.place, self.place));
        }
        if self.name == UNKNOWN { self.foresees_unnamed(actual) } else { self.foresees_fields(actual) }
    }

    /// The plan could not name the object, or tell the command's line, but it did show some fields.
    fn foresees_unnamed(&self, actual: &Self) -> Result<(), String> {
        if let Some(written) = self.field(&[WRITTEN.to_owned()])
            && actual.written().is_none_or(|line| *line != written.after)
        {
            return Err(format!("is not written as {}", written.after));
        }
        let has = |change: &Self, name: &str| change.field(&[name.to_owned()]).is_some();
        let added = BESIDE_THE_LINE.into_iter().find(|name| has(actual, name) && !has(self, name));
        if let Some(name) = added.filter(|_| has(self, OUTLINE)) {
            return Err(format!("also sets {name}"));
        }
        for planned in &self.fields {
            if let Some(field) = actual.field(&planned.path).filter(|field| !fits(&planned.after, &field.after)) {
                return Err(format!("sets {} to {}, not {}", field.path.join("."), field.after, planned.after));
            }
        }
        Ok(())
    }

    fn written(&self) -> Option<&Json> {
        self.field(&[WRITTEN.to_owned()]).map(|field| &field.after).or(self.written.as_ref())
    }

    fn foresees_fields(&self, actual: &Self) -> Result<(), String> {
        let name = |field: &Field| field.path.join(".");
        // A controller may change its own labels on an object that an earlier step has made it let go of.
        let is_binding = |field: &&Field| {
            self.action != Action::Delete || field.path.first().is_none_or(|first| first != "metadata")
        };
        for field in actual.fields.iter().filter(is_binding) {
            match self.fields.iter().find(|planned| {
                planned.path == field.path || (planned.after == UNKNOWN && field.path.starts_with(&planned.path))
            }) {
                Some(planned) if !fits(&planned.after, &field.after) => {
                    return Err(format!("sets {} to {}, not {}", name(field), field.after, planned.after));
                }
                Some(planned)
                    if planned.path == field.path && !self.is_vague() && !fits(&planned.before, &field.before) =>
                {
                    return Err(format!("finds {} at {}, not {}", name(field), field.before, planned.before));
                }
                // What the plan makes and then deletes has gained the server's defaults in between.
                None if self.action != Action::Delete => return Err(format!("also sets {}", name(field))),
                _ => {}
            }
        }
        let is_left_out = |planned: &&Field| {
            !self.is_vague()
                && is_binding(planned)
                && planned.waits_on.is_none()
                && actual.fields.iter().all(|field| field.path != planned.path)
        };
        self.fields.iter().find(is_left_out).map_or(Ok(()), |planned| Err(format!("leaves {} as it is", name(planned))))
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Value, map};

    fn entry(change: &Change, task: &str) -> Planned {
        Planned::of(change, Origin { task: task.into(), host: "localhost".into(), at: "play.yml:1:1".into() }, None)
    }

    fn plan(changes: &[&Change]) -> Plan {
        Plan { changes: changes.iter().map(|change| entry(change, "as planned")).collect(), ..Plan::new(&[]) }
    }

    fn command(line: &str, written: &str) -> Change {
        Change { written: Some(written.into()), ..Change::run("command", line, "localhost", Value::Null) }
    }

    fn command_to_come(written: &str) -> Change {
        let details = map! { "written" => written, "line" => Value::unknown("a probe") };
        Change::run("command", UNKNOWN, "localhost", details.into())
    }

    fn promise(changes: &[&Change]) -> Promise {
        Promise::new(plan(changes), plan(changes)).unwrap()
    }

    #[test]
    fn an_entry_serves_one_turn_whatever_its_task_is_called() {
        let echo = command("echo", "echo");
        let promise = promise(&[&echo]);
        let turn = Turn::next();
        assert_eq!(promise.take(&entry(&echo, "renamed"), turn), Ok(()));
        assert_eq!(promise.take(&entry(&echo, "renamed"), turn), Ok(()));
        assert!(promise.take(&entry(&echo, "as planned"), Turn::next()).unwrap_err().contains("as often as"));
    }

    #[test]
    fn an_unknown_line_is_held_to_how_it_is_written() {
        let listing = command_to_come("ls {{ x }}");
        for other in [command_to_come("rm -r {{ x }}"), command("rm -r /data", "rm -r /data")] {
            assert!(Promise::new(plan(&[&listing]), plan(&[&other])).is_err());
        }
        let promise = promise(&[&listing]);
        assert!(promise.take(&entry(&command("rm -r /a", "rm -r {{ x }}"), ""), Turn::next()).is_err());
        assert_eq!(promise.take(&entry(&command("ls /a", "ls {{ x }}"), ""), Turn::next()), Ok(()));
    }

    #[test]
    fn a_known_change_does_not_use_up_an_unknown_one() {
        let known = command("ls /a", "ls {{ x }}");
        let promise = promise(&[&command_to_come("ls {{ x }}"), &known]);
        assert_eq!(promise.take(&entry(&known, ""), Turn::next()), Ok(()));
        assert_eq!(promise.take(&entry(&command("ls /b", "ls {{ x }}"), ""), Turn::next()), Ok(()));
    }

    #[test]
    fn a_creation_somewhere_unknown_is_no_leave_to_delete() {
        let fields = || Value::from(map! { "size" => 1 });
        let planned = Change::between("Widget", "a", UNKNOWN, Value::Null, fields()).unwrap();
        let deletion = Change::between("Widget", "a", "hub", fields(), Value::Null).unwrap();
        assert!(promise(&[&planned]).take(&entry(&deletion, ""), Turn::next()).is_err());
    }

    #[test]
    fn a_fresh_plan_has_each_change_as_often_as_the_reviewed_one() {
        let echo = command("echo", "echo");
        assert!(Promise::new(plan(&[&echo]), plan(&[&echo, &echo])).is_err());
        assert!(Promise::new(plan(&[&echo, &echo]), plan(&[&echo])).is_err());
    }
}
