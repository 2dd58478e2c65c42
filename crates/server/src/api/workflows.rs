//! Workflows, their runs, and the nodes of both. A run is also found under `jobs/ID/`, where the operator polls it.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{NestedPath, State};
use rackwright_core::value::json::Json;
use serde_json::json;

use super::answer::{Answer, blocking, ok};
use super::extract::{NamedRun, NamedWorkflow};
use super::lists::Listing;
use super::shapes;
use crate::catalogue::id_of;
use crate::conductor::graph_of;
use crate::graph::{Fate, Graph, Node};
use crate::queue::Queue;
use crate::store::{Job, Query};
use crate::workflow::Workflow;

/// A graph has fewer nodes, so each node's id is its own.
const NODE_IDS_OF_A_GRAPH: i64 = 1024;

pub async fn templates(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    listing.of_given(queue.options.workflows.iter().map(|workflow| shape(base.as_str(), workflow)).collect())
}

pub async fn template(base: NestedPath, NamedWorkflow(workflow): NamedWorkflow) -> Answer {
    ok(shape(base.as_str(), &workflow))
}

pub async fn launch_needs(_: NamedWorkflow) -> Answer {
    let mut needs = shapes::launch_needs();
    needs["ask_job_type_on_launch"] = false.into();
    ok(needs)
}

pub async fn nodes_of_template(NamedWorkflow(workflow): NamedWorkflow, listing: Listing) -> Answer {
    let shape = |node: &Node| {
        let mut shown = shape_of_node(node, &workflow.graph, workflow.id);
        shown["type"] = "workflow_job_template_node".into();
        shown["workflow_job_template"] = workflow.id.into();
        shown
    };
    listing.of_given(workflow.graph.nodes.iter().map(shape).collect())
}

pub async fn runs(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    let mut query = Query::default();
    query.require_that("graph IS NOT NULL");
    listing.of_jobs(queue, base, query).await
}

pub async fn runs_of_template(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedWorkflow(workflow): NamedWorkflow,
    listing: Listing,
) -> Answer {
    listing.of_jobs(queue, base, Query::of("job_template", workflow.id)).await
}

pub async fn run(State(queue): State<Arc<Queue>>, base: NestedPath, NamedRun(run): NamedRun) -> Answer {
    blocking(move || ok(shapes::job(base.as_str(), &run, &queue.store)?)).await
}

pub async fn nodes_of_run(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedRun(run): NamedRun,
    listing: Listing,
) -> Answer {
    let id = run.id;
    let jobs = blocking(move || Ok(queue.store.jobs_of_workflow(id)?)).await?;
    let by_node: BTreeMap<&str, &Job> = jobs.iter().filter_map(|job| Some((job.node.as_deref()?, job))).collect();
    let graph = graph_of(&run);
    let fates = graph.fates(&by_node.iter().map(|(node, job)| (*node, job.status)).collect());
    let mut nodes = Vec::new();
    for (node, fate) in graph.nodes.iter().zip(fates) {
        let job = by_node.get(&*node.name);
        let mut shown = shape_of_node(node, &graph, id);
        shown["type"] = "workflow_job_node".into();
        shown["workflow_job"] = id.into();
        shown["job"] = job.map(|job| job.id).into();
        shown["do_not_run"] = (fate == Fate::PassedOver || (job.is_none() && run.status.has_ended())).into();
        if let Some(job) = job {
            shown["related"]["job"] = shapes::url_of(base.as_str(), job).into();
            shown["summary_fields"]["job"] = json!({
                "id": job.id,
                "name": job.name,
                "type": "job",
                "status": job.status.word(),
                "elapsed": job.elapsed().as_secs_f64(),
            });
        }
        nodes.push(shown);
    }
    listing.of_given(nodes)
}

fn shape(base: &str, workflow: &Workflow) -> Json {
    let url = format!("{base}/workflow_job_templates/{}/", workflow.id);
    let links = ["launch", "workflow_nodes", "workflow_jobs", "schedules"];
    let related: Json = links.into_iter().map(|link| (link, format!("{url}{link}/"))).collect();
    json!({
        "id": workflow.id,
        "type": "workflow_job_template",
        "url": url,
        "related": related,
        "summary_fields": {},
        "name": workflow.name,
        "description": "",
        "ask_variables_on_launch": workflow.takes_variables,
        "ask_labels_on_launch": true,
        "allow_simultaneous": workflow.is_simultaneous,
    })
}

/// `owner` is the id of the workflow or the run.
fn shape_of_node(node: &Node, graph: &Graph, owner: i64) -> Json {
    let id_of_node = |name: &String| {
        let index = graph.nodes.iter().position(|other| other.name == *name).unwrap_or_default();
        owner * NODE_IDS_OF_A_GRAPH + index as i64
    };
    let ids = |names: &[String]| names.iter().map(id_of_node).collect::<Json>();
    let template = id_of(&node.template);
    json!({
        "id": id_of_node(&node.name),
        "identifier": node.name,
        "related": {},
        "summary_fields": {"unified_job_template": {"id": template, "name": node.template, "unified_job_type": "job"}},
        "unified_job_template": template,
        "success_nodes": ids(&node.success),
        "failure_nodes": ids(&node.failure),
        "always_nodes": ids(&node.always),
        "all_parents_must_converge": node.needs_all,
    })
}
