//! What a server is started with.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rackwright_core::value::secret::Secret;

use crate::executor::Executor;
use crate::organizations::Organization;
use crate::schedule::Schedule;
use crate::template::{Roles, Template};
use crate::workflow::Workflow;

pub struct Options {
    pub listen: SocketAddr,
    /// The certificate chain's file, and the key's.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub token: Secret,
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
