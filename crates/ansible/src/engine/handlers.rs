//! A batch's handlers, and which of them each host has notified.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use parking_lot::Mutex;
use rackwright_core::value::suggestion;

use super::batch::{Batch, NO_HOST};
use super::frame::{Frame, Part};
use super::task::HostTask;
use crate::playbook::{Inherited, RoleOrigin, Step, Task};

pub struct Handler {
    pub task: Arc<Task>,
    pub frame: Arc<Frame>,
    /// It is the first of those that stand side by side in a file or block.
    opens_group: bool,
    /// `None` if it has none, or one that cannot be rendered.
    name: OnceLock<Option<String>>,
    due_on: Mutex<HashSet<String>>,
}

pub struct Handlers<'a> {
    batch: &'a Batch<'a>,
    /// In the order in which they run.
    defined: Mutex<Vec<Arc<Handler>>>,
    /// What each host has notified. Who answers is settled at the flush, since an include may bring more handlers.
    topics: Mutex<HashMap<String, IndexSet<String>>>,
}

impl<'a> Handlers<'a> {
    /// Those of the play's `roles`, then its own, then those of the roles that it imports.
    pub fn of_play(batch: &'a Batch<'a>) -> Self {
        let [before, main, after] = &batch.play.sections;
        let mut imported = Vec::new();
        let mut defined = Vec::new();
        let listed = main.iter().take_while(|step| is_listed_role(step)).count();
        for steps in [&main[..listed], before, after, &main[listed..]] {
            defined.extend(of_roles(steps, &batch.frame, &mut imported));
        }
        // The condition of an `import_playbook` does not reach these.
        let unconditional = Arc::new(Inherited { when: Vec::new(), ..(*batch.play.inherited).clone() });
        defined.extend(listed_in(&batch.play.handlers, &Frame::of_play(&unconditional), &mut true));
        defined.extend(imported);
        Self { batch, defined: Mutex::new(defined), topics: Mutex::default() }
    }

    /// Those of the roles that an include has brought in.
    pub fn add(&self, included: &[Step], frame: &Arc<Frame>) {
        of_roles(included, frame, &mut self.defined.lock());
    }

    pub fn get(&self, index: usize) -> Option<Arc<Handler>> {
        self.defined.lock().get(index).cloned()
    }

    /// Fails if no handler answers to the topic.
    pub fn notify(&self, notifier: &HostTask<'_>, topic: &str) -> Result<(), String> {
        if self.answering(topic).is_empty() {
            let defined = self.defined.lock().clone();
            let hint = suggestion(topic, defined.iter().filter_map(|handler| handler.name(self.batch)));
            return Err(format!("The requested handler '{topic}' was not found{hint}"));
        }
        self.topics.lock().entry(notifier.host.to_owned()).or_default().insert(topic.to_owned());
        if notifier.frame.is_in(Part::Handler) {
            self.make_due(notifier.host);
        }
        Ok(())
    }

    pub fn has_topics(&self) -> bool {
        !self.topics.lock().is_empty()
    }

    /// Hands the host's topics to the handlers that answer to them.
    pub fn make_due(&self, host: &str) {
        let topics = self.topics.lock().remove(host).unwrap_or_default();
        for handler in topics.iter().flat_map(|topic| self.answering(topic)) {
            handler.due_on.lock().insert(host.to_owned());
        }
    }

    /// The one that has the topic as its name, and those that listen to it.
    ///
    /// Of several with one name, that of the latest group counts, and within a group the earliest.
    fn answering(&self, topic: &str) -> Vec<Arc<Handler>> {
        let defined = self.defined.lock().clone();
        let by_rank = || defined.chunk_by(|_, next| !next.opens_group).rev().flatten();
        let is_named = |handler: &&Arc<Handler>| handler.name(self.batch).is_some_and(|name| handler.is(name, topic));
        let mut names_seen = HashSet::new();
        let listeners = by_rank()
            .filter(|handler| handler.task.listen.iter().any(|heard| handler.is(&heard.to_string(), topic)))
            .filter(|handler| handler.name(self.batch).is_none_or(|name| names_seen.insert(name)));
        by_rank().find(is_named).into_iter().chain(listeners).cloned().collect()
    }
}

impl Handler {
    pub fn is_due_anywhere(&self) -> bool {
        !self.due_on.lock().is_empty()
    }

    /// Says whether it is due on the host, and forgets that it is.
    pub fn take_turn(&self, host: &str) -> bool {
        self.due_on.lock().remove(host)
    }

    /// As in Ansible, a name can use no variable of a host.
    fn name(&self, batch: &Batch<'_>) -> Option<&str> {
        let render = || {
            let written = self.task.name.as_ref()?;
            let frame = self.frame.with(&self.task.inherited);
            let on_no_host = HostTask { batch, task: &self.task, frame: &frame, host: NO_HOST };
            let name = on_no_host.templating(|templar| templar.render_known(written));
            if let Err(gap) = &name
                && self.task.listen.is_empty()
            {
                batch.run.warn(&format!("the handler '{written}' cannot be notified, as its name has no host: {gap}"));
            }
            Some(name.ok()?.to_string())
        };
        self.name.get_or_init(render).as_deref()
    }

    /// Whether `topic` is `own`, alone or with the handler's role in front.
    fn is(&self, own: &str, topic: &str) -> bool {
        let is_own_role =
            |name: &str| self.frame.roles().next().is_some_and(|role| name == role.name || name == role.short_name());
        topic == own || topic.strip_suffix(own).and_then(|rest| rest.strip_suffix(" : ")).is_some_and(is_own_role)
    }
}

fn is_listed_role(step: &Step) -> bool {
    matches!(step, Step::Block(block) if block.role.as_ref().is_some_and(|role| role.origin == RoleOrigin::Listed))
}

/// The handlers of the roles in `steps`, each after those of its dependencies. Those of roles that a task asks for go
/// into `of_tasks` instead.
fn of_roles(steps: &[Step], outer: &Arc<Frame>, of_tasks: &mut Vec<Arc<Handler>>) -> Vec<Arc<Handler>> {
    let mut others = Vec::new();
    for step in steps {
        let Step::Block(block) = step else { continue };
        let frame = outer.of_block(block);
        let mut found: Vec<_> = block.parts().into_iter().flat_map(|part| of_roles(part, &frame, of_tasks)).collect();
        found.extend(listed_in(&block.handlers, &frame, &mut true));
        match &block.role {
            Some(role) if role.origin == RoleOrigin::Task => of_tasks.extend(found),
            _ => others.extend(found),
        }
    }
    others
}

fn listed_in(steps: &[Step], frame: &Arc<Frame>, opens_group: &mut bool) -> Vec<Arc<Handler>> {
    let mut handlers = Vec::new();
    for step in steps {
        match step {
            Step::Task(task) => handlers.push(Arc::new(Handler {
                task: task.clone(),
                frame: frame.of_part(Part::Handler),
                opens_group: std::mem::take(opens_group),
                name: OnceLock::new(),
                due_on: Mutex::default(),
            })),
            Step::Block(block) => {
                let is_own_group = block.imported_at.is_none();
                *opens_group |= is_own_group;
                handlers.extend(listed_in(&block.body, &frame.of_block(block), opens_group));
                *opens_group |= is_own_group;
            }
        }
    }
    handlers
}
