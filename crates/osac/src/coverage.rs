//! Which launches a built-in role covers. One template serves every strategy, and every kind of cluster.

use rackwright_core::Environment;
use rackwright_core::value::Value;

use crate::backend::Backend;
use crate::request::strategy_of;

/// As the roles themselves check them.
const STRATEGIES: [(&str, &[&str]); 10] = [
    ("attach", &["metallb-l2", "netris"]),
    ("detach", &["metallb-l2", "netris"]),
    ("dhcp_lease", &["netris"]),
    ("external_ip", &["metallb-l2", "netris"]),
    ("external_ip_pool", &["metallb-l2", "netris"]),
    ("nat_gateway", &["netris"]),
    ("network_attachment", &["netris"]),
    ("security_group", &["netris"]),
    ("subnet", &["netris"]),
    ("virtual_network", &["netris"]),
];
const CLUSTER_TEMPLATES: [&str; 2] = ["ocp_small", "ocp_4_20_small_nico"];

fn resource_in(variables: &Value) -> &Value {
    variables["osac_job_vars"].get("resource").unwrap_or(&variables["ansible_eda"]["event"]["payload"])
}

/// The launch's resource, and the ExternalIP that it binds, each as `kind/namespace/name`.
pub fn subjects(variables: &Value) -> Vec<String> {
    let resource = resource_in(variables);
    let metadata = &resource["metadata"];
    let namespace = metadata["namespace"].as_str().unwrap_or_default();
    let kind = resource["kind"].as_str().unwrap_or_default().to_lowercase();
    // The order's own job waits for what these tasks do, so they must not wait for it.
    if let Some((_verb, part)) = variables["osac_job_vars"]["task"].as_str().and_then(|task| task.split_once('_'))
        && kind == "clusterorder"
    {
        return vec![format!("{kind}/{namespace}/{}/{part}", metadata["name"])];
    }
    let bound = ["externalip", "publicip"]
        .map(|kind| (kind, &metadata["annotations"][&format!("osac.openshift.io/{kind}-name")]));
    let named = [(&*kind, &metadata["name"])].into_iter().chain(bound);
    named.filter_map(|(kind, name)| Some(format!("{kind}/{namespace}/{}", name.as_str()?))).collect()
}

/// What names nothing is covered: the role has a default, or the better error.
pub fn covers(role: &str, variables: &Value, environment: &Environment) -> bool {
    let resource = resource_in(variables);
    if role == "cluster" {
        let of_variable = variables["network_steps_collection"].as_str().map(str::to_owned);
        let backend = of_variable.or(environment.first(&["NETWORK_STEPS_COLLECTION"]));
        if backend.is_some_and(|backend| !Backend::named(&backend).provides_hosts()) {
            return false;
        }
        let Some(id) = resource["spec"]["templateID"].as_str() else { return true };
        let known = variables.get("cluster_templates").map_or(CLUSTER_TEMPLATES.map(Value::from).into(), Value::listed);
        return known.contains(&id.trim().trim_start_matches("osac.templates.").into());
    }
    let known = STRATEGIES.iter().find(|(own, _)| *own == role).map(|(_, known)| known);
    let named = strategy_of(resource, variables["template_id_override"].as_str());
    known.zip(named).is_none_or(|(known, named)| known.contains(&named.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_are_those_of_the_roles() {
        let read =
            |file: &str| std::fs::read_to_string(format!("{}/../../roles/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for (role, known) in STRATEGIES {
            let file =
                if role.ends_with("tach") { "attach/tasks/check.yml".into() } else { format!("{role}/tasks/main.yml") };
            assert!(read(&file).contains(&format!("strategies: [{}]", known.join(", "))), "{role}");
        }
        assert!(read("cluster/defaults/main.yml").contains(&format!("[{}]", CLUSTER_TEMPLATES.join(", "))));
    }
}
