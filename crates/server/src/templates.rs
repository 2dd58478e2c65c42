//! The job templates on offer: OSAC's names on the built-in roles, a project's playbooks, and the settings' choices.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Value, map, merge_patch, suggestion, yaml};
use sha2::Digest;

use super::executor::environment_of;
use super::settings::{Choice, Group, Runner, Settings};
use super::{Error, Result, Roles};

/// What follows `create-` and `delete-`, and its role.
const NOUNS: [(&str, &str); 9] = [
    ("hosted-cluster", "cluster"),
    ("external-ip", "external_ip"),
    ("external-ip-pool", "external_ip_pool"),
    ("public-ip", "external_ip"),
    ("public-ip-pool", "external_ip_pool"),
    ("nat-gateway", "nat_gateway"),
    ("virtual-network", "virtual_network"),
    ("subnet", "subnet"),
    ("security-group", "security_group"),
];
/// OSAC's own playbooks for these have no guard but AAP's queue.
const ONE_AT_A_TIME: [&str; 3] = ["-create-external-ip", "-tenant-storage-backend", "-tenant-cluster-storage"];

pub struct Template {
    pub id: i64,
    pub name: String,
    pub runner: Runner,
    /// A role's full name, or a playbook.
    pub target: String,
    pub directory: Option<PathBuf>,
    pub choice: Choice,
    /// Outrank a launch's, so that no launch can turn a create into a delete.
    fixed_vars: Value,
    pub group: Option<Group>,
    /// The project's playbook of the same name, for what the built-in role does not cover.
    fallback: Option<Arc<Template>>,
    roles: Roles,
}

impl Template {
    /// What runs this launch.
    pub fn for_launch(self: &Arc<Self>, launched: &Value) -> Arc<Self> {
        let role = self.target.rsplit('.').next().unwrap_or_default();
        let is_covered = || (self.roles.covers)(role, &self.variables(launched, 0), &environment_of(self));
        let fallback = self.fallback.as_ref().filter(|_| !is_covered());
        fallback.unwrap_or(self).clone()
    }

    /// The command line of a job, after the program's name and without its variables.
    pub fn arguments(&self, is_check: bool) -> Vec<&str> {
        let command = if self.runner == Runner::Ansible { "ansible" } else { "run" };
        [command, &self.target, "--json-events"].into_iter().chain(is_check.then_some("--dry-run")).collect()
    }

    pub fn variables(&self, launched: &Value, job: i64) -> Value {
        let mut all = self.choice.extra_vars.clone();
        all.extend(launched.as_map().cloned().unwrap_or_default());
        all.extend(
            merge_patch(&self.fixed_vars, &map! { "awx_job_id" => job }.into()).as_map().cloned().unwrap_or_default(),
        );
        all.into()
    }

    pub fn is_simultaneous(&self) -> bool {
        self.choice.simultaneous.unwrap_or(
            self.runner == Runner::BuiltIn || !ONE_AT_A_TIME.iter().any(|ending| self.name.ends_with(ending)),
        )
    }
}

/// The operator keeps ids for as long as it runs, so an id depends on the name alone.
fn id_of(name: &str) -> i64 {
    (sha2::Sha256::digest(name).iter().take(4).fold(0, |id, byte| (id << 8) | i64::from(*byte)) / 2) | 1
}

/// By name: the role, and its state.
fn built_in(prefix: &str) -> BTreeMap<String, (String, Option<&'static str>)> {
    let stateful = NOUNS.iter().flat_map(|(noun, role)| {
        [("create", "present"), ("delete", "absent")]
            .map(|(verb, state)| (format!("{prefix}-{verb}-{noun}"), ((*role).to_owned(), Some(state))))
    });
    let binding = ["external-ip", "public-ip"]
        .into_iter()
        .flat_map(|noun| ["attach", "detach"].map(|role| (format!("{prefix}-{role}-{noun}"), (role.to_owned(), None))));
    stateful.chain(binding).collect()
}

/// `playbook_osac_create_subnet.yml` is `<prefix>-create-subnet`. Any other playbook keeps its name.
fn playbooks(project: &Path, prefix: &str) -> Result<BTreeMap<String, PathBuf>> {
    let is_playbook = |path: &Path| {
        let plays = files::read_text(path)
            .ok()
            .and_then(|text| yaml::parse_data(&text).ok()?.pop())
            .unwrap_or_default()
            .listed();
        plays.iter().any(|play| {
            ["hosts", "import_playbook", "ansible.builtin.import_playbook"].iter().any(|key| play.get(key).is_some())
        })
    };
    let named = |path: PathBuf| {
        let file = files::file_name(&path);
        let stem = file.strip_suffix(".yml").or(file.strip_suffix(".yaml"))?;
        let name = stem
            .strip_prefix("playbook_osac_")
            .map(|rest| format!("{prefix}-{}", rest.replace('_', "-")))
            .or_else(|| is_playbook(&path).then(|| stem.to_owned()))?;
        Some((name, file.into()))
    };
    Ok(files::list(project)?.into_iter().filter_map(named).collect())
}

pub fn templates(settings: &Settings, project: Option<&Path>, roles: Roles) -> Result<Vec<Arc<Template>>> {
    let project = project
        .map(files::absolute)
        .map(|root| Some(root.join("osac-aap")).filter(|inner| inner.is_dir()).unwrap_or(root));
    let prefix = settings.prefix.as_deref().unwrap_or("osac").trim();
    let (built_in, playbooks) = (
        built_in(prefix),
        project.as_deref().map(|project| playbooks(project, prefix)).transpose()?.unwrap_or_default(),
    );
    let names: std::collections::BTreeSet<_> =
        built_in.keys().chain(playbooks.keys()).chain(settings.templates.keys()).collect();
    let mut templates: Vec<Arc<Template>> = Vec::new();
    for name in names {
        let wrong = |why: &str| {
            Error::Setting(format!(
                "the template {name} {why}{}",
                suggestion(name, built_in.keys().chain(playbooks.keys()))
            ))
        };
        let mut choice = settings.templates.get(name).cloned().unwrap_or_default();
        choice.environment = settings.environment.clone().into_iter().chain(choice.environment).collect();
        let role = choice.role.clone().map(|role| (role, None)).or(built_in.get(name).cloned());
        let runner = choice.runner.unwrap_or(if role.is_some() && choice.playbook.is_none() {
            Runner::BuiltIn
        } else {
            Runner::Project
        });
        if let Some(other) = templates.iter().find(|other| other.id == id_of(name)) {
            return Err(wrong(&format!("would have the same id as {}: rename one", other.name)));
        }
        let group = group_of(name, &settings.groups)?;
        let playbook = choice.playbook.as_ref().or(playbooks.get(name)).zip(project.as_ref());
        let playbook = playbook.map(|(playbook, project)| project.join(playbook)).filter(|path| path.is_file());
        let of_project = |runner: Runner| {
            Some(Template {
                id: id_of(name),
                name: name.clone(),
                runner,
                target: playbook.as_ref()?.display().to_string(),
                directory: project.clone(),
                choice: choice.clone(),
                fixed_vars: Value::Null,
                group: group.clone(),
                roles,
                fallback: None,
            })
        };
        if runner != Runner::BuiltIn {
            templates.push(Arc::new(of_project(runner).ok_or_else(|| wrong("has no playbook in --project"))?));
            continue;
        }
        let (role, state) = role
            .filter(|(role, _)| files::built_in_role_names().contains(role))
            .ok_or_else(|| wrong("has no built-in role"))?;
        let fallback = Some(choice.fallback.unwrap_or(Runner::Project)).filter(|runner| *runner != Runner::BuiltIn);
        templates.push(Arc::new(Template {
            id: id_of(name),
            name: name.clone(),
            runner,
            target: format!("{}.{role}", files::built_in_collection()),
            directory: None,
            choice: choice.clone(),
            fixed_vars: merge_patch(&Value::Null, &map! { format!("{role}_state") => state }.into()),
            group: group.clone(),
            roles,
            fallback: fallback.and_then(of_project).map(Arc::new),
        }));
    }
    Ok(templates)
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
