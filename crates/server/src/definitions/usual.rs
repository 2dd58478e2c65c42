//! What OSAC's operator and installer expect under names that no playbook's file has.

use rackwright_core::value::Value;
use rackwright_core::value::json::Json;
use serde_json::json;

const PUBLISHING_PLAYBOOK: &str = "collections/ansible_collections/osac/service/playbooks/publish_templates.yaml";

/// As config-as-code would have it. The schedules are off until the settings say otherwise.
pub fn variables(prefix: &str) -> Value {
    let named = |name: &str| format!("{prefix}-{name}");
    let report = |outcome: &str, status: &str| {
        json!({
            "name": named(&report_node(outcome)),
            "playbook": "playbook_osac_report_hosted_cluster_status.yml",
            "extra_vars": {"workflow_status": status},
            "allow_simultaneous": true,
            "ask_variables_on_launch": true,
        })
    };
    let schedule = |name: &str, minutes: u8| {
        let rrule = format!("DTSTART:20250101T000000Z RRULE:FREQ=MINUTELY;INTERVAL={minutes}");
        json!({"name": named(name), "unified_job_template": named(name), "rrule": rrule, "enabled": false})
    };
    let create = [("create-cluster", "create-hosted-cluster"), ("post-install", "create-hosted-cluster-post-install")];
    let delete = [("delete-cluster", "delete-hosted-cluster")];
    Value::from(json!({
        "controller_templates": [
            {"name": named("publish-templates"), "playbook": PUBLISHING_PLAYBOOK},
            report("success", "succeeded"),
            report("failure", "failed"),
        ],
        "controller_workflows": [
            reporting_workflow(prefix, "create-hosted-cluster", &create),
            reporting_workflow(prefix, "delete-hosted-cluster", &delete),
        ],
        "controller_schedules": [
            schedule("publish-templates", 30),
            schedule("import-agents", 10),
            schedule("import-bcm-agents", 10),
        ],
    }))
}

fn report_node(outcome: &str) -> String {
    format!("report-hosted-cluster-status-{outcome}")
}

/// Takes the steps in turn, each a node's name and its template, and then reports how that went.
fn reporting_workflow(prefix: &str, name: &str, steps: &[(&str, &str)]) -> Json {
    let mut nodes = Vec::new();
    for (index, (node, template)) in steps.iter().enumerate() {
        let next = steps.get(index + 1).map_or(report_node("success"), |(next, _)| (*next).to_owned());
        nodes.push(json!({
            "identifier": node,
            "unified_job_template": format!("{prefix}-{template}"),
            "success_nodes": [next],
            "failure_nodes": [report_node("failure")],
        }));
    }
    for node in ["success", "failure"].map(report_node) {
        nodes.push(json!({"identifier": node, "unified_job_template": format!("{prefix}-{node}")}));
    }
    json!({
        "name": format!("{prefix}-{name}-workflow"),
        "extra_vars": {"workflow_name": name},
        "allow_simultaneous": true,
        "ask_variables_on_launch": true,
        "simplified_workflow_nodes": nodes,
    })
}
