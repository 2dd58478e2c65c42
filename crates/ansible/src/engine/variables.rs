//! Which variable wins.

use std::iter;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use rackwright_core::value::{Gap, Map, Position, Value, map};
use uuid::Uuid;

use super::batch::{Batch, NO_HOST};
use super::connection_variables::WithConnection;
use super::facts;
use super::frame::Frame;
use crate::layers::Layers;
use crate::modules::Mode;
use crate::playbook::Role;
use crate::template::{AllHosts, Overlay, Templar, Variables};

const ALL_FACTS: &str = "ansible_facts";
/// The magic variables that `hostvars` has too.
const OF_RUN: [&str; 13] = [
    "ansible_check_mode",
    "ansible_config_file",
    "ansible_diff_mode",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_playbook_python",
    "ansible_run_tags",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "groups",
    "playbook_dir",
];
const OF_PLAY: [&str; 17] = [
    "ansible_collection_name",
    "ansible_dependent_role_names",
    "ansible_parent_role_names",
    "ansible_parent_role_paths",
    "ansible_play_batch",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_name",
    "ansible_play_role_names",
    "ansible_role_name",
    "ansible_role_names",
    "environment",
    "play_hosts",
    "role_name",
    "role_names",
    "role_path",
    "role_uuid",
];

/// Calls `work` with the templar of something at `position`, on `host`.
pub fn templating<T>(
    batch: &Batch<'_>,
    host: &str,
    frame: &Frame,
    position: &Position,
    work: impl FnOnce(&Templar<'_>) -> T,
) -> T {
    let scope = Scope::new(batch, host, Viewer::Task(frame));
    let variables = WithConnection { written: &scope, batch, frame, host, is_delegate: false };
    let search_path = frame.search_path(position, &batch.play.dir);
    let own = map! { "ansible_search_path" => search_path.iter().map(PathBuf::as_path).collect::<Value>() };
    work(&Templar::new(&Overlay(&own, &variables), &batch.run.library.surroundings, &search_path))
}

/// The variables of one host, as far as the viewer sees them.
pub struct Scope<'a> {
    batch: &'a Batch<'a>,
    host: String,
    viewer: Viewer<'a>,
}

#[derive(Clone, Copy)]
pub enum Viewer<'a> {
    Task(&'a Frame),
    /// A name in `vars_files`, which sees nothing that outranks those files but the extra variables.
    VarsFiles,
    /// `hostvars`, which shows nothing of the play.
    OtherHost,
}

#[derive(Clone, Copy)]
enum LayerKind {
    Plain,
    /// Not all of its keys are variables.
    Facts,
}

impl<'a> Scope<'a> {
    pub fn new(batch: &'a Batch<'a>, host: &str, viewer: Viewer<'a>) -> Self {
        Self { batch, host: batch.run.inventory.read().name_for(host).to_owned(), viewer }
    }

    /// Shows `visit` each layer of variables, the strongest first, until it answers.
    fn search<T>(&self, mut visit: impl FnMut(&Map, LayerKind) -> Option<T>) -> Result<Option<T>, Gap> {
        let Batch { run, play, .. } = self.batch;
        if let Some(found) = self.search_above_play(|layer| visit(layer, LayerKind::Plain)) {
            return Ok(Some(found));
        }
        let (public_roles, vars_files) = self.loaded_by_play();
        let found = self
            .search_play(&public_roles, vars_files.as_deref(), |layer| visit(layer, LayerKind::Plain))
            .or_else(|| run.hosts.with(&self.host, |host| visit(&host.facts, LayerKind::Facts)));
        if found.is_some() {
            return Ok(found);
        }
        // A play's own keywords do not even see the group `all`.
        if self.host != NO_HOST {
            let of_inventory = run.inventory.variables(&self.host, &play.dir, run.library);
            let of_inventory = of_inventory.map_err(|problem| Gap::Error(problem.to_string()))?;
            if let Some(found) = of_inventory.strongest_first().find_map(|layer| visit(layer, LayerKind::Plain)) {
                return Ok(Some(found));
            }
        }
        let with_dependencies = self.roles().take(1).chain(public_roles.iter().rev()).map(|role| &role.defaults);
        let mut defaults = self.roles().map(|role| &role.own_defaults).chain(with_dependencies);
        Ok(defaults.find_map(|layer| visit(layer, LayerKind::Plain)))
    }

    /// The layers that outrank all of the play's.
    fn search_above_play<T>(&self, mut visit: impl FnMut(&Map) -> Option<T>) -> Option<T> {
        let run = self.batch.run;
        let of_extra_vars = visit(&run.library.extra_vars);
        if matches!(self.viewer, Viewer::VarsFiles) {
            return of_extra_vars;
        }
        let inside_play = self.frame().into_iter().flat_map(Frame::chain).filter(|frame| frame.outer.is_some());
        let of_own_role = self.roles().take(1).flat_map(|role| [&role.given_vars, &role.vars]);
        let of_outer_roles = self.roles().skip(1).flat_map(|role| [&role.own_vars, &role.given_vars]);
        let mut below_set = inside_play.map(|frame| &frame.inherited.vars).chain(of_own_role).chain(of_outer_roles);
        of_extra_vars
            .or_else(|| self.frame()?.parameters().find_map(&mut visit))
            .or_else(|| {
                run.hosts.with(&self.host, |host| {
                    iter::once(&host.set).chain(host.included.strongest_first()).find_map(&mut visit)
                })
            })
            .or_else(|| below_set.find_map(&mut visit))
    }

    fn search_play<T>(
        &self,
        public_roles: &[Arc<Role>],
        vars_files: Option<&Layers>,
        mut visit: impl FnMut(&Map) -> Option<T>,
    ) -> Option<T> {
        let of_roles = match self.viewer {
            Viewer::OtherHost => return None,
            Viewer::VarsFiles => None,
            Viewer::Task(_) => public_roles.iter().rev().find_map(|role| visit(&role.vars)),
        };
        of_roles
            .or_else(|| vars_files?.strongest_first().find_map(&mut visit))
            .or_else(|| visit(&self.batch.prompted))
            .or_else(|| visit(&self.batch.play.inherited.vars))
    }

    fn shows(&self, name: &str, kind: LayerKind) -> bool {
        match kind {
            LayerKind::Plain => true,
            LayerKind::Facts => facts::is_injected(name, &self.batch.run.library.settings),
        }
    }

    /// The public roles, and what `vars_files` has set.
    fn loaded_by_play(&self) -> (Arc<Vec<Arc<Role>>>, Option<Arc<Layers>>) {
        if matches!(self.viewer, Viewer::OtherHost) {
            return (Arc::default(), None);
        }
        let loaded = self.batch.loaded.read();
        // A task may be delegated to a host outside the batch.
        let vars_files = loaded.vars_files.get(&self.host).or(loaded.vars_files.get(NO_HOST));
        (loaded.public_roles.clone(), vars_files.cloned())
    }

    fn frame(&self) -> Option<&'a Frame> {
        if let Viewer::Task(frame) = self.viewer { Some(frame) } else { None }
    }

    fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.frame().into_iter().flat_map(Frame::roles)
    }

    /// Something of each role whose task has led here, the nearest first. `None` if there is no such role.
    fn of_parent_roles(&self, pick: fn(&Role) -> Value) -> Option<Value> {
        let picked: Vec<_> = self.frame()?.chain().filter_map(Frame::parent_role).map(|role| pick(role)).collect();
        (!picked.is_empty()).then(|| picked.into())
    }

    fn play_role_names(&self) -> Vec<String> {
        self.batch.loaded.read().roles.iter().map(|role| role.name.clone()).collect()
    }

    fn dependency_names(&self) -> IndexSet<String> {
        self.batch.loaded.read().roles.iter().flat_map(|role| role.dependency_names.clone()).collect()
    }

    /// The variables that the engine sets, and nothing can outrank.
    fn magic(&self, name: &str) -> Option<Value> {
        let Batch { run, play, hosts, .. } = self.batch;
        let options = run.options;
        let role = || self.roles().next();
        Some(match name {
            _ if matches!(self.viewer, Viewer::OtherHost) && OF_PLAY.contains(&name) => return None,
            "groups" => run.inventory.groups(),
            "hostvars" => Value::object(AllHosts),
            "playbook_dir" => play.dir.as_path().into(),
            "role_path" => role()?.path.as_path().into(),
            "role_uuid" => Uuid::new_v5(&Uuid::NAMESPACE_OID, role()?.identity.as_bytes()).to_string().into(),
            "role_name" => role()?.short_name().into(),
            "ansible_role_name" => (&role()?.name).into(),
            "ansible_collection_name" => role()?.collection.clone().into(),
            "ansible_parent_role_names" => self.of_parent_roles(|role| (&role.name).into())?,
            "ansible_parent_role_paths" => self.of_parent_roles(|role| role.path.as_path().into())?,
            "role_names" | "ansible_play_role_names" => self.play_role_names().into(),
            "ansible_dependent_role_names" => self.dependency_names().into_iter().collect(),
            "ansible_role_names" => {
                let mut names = self.dependency_names();
                names.extend(self.play_role_names());
                names.into_iter().collect()
            }
            "environment" => self.frame()?.gathered(|inherited| &inherited.environment).into(),
            "ansible_play_name" => (&self.batch.play_name).into(),
            "ansible_play_hosts_all" => hosts.all(),
            "ansible_play_hosts" => hosts.listed(),
            "ansible_play_batch" | "play_hosts" => hosts.listed_of_batch(),
            "ansible_current_hosts" => self.frame().map(|_| hosts.current())?,
            "ansible_failed_hosts" => self.frame().map(|_| hosts.failed())?,
            "ansible_inventory_sources" => run.inventory.read().sources.iter().collect(),
            // A dry run follows the path of the real run, so it is no check mode to the playbook.
            "ansible_check_mode" => (options.mode == Mode::Check).into(),
            "ansible_diff_mode" => options.diff.into(),
            "ansible_verbosity" => u32::from(options.verbosity).into(),
            "ansible_forks" => options.forks.into(),
            "ansible_limit" => options.limit_as_given.as_ref().or(options.limit.as_ref())?.into(),
            "ansible_run_tags" if options.tags.only.is_empty() => vec!["all"].into(),
            "ansible_run_tags" => options.tags.only.iter().collect(),
            "ansible_skip_tags" => options.tags.skip.iter().collect(),
            "ansible_config_file" => run.library.settings.get("CONFIG_FILE").clone(),
            "ansible_version" => ansible_version().into(),
            _ => return None,
        })
    }

    /// What Ansible gives if nothing else sets it.
    fn fallback(&self, name: &str) -> Option<Value> {
        let run = &self.batch.run;
        let is_own_python = match name {
            "ansible_playbook_python" => true,
            "ansible_python_interpreter" => run.inventory.read().is_implicit(&self.host),
            _ => false,
        };
        is_own_python.then(|| run.library.surroundings.bridge().likeliest_python().into())
    }
}

fn ansible_version() -> Map {
    map! { "string" => "2.19.15", "full" => "2.19.15", "major" => 2, "minor" => 19, "revision" => 15 }
}

impl Variables for Scope<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let in_layer = |layer: &Map, kind: LayerKind| match kind {
            LayerKind::Facts if name == ALL_FACTS => Some(facts::namespaced(layer).into()),
            _ => layer.get(name).filter(|_| self.shows(name, kind)).cloned(),
        };
        self.magic(name)
            .or_else(|| self.search(in_layer).unwrap_or_else(|gap| Some(gap.into())))
            .or_else(|| self.fallback(name))
    }

    fn names(&self) -> Vec<String> {
        let mut by_layer = vec![vec![ALL_FACTS.to_owned()]];
        let searched = self.search(|layer, kind| {
            by_layer.push(layer.keys().map(Value::to_string).filter(|name| self.shows(name, kind)).collect());
            None::<()>
        });
        let magic = OF_RUN.iter().chain(&OF_PLAY).filter(|name| self.magic(name).or(self.fallback(name)).is_some());
        let weakest_first = by_layer.into_iter().rev().flatten();
        if searched.is_ok() { weakest_first.chain(magic.map(ToString::to_string)).collect() } else { Vec::new() }
    }

    fn of_host(&self, host: &str) -> Option<Box<dyn Variables + '_>> {
        if !self.batch.run.inventory.read().has(host) {
            return None;
        }
        Some(Box::new(Scope::new(self.batch, host, Viewer::OtherHost)))
    }

    fn hosts_matching(&self, pattern: &str) -> Vec<String> {
        self.batch.run.inventory.read().select(pattern).unwrap_or_default()
    }
}
