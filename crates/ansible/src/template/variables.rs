//! Where a template gets its variables from.

use rackwright_core::value::{Map, Value};

pub trait Variables {
    /// The variable as it was written, templates and all.
    fn get(&self, name: &str) -> Option<Value>;
    fn names(&self) -> Vec<String>;
    fn of_host(&self, _host: &str) -> Option<Box<dyn Variables + '_>> {
        None
    }
    fn hosts_matching(&self, _pattern: &str) -> Vec<String> {
        Vec::new()
    }
    /// Without what the running task adds, such as its loop variable and its result. `None`: it has added nothing.
    fn before_task(&self) -> Option<&dyn Variables> {
        None
    }
}

impl Variables for Map {
    fn get(&self, name: &str) -> Option<Value> {
        Map::get(self, name).cloned()
    }
    fn names(&self) -> Vec<String> {
        self.keys().map(Value::to_string).collect()
    }
}

/// Some variables on top of others.
pub struct Overlay<'a>(pub &'a Map, pub &'a dyn Variables);

impl Variables for Overlay<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name).cloned().or_else(|| self.1.get(name))
    }
    fn names(&self) -> Vec<String> {
        [self.1.names(), Variables::names(self.0)].concat()
    }
    fn of_host(&self, host: &str) -> Option<Box<dyn Variables + '_>> {
        self.1.of_host(host)
    }
    fn hosts_matching(&self, pattern: &str) -> Vec<String> {
        self.1.hosts_matching(pattern)
    }
    fn before_task(&self) -> Option<&dyn Variables> {
        self.1.before_task().or(Some(self.1))
    }
}
