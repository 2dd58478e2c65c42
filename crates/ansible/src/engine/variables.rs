//! Which variable wins.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use rackwright_core::value::{Gap, Map, Position, Value, map};

use super::batch::Batch;
use super::frame::Frame;
use crate::modules::Mode;
use crate::playbook::Role;
use crate::template::{AllHosts, Templar, Variables};

/// The magic variables that show when a host's variables are listed.
const LISTED_MAGIC: [&str; 9] = [
    "inventory_hostname",
    "inventory_hostname_short",
    "group_names",
    "groups",
    "playbook_dir",
    "ansible_facts",
    "ansible_check_mode",
    "ansible_diff_mode",
    "ansible_version",
];

/// Calls `work` with the templar of something at `position`, on `host`.
pub fn templating<T>(
    batch: &Batch<'_>,
    host: &str,
    frame: &Frame,
    position: &Position,
    work: impl FnOnce(&Templar<'_>) -> T,
) -> T {
    let scope = Scope { batch, host: host.to_owned(), frame: Some(frame) };
    let search_path = frame.search_path(position, &batch.play.dir);
    work(&Templar::new(&scope, &batch.run.library.surroundings, &search_path))
}

/// What a task sees on one host. Without a frame, it is what `hostvars` shows of that host.
pub struct Scope<'a> {
    pub batch: &'a Batch<'a>,
    pub host: String,
    pub frame: Option<&'a Frame>,
}

#[derive(Clone, Copy)]
enum LayerKind {
    Plain,
    /// Its keys lack the prefix `ansible_`.
    Facts,
    PlainFacts,
}

impl Scope<'_> {
    /// Shows `visit` each layer of variables, the strongest first, until it answers.
    fn search<T>(&self, mut visit: impl FnMut(&Map, LayerKind) -> Option<T>) -> Result<Option<T>, Gap> {
        let Batch { run, play, .. } = self.batch;
        if let Some(found) = self.search_above_play(|layer| visit(layer, LayerKind::Plain)) {
            return Ok(Some(found));
        }
        let (public_roles, vars_files) = self.loaded_by_play();
        let found = self
            .search_play(&public_roles, vars_files.as_deref(), |layer| visit(layer, LayerKind::Plain))
            .or_else(|| run.hosts.with(&self.host, |host| visit(&host.facts, LayerKind::Facts)))
            .or_else(|| run.hosts.with(&self.host, |host| visit(&host.plain_facts, LayerKind::PlainFacts)));
        if found.is_some() {
            return Ok(found);
        }
        let of_inventory = run.inventory.variables(&self.host, &play.dir, run.library);
        let of_inventory = of_inventory.map_err(|problem| Gap::Error(problem.to_string()))?;
        if let Some(found) = visit(&of_inventory, LayerKind::Plain) {
            return Ok(Some(found));
        }
        let mut roles = self.roles().chain(public_roles.iter().rev());
        Ok(roles.find_map(|role| visit(&role.defaults, LayerKind::Plain)))
    }

    /// The layers that outrank all of the play's.
    fn search_above_play<T>(&self, mut visit: impl FnMut(&Map) -> Option<T>) -> Option<T> {
        let run = self.batch.run;
        let frames = || self.frame.into_iter().flat_map(Frame::chain);
        let mut inside_play = frames().filter(|frame| frame.outer.is_some());
        visit(&run.library.extra_vars)
            .or_else(|| frames().find_map(|frame| visit(&frame.params)))
            .or_else(|| run.hosts.with(&self.host, |host| visit(&host.set).or_else(|| visit(&host.included))))
            .or_else(|| inside_play.find_map(|frame| visit(&frame.inherited.vars)))
            .or_else(|| self.roles().find_map(|role| visit(&role.vars)))
    }

    fn search_play<T>(
        &self,
        public_roles: &[Arc<Role>],
        vars_files: Option<&Map>,
        mut visit: impl FnMut(&Map) -> Option<T>,
    ) -> Option<T> {
        // `hostvars` shows nothing of the play.
        self.frame?;
        let of_roles = public_roles.iter().rev().find_map(|role| visit(&role.vars));
        of_roles
            .or_else(|| visit(vars_files?))
            .or_else(|| visit(&self.batch.prompted))
            .or_else(|| visit(&self.batch.play.inherited.vars))
    }

    /// The public roles, and what `vars_files` has set.
    fn loaded_by_play(&self) -> (Vec<Arc<Role>>, Option<Arc<Map>>) {
        if self.frame.is_none() {
            return (Vec::new(), None);
        }
        let loaded = self.batch.loaded.lock();
        (loaded.public_roles.clone(), loaded.vars_files.get(&self.host).cloned())
    }

    fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.frame.into_iter().flat_map(Frame::roles)
    }

    /// The variables that the engine sets, and nothing can outrank.
    fn magic(&self, name: &str) -> Option<Value> {
        let Batch { run, play, hosts, .. } = self.batch;
        let options = run.options;
        let role = || self.roles().next();
        Some(match name {
            "inventory_hostname" => (&self.host).into(),
            "inventory_hostname_short" if self.host.parse::<IpAddr>().is_ok() => (&self.host).into(),
            "inventory_hostname_short" => self.host.split('.').next().into(),
            "group_names" => {
                let sorted = BTreeSet::from_iter(run.inventory.read().groups_of(&self.host));
                sorted.into_iter().collect()
            }
            "groups" => run.inventory.groups(),
            "hostvars" => Value::object(AllHosts),
            "ansible_facts" => run.hosts.with(&self.host, |host| host.facts.clone()).into(),
            "playbook_dir" => play.dir.as_path().into(),
            "role_path" => role()?.path.as_path().into(),
            "role_name" => role()?.short_name().into(),
            "ansible_role_name" => (&role()?.name).into(),
            "ansible_collection_name" => role()?.collection.clone().into(),
            "ansible_parent_role_names" => self.frame?.roles().skip(1).map(|role| &role.name).collect(),
            "ansible_parent_role_paths" => self.frame?.roles().skip(1).map(|role| role.path.as_path()).collect(),
            "role_names" | "ansible_role_names" | "ansible_play_role_names" => {
                play.roles.iter().map(|role| &role.name).collect()
            }
            "ansible_play_name" => (&self.batch.play_name).into(),
            "ansible_play_hosts_all" => hosts.all.iter().collect(),
            "ansible_play_hosts" => hosts.alive_among(&hosts.all).collect(),
            "ansible_play_batch" | "play_hosts" => hosts.alive_among(&hosts.of_batch).collect(),
            // A dry run follows the path of the real run, so it is no check mode to the playbook.
            "ansible_check_mode" => (options.mode == Mode::Check).into(),
            "ansible_diff_mode" => options.diff.into(),
            "ansible_verbosity" => u32::from(options.verbosity).into(),
            "ansible_forks" => options.forks.into(),
            "ansible_limit" => options.limit.as_ref()?.into(),
            "ansible_run_tags" if options.tags.only.is_empty() => vec!["all"].into(),
            "ansible_run_tags" => options.tags.only.iter().collect(),
            "ansible_skip_tags" => options.tags.skip.iter().collect(),
            "ansible_config_file" => run.library.settings.get("CONFIG_FILE").clone(),
            "ansible_version" => ansible_version().into(),
            _ => return None,
        })
    }

    /// What Ansible gives a task if nothing else sets it.
    fn fallback(&self, name: &str) -> Option<Value> {
        self.frame?;
        match name {
            "ansible_host" => Some((&self.host).into()),
            "ansible_playbook_python" => Some("python3".into()),
            "ansible_python_interpreter" if self.batch.run.inventory.read().is_implicit(&self.host) => {
                Some("python3".into())
            }
            "ansible_connection" | "ansible_user" => self.batch.run.options.connection_defaults.get(name).cloned(),
            _ => None,
        }
    }
}

fn ansible_version() -> Map {
    map! { "string" => "2.19.15", "full" => "2.19.15", "major" => 2, "minor" => 19, "revision" => 15 }
}

impl Variables for Scope<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let injects_facts = || self.batch.run.library.settings.get("INJECT_FACTS_AS_VARS").truthy();
        let in_layer = |layer: &Map, kind: LayerKind| {
            let key = match kind {
                LayerKind::Plain => name,
                LayerKind::Facts => name.strip_prefix("ansible_").filter(|_| injects_facts())?,
                LayerKind::PlainFacts => injects_facts().then_some(name)?,
            };
            layer.get(key).cloned()
        };
        self.magic(name)
            .or_else(|| self.search(in_layer).unwrap_or_else(|gap| Some(gap.into())))
            .or_else(|| self.fallback(name))
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = LISTED_MAGIC.map(String::from).into();
        let searched = self.search(|layer, kind| {
            let prefix = match kind {
                LayerKind::Plain | LayerKind::PlainFacts => "",
                LayerKind::Facts => "ansible_",
            };
            names.extend(layer.keys().map(|name| format!("{prefix}{name}")));
            None::<()>
        });
        if searched.is_ok() { names } else { Vec::new() }
    }

    fn of_host(&self, host: &str) -> Option<Box<dyn Variables + '_>> {
        let inventory = self.batch.run.inventory.read();
        if !inventory.hosts.contains_key(host) && !inventory.is_implicit(host) {
            return None;
        }
        Some(Box::new(Scope { batch: self.batch, host: host.to_owned(), frame: None }))
    }

    fn hosts_matching(&self, pattern: &str) -> Vec<String> {
        self.batch.run.inventory.read().select(pattern).unwrap_or_default()
    }
}
