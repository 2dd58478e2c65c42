//! The variables with which a job can run again, though the store keeps none of their secrets.

use rackwright_core::value::secret::HIDDEN;
use rackwright_core::value::{MapExt, Value, json, map, merge_patch};

use super::Queue;
use crate::executor::REREAD_VARIABLE;
use crate::settings::Runner;
use crate::store::{Job, Query};

impl Queue {
    /// The error says why there are none. Secrets in the job's resource are no obstacle: the hub still has them.
    pub fn variables_to_repeat(&self, job: &Job) -> Result<Value, &'static str> {
        if !job.status.has_ended() {
            return Err("it has not ended");
        }
        if job.workflow_job.is_some() {
            return Err("it is a step of a workflow, which can run again as a whole");
        }
        if self.is_superseded(job).map_err(|_| "the store cannot be read")? {
            return Err("a later job has asked for something else for its resource, which this one would undo");
        }
        let stored = json::parse(&job.extra_vars).map_err(|_| "its variables cannot be read")?;
        let lacks_secrets = |value: &Value| value.to_json().to_string().contains(HIDDEN);
        if !job.has_secrets || !lacks_secrets(&stored) {
            return Ok(stored);
        }
        let rest = merge_patch(&stored, &map! { "osac_job_vars" => map! { "resource" => Value::Null } }.into());
        let template = self.template(job.job_template).map(|template| template.for_launch(&stored));
        let can_reread = template.is_none_or(|template| template.runner != Runner::Ansible);
        if lacks_secrets(&rest) || !can_reread || !stored["osac_job_vars"]["resource"]["kind"].truthy() {
            return Err("its variables held secrets, which are not kept");
        }
        let mut variables = stored.as_map().cloned().unwrap_or_default();
        variables.set(REREAD_VARIABLE, true);
        Ok(variables.into())
    }

    fn is_superseded(&self, job: &Job) -> crate::error::Result<bool> {
        if job.resource.is_empty() || job.is_check() {
            return Ok(false);
        }
        let mut later = Query::of("resource", &job.resource);
        later.require("id > ?", job.id);
        later.require_that("job_type != 'check' AND workflow_job IS NULL");
        later.require("name || ' ' || extra_vars != ?", format!("{} {}", job.name, job.extra_vars));
        Ok(self.store.count::<Job>(&later)? > 0)
    }
}
