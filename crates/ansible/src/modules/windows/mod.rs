//! Modules for Windows hosts. Each sends a fixed PowerShell script, and its arguments as JSON.

mod command;
mod files;

pub use command::run_script;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Foresight::{self, Exact, ReadOnly};
use super::host::Template;
use super::{Effect, Module, ModuleCall, Result, arguments};
use crate::connection::powershell;
use crate::template::Syntax;

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.windows.win_ping", "win_ping"],
        arguments: &[arguments::<Ping>()],
        foresight: ReadOnly,
        run: ping,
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

pub fn invoke(call: &ModuleCall<'_>, script: &'static str, argument: impl Into<Value>) -> Result<Value> {
    Ok(powershell::invoke(&*(call.host.connect)()?, script, argument.into())?)
}

/// Checks that PowerShell can be run on the host.
#[derive(Deserialize, JsonSchema)]
struct Ping {
    /// What to answer. Default `pong`.
    data: Option<String>,
}

fn ping(call: &ModuleCall<'_>) -> Result<Map> {
    Ok(map! { "ping" => invoke(call, "param($a) $a", call.parse::<Ping>()?.data.unwrap_or("pong".into()))? })
}

pub fn facts(call: &ModuleCall<'_>) -> Result<Map> {
    const GATHER: &str = "@{ ansible_os_family = 'Windows'; ansible_system = [Environment]::OSVersion.Platform.ToString()
        ansible_hostname = [Environment]::MachineName; ansible_user_id = [Environment]::UserName
        ansible_distribution_version = [Environment]::OSVersion.Version.ToString(); ansible_processor_vcpus = [Environment]::ProcessorCount
        ansible_powershell_version = $PSVersionTable.PSVersion.Major }";
    let facts = invoke(call, GATHER, Value::Null)?.as_map().cloned().unwrap_or_default();
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}
