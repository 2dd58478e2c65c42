//! A play as its tasks see it, during one batch of its hosts.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::value::Map;

use super::frame::Frame;
use super::play_hosts::PlayHosts;
use super::run_state::RunState;
use crate::playbook::{Play, Role};

/// The host of what belongs to the play as a whole.
pub const NO_HOST: &str = "";

pub struct Batch<'a> {
    pub run: &'a RunState<'a>,
    pub play: &'a Play,
    pub play_name: String,
    /// The outermost frame of every task.
    pub frame: Arc<Frame>,
    pub hosts: PlayHosts<'a>,
    /// The answers to `vars_prompt`.
    pub prompted: Map,
    pub loaded: Mutex<LoadedVariables>,
}

/// The variables that a play gains while it runs.
pub struct LoadedVariables {
    /// The roles whose variables every task sees.
    pub public_roles: Vec<Arc<Role>>,
    /// By host.
    pub vars_files: HashMap<String, Arc<Map>>,
}

impl<'a> Batch<'a> {
    /// Without a name, hosts or answers, which is enough to render what belongs to no host.
    pub fn unstarted(run: &'a RunState<'a>, play: &'a Play) -> Self {
        let keeps_roles_private = run.library.settings.get("DEFAULT_PRIVATE_ROLE_VARS").truthy();
        let public_roles = if keeps_roles_private { Vec::new() } else { play.roles.clone() };
        Self {
            run,
            play,
            play_name: String::new(),
            frame: Frame::of_play(&play.inherited),
            hosts: PlayHosts::new(&run.hosts, &[], &[]),
            prompted: Map::new(),
            loaded: Mutex::new(LoadedVariables { public_roles, vars_files: HashMap::new() }),
        }
    }
}
