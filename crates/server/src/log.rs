//! A job's lines of JSON, stored as AWX's events: one for each line.

use std::collections::VecDeque;

use rackwright_core::value::json::Json;
use serde_json::json;

use crate::error::Result;
use crate::store::{Event, Query, Store, now};

/// Past this, only a job's failures and its end are kept.
const LONGEST_LOG: usize = 16 << 20;
const LONGEST_ENTRY: usize = 1 << 20;
/// About what an event takes in the store besides its output.
const SIZE_OF_EVENT: usize = 200;

/// A store that cannot be written must not end a job that is changing a network, so nothing here fails before `flush`.
pub struct Log<'a> {
    store: &'a Store,
    job: i64,
    /// Of the last event.
    counter: i64,
    /// How much of the job's output has been taken in.
    taken: Cursor,
    next_line: i64,
    size: usize,
    is_cut: bool,
    play: String,
    unstored: VecDeque<Event>,
    pub result: Option<JobResult>,
    pub has_plan: bool,
    /// The one that this process has made, as JSON.
    pub plan: Option<String>,
}

/// What a job said at its end.
#[derive(Clone)]
pub struct JobResult {
    /// Empty if it succeeded.
    pub cause: String,
    /// JSON.
    pub artifacts: String,
    /// The same with their secrets, from a job of a workflow.
    pub sealed_artifacts: Option<String>,
    /// It stopped because the site is no longer as its reviewed plan had it.
    pub has_left_its_plan: bool,
}

/// A place in a job's output: after the line of this number, and after this many lines without a number.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Cursor {
    number: u64,
    unnumbered: u64,
}

impl Cursor {
    fn after(self, line: &Json) -> Self {
        match line["line"].as_u64() {
            Some(number) => Self { number, unnumbered: 0 },
            None => Self { unnumbered: self.unnumbered + 1, ..self },
        }
    }
}

fn parsed(line: &str) -> Json {
    serde_json::from_str::<Json>(line).ok().filter(Json::is_object).unwrap_or_else(|| json!({"stdout": line}))
}

impl<'a> Log<'a> {
    pub fn new(store: &'a Store, job: i64) -> Self {
        Self {
            store,
            job,
            counter: 0,
            taken: Cursor::default(),
            next_line: 0,
            size: 0,
            is_cut: false,
            play: String::new(),
            unstored: VecDeque::new(),
            result: None,
            has_plan: false,
            plan: None,
        }
    }

    /// Goes on after what an earlier server has stored.
    pub fn resume(&mut self) -> Result<()> {
        for event in self.store.select::<Event>(&Query::of("job", self.job))? {
            let data = parsed(&event.event_data);
            self.taken = self.taken.after(&data);
            self.has_plan |= data.get("plan").is_some();
            self.size += event.stdout.len();
            self.counter = event.counter;
            self.next_line = event.end_line;
            self.play = event.play;
        }
        Ok(())
    }

    /// Goes on after what is stored, with the output of another process, which numbers its lines anew.
    pub fn begin_part(&mut self, heading: &str) -> Result<()> {
        self.resume()?;
        self.record(&json!({"line": 0, "stdout": format!("[{heading}]")}));
        self.taken = Cursor::default();
        Ok(())
    }

    /// For output that is read once.
    pub fn take_in(&mut self, line: &str) {
        self.record(&parsed(line));
    }

    /// For output that is read again, from its start or from a later place. `reader` is how far this reading has come.
    pub fn take_in_if_new(&mut self, reader: &mut Cursor, line: &str) {
        let line = parsed(line);
        *reader = reader.after(&line);
        // A server that was stopped after it had stored the last line has not stored what that says.
        self.note_result(&line);
        if *reader <= self.taken {
            return;
        }
        let lost = reader.number.saturating_sub(self.taken.number + 1);
        if lost > 0 {
            let notice = format!("[{lost} lines are lost: the log was rotated while nobody read it]");
            self.record(&json!({"stdout": notice}));
        }
        self.record(&line);
        self.taken = *reader;
    }

    /// Stores what the store has refused so far.
    pub fn flush(&mut self) -> Result<()> {
        while let Some(event) = self.unstored.front() {
            self.store.append(event)?;
            self.unstored.pop_front();
        }
        Ok(())
    }

    fn note_result(&mut self, line: &Json) {
        if line["event"] == "end" {
            self.result = Some(JobResult {
                cause: text_of(line, "cause"),
                artifacts: line["artifacts"].to_string(),
                sealed_artifacts: line["sealed_artifacts"].as_str().map(str::to_owned),
                has_left_its_plan: line["left_plan"] == true,
            });
        }
    }

    fn record(&mut self, line: &Json) {
        self.note_result(line);
        let kind = text_of(line, "event");
        if kind == "play" {
            self.play = text_of(line, "name");
        }
        if kind == "plan" {
            self.has_plan = true;
            self.plan = Some(line["plan"].to_string());
        }
        let mut stdout = line["stdout"].as_str().map(cut_if_long);
        let is_always_kept = is_failure(line) || ["recap", "end", "plan"].contains(&&*kind);
        if !is_always_kept {
            if self.is_cut {
                return;
            }
            if self.size >= LONGEST_LOG {
                self.is_cut = true;
                stdout = Some(format!("[the log has passed {LONGEST_LOG} bytes: from here it has only failures]"));
            } else {
                self.size += stdout.as_ref().map_or(0, String::len) + SIZE_OF_EVENT;
            }
        }
        self.append(line, stdout);
    }

    fn append(&mut self, line: &Json, stdout: Option<String>) {
        let (event, mut data) = awx_name_and_data(line);
        if let Some(number) = line.get("line") {
            data["line"] = number.clone();
        }
        let event_data = data.to_string();
        self.size += if data.get("changes").is_some() { event_data.len() } else { 0 };
        let start_line = self.next_line;
        self.next_line += stdout.as_ref().map_or(0, |stdout| stdout.split('\n').count() as i64);
        self.counter += 1;
        self.unstored.push_back(Event {
            id: 0,
            job: self.job,
            counter: self.counter,
            created: now(),
            event,
            play: self.play.clone(),
            task: text_of(line, if line["event"] == "task" { "name" } else { "task" }),
            host_name: text_of(line, "host"),
            failed: is_failure(line) && line["ignored"] != true,
            changed: line["status"] == "changed",
            stdout: stdout.unwrap_or_default(),
            start_line,
            end_line: self.next_line,
            event_data,
        });
        let was_storing = self.unstored.len() == 1;
        if let Err(error) = self.flush()
            && was_storing
        {
            tracing::warn!("job {} goes on, and its log waits in memory: {error}", self.job);
        }
    }
}

fn text_of(line: &Json, key: &str) -> String {
    line[key].as_str().unwrap_or_default().to_owned()
}

fn is_failure(line: &Json) -> bool {
    line["status"] == "failed" || line["status"] == "unreachable"
}

fn cut_if_long(whole: &str) -> String {
    let end = whole.floor_char_boundary(LONGEST_ENTRY);
    if end < whole.len() { format!("{} [cut at {LONGEST_ENTRY} bytes]", &whole[..end]) } else { whole.to_owned() }
}

fn awx_name_and_data(line: &Json) -> (String, Json) {
    let of_result = |prefix: &str| {
        let outcome = if line["status"] == "changed" { "ok".into() } else { text_of(line, "status") };
        let mut data = json!({
            "host": line["host"],
            "task": line["task"],
            "task_path": line["at"],
            "ignore_errors": line["ignored"],
            "res": is_failure(line).then(|| &line["result"]),
        });
        for key in ["rescued", "changes", "paths"] {
            let is_telling = line[key] == true || line[key].as_array().is_some_and(|items| !items.is_empty());
            if is_telling && line[key].to_string().len() <= LONGEST_ENTRY {
                data[key] = line[key].clone();
            }
        }
        (format!("{prefix}_on_{outcome}"), data)
    };
    match line["event"].as_str().unwrap_or_default() {
        "play" => ("playbook_on_play_start".into(), json!({"name": line["name"]})),
        "task" => ("playbook_on_task_start".into(), json!({"name": line["name"]})),
        "result" => of_result("runner"),
        "item" => of_result("runner_item"),
        "retry" => ("runner_retry".into(), json!({"host": line["host"], "task": line["task"]})),
        "include" => ("playbook_on_include".into(), json!({"included_file": line["what"]})),
        "recap" => ("playbook_on_stats".into(), json!({"hosts": line["hosts"]})),
        "plan" => ("verbose".into(), json!({"plan": line["plan"]})),
        _ => ("verbose".into(), json!({})),
    }
}
