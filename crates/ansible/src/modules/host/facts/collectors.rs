//! The groups of facts, and how `gather_subset` chooses among them.

use rackwright_core::value::{Map, suggestion};

use super::survey::Survey;
use super::{disks, distribution, hardware, local, network, security, system, virtualization};
use crate::modules::Result;

/// Its part of `survey.sh` is the function `survey_NAME`.
pub struct Collector {
    pub name: &'static str,
    /// Other names that `gather_subset` has for it.
    pub aliases: &'static [&'static str],
    /// It is part of the subset `min`.
    is_minimal: bool,
    needs: &'static [&'static str],
    pub read: fn(&Survey<'_>) -> Map,
}

const fn further(name: &'static str, read: fn(&Survey<'_>) -> Map) -> Collector {
    Collector { name, aliases: &[], is_minimal: false, needs: &[], read }
}

const fn minimal(name: &'static str, read: fn(&Survey<'_>) -> Map) -> Collector {
    Collector { is_minimal: true, ..further(name, read) }
}

/// Other programs' facts, which are not gathered.
pub const FOREIGN: [&str; 2] = ["facter", "ohai"];

static COLLECTORS: &[Collector] = &[
    Collector {
        aliases: &["architecture", "kernel", "kernel_version", "machine", "machine_id", "system"],
        ..minimal("platform", system::platform)
    },
    Collector {
        aliases: &["distribution_major_version", "distribution_release", "distribution_version", "os_family"],
        ..minimal("distribution", distribution::distribution)
    },
    Collector { aliases: &["python_version"], ..minimal("python", system::python) },
    Collector { needs: &["distribution"], ..minimal("pkg_mgr", distribution::package_manager) },
    Collector { needs: &["distribution", "platform"], ..minimal("service_mgr", system::service_manager) },
    Collector {
        aliases: &["system_capabilities", "system_capabilities_enforced"],
        ..minimal("caps", security::capabilities)
    },
    Collector {
        aliases: &[
            "ssh_host_key_dsa_public",
            "ssh_host_key_ecdsa_public",
            "ssh_host_key_ed25519_public",
            "ssh_host_key_rsa_public",
            "ssh_host_pub_keys",
        ],
        ..minimal("ssh_pub_keys", security::host_keys)
    },
    Collector {
        aliases: &[
            "effective_group_ids",
            "effective_user_id",
            "real_user_id",
            "user_dir",
            "user_gecos",
            "user_gid",
            "user_id",
            "user_shell",
            "user_uid",
        ],
        ..minimal("user", system::user)
    },
    minimal("lsb", distribution::lsb),
    minimal("selinux", security::selinux),
    minimal("apparmor", security::apparmor),
    minimal("fips", security::fips),
    minimal("cmdline", system::kernel_arguments),
    minimal("date_time", system::date_time),
    minimal("env", system::environment),
    minimal("dns", network::resolver),
    minimal("local", local::local_facts),
    Collector {
        aliases: &[
            "virtualization_role",
            "virtualization_tech_guest",
            "virtualization_tech_host",
            "virtualization_type",
        ],
        ..further("virtual", virtualization::virtualization)
    },
    Collector {
        aliases: &["devices", "mounts", "processor", "processor_cores", "processor_count"],
        needs: &["platform"],
        ..further("hardware", hardware::hardware)
    },
    Collector {
        aliases: &["all_ipv4_addresses", "all_ipv6_addresses", "default_ipv4", "default_ipv6", "interfaces"],
        needs: &["distribution", "platform"],
        ..further("network", network::network)
    },
    Collector { aliases: &["is_chroot"], ..further("chroot", virtualization::chroot) },
    further("loadavg", system::load),
    further("systemd", system::systemd),
    further("iscsi", disks::iscsi),
    further("nvme", disks::nvme),
    further("fibre_channel_wwn", disks::fibre_channel),
    further("facter", |_| Map::new()),
    further("ohai", |_| Map::new()),
];

impl Collector {
    fn answers_to(&self, subset: &str) -> bool {
        self.name == subset || self.aliases.contains(&subset)
    }

    /// What is named outranks what is left out, and `!all` leaves `min`.
    fn is_among(&self, subsets: &[&str]) -> bool {
        let is_left_out = |name: &str| subsets.iter().any(|subset| subset.strip_prefix('!') == Some(name));
        if subsets.iter().any(|subset| self.answers_to(subset)) {
            true
        } else if is_left_out(self.name) {
            false
        } else if self.is_minimal {
            !is_left_out("min")
        } else {
            subsets.contains(&"all") && !is_left_out("all")
        }
    }
}

pub fn chosen(subsets: &[&str]) -> Result<Vec<&'static Collector>> {
    for subset in subsets.iter().filter(|subset| !subset.starts_with('!') && !["all", "min"].contains(subset)) {
        if FOREIGN.contains(subset) {
            return Err(format!("the facts of `{subset}` are not supported").into());
        }
        if !COLLECTORS.iter().any(|collector| collector.answers_to(subset)) {
            let hint = suggestion(subset, COLLECTORS.iter().map(|collector| collector.name));
            return Err(format!("Bad subset '{subset}' given to `gather_subset`{hint}").into());
        }
    }
    let asked: Vec<_> = COLLECTORS.iter().filter(|collector| collector.is_among(subsets)).collect();
    let is_needed = |name| asked.iter().any(|asked| asked.name == name || asked.needs.contains(&name));
    Ok(COLLECTORS.iter().filter(|collector| is_needed(collector.name)).collect())
}
