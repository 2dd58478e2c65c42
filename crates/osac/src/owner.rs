//! Who something in a controller is for. Every claim, description and look-up derives from an [`Owner`].

use std::fmt;

use rackwright_ansible::modules::Failure;
use rackwright_core::value::Value;

/// The word for each kind in a claim, and the kind's own name.
const KINDS: [(&str, &str); 11] = [
    (Owner::CLUSTER, "ClusterOrder"),
    ("externalip", "ExternalIP"),
    ("externalipattachment", "ExternalIPAttachment"),
    ("externalippool", "ExternalIPPool"),
    ("natgateway", "NATGateway"),
    ("publicip", "PublicIP"),
    ("publicipattachment", "PublicIPAttachment"),
    ("publicippool", "PublicIPPool"),
    ("securitygroup", "SecurityGroup"),
    ("subnet", "Subnet"),
    ("virtualnetwork", "VirtualNetwork"),
];

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Owner {
    /// In lower case. Empty in NICo's registry, which holds only clusters' names.
    pub kind: String,
    /// Claims of format 1 have none. Such an owner may be the resource of any namespace.
    pub namespace: Option<String>,
    pub name: String,
    /// Which of the resource's addresses it is, such as `api`. Empty for the resource as a whole.
    pub purpose: String,
}

impl Owner {
    pub const CLUSTER: &str = "cluster";

    /// `kind` may be in any case.
    pub fn new(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let known = KINDS.iter().find(|(_, own_name)| own_name.eq_ignore_ascii_case(kind));
        let namespace = namespace.map(str::trim).filter(|namespace| !namespace.is_empty());
        Self {
            kind: known.map_or(kind, |(word, _)| word).to_owned(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
            purpose: String::new(),
        }
    }

    pub fn of_resource(kind: &str, resource: &Value) -> Self {
        let metadata = &resource["metadata"];
        Self::new(kind, metadata["namespace"].as_str(), metadata["name"].to_string().trim())
    }

    /// Reads `kind/namespace/name`, `kind/name` or a bare name.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let (kind, namespace, name) = match text.splitn(3, '/').collect::<Vec<_>>()[..] {
            [kind, namespace, name] => (kind, Some(namespace.to_owned()), name),
            [kind, name] => (kind, None, name),
            _ => ("", None, text),
        };
        Self { kind: kind.to_owned(), namespace, name: name.to_owned(), purpose: String::new() }
    }

    /// Reads a claim's holder, which ends in its purpose unless it is a bare name.
    pub fn parse_holder(text: &str) -> Self {
        match text.trim().rsplit_once('/') {
            Some((resource, purpose)) => Self::parse(resource).for_purpose(purpose),
            None => Self::parse(text),
        }
    }

    pub fn for_purpose(&self, purpose: &str) -> Self {
        Self { purpose: purpose.to_owned(), ..self.clone() }
    }

    /// As format 1 wrote it, and as plans still show it.
    pub fn without_namespace(&self) -> Self {
        Self { namespace: None, ..self.clone() }
    }

    /// The kind as the hub calls it.
    pub fn api_kind(&self) -> &str {
        let known = KINDS.iter().find(|(word, _)| *word == self.kind);
        known.map_or(&self.kind, |(_, own_name)| own_name)
    }

    /// The resource of this kind and name in `namespace`, if that is surely another than this one.
    pub fn namesake_in(&self, namespace: Option<&str>) -> Option<Self> {
        let is_another = self.namespace.as_deref()? != namespace?;
        is_another.then(|| Self::new(&self.kind, namespace, &self.name))
    }

    pub fn has_the_name_of(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name == other.name
    }

    /// Whether nothing tells the two resources apart.
    pub fn may_be_resource(&self, other: &Self) -> bool {
        self.has_the_name_of(other) && self.namesake_in(other.namespace.as_deref()).is_none()
    }

    /// As [`Self::may_be_resource`], for the same purpose.
    pub fn may_be(&self, other: &Self) -> bool {
        self.may_be_resource(other) && self.purpose == other.purpose
    }

    /// `the ExternalIP a/web`.
    pub fn described(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("the {} {namespace}/{}", self.api_kind(), self.name),
            None => format!("the {} {}", self.api_kind(), self.name),
        }
    }

    /// The refusal of a resource whose objects would need the names that `first`'s have.
    pub fn refused_for(&self, first: &Self) -> Failure {
        let refusal = format!(
            "{} needs the name {}, which {} has: objects are named without their namespace. \
             Give this one another name, or remove the other first",
            self.described(),
            self.name,
            first.described()
        );
        refusal.into()
    }

    /// What to tell of a removal that finds only `first`'s objects.
    pub fn leaves_alone(&self, first: &Self) -> String {
        format!("what is named {} belongs to {}, so it is left alone", self.name, first.described())
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.kind, self.namespace.as_deref().unwrap_or_default(), &self.name, &self.purpose];
        let given: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        out.write_str(&given.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_holder_is_written_as_it_was_read() {
        for text in ["demo", "mine/api", "cluster/demo/api", "cluster/osac/demo/api", "a/b/c/d/e"] {
            assert_eq!(Owner::parse_holder(text).to_string(), text);
        }
        let owner = Owner::new("ClusterOrder", Some("osac"), "demo").for_purpose("api");
        assert_eq!(Owner::parse_holder(" cluster/osac/demo/api\n"), owner);
        assert_eq!(Owner::parse_holder("cluster/demo/api"), owner.without_namespace());
    }

    #[test]
    fn only_a_missing_namespace_leaves_room_for_doubt() {
        let own = Owner::parse_holder("externalip/a/web/address");
        let may_be = |other: &str| own.may_be(&Owner::parse_holder(other));
        assert!(may_be("externalip/a/web/address"));
        assert!(may_be("externalip/web/address"));
        assert!(!may_be("externalip/b/web/address"));
        assert!(!may_be("externalip/a/shop/address"));
        assert!(!may_be("publicip/a/web/address"));
        assert!(!may_be("externalip/a/web/other"));
    }

    #[test]
    fn a_refusal_names_both() {
        let second = Owner::new("externalip", Some("b"), "web");
        let first = second.namesake_in(Some("a")).unwrap();
        let refusal = second.refused_for(&first).message;
        assert!(refusal.starts_with("the ExternalIP b/web needs the name web, which the ExternalIP a/web has"));
        assert!(second.leaves_alone(&first).contains("belongs to the ExternalIP a/web"));
        assert_eq!(second.without_namespace().described(), "the ExternalIP web");
    }

    #[test]
    fn a_resource_is_known_by_its_metadata() {
        let resource = serde_json::json!({"metadata": {"namespace": "a", "name": " web "}});
        assert_eq!(Owner::of_resource("Subnet", &resource.into()).to_string(), "subnet/a/web");
    }

    #[test]
    fn a_blank_namespace_is_none() {
        assert_eq!(Owner::new("Subnet", Some(" "), "web").to_string(), "subnet/web");
    }
}
