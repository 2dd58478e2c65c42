//! How an InfraEnv, which all clusters share, selects their NMStateConfigs.
//!
//! assisted-service rebuilds the discovery image when an NMStateConfig changes only if one of its labels is among the
//! selector's `matchLabels`. So the selector needs such a label, and it must be one that every cluster's configs have.

use rackwright_core::value::{Map, MapExt, Value, map};

use super::ORDER_LABEL;

/// OSAC's own role gives it to each NMStateConfig, with the namespace as its value.
const SHARED_LABEL: &str = "infraenv";

pub struct Selection {
    labels: Map,
    expressions: Vec<Value>,
    /// OSAC's role selects one cluster by its label, and rackwright 0.1 listed clusters in an expression.
    pub names_clusters: bool,
    lacks_a_label: bool,
}

impl Selection {
    /// The InfraEnv's selector as it should be: the site's own terms, without those that name clusters.
    pub fn of(infraenv: &Value, namespace: &str) -> Self {
        let selector = &infraenv["spec"]["nmStateConfigLabelSelector"];
        let mut labels = selector["matchLabels"].as_map().cloned().unwrap_or_default();
        let names_one = labels.shift_remove(ORDER_LABEL).is_some();
        let is_list_of_clusters =
            |term: &Value| term["key"].as_str() == Some(ORDER_LABEL) && term["operator"].as_str() == Some("In");
        let (lists, expressions): (Vec<_>, Vec<_>) =
            selector["matchExpressions"].listed().into_iter().partition(is_list_of_clusters);
        let lacks_a_label = labels.is_empty();
        if lacks_a_label {
            labels.set(SHARED_LABEL, namespace);
        }
        Self { labels, expressions, names_clusters: names_one || !lists.is_empty(), lacks_a_label }
    }

    /// The labels with which a cluster's NMStateConfig is selected, or the term that rules it out.
    pub fn labels_for(&self, cluster: &str, namespace: &str) -> Result<Map, Value> {
        let mut labels = map! { SHARED_LABEL => namespace, ORDER_LABEL => cluster };
        labels.extend(self.labels.clone());
        let is_met = |term: &&Value| {
            let value = labels.get(&term["key"]);
            let is_listed = value.is_some_and(|value| term["values"].listed().contains(value));
            match term["operator"].as_str() {
                Some("In") => is_listed,
                Some("NotIn") => !is_listed,
                Some("Exists") => value.is_some(),
                _ => value.is_none(),
            }
        };
        match self.expressions.iter().find(|term| !is_met(term)) {
            Some(term) => Err(term.clone()),
            None => Ok(labels),
        }
    }

    /// The merge patch for the InfraEnv. Empty if its selector is right.
    pub fn patch(&self) -> Map {
        if !self.names_clusters && !self.lacks_a_label {
            return Map::new();
        }
        let mut labels = self.labels.clone();
        labels.set(ORDER_LABEL, Value::Null);
        // Null removes the key.
        let expressions = if self.expressions.is_empty() { Value::Null } else { self.expressions.clone().into() };
        let selector = map! { "matchLabels" => labels, "matchExpressions" => expressions };
        map! { "spec" => map! { "nmStateConfigLabelSelector" => selector } }
    }
}
