//! `--start-at-task`.

use parking_lot::Mutex;

/// Holds the wanted name or pattern until a task matches it.
pub struct StartAt(Mutex<Option<String>>);

impl StartAt {
    pub fn new(wanted: Option<String>) -> Self {
        Self(Mutex::new(wanted))
    }

    /// Notes that the run has come to this task, and says whether the start is still ahead.
    pub fn is_ahead_of(&self, task_name: &str) -> bool {
        let mut awaited = self.0.lock();
        if awaited.as_deref().is_some_and(|wanted| matches(wanted, task_name)) {
            *awaited = None;
        }
        awaited.is_some()
    }

    /// Whether the start is still ahead after all of these tasks.
    pub fn is_beyond(&self, task_names: impl FnOnce() -> Vec<String>) -> bool {
        self.unreached().is_some_and(|wanted| !task_names().iter().any(|name| matches(&wanted, name)))
    }

    pub fn unreached(&self) -> Option<String> {
        self.0.lock().clone()
    }
}

fn matches(wanted: &str, task_name: &str) -> bool {
    let without_role = task_name.split_once(" : ").map_or(task_name, |(_, own)| own);
    let is_wanted = |name: &str| name == wanted || glob::Pattern::new(wanted).is_ok_and(|glob| glob.matches(name));
    is_wanted(task_name) || is_wanted(without_role)
}
