//! One run of a workflow, from its launch to its end. It is a job, with no process of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Map, MapExt, Value, map};
use uuid::Uuid;

use super::artifacts::{self, Artifacts};
use crate::error::Result;
use crate::graph::{Fate, Graph, Node};
use crate::log::Log;
use crate::queue::{Launch, Queue, Refusal};
use crate::sealed::{self, Handover};
use crate::store::{Job, NewJob, Origin, Query, Status};
use crate::workflow::Workflow;

pub fn launch(queue: &Queue, workflow: &Workflow, launch: &Launch) -> Result<std::result::Result<i64, Refusal>> {
    if queue.is_draining() {
        return Ok(Err(Refusal::Draining));
    }
    let mut open = Query::default();
    open.require_that("graph IS NOT NULL AND finished IS NULL");
    if queue.store.count::<Job>(&open)? >= queue.options.most_waiting as i64 {
        return Ok(Err(Refusal::Full));
    }
    let mut variables = workflow.extra_vars.clone();
    variables.extend(launch.variables.as_map().cloned().unwrap_or_default());
    let variables = Value::from(variables);
    let shown = sealed::shown(&variables);
    let nodes = workflow.graph.nodes.iter();
    let of_nodes: Map = nodes.map(|node| (node.name.clone().into(), node.extra_vars.clone().into())).collect();
    let kept = map! { "variables" => variables, "of_nodes" => of_nodes, "password" => Uuid::new_v4().to_string() };
    let id = queue.store.add(&NewJob {
        name: &workflow.name,
        job_template: workflow.id,
        job_type: "run",
        resource: &(queue.options.roles.subjects)(&shown).into_iter().next().unwrap_or_default(),
        extra_vars: &shown.to_json().to_string(),
        has_secrets: true,
        labels: &launch.labels,
        selection: &launch.selection,
        origin: &launch.origin,
        launched_by: &launch.user,
        graph: Some(&serde_json::json!(workflow.graph).to_string()),
        sealed: Some(&sealed::seal(&kept.into(), &queue.options.token)?),
    })?;
    queue.progress.notify_one();
    Ok(Ok(id))
}

/// As it was at the launch. Empty for a job that is no workflow.
pub fn graph_of(job: &Job) -> Graph {
    job.graph.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn advance_all(queue: &Arc<Queue>) -> Result<()> {
    let open = queue.store.open_workflows()?;
    for (index, job) in open.iter().enumerate() {
        let workflow = queue.options.workflows.iter().find(|workflow| workflow.id == job.job_template);
        let follows_another = open[..index].iter().any(|earlier| earlier.job_template == job.job_template);
        let must_wait = follows_another && workflow.is_some_and(|workflow| !workflow.is_simultaneous);
        if must_wait && job.status == Status::Pending && job.canceled_on.is_none() {
            continue;
        }
        let jobs = queue.store.jobs_of_workflow(job.id)?;
        let run = Run { queue, job, graph: graph_of(job), jobs, recovers: workflow.and_then(|own| own.recovers) };
        if let Err(error) = run.advance() {
            tracing::warn!("the workflow job {} cannot go on for now: {error}", job.id);
        }
    }
    Ok(())
}

struct Run<'a> {
    queue: &'a Arc<Queue>,
    job: &'a Job,
    graph: Graph,
    /// Of the nodes that have been launched, in that order.
    jobs: Vec<Job>,
    recovers: Option<bool>,
}

/// Why a node that is due can never be launched.
struct Stuck(String);

impl Run<'_> {
    fn advance(&self) -> Result<()> {
        let going: Vec<&Job> = self.jobs.iter().filter(|job| !job.status.has_ended()).collect();
        if self.job.canceled_on.is_some() {
            for job in going.iter().filter(|job| job.canceled_on.is_none()) {
                self.queue.cancel(job.id, &self.job.canceled_by)?;
            }
            return if going.is_empty() { self.end(Status::Canceled, "") } else { Ok(()) };
        }
        if self.job.status == Status::Pending {
            self.queue.store.start(self.job.id, "")?;
        }
        let launched: BTreeMap<&str, Status> =
            self.jobs.iter().filter_map(|job| Some((job.node.as_deref()?, job.status))).collect();
        let fates = self.graph.nodes.iter().zip(self.graph.fates(&launched));
        let due: Vec<&Node> = fates.filter(|(_, fate)| *fate == Fate::Due).map(|(node, _)| node).collect();
        if due.is_empty() && going.is_empty() {
            return self.conclude();
        }
        let mut launches = Vec::new();
        for node in due {
            match self.launch_for(node)? {
                Ok(launch) => launches.push((node, launch)),
                Err(Stuck(why)) if going.is_empty() => return self.end(Status::Error, &why),
                Err(_) => return Ok(()),
            }
        }
        launches.iter().try_for_each(|(node, launch)| self.launch_node(node, launch))
    }

    /// If the queue refuses it, the node is still due the next time.
    fn launch_node(&self, node: &Node, launch: &Launch) -> Result<()> {
        if let Some(template) = self.queue.template_named(&node.template)
            && let Ok(id) = self.queue.launch(template, launch)?
        {
            self.say(&[format!("{}: launched {} as job {id}", node.name, node.template)])?;
        }
        Ok(())
    }

    /// As in AWX, the workflow's variables outrank the artifacts, and those the node's own.
    fn launch_for(&self, node: &Node) -> Result<std::result::Result<Launch, Stuck>> {
        let stuck = |why: &str| Ok(Err(Stuck(format!("cannot launch the node {}: {why}", node.name))));
        let Some(template) = self.queue.template_named(&node.template) else {
            return stuck(&format!("the server no longer has the template {}", node.template));
        };
        let Some(kept) = self.queue.variables_of(self.job)? else {
            return stuck("the workflow's variables are encrypted under an earlier token");
        };
        let password = Secret::from(kept["password"].to_string());
        let mut inherited = Artifacts::default();
        let ancestors = self.graph.ancestors(node, |other| self.job_of(other).is_some());
        for job in ancestors.into_iter().filter_map(|ancestor| self.job_of(ancestor)) {
            if !inherited.add_those_of(job, &self.queue.store, &password)? {
                return stuck(&format!("the artifacts of job {} were lost with its log", job.id));
            }
        }
        let mut variables = kept["of_nodes"][&node.name].as_map().cloned().unwrap_or_default();
        variables.extend(inherited.values);
        variables.extend(kept["variables"].as_map().cloned().unwrap_or_default());
        variables.set("awx_workflow_job_id", self.job.id);
        variables.set("awx_workflow_job_name", &self.job.name);
        Handover { password, secret_names: inherited.secret_names.into_iter().collect() }.put_into(&mut variables);
        let launch = Launch {
            variables: variables.into(),
            is_check: template.definition.is_check,
            selection: self.job.selection().or(&node.selection),
            origin: Origin::Workflow { run: self.job.id, node: node.name.clone() },
            user: self.job.launched_by.clone(),
            ..Launch::default()
        };
        match template.refusal_of(&launch.selection, &launch.variables) {
            Some((field, why)) => stuck(&format!("it has a {field}, and {why}")),
            None => Ok(Ok(launch)),
        }
    }

    fn job_of(&self, node: &Node) -> Option<&Job> {
        self.jobs.iter().find(|job| job.node.as_ref() == Some(&node.name))
    }

    /// AWX calls a run successful if each failure had an edge to follow. The operator would take that to mean that its
    /// resource is ready, or gone, though the edge has only reported the failure.
    fn conclude(&self) -> Result<()> {
        let recovers = self.recovers.unwrap_or(self.job.resource.is_empty());
        for node in &self.graph.nodes {
            if let Some(job) = self.job_of(node)
                && job.status != Status::Successful
                && !(recovers && node.handles_failure())
            {
                let cause = format!("{} (job {}) {}: {}", node.name, job.id, job.status.word(), job.result_traceback);
                return self.end(Status::Failed, cause.trim_end_matches([':', ' ']));
            }
        }
        self.end(Status::Successful, "")
    }

    fn end(&self, status: Status, cause: &str) -> Result<()> {
        let outcome =
            |node: &Node| format!("{}: {}", node.name, self.job_of(node).map_or("not run", |job| job.status.word()));
        self.say(&self.graph.nodes.iter().map(outcome).collect::<Vec<_>>())?;
        let artifacts = Value::from(self.jobs.iter().flat_map(artifacts::shown_by).collect::<Map>());
        self.queue.store.note_result(self.job.id, cause, &artifacts.to_json().to_string())?;
        self.queue.store.finish(self.job.id, status, None)?;
        tracing::info!("the workflow job {} has ended: {}", self.job.id, status.word());
        // A job of it that has failed has told so itself.
        if status == Status::Error {
            self.queue.tell_of_end(self.job.id);
        }
        self.queue.progress.notify_one();
        Ok(())
    }

    /// Adds to the run's own log.
    fn say(&self, lines: &[String]) -> Result<()> {
        let mut log = Log::new(&self.queue.store, self.job.id);
        log.resume()?;
        lines.iter().for_each(|line| log.take_in(line));
        log.flush()
    }
}
