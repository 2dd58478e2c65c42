//! The server's settings file.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::{Map, Value};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::graph::Node;
use crate::organizations::{self, Organization};
use crate::selection::Selection;

const VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// The operator's `OSAC_AAP_TEMPLATE_PREFIX`.
    pub prefix: Option<String>,
    /// Their ids, by name. The operator's `OSAC_AAP_ORGANIZATION` is a name or an id.
    organizations: Option<BTreeMap<String, NonZeroU32>>,
    /// For every job.
    pub environment: BTreeMap<String, Value>,
    pub templates: BTreeMap<String, Choice>,
    /// A template belongs to the first that names it.
    pub groups: Vec<Group>,
    pub kubernetes: Kubernetes,
    pub config_as_code: ConfigAsCode,
    pub workflows: BTreeMap<String, WorkflowChoice>,
    pub schedules: BTreeMap<String, ScheduleChoice>,
    pub users: UserSources,
    /// For each template that has a built-in role, and no `approval` of its own.
    pub approval: Approval,
    /// For how many seconds a job waits for a reviewer, and a denial stands.
    pub approval_timeout: Option<NonZeroU32>,
    pub webhook: WebhookChoice,
    pub audit: Option<AuditChoice>,
}

/// Who may use the server, beside the holders of its one token.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserSources {
    pub file: Option<PathBuf>,
    /// Ask the hub who a token is, and what they may do.
    pub kubernetes: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookChoice {
    /// `RACKWRIGHT_WEBHOOK_URL` outranks it.
    pub url: Option<String>,
    /// Where people reach the page, for the link in a message.
    pub page_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuditChoice {
    pub every_minutes: NonZeroU32,
    pub namespace: Option<String>,
    /// Whose settings it gets. Default: `cluster`, if there is such a group.
    pub group: Option<String>,
}

/// Which of a template's jobs wait for a reviewer.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    Always,
    Destructive,
    #[default]
    Never,
}

/// Where the project defines its templates, workflows and schedules for AAP.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigAsCode {
    /// Files of variables, in the project. Default: OSAC's, if they are there.
    pub files: Option<Vec<PathBuf>>,
    /// They outrank the files' own.
    pub variables: Map,
}

/// A workflow, or what is to differ from the project's of the same name.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkflowChoice {
    pub nodes: Option<Vec<Node>>,
    pub extra_vars: Map,
    /// Whether two runs may overlap. Default: yes.
    pub simultaneous: Option<bool>,
    /// Whether a run succeeds if each job that failed had an edge to follow. Default: unless it is for a resource.
    pub recovers: Option<bool>,
    /// Default: yes.
    pub takes_variables: Option<bool>,
}

/// A schedule, or what is to differ from the project's of the same name.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleChoice {
    /// Or a workflow.
    pub template: Option<String>,
    pub rrule: Option<String>,
    pub enabled: Option<bool>,
    pub extra_vars: Map,
    #[serde(skip)]
    pub selection: Selection,
}

/// Templates whose jobs share an environment and mounts, as those of one of AAP's instance groups do.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: String,
    /// Names, in which `*` stands for any text.
    pub templates: Vec<String>,
    /// Laid over the server's. Its lists come before the server's, and do not replace them.
    #[serde(default)]
    pub kubernetes: Pod,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Choice {
    pub runner: Option<Runner>,
    /// What runs the project's playbook for a launch that the built-in role does not cover. Default: `project`.
    pub fallback: Option<Runner>,
    pub role: Option<String>,
    /// In the project.
    pub playbook: Option<PathBuf>,
    /// In the project, for its playbook.
    pub inventory: Option<PathBuf>,
    /// A launch's own outrank them.
    pub extra_vars: Map,
    pub environment: BTreeMap<String, Value>,
    /// Whether two jobs of the template may overlap.
    pub simultaneous: Option<bool>,
    /// For how many seconds a job may run. 0 sets no limit.
    pub timeout: Option<u32>,
    pub approval: Option<Approval>,
    /// Outranks the server's.
    pub approval_timeout: Option<NonZeroU32>,
    /// Laid over the server's.
    pub kubernetes: Pod,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runner {
    #[serde(alias = "builtin")]
    BuiltIn,
    Project,
    #[serde(alias = "ansible-playbook")]
    Ansible,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kubernetes {
    /// Default: `POD_NAMESPACE`.
    pub namespace: Option<String>,
    pub pod: Map,
    pub container: Map,
}

/// Merge patches for a job's Pod: its metadata, its spec, and its container.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pod {
    pub metadata: Map,
    pub pod: Map,
    pub container: Map,
}

impl Settings {
    pub fn prefix(&self) -> &str {
        self.prefix.as_deref().unwrap_or("osac").trim()
    }

    pub fn organizations(&self) -> Result<Vec<Organization>> {
        organizations::all(self.organizations.as_ref(), self.prefix.as_deref())
    }

    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let wrong = |why: String| Error::Setting(format!("{}: {why}", path.display()));
        let text = files::read_text(path)?;
        let text = text.trim_start_matches('\u{feff}');
        // The version comes first: a later one may have keys that this release would refuse.
        let untyped: serde_yaml::Value = serde_yaml::from_str(text).map_err(|error| wrong(error.to_string()))?;
        if let Some(version) = untyped["version"].as_u64()
            && version != u64::from(VERSION)
        {
            return Err(wrong(format!("the file has version {version}, and this release reads version {VERSION}")));
        }
        serde_yaml::from_str(text).map_err(|error| wrong(error.to_string()))
    }
}
