//! The job templates on offer: OSAC's names on the built-in roles, a project's playbooks, and the settings' choices.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, map, suggestion, yaml};
use sha2::{Digest, Sha256};

use crate::definitions::Definitions;
use crate::error::{Error, Result};
use crate::settings::{Group, Runner, Settings};
use crate::template::{Roles, Template};

/// What follows `create-` and `delete-`, and its role.
const NOUNS: [(&str, &str); 10] = [
    ("hosted-cluster", "cluster"),
    ("external-ip", "external_ip"),
    ("external-ip-pool", "external_ip_pool"),
    ("public-ip", "external_ip"),
    ("public-ip-pool", "external_ip_pool"),
    ("nat-gateway", "nat_gateway"),
    ("virtual-network", "virtual_network"),
    ("subnet", "subnet"),
    ("security-group", "security_group"),
    ("fabric-domain", "fabric_domain"),
];

/// The other templates, each with its role and the state that it sets.
const OTHERS: [(&str, &str, Option<&str>); 7] = [
    ("move-network-attachment", "network_attachment", None),
    ("apply-network-attachment", "network_attachment", Some("present")),
    ("delete-network-attachment", "network_attachment", Some("absent")),
    ("query-dhcp-lease", "dhcp_lease", None),
    ("reserve-cluster-ingress-ip", "cluster_ingress_ip", Some("present")),
    ("release-cluster-ingress-ip", "cluster_ingress_ip", Some("absent")),
    ("cluster-endpoints", "cluster_endpoints", None),
];

/// A built-in role, as a template runs it.
#[derive(Clone)]
struct RoleCall {
    role: String,
    state: Option<&'static str>,
}

impl RoleCall {
    fn fixed_vars(&self) -> Map {
        match self.state {
            Some(state) => map! { format!("{}_state", self.role) => state },
            None => Map::new(),
        }
    }
}

/// Everything that templates are made from.
struct Sources<'a> {
    settings: &'a Settings,
    definitions: &'a Definitions,
    project: Option<PathBuf>,
    roles: Roles,
    /// By the template's name.
    role_calls: BTreeMap<String, RoleCall>,
    /// By the template's name, and relative to the project.
    playbooks: BTreeMap<String, PathBuf>,
}

/// In the order of their names.
pub fn templates(
    settings: &Settings,
    project: Option<&Path>,
    definitions: &Definitions,
    roles: Roles,
) -> Result<Vec<Arc<Template>>> {
    let project = project.map(playbook_folder);
    let prefix = settings.prefix();
    let role_calls = role_calls(prefix);
    let mut playbooks = match &project {
        Some(project) => playbooks(project, prefix)?,
        None => BTreeMap::new(),
    };
    // A checkout of the task contract has one playbook for all the network managers' templates.
    if let Some(generic) = playbooks.get(&format!("{prefix}-network-task")).cloned() {
        for (name, _) in role_calls.iter().filter(|(_, call)| call.role != "cluster") {
            playbooks.entry(name.clone()).or_insert(generic.clone());
        }
    }
    let defined = definitions.templates.iter();
    playbooks.extend(defined.filter_map(|(name, definition)| Some((name.clone(), definition.playbook.clone()?))));
    let sources = Sources { settings, definitions, project, roles, role_calls, playbooks };
    let servable = sources.usual_names().filter(|name| !definitions.refuses_template(name));
    let names: BTreeSet<_> = servable.chain(settings.templates.keys()).collect();
    let mut templates: Vec<Arc<Template>> = Vec::new();
    for name in names {
        if let Some(other) = templates.iter().find(|other| other.id == id_of(name)) {
            return Err(sources.wrong(name, &format!("would have the same id as {}: rename one", other.name)));
        }
        templates.push(Arc::new(sources.template(name)?));
    }
    Ok(templates)
}

impl Sources<'_> {
    /// Those that exist without any setting.
    fn usual_names(&self) -> impl Iterator<Item = &String> {
        self.role_calls.keys().chain(self.playbooks.keys())
    }

    fn wrong(&self, name: &str, why: &str) -> Error {
        Error::Setting(format!("the template {name} {why}{}", suggestion(name, self.usual_names())))
    }

    /// A built-in template that the config-as-code lacks, such as a later operator's, goes with those of its kind.
    fn defined_group(&self, name: &str) -> Option<Group> {
        let defined = &self.definitions.templates;
        if let Some(definition) = defined.get(name) {
            return definition.group.clone();
        }
        let is_of_clusters = ["cluster", "cluster_endpoints"].contains(&&*self.role_calls.get(name)?.role);
        let noun = if is_of_clusters { "hosted-cluster" } else { "subnet" };
        defined.get(&format!("{}-create-{noun}", self.settings.prefix()))?.group.clone()
    }

    fn template(&self, name: &str) -> Result<Template> {
        let mut choice = self.settings.templates.get(name).cloned().unwrap_or_default();
        choice.environment = self.settings.environment.clone().into_iter().chain(choice.environment).collect();
        let call = match &choice.role {
            Some(role) => Some(RoleCall { role: role.clone(), state: None }),
            None => self.role_calls.get(name).cloned(),
        };
        if call.is_some() {
            choice.approval.get_or_insert(self.settings.approval);
        }
        let definition = self.definitions.templates.get(name).cloned().unwrap_or_default();
        let needs_playbook = choice.playbook.is_some() || !definition.selection.is_everything();
        let usual_runner = if call.is_some() && !needs_playbook { Runner::BuiltIn } else { Runner::Project };
        let runner = choice.runner.unwrap_or(usual_runner);
        let group = group_of(name, &self.settings.groups)?.or_else(|| self.defined_group(name));
        let running = |runner: Runner, target: String| Template {
            id: id_of(name),
            name: name.to_owned(),
            runner,
            target,
            directory: None,
            choice: choice.clone(),
            definition: definition.clone(),
            fixed_vars: Map::new(),
            group: group.clone(),
            fallback: None,
            for_other_managers: None,
            is_command: false,
            roles: self.roles,
        };
        let of_project = |runner: Runner| {
            let project = self.project.as_ref()?;
            let playbook = project.join(choice.playbook.as_ref().or(self.playbooks.get(name))?);
            let target = playbook.display().to_string();
            playbook.is_file().then(|| Template { directory: Some(project.clone()), ..running(runner, target) })
        };
        if runner != Runner::BuiltIn {
            return of_project(runner).ok_or_else(|| self.wrong(name, "has no playbook in --project"));
        }
        let Some(call) = call.filter(|call| files::built_in_role_names().contains(&call.role)) else {
            return Err(self.wrong(name, "has no built-in role"));
        };
        let fallback = match choice.fallback.unwrap_or(Runner::Project) {
            Runner::BuiltIn => None,
            runner => of_project(runner).map(Arc::new),
        };
        let target = format!("{}.{}", files::built_in_collection(), call.role);
        let built_in = || Template { fixed_vars: call.fixed_vars(), ..running(runner, target.clone()) };
        // The program hands such a task to its manager, which it finds from the folder that it runs in.
        let for_other_managers = match choice.fallback {
            Some(Runner::BuiltIn) => None,
            Some(Runner::Ansible) if fallback.is_some() => fallback.clone(),
            _ => Some(Arc::new(Template { directory: self.project.clone(), ..built_in() })),
        };
        Ok(Template { fallback, for_other_managers, ..built_in() })
    }
}

/// The operator keeps ids for as long as it runs, so an id depends on the name alone. It fits an `i32`, and is never 0.
pub fn id_of(name: &str) -> i64 {
    let hash = Sha256::digest(name);
    let start = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    i64::from((start / 2) | 1)
}

fn role_calls(prefix: &str) -> BTreeMap<String, RoleCall> {
    let mut calls = BTreeMap::new();
    for (noun, role) in NOUNS {
        for (verb, state) in [("create", "present"), ("delete", "absent")] {
            calls.insert(format!("{prefix}-{verb}-{noun}"), RoleCall { role: role.to_owned(), state: Some(state) });
        }
    }
    for noun in ["external-ip", "public-ip"] {
        for role in ["attach", "detach"] {
            calls.insert(format!("{prefix}-{role}-{noun}"), RoleCall { role: role.to_owned(), state: None });
        }
    }
    for (name, role, state) in OTHERS {
        calls.insert(format!("{prefix}-{name}"), RoleCall { role: role.to_owned(), state });
    }
    calls
}

/// A checkout may have OSAC's playbooks one folder down.
pub fn playbook_folder(project: &Path) -> PathBuf {
    let root = files::absolute(project);
    let inner = root.join("osac-aap");
    if inner.is_dir() { inner } else { root }
}

/// `playbook_osac_create_subnet.yml` is `<prefix>-create-subnet`. Any other playbook keeps its name.
fn playbooks(project: &Path, prefix: &str) -> Result<BTreeMap<String, PathBuf>> {
    let mut playbooks = BTreeMap::new();
    let unreadable = |error| Error::Setting(format!("cannot read the project {}: {error}", project.display()));
    for path in files::list(project).map_err(unreadable)? {
        let file = files::file_name(&path);
        let Some(stem) = file.strip_suffix(".yml").or(file.strip_suffix(".yaml")) else { continue };
        let name = match stem.strip_prefix("playbook_osac_") {
            Some(rest) => format!("{prefix}-{}", rest.replace('_', "-")),
            None if is_playbook(&path) => stem.to_owned(),
            None => continue,
        };
        playbooks.insert(name, file.into());
    }
    Ok(playbooks)
}

fn is_playbook(path: &Path) -> bool {
    let Ok(text) = files::read_text(path) else { return false };
    let Ok(mut documents) = yaml::parse_data(&text) else { return false };
    let plays = documents.pop().unwrap_or_default().listed();
    let keys_of_plays = ["hosts", "import_playbook", "ansible.builtin.import_playbook"];
    plays.iter().any(|play| keys_of_plays.iter().any(|key| play.get(key).is_some()))
}

fn group_of(template: &str, groups: &[Group]) -> Result<Option<Group>> {
    for group in groups {
        let wrong = |why: String| Error::Setting(format!("the group {:?} {why}", group.name));
        // It becomes part of an environment variable's name, and must not run on into the rest.
        if group.name.is_empty() || !group.name.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(wrong("must have a name of letters and digits".into()));
        }
        for pattern in &group.templates {
            let pattern =
                glob::Pattern::new(pattern.trim()).map_err(|error| wrong(format!("has {pattern:?}: {error}")))?;
            if pattern.matches(template) {
                return Ok(Some(group.clone()));
            }
        }
    }
    Ok(None)
}
