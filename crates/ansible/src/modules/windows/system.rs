//! Whether a Windows host answers, and the facts about it.

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::script::invoke;
use crate::modules::{Effect, ModuleCall, Result};

/// Checks that PowerShell can be run on the host.
#[derive(Deserialize, JsonSchema)]
pub struct Ping {
    /// What to answer. Default `pong`.
    data: Option<String>,
}

pub fn ping(call: &ModuleCall<'_>) -> Result<Map> {
    let data = call.parse::<Ping>()?.data.unwrap_or("pong".into());
    Ok(map! { "ping" => invoke(call, "param($a) $a", data)? })
}

pub fn facts(call: &ModuleCall<'_>) -> Result<Map> {
    const GATHER: &str =
        "@{ ansible_os_family = 'Windows'; ansible_system = [Environment]::OSVersion.Platform.ToString()
        ansible_hostname = [Environment]::MachineName; ansible_user_id = [Environment]::UserName
        ansible_distribution_version = [Environment]::OSVersion.Version.ToString(); \
        ansible_processor_vcpus = [Environment]::ProcessorCount
        ansible_powershell_version = $PSVersionTable.PSVersion.Major }";
    let facts = invoke(call, GATHER, Value::Null)?.as_map().cloned().unwrap_or_default();
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}
