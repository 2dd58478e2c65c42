//! A workflow on offer: templates, and the edges between them.

use std::sync::Arc;

use rackwright_core::value::{Map, suggestion};

use crate::catalogue::id_of;
use crate::graph::Graph;
use crate::settings::WorkflowChoice;
use crate::template::Template;

pub struct Workflow {
    pub id: i64,
    pub name: String,
    pub graph: Graph,
    pub(crate) extra_vars: Map,
    pub(crate) is_simultaneous: bool,
    pub(crate) recovers: Option<bool>,
    pub(crate) takes_variables: bool,
}

impl Workflow {
    /// The error ends a sentence that starts with the workflow's name.
    pub(crate) fn of(name: &str, choice: WorkflowChoice, templates: &[Arc<Template>]) -> Result<Self, String> {
        let id = id_of(name);
        if let Some(template) = templates.iter().find(|template| template.id == id) {
            return Err(format!("would have the same id as the template {}: rename one", template.name));
        }
        let graph = Graph::of(choice.nodes.unwrap_or_default())?;
        let names = || templates.iter().map(|template| &template.name);
        if let Some(node) = graph.nodes.iter().find(|node| !names().any(|name| *name == node.template)) {
            let hint = suggestion(&node.template, names());
            return Err(format!("needs the template {}, which is not served{hint}", node.template));
        }
        Ok(Self {
            id,
            name: name.to_owned(),
            graph,
            extra_vars: choice.extra_vars,
            is_simultaneous: choice.simultaneous.unwrap_or(true),
            recovers: choice.recovers,
            takes_variables: choice.takes_variables.unwrap_or(true),
        })
    }
}
