//! Whether the host is a container, a virtual machine or a hypervisor.

use indexmap::IndexSet;
use rackwright_core::value::{Map, Value, map};

use super::survey::Survey;

const GUEST: &str = "guest";
const HOST: &str = "host";

/// A technology, and the host's role in it.
type Sign<'a> = (&'a str, &'static str);

/// A field of the firmware's tables, what it starts with, and the hypervisor that writes that.
const FIRMWARE_SIGNS: [(&str, &str, &str); 25] = [
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("product_name", "CloudStack KVM", "kvm"),
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_family", "RHV", "RHV"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("bios_vendor", "Amazon EC2", "kvm"),
    ("bios_vendor", "DigitalOcean", "kvm"),
    ("bios_vendor", "Hetzner", "kvm"),
    ("bios_vendor", "Linode", "kvm"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "Nutanix", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels", "parallels"),
    ("sys_vendor", "OpenStack Foundation", "openstack"),
];

/// The innermost technology that the host shows a sign of is its type.
pub fn virtualization(survey: &Survey<'_>) -> Map {
    let containers = container_signs(survey);
    let signs = [&containers[..], &machine_signs(survey)].concat();
    let (kind, role) = signs.first().copied().unwrap_or(("NA", "NA"));
    let in_role = |role| signs.iter().filter(|sign| sign.1 == role).map(|sign| sign.0).collect::<IndexSet<_>>();
    let mut as_guest = in_role(GUEST);
    as_guest.extend(containers.iter().any(|sign| sign.1 == GUEST).then_some("container"));
    map! {
        "virtualization_type" => kind,
        "virtualization_role" => role,
        "virtualization_tech_guest" => Value::from_iter(as_guest),
        "virtualization_tech_host" => Value::from_iter(in_role(HOST)),
    }
}

fn those_seen<'a>(signs: impl IntoIterator<Item = (bool, Sign<'a>)>) -> Vec<Sign<'a>> {
    signs.into_iter().filter(|(is_seen, _)| *is_seen).map(|(_, sign)| sign).collect()
}

fn container_signs<'a>(survey: &Survey<'a>) -> Vec<Sign<'a>> {
    let in_group = |parts: &[&str]| parts.iter().any(|part| survey.text("/proc/1/cgroup").contains(part));
    let declared = survey.text("/proc/1/environ").split('\0').find_map(|entry| entry.strip_prefix("container="));
    let declared = declared.unwrap_or_default();
    let by_systemd = survey.text("/run/systemd/container");
    those_seen([
        (in_group(&["/docker/", "/docker-"]), ("docker", GUEST)),
        (in_group(&["/lxc/", "/machine.slice/machine-lxc"]), ("lxc", GUEST)),
        (in_group(&["/system.slice/containerd.service"]), ("containerd", GUEST)),
        (declared.starts_with("lxc"), ("lxc", GUEST)),
        (declared.starts_with("podman"), ("podman", GUEST)),
        (!declared.is_empty(), ("container", GUEST)),
        (
            survey.has("/proc/vz") && !survey.has("/proc/lve"),
            ("openvz", if survey.has("/proc/bc") { HOST } else { GUEST }),
        ),
        (!by_systemd.is_empty(), (by_systemd, GUEST)),
        (survey.has("/.dockerenv") || survey.has("/.dockerinit"), ("docker", GUEST)),
    ])
}

fn machine_signs(survey: &Survey<'_>) -> Vec<Sign<'static>> {
    let controls_xen = survey.text("/proc/xen/capabilities").contains("control_d");
    let xen = (survey.has("/proc/xen"), ("xen", if controls_xen { HOST } else { GUEST }));
    let firmware = FIRMWARE_SIGNS.map(|(field, start, hypervisor)| {
        (survey.text(&format!("/sys/devices/virtual/dmi/id/{field}")).starts_with(start), (hypervisor, GUEST))
    });
    let processor = survey.text("/proc/cpuinfo");
    let modules = survey.pairs("/proc/modules", ' ');
    let is_loaded = |name| modules.iter().any(|(module, _)| *module == name);
    let of_kernel = [
        (processor.contains("QEMU Virtual CPU") || processor.contains("emulated by qemu"), ("kvm", GUEST)),
        (processor.contains("User Mode Linux"), ("uml", GUEST)),
        (is_loaded("kvm"), ("kvm", HOST)),
        (is_loaded("vboxdrv"), ("virtualbox", HOST)),
        (is_loaded("virtio"), ("kvm", GUEST)),
        (survey.has("/dev/kvm"), ("kvm", HOST)),
    ];
    those_seen([xen].into_iter().chain(firmware).chain(of_kernel))
}

/// Who may not see the root of process 1 goes by the inode that a file system gives its own root.
pub fn chroot(survey: &Survey<'_>) -> Map {
    let root_inode = match survey.text("root-type") {
        "btrfs" => "256",
        "xfs" => "128",
        _ => "2",
    };
    let is_chroot = match &survey.pairs("roots", ' ')[..] {
        [own, of_first_process] => own != of_first_process,
        [(inode, _)] => *inode != root_inode,
        _ => false,
    };
    map! { "is_chroot" => is_chroot }
}
