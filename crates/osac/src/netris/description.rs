//! The description of an IPAM allocation or subnet, which names its owner. OSAC's own roles leave it empty.

use super::ownership::holds_words;
use crate::owner::Owner;

/// The kinds that have allocations or subnets. A description that names none of them is someone's note.
const KINDS: [&str; 4] = ["ExternalIPPool", "ExternalIP", "VirtualNetwork", "Subnet"];
const BEFORE_NAMESPACE: &str = " (namespace ";

/// The older PublicIP kinds go by today's names.
fn without_namespace(owner: &Owner) -> String {
    format!("OSAC {} {}", owner.api_kind().replace("PublicIP", "ExternalIP"), owner.name)
}

pub fn of(owner: &Owner) -> String {
    match &owner.namespace {
        Some(namespace) => format!("{}{BEFORE_NAMESPACE}{namespace})", without_namespace(owner)),
        None => without_namespace(owner),
    }
}

pub fn names_an_owner(description: &str) -> bool {
    KINDS.iter().any(|kind| description.starts_with(&format!("OSAC {kind} ")))
}

/// Whether it names `owner` or a namesake.
pub fn has_the_name_of(description: &str, owner: &Owner) -> bool {
    holds_words(description, &without_namespace(owner))
}

/// The first release wrote none.
pub fn namespace_in(description: &str) -> Option<&str> {
    let (_, rest) = description.split_once(BEFORE_NAMESPACE)?;
    rest.split_once(')').map(|(namespace, _)| namespace)
}

/// The owner that it names, if any.
pub fn owner_in(description: &str) -> Option<Owner> {
    let mut words = description.strip_prefix("OSAC ")?.split_whitespace();
    let kind = words.next().filter(|kind| KINDS.contains(kind))?;
    Some(Owner::new(kind, namespace_in(description), words.next()?.trim_end_matches(['.', ',', ';'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_tells_its_owner_also_with_a_note_added() {
        let owner = Owner::parse("publicip/a/web");
        let noted = format!("{}, do not touch", of(&owner));
        assert_eq!(noted, "OSAC ExternalIP web (namespace a), do not touch");
        assert!(names_an_owner(&noted) && has_the_name_of(&noted, &owner));
        assert_eq!(namespace_in(&noted), Some("a"));
        assert!(!has_the_name_of("OSAC ExternalIP web-2", &owner));
        assert_eq!(namespace_in(&of(&owner.without_namespace())), None);
    }
}
