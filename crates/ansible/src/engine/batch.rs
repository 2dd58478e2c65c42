//! A play as its tasks see it, during one batch of its hosts.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use rackwright_core::value::Map;

use super::frame::Frame;
use super::play_hosts::PlayHosts;
use super::roster::Roster;
use super::run_state::RunState;
use crate::layers::Layers;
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
    pub strategy: Strategy,
    /// The answers to `vars_prompt`.
    pub prompted: Map,
    pub loaded: RwLock<LoadedVariables>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    Linear,
    /// All hosts are under way at once, and take turns at the forks.
    Free,
    /// A host keeps its fork until it has finished.
    HostPinned,
}

impl Strategy {
    /// Whether each host goes at its own pace.
    pub fn is_free(self) -> bool {
        self != Self::Linear
    }
}

/// The variables that a play gains while it runs.
#[derive(Default)]
pub struct LoadedVariables {
    /// Without their dependencies.
    pub roles: Vec<Arc<Role>>,
    /// Those of `roles` whose variables every task sees.
    pub public_roles: Arc<Vec<Arc<Role>>>,
    /// By host.
    pub vars_files: HashMap<String, Arc<Layers>>,
}

impl LoadedVariables {
    pub fn add_roles(&mut self, roles: &[Arc<Role>]) {
        self.roles.extend(roles.iter().cloned());
        Arc::make_mut(&mut self.public_roles).extend(roles.iter().filter(|role| role.is_public).cloned());
    }
}

impl<'a> Batch<'a> {
    /// Without a name, hosts or answers, which is enough to render what belongs to no host.
    pub fn unstarted(run: &'a RunState<'a>, play: &'a Play) -> Self {
        let mut loaded = LoadedVariables::default();
        loaded.add_roles(&play.roles);
        Self {
            run,
            play,
            play_name: String::new(),
            frame: Frame::of_play(&play.inherited),
            hosts: PlayHosts::new(&run.hosts, Roster::empty(), &[]),
            strategy: Strategy::Linear,
            prompted: Map::new(),
            loaded: RwLock::new(loaded),
        }
    }
}
