//! Modules that prepare a Linux node: packages, accounts, mounts and the like. They drive the host's own programs, and
//! need no Python there.
//!
//! What lives in a file is edited through `files`. Anything else is a `HostObject`, read and changed by a `Program`.

mod accounts;
mod archive;
mod cron;
mod files;
mod getent;
mod hostname;
mod ini_file;
mod known_hosts;
mod modprobe;
mod mount;
mod object;
mod packages;
mod program;
mod reboot;
mod scratch;
mod service_facts;
mod timezone;

use super::Foresight::{self, Exact, ReadOnly};
use super::host::Attributes;
use super::{Module, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.builtin.package"],
        arguments: &[arguments::<packages::Package>(), arguments::<packages::Apt>(), arguments::<packages::Dnf>()],
        foresight: Exact,
        run: packages::package,
    },
    Module {
        names: &["ansible.builtin.apt"],
        arguments: &[arguments::<packages::Apt>()],
        foresight: Exact,
        run: packages::apt,
    },
    Module {
        names: &["ansible.builtin.dnf", "ansible.builtin.yum"],
        arguments: &[arguments::<packages::Dnf>()],
        foresight: Exact,
        run: packages::dnf,
    },
    Module {
        names: &["ansible.builtin.yum_repository"],
        arguments: &[
            arguments::<packages::YumRepository>(),
            arguments::<packages::RepositoryOptions>(),
            arguments::<Attributes>(),
        ],
        foresight: Exact,
        run: packages::yum_repository,
    },
    Module {
        names: &["ansible.builtin.package_facts"],
        arguments: &[arguments::<packages::PackageFacts>()],
        foresight: ReadOnly,
        run: packages::package_facts,
    },
    Module {
        names: &["ansible.builtin.service_facts"],
        arguments: &[arguments::<service_facts::ServiceFacts>()],
        foresight: ReadOnly,
        run: service_facts::service_facts,
    },
    Module {
        names: &["ansible.builtin.user"],
        arguments: &[arguments::<accounts::User>(), arguments::<accounts::UserKey>()],
        foresight: Exact,
        run: accounts::user,
    },
    Module {
        names: &["ansible.builtin.group"],
        arguments: &[arguments::<accounts::Group>()],
        foresight: Exact,
        run: accounts::group,
    },
    Module {
        names: &["ansible.posix.authorized_key", "authorized_key"],
        arguments: &[arguments::<accounts::AuthorizedKey>()],
        foresight: Exact,
        run: accounts::authorized_key,
    },
    Module {
        names: &["ansible.builtin.known_hosts"],
        arguments: &[arguments::<known_hosts::KnownHosts>()],
        foresight: Exact,
        run: known_hosts::known_hosts,
    },
    Module {
        names: &["ansible.builtin.hostname"],
        arguments: &[arguments::<hostname::Hostname>()],
        foresight: Exact,
        run: hostname::hostname,
    },
    Module {
        names: &["ansible.builtin.cron"],
        arguments: &[arguments::<cron::Cron>()],
        foresight: Exact,
        run: cron::cron,
    },
    Module {
        names: &["ansible.posix.mount", "mount"],
        arguments: &[arguments::<mount::Mount>()],
        foresight: Exact,
        run: mount::mount,
    },
    Module {
        names: &["community.general.modprobe", "modprobe"],
        arguments: &[arguments::<modprobe::Modprobe>()],
        foresight: Exact,
        run: modprobe::modprobe,
    },
    Module {
        names: &["community.general.timezone", "timezone"],
        arguments: &[arguments::<timezone::Timezone>()],
        foresight: Exact,
        run: timezone::timezone,
    },
    Module {
        names: &["ansible.builtin.unarchive"],
        arguments: &[arguments::<archive::Unarchive>(), arguments::<Attributes>()],
        foresight: Exact,
        run: archive::unarchive,
    },
    Module {
        names: &["community.general.ini_file", "ini_file"],
        arguments: &[arguments::<ini_file::IniFile>(), arguments::<Attributes>()],
        foresight: Exact,
        run: ini_file::ini_file,
    },
    Module {
        names: &["ansible.builtin.getent"],
        arguments: &[arguments::<getent::Getent>()],
        foresight: ReadOnly,
        run: getent::getent,
    },
    Module {
        names: &["ansible.builtin.reboot"],
        arguments: &[arguments::<reboot::Reboot>()],
        foresight: Foresight::None,
        run: reboot::reboot,
    },
];
