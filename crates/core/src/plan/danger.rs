//! Whether a plan deletes, repoints or widens access, or cannot tell.

use super::model::{Field, Plan, Planned};
use crate::change::Action;
use crate::value::json::Json;

/// Any change to one of these changes who gets through, or where to.
const GUARDING_KINDS: [&str; 4] = ["NAT rule", "DNAT rule", "ACL", "NetworkPolicy"];
/// Each lets through what was not let through before. A new NAT rule does too, but is what its resource is for.
const PERMITTING_KINDS: [&str; 4] = ["ACL", "NetworkPolicy", "RoleBinding", "ClusterRoleBinding"];

impl Plan {
    /// Each way in which it is destructive, in words that follow "it".
    pub fn dangers(&self) -> Vec<String> {
        let incomplete = (!self.complete).then(|| "is incomplete".to_owned());
        incomplete.into_iter().chain(self.changes.iter().filter_map(Planned::danger)).collect()
    }
}

impl Planned {
    pub fn danger(&self) -> Option<String> {
        let object = format!("the {} {}", self.kind, self.name);
        let is_among = |kinds: &[&str]| kinds.contains(&self.kind.as_str());
        match self.action {
            Action::Delete => Some(format!("deletes {object}")),
            Action::Run => Some(format!("runs {object}, whose effect cannot be told")),
            Action::Create => is_among(&PERMITTING_KINDS).then(|| format!("widens access with {object}")),
            Action::Update => {
                let replaced = self.fields.iter().find(|field| is_among(&GUARDING_KINDS) || !field.only_adds())?;
                Some(format!("changes {} of {object}", replaced.path.join(".")))
            }
        }
    }
}

impl Field {
    /// It sets what was unset, adds to a list, approves a host, or asks for more of something.
    fn only_adds(&self) -> bool {
        let name = self.path.last().map_or("", String::as_str);
        match (&self.before, &self.after) {
            (Json::Null, _) => true,
            (Json::String(before), _) => before.is_empty(),
            (Json::Array(before), Json::Array(after)) => before.iter().all(|item| after.contains(item)),
            (Json::Bool(false), Json::Bool(true)) => name == "approved",
            (Json::Number(before), Json::Number(after)) => name == "replicas" && before.as_u64() < after.as_u64(),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn danger(action: &str, kind: &str, field: &str, before: Json, after: Json) -> Option<String> {
        let origin = json!({"task": "", "host": "", "at": ""});
        let fields = json!([{"path": [field], "before": before, "after": after}]);
        let change =
            json!({"action": action, "kind": kind, "name": "x", "place": "", "fields": fields, "origin": origin});
        serde_json::from_value::<Planned>(change).unwrap().danger()
    }

    #[test]
    fn only_what_adds_is_harmless() {
        assert_eq!(danger("create", "NAT rule", "target", json!(null), json!("a")), None);
        assert_eq!(danger("update", "V-Net", "ports", json!(["a"]), json!(["b", "a"])), None);
        assert_eq!(danger("update", "NodePool", "replicas", json!(2), json!(3)), None);
        assert_eq!(danger("update", "Agent", "approved", json!(false), json!(true)), None);
        assert!(danger("update", "NodePool", "replicas", json!(3), json!(2)).is_some());
        assert!(danger("update", "V-Net", "ports", json!(["a"]), json!(["b"])).is_some());
        assert!(danger("update", "NAT rule", "port_group", json!(null), json!(1)).is_some());
        assert!(danger("update", "DNS A record", "values", json!(["a"]), json!("(known after apply)")).is_some());
        assert!(danger("create", "ACL", "ports", json!(null), json!("22-22")).is_some());
        assert!(danger("run", "command", "", json!(null), json!(null)).is_some());
    }
}
