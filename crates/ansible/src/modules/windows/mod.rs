//! Modules for Windows hosts. Each sends a fixed PowerShell script, and its arguments as JSON.

mod command;
mod files;
mod script;
mod system;

pub(super) use command::run_script;
pub use script::invoke;
pub(super) use system::facts;

use super::Foresight::{self, Exact, ReadOnly};
use super::file_source::Template;
use super::{Module, arguments};
use crate::template::Syntax;

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.windows.win_ping", "win_ping"],
        arguments: &[arguments::<system::Ping>()],
        foresight: ReadOnly,
        run: system::ping,
    },
    Module {
        names: &["ansible.windows.win_command", "win_command"],
        arguments: &[arguments::<command::Run>()],
        foresight: Foresight::None,
        run: command::win_command,
    },
    Module {
        names: &["ansible.windows.win_shell", "win_shell"],
        arguments: &[arguments::<command::Shell>(), arguments::<command::Run>()],
        foresight: Foresight::None,
        run: command::win_shell,
    },
    Module {
        names: &["ansible.windows.win_copy", "win_copy"],
        arguments: &[arguments::<files::Copy>(), arguments::<files::Destination>()],
        foresight: Exact,
        run: files::win_copy,
    },
    Module {
        names: &["ansible.windows.win_template", "win_template"],
        arguments: &[arguments::<Template>(), arguments::<files::Destination>(), arguments::<Syntax>()],
        foresight: Exact,
        run: files::win_template,
    },
    Module {
        names: &["ansible.windows.win_file", "win_file"],
        arguments: &[arguments::<files::File>()],
        foresight: Exact,
        run: files::win_file,
    },
    Module {
        names: &["ansible.windows.win_stat", "win_stat"],
        arguments: &[arguments::<files::Stat>()],
        foresight: ReadOnly,
        run: files::win_stat,
    },
];
