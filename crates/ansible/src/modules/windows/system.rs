//! Whether a Windows host answers, and the facts about it.

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::script::invoke;
use crate::modules::ungathered::ungathered;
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

/// The further facts of `ansible.windows.setup`.
const UNGATHERED: &str = "architecture architecture2 bios_date bios_version date_time distribution \
    distribution_major_version domain env fqdn interfaces ip_addresses kernel lastboot machine_id memfree_mb \
    memtotal_mb netbios_name nodename os_installation_type os_name os_product_type processor processor_cores \
    processor_count processor_threads_per_core product_name product_serial product_uuid reboot_pending swaptotal_mb \
    system_vendor uptime_seconds user_dir user_sid virtualization_role virtualization_type windows_domain \
    windows_domain_member windows_domain_role";

pub fn facts(call: &ModuleCall<'_>) -> Result<Map> {
    const GATHER: &str =
        "@{ ansible_os_family = 'Windows'; ansible_system = [Environment]::OSVersion.Platform.ToString()
        ansible_hostname = [Environment]::MachineName; ansible_user_id = [Environment]::UserName
        ansible_distribution_version = [Environment]::OSVersion.Version.ToString(); \
        ansible_processor_vcpus = [Environment]::ProcessorCount
        ansible_powershell_version = $PSVersionTable.PSVersion.Major }";
    let facts = invoke(call, GATHER, Value::Null)?.as_map().cloned().unwrap_or_default();
    let mut known = ungathered(&UNGATHERED.split_whitespace().collect::<Vec<_>>(), "Windows");
    known.extend(facts.clone());
    call.journal.report(Effect::GatheredFacts(known));
    Ok(map! { "ansible_facts" => facts })
}
