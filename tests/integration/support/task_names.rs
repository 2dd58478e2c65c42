//! Which steps of a test are tasks of the operator's task contract.

const VERBS: [&str; 8] = ["create", "delete", "attach", "detach", "apply", "query", "reserve", "release"];

/// The built-in role of a step that is a task's name.
pub fn role_of_task(step: &str) -> Option<&str> {
    if step == "configure_guest_ingress" || step.contains("_public_dns_") {
        return Some("cluster_endpoints");
    }
    let (verb, noun) = step.split_once('_').filter(|(verb, _)| VERBS.contains(verb))?;
    Some(if verb.ends_with("tach") { verb } else { noun })
}
