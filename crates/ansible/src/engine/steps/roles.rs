//! Which roles have run on which hosts, so that none runs twice unless it may.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::playbook::Role;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// One of its tasks was not skipped.
    Begun,
    Completed,
}

/// By a role's identity, then by host.
#[derive(Default)]
pub struct RoleRuns(Mutex<HashMap<String, HashMap<String, Stage>>>);

impl RoleRuns {
    pub fn note_task(&self, role: &Role, host: &str) {
        self.0.lock().entry(role.identity.clone()).or_default().entry(host.to_owned()).or_insert(Stage::Begun);
    }

    pub fn note_end(&self, role: &Role, host: &str) {
        if let Some(stage) = self.0.lock().get_mut(&role.identity).and_then(|hosts| hosts.get_mut(host)) {
            *stage = Stage::Completed;
        }
    }

    /// This is about the role's own tasks: its dependencies and the roles that it imports answer for themselves.
    pub fn would_repeat(&self, role: &Role, host: &str) -> bool {
        let stage = || self.0.lock().get(&role.identity)?.get(host).copied();
        !role.allows_duplicates && stage() == Some(Stage::Completed)
    }
}
