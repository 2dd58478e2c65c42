//! The typed tree.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::value::{Map, Position, Text, Value};

use super::problem::Problem;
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
    /// A role's handlers are in its block.
    pub handlers: Vec<Step>,
    /// Those of `roles`, then those that are imported. Without their dependencies.
    pub roles: Vec<Arc<Role>>,
    /// It is the first of a file that the command line names.
    pub opens_playbook: bool,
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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

impl Keyword {
    pub const NAMED: [(&str, Self); 20] = [
        ("any_errors_fatal", Self::AnyErrorsFatal),
        ("become", Self::Become),
        ("become_exe", Self::BecomeExe),
        ("become_flags", Self::BecomeFlags),
        ("become_method", Self::BecomeMethod),
        ("become_user", Self::BecomeUser),
        ("check_mode", Self::CheckMode),
        ("connection", Self::Connection),
        ("delegate_facts", Self::DelegateFacts),
        ("delegate_to", Self::DelegateTo),
        ("diff", Self::Diff),
        ("ignore_errors", Self::IgnoreErrors),
        ("ignore_unreachable", Self::IgnoreUnreachable),
        ("no_log", Self::NoLog),
        ("notify", Self::Notify),
        ("port", Self::Port),
        ("remote_user", Self::RemoteUser),
        ("run_once", Self::RunOnce),
        ("throttle", Self::Throttle),
        ("timeout", Self::Timeout),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, keyword)| *keyword == self).map_or("", |(name, _)| name)
    }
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
    /// Those of the role.
    pub handlers: Vec<Step>,
    pub imported_at: Option<Position>,
}

impl Block {
    /// Without the handlers.
    pub fn parts(&self) -> [&[Step]; 3] {
        [&self.body, &self.rescue, &self.always]
    }
}

#[derive(Clone)]
pub struct Task {
    pub name: Option<Value>,
    pub position: Position,
    /// As it was written.
    pub action_name: Text,
    pub action: Action,
    pub arguments: Map,
    /// Templates that give more arguments, the weakest first.
    pub templated_arguments: Vec<Value>,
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
    /// What it needs that cannot run here. That matters only if the tags select it.
    pub lacks: Vec<Problem>,
}

#[derive(Clone)]
pub enum Action {
    Module(&'static Module),
    /// Its name is a template, or that of no module here.
    Unresolved,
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
    RefreshInventory,
}

#[derive(Clone)]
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
    pub origin: RoleOrigin,
    /// The rest of the play sees its `defaults` and `vars`.
    pub is_public: bool,
    /// Direct and indirect ones.
    pub dependency_names: Vec<String>,
    /// With those of its dependencies.
    pub defaults: Map,
    pub vars: Map,
    /// Without those of its dependencies.
    pub own_defaults: Map,
    pub own_vars: Map,
    /// The `vars` of the entry or task that asks for the role.
    pub given_vars: Map,
    pub params: Map,
    /// All that tells this use of the role from another.
    pub identity: String,
    /// Its tasks run even if a role of this identity has run on the host in this play.
    pub allows_duplicates: bool,
    pub collections: Vec<String>,
}

/// What asks for a role.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum RoleOrigin {
    /// A play's `roles`.
    #[default]
    Listed,
    Dependency,
    /// `import_role` or `include_role`.
    Task,
}

impl Role {
    /// Without its collection.
    pub fn short_name(&self) -> &str {
        let in_collection = self.collection.as_ref().and_then(|collection| self.name.strip_prefix(collection));
        in_collection.map_or(&self.name, |rest| rest.trim_start_matches('.'))
    }
}
