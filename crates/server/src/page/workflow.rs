//! A workflow's graph: its steps in columns, each after all that lead to it.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::frame::{Visit, badge, duration, status_of};
use crate::conductor::graph_of;
use crate::error::Result;
use crate::graph::{Fate, Graph, Node};
use crate::store::Job;

pub fn section(visit: &Visit<'_>, run: &Job) -> Result<Markup> {
    let graph = graph_of(run);
    let jobs = visit.queue.store.jobs_of_workflow(run.id)?;
    let by_node: BTreeMap<&str, &Job> = jobs.iter().filter_map(|job| Some((job.node.as_deref()?, job))).collect();
    let fates = graph.fates(&by_node.iter().map(|(node, job)| (*node, job.status)).collect());
    let mut depths: BTreeMap<&str, usize> = BTreeMap::new();
    let mut columns: BTreeMap<usize, Vec<Markup>> = BTreeMap::new();
    for (node, fate) in graph.nodes.iter().zip(fates) {
        let edges = edges_into(&graph, node);
        let depth = edges.iter().filter_map(|(parent, _)| depths.get(parent)).max().map_or(0, |depth| depth + 1);
        depths.insert(&node.name, depth);
        let job = by_node.get(node.name.as_str());
        let will_not_run = fate == Fate::PassedOver || run.status.has_ended();
        columns.entry(depth).or_default().push(html! {
            li.step.quiet[job.is_none()] {
                @match job {
                    Some(job) => {
                        (status_of(job, visit.queue.hindrance_of(job).as_ref()))
                        a.title href={ "/jobs/" (job.id) } { (node.name) }
                        @if job.finished.is_some() { span.quiet { (duration(job.elapsed())) } }
                    }
                    None => { (badge(if will_not_run { "not run" } else { "to come" })) b { (node.name) } }
                }
                @for (parent, when) in edges { span.quiet { "after " (parent) " " (when) } }
            }
        });
    }
    Ok(html! {
        section #workflow {
            h2 { "Steps" }
            div.graph { @for steps in columns.into_values() { ol { @for step in steps { (step) } } } }
        }
    })
}

/// Each parent, and on which of its outcomes the node follows.
fn edges_into<'g>(graph: &'g Graph, node: &Node) -> Vec<(&'g str, &'static str)> {
    let mut edges = Vec::new();
    for parent in &graph.nodes {
        let kinds = [(&parent.success, "succeeds"), (&parent.failure, "fails"), (&parent.always, "ends")];
        let leading_here = kinds.into_iter().filter(|(followers, _)| followers.contains(&node.name));
        edges.extend(leading_here.map(|(_, when)| (parent.name.as_str(), when)));
    }
    edges
}
