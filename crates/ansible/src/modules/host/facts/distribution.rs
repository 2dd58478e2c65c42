//! The distribution, by Ansible's names, and its package manager.

use rackwright_core::value::words::unquote;
use rackwright_core::value::{Map, MapExt, map};

use super::survey::{Survey, last_part};

const RED_HAT_RELEASE: &str = "/etc/redhat-release";

/// By os-release's `ID`, where Ansible's name is not that file's `NAME`.
const NAMES: [(&str, &str); 16] = [
    ("alpine", "Alpine"),
    ("amzn", "Amazon"),
    ("arch", "Archlinux"),
    ("cumulus-linux", "Cumulus Linux"),
    ("debian", "Debian"),
    ("deepin", "Deepin"),
    ("devuan", "Devuan"),
    ("flatcar", "Flatcar"),
    ("gentoo", "Gentoo"),
    ("kali", "Kali"),
    ("linuxmint", "Linux Mint"),
    ("ol", "OracleLinux"),
    ("parrot", "Parrot"),
    ("raspbian", "Debian"),
    ("rhcos", "RedHat"),
    ("rhel", "RedHat"),
];

/// By the words of os-release's `ID` and `ID_LIKE`.
const FAMILIES: [(&str, &[&str]); 4] = [
    ("RedHat", &["rhel", "fedora", "centos", "amzn", "openEuler", "kylin"]),
    ("Debian", &["debian", "ubuntu", "Deepin", "deepin", "uos"]),
    ("Suse", &["suse", "opensuse", "sles"]),
    ("Archlinux", &["arch"]),
];

struct Release<'a>(&'a Survey<'a>);

impl<'a> Release<'a> {
    fn field(&self, name: &str) -> Option<&'a str> {
        self.0.setting(if self.0.has("/etc/os-release") { "/etc/os-release" } else { "/usr/lib/os-release" }, name)
    }

    fn name(&self) -> &'a str {
        let by_id = NAMES.iter().find(|(id, _)| Some(*id) == self.field("ID")).map(|(_, name)| *name);
        let by_banner = self.0.get(RED_HAT_RELEASE).and_then(|banner| {
            if banner.contains("Red Hat") { Some("RedHat") } else { banner.split_whitespace().next() }
        });
        let is_for_sap = matches!(self.field("VARIANT_ID"), Some("server-sap" | "sles-sap"))
            || last_part(self.0.text("/etc/products.d/baseproduct")) == "SLES_SAP.prod";
        by_id.or(by_banner).or(is_for_sap.then_some("SLES_SAP")).or(self.field("NAME")).unwrap_or("OtherLinux")
    }

    fn family(&self) -> &'a str {
        let kin: Vec<_> =
            ["ID", "ID_LIKE"].iter().filter_map(|it| self.field(it)).flat_map(|it| it.split(' ')).collect();
        match FAMILIES.iter().find(|(_, ids)| ids.iter().any(|id| kin.contains(id))) {
            Some((family, _)) => family,
            None if self.0.has(RED_HAT_RELEASE) => "RedHat",
            None => self.name(),
        }
    }

    /// Debian and CentOS keep the minor version out of os-release.
    fn version(&self) -> String {
        let is_number = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
        let of_banner = self.0.text(RED_HAT_RELEASE).split_whitespace().find(is_number);
        let exact = match self.field("ID") {
            Some("debian") => self.0.get("/etc/debian_version").filter(is_number).map(str::to_owned),
            Some("centos") | None => of_banner.map(|number| number.split('.').take(2).collect::<Vec<_>>().join(".")),
            _ => None,
        };
        exact.unwrap_or(self.field("VERSION_ID").unwrap_or("NA").to_owned())
    }

    fn codename(&self, version: &str) -> String {
        let in_brackets = |text: &'a str| Some(text.split_once('(')?.1.split_once(')')?.0);
        let banner = self.0.text(RED_HAT_RELEASE);
        let codename = match (self.name(), self.family()) {
            _ if banner.contains("CentOS Stream") => Some("Stream"),
            ("Cumulus Linux", _) => self.field("VERSION"),
            ("Amazon", _) => None,
            (name, "Suse") => version.split('.').nth(1).or(Some(if name.starts_with("open") { "" } else { "0" })),
            _ => self
                .field("VERSION_CODENAME")
                .or(self.field("UBUNTU_CODENAME"))
                .or(self.field("VERSION").and_then(in_brackets))
                .or(in_brackets(banner)),
        };
        codename.unwrap_or("NA").to_owned()
    }

    /// The file by which Ansible would know the distribution, and its word for that kind of file.
    fn known_by(&self) -> (&'static str, &'a str) {
        match (self.name(), self.family()) {
            ("OracleLinux", _) => ("/etc/oracle-release", "OracleLinux"),
            _ if self.0.text(RED_HAT_RELEASE).contains("CentOS Stream") => ("/etc/centos-release", "CentOS"),
            _ if self.0.has(RED_HAT_RELEASE) => (RED_HAT_RELEASE, "RedHat"),
            ("Alpine", _) => ("/etc/alpine-release", "Alpine"),
            (name @ ("Amazon" | "Archlinux" | "Flatcar"), _) => ("/etc/os-release", name),
            (_, "Suse") => ("/etc/os-release", "SUSE"),
            (_, "Debian") => ("/etc/os-release", "Debian"),
            _ => ("/etc/os-release", "NA"),
        }
    }
}

pub fn distribution(survey: &Survey<'_>) -> Map {
    let release = Release(survey);
    let version = release.version();
    let (path, variety) = release.known_by();
    let mut facts = map! {
        "distribution" => release.name(),
        "os_family" => release.family(),
        "distribution_version" => &version,
        "distribution_major_version" => version.split('.').next(),
        "distribution_release" => release.codename(&version),
        "distribution_file_path" => path,
        "distribution_file_variety" => variety,
        "distribution_file_parsed" => true,
    };
    let minor = match release.name() {
        "Debian" => survey.text("/etc/debian_version").split('.').nth(1),
        "Amazon" => version.split('.').nth(1).or(Some("NA")),
        _ => None,
    };
    if let Some(minor) = minor {
        facts.set("distribution_minor_version", minor);
    }
    facts
}

pub fn lsb(survey: &Survey<'_>) -> Map {
    const FIELDS: [(&str, &str, &str); 4] = [
        ("id", "Distributor ID", "DISTRIB_ID"),
        ("description", "Description", "DISTRIB_DESCRIPTION"),
        ("release", "Release", "DISTRIB_RELEASE"),
        ("codename", "Codename", "DISTRIB_CODENAME"),
    ];
    let printed = survey.pairs("lsb_release -a", ':');
    let mut lsb = Map::new();
    for (name, label, setting) in FIELDS {
        let said = printed.iter().find(|(own, _)| *own == label).map(|(_, value)| unquote(value));
        let Some(value) = said.or(survey.setting("/etc/lsb-release", setting)) else { continue };
        lsb.set(name, value);
        if name == "release" {
            lsb.set("major_release", value.split('.').next());
        }
    }
    map! { "lsb" => lsb }
}

pub fn package_manager(survey: &Survey<'_>) -> Map {
    const PROGRAMS: [(&str, &str); 7] = [
        ("/usr/bin/emerge", "portage"),
        ("/sbin/apk", "apk"),
        ("/bin/opkg", "opkg"),
        ("/usr/bin/pacman", "pacman"),
        ("/usr/bin/zypper", "zypper"),
        ("/usr/bin/apt-get", "apt"),
        ("/usr/bin/dnf", "dnf"),
    ];
    let dnf = ["/usr/bin/dnf", "/usr/bin/microdnf"].into_iter().find(|path| survey.has(path));
    let manager = match (Release(survey).family(), dnf) {
        ("RedHat", _) if survey.has("/run/ostree-booted") => "atomic_container",
        ("RedHat", Some(path)) if survey.text(path) == "/usr/bin/dnf5" => "dnf5",
        ("RedHat", Some(_)) => "dnf",
        ("RedHat", None) => "unknown",
        ("Debian", _) => "apt",
        _ => PROGRAMS.iter().find(|(path, _)| survey.has(path)).map_or("unknown", |(_, name)| name),
    };
    map! { "pkg_mgr" => manager }
}
