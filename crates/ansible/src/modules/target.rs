//! The host that a task acts on.

use std::sync::Arc;

use rackwright_clients::Rehearsal;
use rackwright_core::value::Value;

use super::failure::Result;
use crate::connection::{self, Command, Connection, Output};

#[derive(Clone)]
pub struct TargetHost<'a> {
    pub name: &'a str,
    /// The task's `environment` keyword.
    pub environment: Vec<(String, String)>,
    pub connect: &'a dyn Fn() -> std::result::Result<Arc<dyn Connection>, connection::Error>,
    /// Present unless the mode is `Apply`.
    pub rehearsal: Option<Rehearsal>,
}

impl TargetHost<'_> {
    pub fn run(&self, mut command: Command) -> Result<Output> {
        command.environment.splice(0..0, self.environment.iter().cloned());
        Ok((self.connect)()?.run(&command)?)
    }

    /// Runs a fixed script that has to succeed.
    pub fn script(&self, command: Command) -> Result<Output> {
        let output = self.run(command)?;
        if output.status == 0 { Ok(output) } else { Err(output.stderr_text().trim().into()) }
    }

    /// What an earlier step of the plan has made of the thing with this key on the host.
    pub fn planned(&self, key: &str) -> Option<Value> {
        self.rehearsal.as_ref()?.get(&format!("{} {key}", self.name)).map(Value::from)
    }

    /// In a dry run, keeps `after` for later reads and says so: the caller then changes nothing.
    pub fn rehearses(&self, key: &str, after: impl FnOnce() -> Value) -> bool {
        let Some(rehearsal) = &self.rehearsal else { return false };
        rehearsal.put(format!("{} {key}", self.name), Some(after()));
        true
    }

    /// For modules that send their requests from this machine, where Ansible would send them from the host.
    pub fn require_local(&self) -> Result<()> {
        if (self.connect)()?.is_local() {
            return Ok(());
        }
        Err(format!("this module cannot run on the remote host {}: add `delegate_to: localhost`", self.name).into())
    }
}
