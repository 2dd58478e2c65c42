//! Where a long run has got to, as one line on a terminal.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rackwright_core::event::Event;
use rackwright_core::value::secret;
use rackwright_core::{runtime, status_line};

/// A shorter run shows none.
const PATIENCE: Duration = Duration::from_secs(2);
const BETWEEN_UPDATES: Duration = Duration::from_millis(200);

/// The line is gone once this is dropped.
pub struct Progress {
    task: Arc<Mutex<Option<Task>>>,
}

/// The one that started last.
struct Task {
    name: String,
    host_count: usize,
    hosts_done: usize,
    items_done: usize,
}

impl Progress {
    /// `None` unless a person is watching.
    pub fn start() -> Option<Self> {
        let can_erase = std::env::var_os("TERM").is_some_and(|kind| kind != "dumb");
        if !can_erase || !std::io::stderr().is_terminal() {
            return None;
        }
        let task: Arc<Mutex<Option<Task>>> = Arc::default();
        let watched = Arc::downgrade(&task);
        let started = Instant::now();
        runtime::spawn(move || {
            std::thread::sleep(PATIENCE);
            while let Some(task) = watched.upgrade() {
                if let Some(task) = &*task.lock() {
                    status_line::show(&secret::redact(&task.line(started.elapsed())));
                }
                drop(task);
                std::thread::sleep(BETWEEN_UPDATES);
            }
        })
        .ok()?;
        Some(Self { task })
    }

    pub fn take_in(&self, event: &Event<'_>) {
        match (event, &mut *self.task.lock()) {
            (Event::TaskStarted { name, host_count, .. }, task) => {
                *task = Some(Task { name: (*name).to_owned(), host_count: *host_count, hosts_done: 0, items_done: 0 });
            }
            (Event::Finished(report), Some(task)) if report.item.is_some() => task.items_done += 1,
            (Event::Finished(_), Some(task)) => task.hosts_done += 1,
            (Event::PlayStarted(_) | Event::Recap(_), task) => *task = None,
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.task.lock().take();
        drop(status_line::clear());
    }
}

impl Task {
    fn line(&self, elapsed: Duration) -> String {
        let seconds = elapsed.as_secs();
        let mut parts = vec![format!("{}:{:02}", seconds / 60, seconds % 60)];
        if self.host_count > 1 {
            parts.push(format!("{}/{} hosts", self.hosts_done, self.host_count));
        }
        if self.items_done > 0 {
            parts.push(format!("{} items", self.items_done));
        }
        format!("[{}] {}", parts.join(", "), self.name)
    }
}
