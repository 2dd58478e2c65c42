//! Which variable wins.

use rackwright_core::value::{Gap, Map, Value, map};

use super::play::Running;
use super::{Engine, Frame};
use crate::modules::Mode;
use crate::template::{AllHosts, Variables};

const MAGIC: [&str; 9] = [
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

/// What a task sees on one host. Without a frame, it is what `hostvars` shows of that host.
pub struct Scope<'a> {
    pub running: &'a Running<'a>,
    pub host: String,
    pub frame: Option<&'a Frame>,
}

impl Scope<'_> {
    /// Shows `visit` each layer of variables, the strongest first, until it answers.
    fn first<T>(&self, mut visit: impl FnMut(&Map, bool) -> Option<T>) -> Result<Option<T>, Gap> {
        let (running, engine) = (self.running, self.running.engine);
        let frames = || self.frame.into_iter().flat_map(Frame::chain);
        let roles = || self.frame.into_iter().flat_map(Frame::roles);
        let mut plain = |layer: &Map| visit(layer, false);
        let strong = plain(&engine.library.extra_vars)
            .or_else(|| frames().find_map(|frame| plain(&frame.params)))
            .or_else(|| engine.with_host(&self.host, |host| plain(&host.set).or_else(|| plain(&host.included))))
            .or_else(|| frames().filter(|frame| frame.outer.is_some()).find_map(|frame| plain(&frame.inherited.vars)))
            .or_else(|| roles().find_map(|role| plain(&role.vars)));
        if strong.is_some() {
            return Ok(strong);
        }
        let (public_roles, vars_files) = match self.frame.map(|_| running.batch.lock()) {
            Some(batch) => (batch.public_roles.clone(), batch.vars_files.get(&self.host).cloned()),
            None => Default::default(),
        };
        let of_play = (public_roles.iter().rev().find_map(|role| plain(&role.vars)))
            .or_else(|| plain(vars_files.as_ref()?))
            .or_else(|| {
                self.frame.and_then(|_| plain(&running.prompted).or_else(|| plain(&running.play.inherited.vars)))
            });
        if let Some(found) = of_play.or_else(|| engine.with_host(&self.host, |host| visit(&host.facts, true))) {
            return Ok(Some(found));
        }
        let inventory = engine
            .inventory_variables(&self.host, &running.play.dir)
            .map_err(|problem| Gap::Error(problem.to_string()))?;
        Ok(visit(&inventory, false)
            .or_else(|| roles().chain(public_roles.iter().rev()).find_map(|role| visit(&role.defaults, false))))
    }

    fn magic(&self, name: &str) -> Option<Value> {
        let Engine { options, inventory, library, .. } = self.running.engine;
        let running = self.running;
        let role = || self.frame?.roles().next();
        let alive = |hosts: &[String]| hosts.iter().filter(|host| running.is_alive(host)).collect::<Value>();
        Some(match name {
            "inventory_hostname" => (&self.host).into(),
            "inventory_hostname_short" if self.host.parse::<std::net::IpAddr>().is_ok() => (&self.host).into(),
            "inventory_hostname_short" => self.host.split('.').next().into(),
            "group_names" => inventory
                .read()
                .groups_of(&self.host)
                .into_iter()
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect(),
            "groups" => running.engine.groups(),
            "hostvars" => Value::object(AllHosts),
            "ansible_facts" => running.engine.with_host(&self.host, |host| host.facts.clone()).into(),
            "playbook_dir" => running.play.dir.as_path().into(),
            "role_path" => role()?.path.as_path().into(),
            "role_name" => role()?.short_name().into(),
            "ansible_role_name" => (&role()?.name).into(),
            "ansible_collection_name" => role()?.collection.clone().into(),
            "ansible_parent_role_names" => self.frame?.roles().skip(1).map(|role| &role.name).collect(),
            "ansible_parent_role_paths" => self.frame?.roles().skip(1).map(|role| role.path.as_path()).collect(),
            "role_names" | "ansible_role_names" | "ansible_play_role_names" => {
                running.play.roles.iter().map(|role| &role.name).collect()
            }
            "ansible_play_name" => (&running.name).into(),
            "ansible_play_hosts_all" => running.all_hosts.iter().collect(),
            "ansible_play_hosts" => alive(&running.all_hosts),
            "ansible_play_batch" | "play_hosts" => alive(&running.hosts),
            // A dry run follows the path of the real run, so it is no check mode to the playbook.
            "ansible_check_mode" => (options.mode == Mode::Check).into(),
            "ansible_diff_mode" => options.diff.into(),
            "ansible_verbosity" => u32::from(options.verbosity).into(),
            "ansible_forks" => options.forks.into(),
            "ansible_limit" => options.limit.as_ref()?.into(),
            "ansible_run_tags" if options.tags.only.is_empty() => vec!["all"].into(),
            "ansible_run_tags" => options.tags.only.iter().collect(),
            "ansible_skip_tags" => options.tags.skip.iter().collect(),
            "ansible_config_file" => library.settings.get("CONFIG_FILE").clone(),
            "ansible_version" => {
                map! { "string" => "2.19.15", "full" => "2.19.15", "major" => 2, "minor" => 19, "revision" => 15 }
                    .into()
            }
            _ => return None,
        })
    }

    /// What Ansible gives a task if nothing else sets it.
    fn fallback(&self, name: &str) -> Option<Value> {
        self.frame?;
        match name {
            "ansible_host" => Some((&self.host).into()),
            "ansible_playbook_python" => Some("python3".into()),
            "ansible_python_interpreter" if self.running.engine.inventory.read().is_implicit(&self.host) => {
                Some("python3".into())
            }
            "ansible_connection" | "ansible_user" => self.running.engine.options.connection_defaults.get(name).cloned(),
            _ => None,
        }
    }
}

impl Variables for Scope<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let injects_facts = || self.running.engine.library.settings.get("INJECT_FACTS_AS_VARS").truthy();
        let in_layer = |layer: &Map, is_facts: bool| {
            let key = if is_facts { name.strip_prefix("ansible_").filter(|_| injects_facts())? } else { name };
            layer.get(key).cloned()
        };
        self.magic(name)
            .or_else(|| self.first(in_layer).unwrap_or_else(|gap| Some(gap.into())))
            .or_else(|| self.fallback(name))
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = MAGIC.map(String::from).into();
        let listed = self.first(|layer, is_facts| {
            names.extend(layer.keys().map(|name| format!("{}{name}", if is_facts { "ansible_" } else { "" })));
            None::<()>
        });
        listed.map(|_| names).unwrap_or_default()
    }

    fn of_host(&self, host: &str) -> Option<Box<dyn Variables + '_>> {
        let inventory = self.running.engine.inventory.read();
        let is_known = inventory.hosts.contains_key(host) || inventory.is_implicit(host);
        is_known.then(|| {
            Box::new(Scope { running: self.running, host: host.to_owned(), frame: None }) as Box<dyn Variables>
        })
    }

    fn hosts_matching(&self, pattern: &str) -> Vec<String> {
        self.running.engine.inventory.read().select(pattern).unwrap_or_default()
    }
}
