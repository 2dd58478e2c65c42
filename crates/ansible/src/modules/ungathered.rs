//! Facts that Ansible would have, where we do not gather them.

use rackwright_core::value::{Gap, Map};

/// Reading one of these is an error, also through `default` and `is defined`: else a playbook would branch wrongly.
pub fn ungathered(names: &[&str], system: &str) -> Map {
    let fact = |name: &&str| {
        let why = format!("the fact `ansible_{name}` is not supported on {system}");
        (format!("ansible_{name}").into(), Gap::Error(why).into())
    };
    names.iter().map(fact).collect()
}
