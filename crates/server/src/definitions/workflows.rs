//! A workflow's definition.

use super::entry::Entry;
use crate::graph::Node;
use crate::settings::WorkflowChoice;

/// Each node runs on its own template's inventory.
const KEYS: [&str; 10] = [
    "workflow_nodes",
    "simplified_workflow_nodes",
    "extra_vars",
    "allow_simultaneous",
    "limit",
    "job_tags",
    "skip_tags",
    "inventory",
    "survey_spec",
    "destroy_current_nodes",
];
const KEYS_OF_A_NODE: [&str; 12] = [
    "identifier",
    "unified_job_template",
    "success_nodes",
    "failure_nodes",
    "always_nodes",
    "all_parents_must_converge",
    "extra_data",
    "limit",
    "job_tags",
    "skip_tags",
    "lookup_organization",
    "workflow_job_template",
];

pub fn read(entry: &Entry) -> Result<WorkflowChoice, String> {
    entry.check_keys(&KEYS)?;
    let mut nodes = Vec::new();
    for given in [entry.list("workflow_nodes"), entry.list("simplified_workflow_nodes")].concat() {
        let given = Entry(given);
        let mut node = node(&given).map_err(|why| format!("has the node {}, which {why}", given.text("identifier")))?;
        node.selection = entry.selection().or(&node.selection);
        if given.text("state") != "absent" {
            nodes.push(node);
        }
    }
    Ok(WorkflowChoice {
        nodes: Some(nodes),
        extra_vars: entry.map("extra_vars")?,
        simultaneous: Some(entry.is_on("allow_simultaneous")?),
        recovers: None,
        takes_variables: Some(entry.is_on("ask_variables_on_launch")?),
    })
}

fn node(entry: &Entry) -> Result<Node, String> {
    entry.check_keys(&KEYS_OF_A_NODE)?;
    if let Some(kind) = entry.0["unified_job_template"]["type"].as_str().filter(|kind| *kind != "job_template") {
        return Err(format!("is a {kind}: only job templates are supported"));
    }
    Ok(Node {
        name: entry.text("identifier"),
        template: entry.text("unified_job_template"),
        success: entry.names("success_nodes"),
        failure: entry.names("failure_nodes"),
        always: entry.names("always_nodes"),
        needs_all: entry.is_on("all_parents_must_converge")?,
        extra_vars: entry.map("extra_data")?,
        selection: entry.selection(),
    })
}
