//! Modules that steer the run and touch no host.

mod argument_spec;
mod assertion;
mod include_vars;
mod inventory;
mod messages;
mod variables;

pub use messages::ask;
pub use variables::variable_name;

use super::Foresight::ReadOnly;
use super::{Failure, Module, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.builtin.debug"],
        arguments: &[arguments::<messages::Debug>()],
        foresight: ReadOnly,
        run: |call| messages::debug(call).map_err(Failure::aborting),
    },
    Module {
        names: &["ansible.builtin.assert"],
        arguments: &[arguments::<assertion::Assert>()],
        foresight: ReadOnly,
        run: assertion::assert,
    },
    Module {
        names: &["ansible.builtin.fail"],
        arguments: &[arguments::<messages::Fail>()],
        foresight: ReadOnly,
        run: messages::fail,
    },
    Module {
        names: &["ansible.builtin.pause"],
        arguments: &[arguments::<messages::Pause>()],
        foresight: ReadOnly,
        run: messages::pause,
    },
    Module {
        names: &["ansible.builtin.set_fact"],
        arguments: &[arguments::<variables::SetFact>()],
        foresight: ReadOnly,
        run: |call| variables::set_fact(call).map_err(Failure::aborting),
    },
    Module {
        names: &["ansible.builtin.set_stats"],
        arguments: &[arguments::<variables::SetStats>()],
        foresight: ReadOnly,
        run: variables::set_stats,
    },
    Module {
        names: &["ansible.builtin.include_vars"],
        arguments: &[arguments::<include_vars::IncludeVars>()],
        foresight: ReadOnly,
        run: include_vars::include_vars,
    },
    Module {
        names: &["ansible.builtin.add_host"],
        arguments: &[arguments::<inventory::AddHost>()],
        foresight: ReadOnly,
        run: inventory::add_host,
    },
    Module {
        names: &["ansible.builtin.group_by"],
        arguments: &[arguments::<inventory::GroupBy>()],
        foresight: ReadOnly,
        run: inventory::group_by,
    },
    Module {
        names: &["ansible.builtin.validate_argument_spec"],
        arguments: &[arguments::<argument_spec::Validate>()],
        foresight: ReadOnly,
        run: argument_spec::validate,
    },
];

/// Whether a module renders this argument itself, or reads it as a condition.
pub fn is_rendered_late(module: &str, argument: &str) -> bool {
    module == "assert" && ["that", "msg", "fail_msg", "success_msg"].contains(&argument)
}

pub fn has(module: &Module) -> bool {
    MODULES.iter().any(|own| own.names == module.names)
}
