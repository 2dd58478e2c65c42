//! What a server is started with.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rackwright_core::value::secret::Secret;

use crate::error::{Error, Result};
use crate::executor::Executor;
use crate::organizations::Organization;
use crate::schedule::Schedule;
use crate::settings::{Approval, Runner};
use crate::template::{Roles, Template};
use crate::users::Users;
use crate::webhook::Webhook;
use crate::workflow::Workflow;

pub struct Options {
    pub listen: SocketAddr,
    /// The certificate chain's file, and the key's.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub token: Secret,
    pub users: Users,
    pub webhook: Option<Webhook>,
    /// In seconds.
    pub approval_timeout: Option<NonZeroU32>,
    pub roles: Roles,
    pub templates: Vec<Arc<Template>>,
    pub workflows: Vec<Arc<Workflow>>,
    pub schedules: Vec<Schedule>,
    pub organizations: Vec<Organization>,
    pub state_dir: PathBuf,
    pub executor: Executor,
    pub most_running: usize,
    pub most_waiting: usize,
    pub retention_seconds: f64,
    pub drain: Duration,
}

impl Options {
    /// A job that nobody could approve, or that makes no plan, would only ever expire.
    pub(crate) fn check_approvals(&self) -> Result<()> {
        for template in self.templates.iter().filter(|template| template.approval() != Approval::Never) {
            let wrong = |why| Err(Error::Setting(format!("the template {} needs approval, {why}", template.name)));
            if template.runner == Runner::Ansible {
                return wrong("but the runner `ansible` makes no plan");
            }
            if !self.users.can_have_reviewers() {
                return wrong("and the shared token does not approve: set users.file or users.kubernetes");
            }
        }
        Ok(())
    }
}
