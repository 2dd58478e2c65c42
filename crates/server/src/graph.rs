//! A workflow's nodes and edges, and which node is due once others have ended. The rules are AWX's.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::value::{Map, suggestion};
use serde::{Deserialize, Serialize};

use crate::selection::Selection;
use crate::store::Status;

const MOST_NODES: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub name: String,
    pub template: String,
    /// The names of the nodes that follow.
    #[serde(default)]
    pub success: Vec<String>,
    #[serde(default)]
    pub failure: Vec<String>,
    #[serde(default)]
    pub always: Vec<String>,
    /// It runs only if every edge into it was taken. By default one is enough.
    #[serde(default)]
    pub needs_all: bool,
    /// They may be secret, so they are not stored with the graph.
    #[serde(default, skip_serializing)]
    pub extra_vars: Map,
    #[serde(default)]
    pub selection: Selection,
}

/// Each node comes after all that lead to it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fate {
    Undecided,
    Due,
    /// It will never run.
    PassedOver,
    Launched(Status),
}

impl Node {
    fn followers(&self) -> impl Iterator<Item = &String> {
        self.success.iter().chain(&self.failure).chain(&self.always)
    }

    pub fn handles_failure(&self) -> bool {
        !self.failure.is_empty() || !self.always.is_empty()
    }

    /// Whether its edge to `follower` is taken. `None` while that is open.
    fn leads_to(&self, follower: &Node, fate: Fate) -> Option<bool> {
        let taken = match fate {
            Fate::PassedOver => return Some(false),
            Fate::Launched(Status::Successful) => &self.success,
            Fate::Launched(status) if status.has_ended() => &self.failure,
            _ => return None,
        };
        Some(taken.contains(&follower.name) || self.always.contains(&follower.name))
    }
}

impl Graph {
    pub fn of(mut unsorted: Vec<Node>) -> Result<Self, String> {
        check_names(&unsorted)?;
        let mut nodes = Vec::new();
        while !unsorted.is_empty() {
            let following: BTreeSet<String> = unsorted.iter().flat_map(Node::followers).cloned().collect();
            let (later, first): (Vec<_>, Vec<_>) =
                unsorted.into_iter().partition(|node| following.contains(&node.name));
            if first.is_empty() {
                let names: Vec<_> = later.iter().map(|node| &*node.name).collect();
                return Err(format!("has a circle among the nodes {}", names.join(", ")));
            }
            nodes.extend(first);
            unsorted = later;
        }
        Ok(Self { nodes })
    }

    /// Of each node, given the status of those that have a job.
    pub fn fates(&self, launched: &BTreeMap<&str, Status>) -> Vec<Fate> {
        let mut fates: Vec<Fate> = Vec::new();
        for node in &self.nodes {
            let parents = self.nodes.iter().zip(&fates).filter(|(other, _)| is_parent(other, node));
            let edges: Vec<Option<bool>> = parents.map(|(parent, fate)| parent.leads_to(node, *fate)).collect();
            let fate = match launched.get(&*node.name) {
                Some(status) => Fate::Launched(*status),
                None if node.needs_all && edges.contains(&Some(false)) => Fate::PassedOver,
                None if edges.contains(&None) => Fate::Undecided,
                None if edges.is_empty() || edges.contains(&Some(true)) => Fate::Due,
                None => Fate::PassedOver,
            };
            fates.push(fate);
        }
        fates
    }

    /// The nodes whose artifacts `node` gets, the earliest first: its parents that ran, theirs, and so on.
    pub fn ancestors<'a>(&'a self, node: &'a Node, has_run: impl Fn(&Node) -> bool) -> Vec<&'a Node> {
        let mut line = vec![node];
        for other in self.nodes.iter().rev() {
            if has_run(other) && line.iter().any(|later| is_parent(other, later)) {
                line.push(other);
            }
        }
        line.into_iter().skip(1).rev().collect()
    }
}

fn is_parent(parent: &Node, child: &Node) -> bool {
    parent.followers().any(|name| *name == child.name)
}

fn check_names(nodes: &[Node]) -> Result<(), String> {
    if nodes.is_empty() || nodes.len() > MOST_NODES {
        return Err(format!("must have from 1 to {MOST_NODES} nodes"));
    }
    let mut names = BTreeSet::new();
    for node in nodes {
        if !names.insert(&node.name) {
            return Err(format!("has two nodes named {}", node.name));
        }
    }
    match nodes.iter().flat_map(Node::followers).find(|name| !names.contains(name)) {
        Some(name) => Err(format!("has an edge to {name}, which is none of its nodes{}", suggestion(name, names))),
        None => Ok(()),
    }
}
