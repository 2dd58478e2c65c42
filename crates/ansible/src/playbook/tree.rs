//! The typed tree.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::value::{Map, Position, Value};

use crate::modules::Module;

pub struct Play {
    pub name: Value,
    pub position: Position,
    pub dir: PathBuf,
    pub hosts: Value,
    pub inherited: Arc<Inherited>,
    pub vars_files: Vec<Value>,
    pub prompts: Vec<Value>,
    /// Keywords that only a play has, as written.
    pub options: Map,
    pub gather_facts: Step,
    /// `pre_tasks`, then `roles` and `tasks`, then `post_tasks`. Handlers run after each.
    pub sections: [Vec<Step>; 3],
    pub handlers: Vec<Step>,
    pub roles: Vec<Arc<Role>>,
}

/// The keywords that pass from a play, role or block down to its tasks.
#[derive(Clone, Default)]
pub struct Inherited {
    pub when: Vec<Value>,
    pub tags: Vec<Value>,
    pub vars: Map,
    pub environment: Vec<Value>,
    pub module_defaults: Vec<Value>,
    pub collections: Vec<String>,
    /// Of these, the innermost wins.
    pub keywords: HashMap<Keyword, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keyword {
    AnyErrorsFatal,
    Become,
    BecomeExe,
    BecomeFlags,
    BecomeMethod,
    BecomeUser,
    CheckMode,
    Connection,
    DelegateFacts,
    DelegateTo,
    Diff,
    IgnoreErrors,
    IgnoreUnreachable,
    NoLog,
    Notify,
    Port,
    RemoteUser,
    RunOnce,
    Throttle,
    Timeout,
}

#[derive(Clone)]
pub enum Step {
    Task(Arc<Task>),
    Block(Arc<Block>),
}

/// A `block`, or what an import or a role brings in.
#[derive(Default)]
pub struct Block {
    pub inherited: Arc<Inherited>,
    pub body: Vec<Step>,
    pub rescue: Vec<Step>,
    pub always: Vec<Step>,
    pub role: Option<Arc<Role>>,
    pub imported_at: Option<Position>,
}

pub struct Task {
    pub name: Option<Value>,
    pub position: Position,
    /// As it was written.
    pub action_name: String,
    pub action: Action,
    pub arguments: Map,
    /// A template that gives more arguments.
    pub templated_arguments: Option<Value>,
    pub inherited: Arc<Inherited>,
    pub register: Option<String>,
    pub until: Vec<Value>,
    pub retries: Option<Value>,
    pub delay: Option<Value>,
    /// `async`.
    pub job_limit: Option<Value>,
    pub poll: Option<Value>,
    pub changed_when: Vec<Value>,
    pub failed_when: Vec<Value>,
    pub repeat: Option<Loop>,
    pub listen: Vec<Value>,
}

#[derive(Clone)]
pub enum Action {
    Module(&'static Module),
    /// With the keywords of `apply`.
    IncludeTasks(Arc<Inherited>),
    IncludeRole(Arc<Inherited>),
    Meta(Meta),
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meta {
    Noop,
    FlushHandlers,
    EndPlay,
    EndBatch,
    EndHost,
    EndRole,
    ClearFacts,
    ClearHostErrors,
    ResetConnection,
}

pub struct Loop {
    /// The lookup of a `with_*`.
    pub lookup: Option<String>,
    pub items: Value,
    /// `loop_control`.
    pub control: Value,
}

/// One use of a role.
#[derive(Default)]
pub struct Role {
    /// As it was written, with its collection if it has one.
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
    /// With those of its dependencies.
    pub defaults: Map,
    pub vars: Map,
    pub params: Map,
    /// A role runs once per host and play for each identity. `None` lets it run any number of times.
    pub identity: Option<String>,
    pub collections: Vec<String>,
}

impl Role {
    pub fn short_name(&self) -> &str {
        rackwright_core::files::file_name(&self.path)
    }
}
