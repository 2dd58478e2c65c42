//! What a program adds to general Ansible.

use crate::inventory::{self, HostKind};
use crate::modules::web::{self, KnownApi};
use crate::modules::{self, Module};
use crate::template::function::Function;
use crate::template::{filters, lookups};

pub struct Extension {
    pub modules: &'static [&'static [Module]],
    pub filters: &'static [Function],
    pub lookups: &'static [Function],
    /// Kubernetes objects that an inventory plugin turns into hosts.
    pub host_kinds: &'static [HostKind],
    /// Services whose `uri` requests a plan can tell the effect of.
    pub known_apis: &'static [KnownApi],
}

impl Extension {
    /// These are constants of the program, so only the first call counts.
    pub fn install(&self) {
        modules::ADDED.get_or_init(|| self.modules);
        filters::ADDED.get_or_init(|| self.filters);
        lookups::ADDED.get_or_init(|| self.lookups);
        inventory::ADDED_KINDS.get_or_init(|| self.host_kinds);
        web::KNOWN_APIS.get_or_init(|| self.known_apis);
    }
}
