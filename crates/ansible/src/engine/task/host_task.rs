//! A task as it stands on one host.

use rackwright_core::event::{Report, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, Position, Value, secret};

use crate::engine::batch::Batch;
use crate::engine::frame::{Frame, Part};
use crate::engine::variables::templating;
use crate::modules::short_name;
use crate::playbook::{Action, Task};
use crate::template::Templar;

#[derive(Clone, Copy)]
pub struct HostTask<'a> {
    pub batch: &'a Batch<'a>,
    pub task: &'a Task,
    pub frame: &'a Frame,
    pub host: &'a str,
}

impl HostTask<'_> {
    /// Calls `work` with the variables that the task sees.
    pub fn templating<T>(&self, work: impl FnOnce(&Templar<'_>) -> T) -> T {
        templating(self.batch, self.host, self.frame, &self.task.position, work)
    }

    pub(super) fn try_render(&self, value: &Value) -> Option<Value> {
        self.templating(|templar| templar.render_known(value)).ok()
    }

    /// With its role's name in front.
    pub fn name(&self) -> String {
        let own = match &self.task.name {
            Some(written) => secret::hide(self.try_render(written).as_ref().unwrap_or(written)).to_string(),
            None => self.task.action_name.to_string(),
        };
        // An `include_role` goes by the role that it includes, not by the one that it stands in.
        if let Action::IncludeRole(_) = self.task.action {
            let included = self.task.arguments.get("name").or(self.task.arguments.get("role"));
            return match included.filter(|_| self.task.name.is_none()) {
                Some(role) => format!("{own} : {role}"),
                None => own.trim().to_owned(),
            };
        }
        match self.frame.roles().next() {
            Some(role) => format!("{} : {}", role.name, own.trim()),
            None => own.trim().to_owned(),
        }
    }

    /// By `--tags` and `--skip-tags`, which do not apply to handlers.
    pub fn is_selected(&self) -> bool {
        self.frame.is_in(Part::Handler) || tags_admit(self.batch, self.host, self.frame, &self.task.position, None)
    }

    /// A tag that cannot be rendered would leave it to chance whether the task runs.
    pub fn check_tags(&self) -> Result<(), Gap> {
        let written = self.frame.gathered(|inherited| &inherited.tags).into_iter();
        let mut templates = written.filter(|tag| matches!(tag, Value::Text(text) if text.is_template()));
        templates.try_for_each(|tag| self.templating(|templar| templar.render(tag)).map(drop))
    }

    pub(super) fn would_be_rescued(&self) -> bool {
        self.frame.is_in(Part::Rescuable) && !runtime::is_stopping()
    }

    pub fn blank_report(&self, name: &str) -> Report {
        Report {
            host: self.host.to_owned(),
            delegate: None,
            task: name.to_owned(),
            module: short_name(&self.task.action_name).to_owned(),
            trail: self.frame.trail(&self.task.position),
            item: None,
            is_summary: false,
            status: Status::Ok,
            is_ignored: false,
            is_rescued: self.would_be_rescued(),
            is_worth_retrying: false,
            no_log: false,
            show_diff: false,
            result: Map::new(),
            changes: Vec::new(),
            depends_on: self.frame.chain().find_map(|frame| frame.depends_on.clone()),
            notes: Vec::new(),
        }
    }
}

/// Whether `--tags` and `--skip-tags` admit what has the tags of `frame`, and perhaps one more.
pub fn tags_admit(batch: &Batch<'_>, host: &str, frame: &Frame, position: &Position, more: Option<&str>) -> bool {
    let render = |written: &Value| templating(batch, host, frame, position, |templar| templar.render_known(written));
    let mut tags = frame.tags(|written| render(written).unwrap_or_default());
    tags.extend(more.map(str::to_owned));
    batch.run.options.tags.admits(&tags)
}
