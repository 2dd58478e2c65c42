//! The tasks, and which one a job's input names.

use rackwright_ansible::modules::Result;
use rackwright_core::value::Value;

use super::field::Field;

const PRESENT: Option<&str> = Some("present");
const ABSENT: Option<&str> = Some("absent");
const REMOVING_VERBS: [&str; 4] = ["delete_", "detach_", "release_", "remove_"];

/// Each task, its built-in role, and the state that the role is to reach, if it has a variable for that.
const TASKS: [(&str, &str, Option<&str>); 26] = [
    ("create_virtual_network", "virtual_network", PRESENT),
    ("delete_virtual_network", "virtual_network", ABSENT),
    ("create_subnet", "subnet", PRESENT),
    ("delete_subnet", "subnet", ABSENT),
    ("create_security_group", "security_group", PRESENT),
    ("delete_security_group", "security_group", ABSENT),
    ("create_external_ip_pool", "external_ip_pool", PRESENT),
    ("delete_external_ip_pool", "external_ip_pool", ABSENT),
    ("create_external_ip", "external_ip", PRESENT),
    ("delete_external_ip", "external_ip", ABSENT),
    ("attach_external_ip", "attach", None),
    ("detach_external_ip", "detach", None),
    ("create_nat_gateway", "nat_gateway", PRESENT),
    ("delete_nat_gateway", "nat_gateway", ABSENT),
    ("apply_network_attachment", "network_attachment", PRESENT),
    ("delete_network_attachment", "network_attachment", ABSENT),
    ("query_dhcp_lease", "dhcp_lease", None),
    ("create_fabric_domain", "fabric_domain", PRESENT),
    ("delete_fabric_domain", "fabric_domain", ABSENT),
    ("reserve_cluster_ingress_ip", "cluster_ingress_ip", PRESENT),
    ("release_cluster_ingress_ip", "cluster_ingress_ip", ABSENT),
    ("configure_guest_ingress", OF_NO_MANAGER, None),
    ("publish_public_dns_api", OF_NO_MANAGER, None),
    ("remove_public_dns_api", OF_NO_MANAGER, None),
    ("publish_public_dns_ingress", OF_NO_MANAGER, None),
    ("remove_public_dns_ingress", OF_NO_MANAGER, None),
];

/// The role of the tasks that OSAC does itself, whoever manages the network.
pub const OF_NO_MANAGER: &str = "cluster_endpoints";

pub struct Task<'a> {
    pub name: &'static str,
    pub is_removal: bool,
    pub(super) role: &'static str,
    pub(super) state: Option<&'static str>,
    input: &'a Value,
}

/// No input of an older contract has either key.
pub fn is_a_task(input: &Value) -> bool {
    ["task", "manager"].iter().any(|key| input.get(key).is_some())
}

pub fn tasks_of(role: &str) -> Vec<&'static str> {
    TASKS.iter().filter(|(_, own, _)| *own == role).map(|(name, ..)| *name).collect()
}

/// A role without a state has one task.
pub fn task_of(role: &str, is_removal: bool) -> Option<&'static str> {
    let state = if is_removal { ABSENT } else { PRESENT };
    let found = TASKS.iter().find(|(_, own, own_state)| *own == role && (own_state.is_none() || *own_state == state));
    found.map(|(name, ..)| *name)
}

impl<'a> Task<'a> {
    /// `None` for the input of an older contract.
    pub fn of(input: &'a Value) -> Result<Option<Self>> {
        if !is_a_task(input) {
            return Ok(None);
        }
        let known = |given: &str| TASKS.into_iter().find(|(name, ..)| *name == given);
        let (name, role, state) = Field::root(input).at("task").parsed("one of OSAC's network tasks", known)?;
        let is_removal = REMOVING_VERBS.iter().any(|verb| name.starts_with(verb));
        Ok(Some(Self { name, is_removal, role, state, input }))
    }

    /// For a role that no older contract has.
    pub fn required(input: &'a Value) -> Result<Self> {
        Self::of(input)?.ok_or_else(|| Field::root(input).at("task").wrong("one of this role's tasks"))
    }

    pub fn field(&self, path: &str) -> Field<'a> {
        Field::root(self.input).at(path)
    }

    /// For a field that a removal can do without. It gets the input of its creation, also of one that was refused, and
    /// the operator repeats it until it succeeds.
    pub fn unless_removal<T>(&self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(_) if self.is_removal => Ok(None),
            other => other.map(Some),
        }
    }
}
