//! Handlers.

use std::sync::Arc;

use rackwright_core::value::{Value, suggestion};

use super::Frame;
use super::frame::Part;
use super::play::Running;
use super::state::Stop;
use super::steps::Progress;
use super::task::Occasion;
use crate::playbook::{Keyword, Problem, Step, Task};

#[derive(Clone)]
pub struct Handler {
    task: Arc<Task>,
    frame: Arc<Frame>,
}

impl Running<'_> {
    pub fn add_handlers(&self, steps: &[Step], frame: &Arc<Frame>) {
        for step in steps {
            match step {
                Step::Block(block) => self.add_handlers(&block.body, &frame.of_block(block)),
                Step::Task(task) => {
                    let mut batch = self.batch.lock();
                    // A role that is used twice brings the same handlers twice.
                    let place = |task: &Task| (task.position.source.path.clone(), task.position.line);
                    let handler = Handler { task: task.clone(), frame: frame.of_part(Part::Handler) };
                    match batch.handlers.iter().position(|known| place(&known.task) == place(task)) {
                        Some(known) => batch.handlers[known] = handler,
                        None => batch.handlers.push(handler),
                    }
                }
            }
        }
    }

    pub fn notify(&self, occasion: &Occasion<'_>) {
        let topics = self.keyword(occasion.host, occasion.frame, occasion.task, Keyword::Notify).listed();
        if topics.is_empty() {
            return;
        }
        let handlers = self.batch.lock().handlers.clone();
        let names: Vec<String> =
            handlers.iter().map(|handler| self.task_name(occasion.host, &handler.frame, &handler.task)).collect();
        for topic in topics {
            let wanted = topic.to_string();
            let is_named = |name: &String| {
                *name == wanted
                    || name.ends_with(&format!(" : {wanted}"))
                    || name.ends_with(&format!(".{wanted}")) && wanted.contains(" : ")
            };
            let listening = (0..handlers.len()).filter(|index| handlers[*index].task.listen.contains(&topic));
            // Of two with one name, the later file's wins, and within a file the earlier one.
            let file_of = |index: usize| &handlers[index].task.position.source.path;
            let named = names
                .iter()
                .rposition(is_named)
                .and_then(|last| (0..=last).find(|index| is_named(&names[*index]) && file_of(*index) == file_of(last)));
            let found: Vec<usize> = listening.chain(named).collect();
            if found.is_empty() {
                let message = format!("The requested handler '{topic}' was not found{}", suggestion(&wanted, &names));
                match self.engine.library.settings.get("ERROR_ON_MISSING_HANDLER") {
                    Value::Bool(false) => self.engine.warn(&message),
                    _ => self.stop(Stop::Problem(Problem::missing(message, Some(&occasion.task.position)))),
                }
            }
            occasion
                .sharing
                .iter()
                .for_each(|host| self.batch.lock().notified.entry(host.clone()).or_default().extend(&found));
        }
    }

    /// Runs what was notified, in the order of definition. A handler can notify one that follows it.
    pub fn flush_handlers(&self, is_rescuable: bool, hosts: Vec<String>) -> Progress {
        let mut progress = Progress::of(hosts);
        for index in 0.. {
            let Some(handler) = self.batch.lock().handlers.get(index).cloned() else { break };
            let is_due = |host: &String| {
                self.batch.lock().notified.get_mut(host).is_some_and(|notified| notified.remove(&index))
            };
            let due: Vec<String>;
            (due, progress.alive) = std::mem::take(&mut progress.alive).into_iter().partition(is_due);
            let frame = if is_rescuable { handler.frame.of_part(Part::Rescuable) } else { handler.frame };
            progress.join(self.run_steps(&[Step::Task(handler.task)], &frame, due));
            progress.alive = self.in_order(progress.alive);
        }
        progress
    }
}
