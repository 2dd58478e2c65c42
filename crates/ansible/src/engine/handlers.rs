//! A batch's handlers, and which of them each host has notified.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::value::{Value, suggestion};

use super::frame::{Frame, Part};
use super::task::HostTask;
use crate::playbook::{Keyword, Step, Task};

#[derive(Clone)]
pub struct Handler {
    pub task: Arc<Task>,
    pub frame: Arc<Frame>,
}

#[derive(Default)]
pub struct Handlers {
    /// In the order of definition.
    defined: Mutex<Vec<Handler>>,
    /// By host, as indices into `defined`.
    notified: Mutex<HashMap<String, BTreeSet<usize>>>,
}

impl Handlers {
    pub fn add(&self, steps: &[Step], frame: &Arc<Frame>) {
        for step in steps {
            match step {
                Step::Block(block) => self.add(&block.body, &frame.of_block(block)),
                Step::Task(task) => self.define(Handler { task: task.clone(), frame: frame.of_part(Part::Handler) }),
            }
        }
    }

    /// A role that is used twice brings the same handlers twice. The later use replaces the earlier.
    fn define(&self, handler: Handler) {
        let mut defined = self.defined.lock();
        let is_same =
            |known: &Handler| known.is_in_file_of(&handler) && known.task.position.line == handler.task.position.line;
        match defined.iter().position(is_same) {
            Some(index) => defined[index] = handler,
            None => defined.push(handler),
        }
    }

    pub fn get(&self, index: usize) -> Option<Handler> {
        self.defined.lock().get(index).cloned()
    }

    /// Says whether the host has notified the handler, and forgets that it has.
    pub fn take_notification(&self, host: &str, index: usize) -> bool {
        self.notified.lock().get_mut(host).is_some_and(|notified| notified.remove(&index))
    }

    /// Carries out the task's `notify` for `hosts`. Gives a complaint for each topic that no handler answers to.
    pub fn notify(&self, notifier: &HostTask<'_>, hosts: &[String]) -> Vec<String> {
        let topics = notifier.keyword(Keyword::Notify).listed();
        if topics.is_empty() {
            return Vec::new();
        }
        let handlers = self.defined.lock().clone();
        let name_of = |handler: &Handler| HostTask { task: &handler.task, frame: &handler.frame, ..*notifier }.name();
        let names: Vec<String> = handlers.iter().map(name_of).collect();
        let mut complaints = Vec::new();
        for topic in topics {
            let found = answering(&topic, &handlers, &names);
            if found.is_empty() {
                let hint = suggestion(&topic.to_string(), &names);
                complaints.push(format!("The requested handler '{topic}' was not found{hint}"));
            }
            for host in hosts {
                self.notified.lock().entry(host.clone()).or_default().extend(&found);
            }
        }
        complaints
    }
}

impl Handler {
    fn is_in_file_of(&self, other: &Self) -> bool {
        self.task.position.source.path == other.task.position.source.path
    }
}

/// The indices of all handlers that listen to the topic, and of the one that has it as its name.
fn answering(topic: &Value, handlers: &[Handler], names: &[String]) -> Vec<usize> {
    let indices = 0..handlers.len();
    let mut found: Vec<usize> = indices.clone().filter(|index| handlers[*index].task.listen.contains(topic)).collect();
    let wanted = topic.to_string();
    let named: Vec<usize> = indices.filter(|index| is_called(&names[*index], &wanted)).collect();
    // Of two with one name, the later file's wins, and within a file the earlier one.
    if let Some(&last) = named.last() {
        found.extend(named.iter().find(|index| handlers[**index].is_in_file_of(&handlers[last])));
    }
    found
}

/// `namespace.collection.role : name` can be called without its collection, or without its role too.
fn is_called(full_name: &str, wanted: &str) -> bool {
    full_name == wanted
        || full_name.ends_with(&format!(" : {wanted}"))
        || (full_name.ends_with(&format!(".{wanted}")) && wanted.contains(" : "))
}
