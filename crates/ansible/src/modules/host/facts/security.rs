//! SELinux, AppArmor, FIPS, capabilities and the host's keys.

use rackwright_core::value::{Map, MapExt, Value, map};

use super::survey::Survey;

pub fn selinux(survey: &Survey<'_>) -> Map {
    let configured = |name| survey.setting("/etc/selinux/config", name);
    let state = match survey.get("/sys/fs/selinux/enforce").filter(|_| survey.has("/etc/selinux/config")) {
        None => map! { "status" => "disabled" },
        Some(enforces) => map! {
            "status" => "enabled",
            "mode" => if enforces == "1" { "enforcing" } else { "permissive" },
            "config_mode" => configured("SELINUX").unwrap_or("unknown").to_lowercase(),
            "type" => configured("SELINUXTYPE").unwrap_or("targeted"),
            "policyvers" => survey.number("/sys/fs/selinux/policyvers"),
        },
    };
    // Roles read the second as "`selinux` can be trusted".
    map! { "selinux" => state, "selinux_python_present" => true }
}

pub fn apparmor(survey: &Survey<'_>) -> Map {
    let status = if survey.has("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" };
    map! { "apparmor" => map! { "status" => status } }
}

pub fn fips(survey: &Survey<'_>) -> Map {
    map! { "fips" => survey.text("/proc/sys/crypto/fips_enabled") == "1" }
}

pub fn capabilities(survey: &Survey<'_>) -> Map {
    let current = survey.pairs("capsh --print", ':').into_iter().find(|(name, _)| *name == "Current");
    let (enforced, listed) = match current {
        None => ("N/A", Value::from("N/A")),
        Some((_, "=ep")) => ("False", Vec::<Value>::new().into()),
        Some((_, sets)) => ("True", sets.split('=').nth(1).unwrap_or_default().split(',').map(str::trim).collect()),
    };
    map! { "system_capabilities_enforced" => enforced, "system_capabilities" => listed }
}

pub fn host_keys(survey: &Survey<'_>) -> Map {
    let mut facts = Map::new();
    for algorithm in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let mut words = survey.text(&format!("/etc/ssh/ssh_host_{algorithm}_key.pub")).split_whitespace();
        if let Some((kind, key)) = words.next().zip(words.next()) {
            facts.set(&format!("ssh_host_key_{algorithm}_public"), key);
            facts.set(&format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
    facts
}
