//! Modules that act on a POSIX host, through any connection. The host needs a shell and coreutils or BusyBox.

mod attributes;
mod command;
mod copy;
mod edit;
mod entry;
mod environment;
mod facts;
mod file;
mod filesystem;
mod find;
mod goal;
mod inspect;
mod labels;
mod operation;
mod permissions;
mod preconditions;
mod reach;
mod service;
mod sockets;
mod sysctl;
mod tempfile;
mod times;
mod transfer;
mod wait;

pub(super) use command::{Launch, Launcher, command_through, delta_text, shell_through};
pub(super) use entry::{Entry, Kind};
pub(super) use filesystem::{Detail, Filesystem};
pub(super) use goal::{Attributes, Content, Goal, write_file};
pub(super) use operation::Operation;
pub(super) use permissions::parse_mode;

use super::Foresight::{self, Exact, ReadOnly};
use super::file_source::Template;
pub use super::file_source::checksum;
use super::{Module, arguments};
use crate::template::Syntax;

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.builtin.command"],
        arguments: &[arguments::<command::Run>(), arguments::<command::Shell>()],
        foresight: Foresight::None,
        run: command::command,
    },
    Module {
        names: &["ansible.builtin.shell"],
        arguments: &[arguments::<command::Shell>(), arguments::<command::Run>()],
        foresight: Foresight::None,
        run: command::shell,
    },
    Module {
        names: &["ansible.builtin.raw"],
        arguments: &[arguments::<command::Raw>()],
        foresight: Foresight::None,
        run: command::raw,
    },
    Module {
        names: &["ansible.builtin.copy"],
        arguments: &[arguments::<copy::Copy>(), arguments::<copy::Destination>(), arguments::<Attributes>()],
        foresight: Exact,
        run: copy::copy,
    },
    Module {
        names: &["ansible.builtin.template"],
        arguments: &[
            arguments::<Template>(),
            arguments::<copy::Destination>(),
            arguments::<Attributes>(),
            arguments::<Syntax>(),
        ],
        foresight: Exact,
        run: copy::template,
    },
    Module {
        names: &["ansible.builtin.assemble"],
        arguments: &[arguments::<copy::Assemble>(), arguments::<Attributes>()],
        foresight: Exact,
        run: copy::assemble,
    },
    Module {
        names: &["ansible.builtin.file"],
        arguments: &[arguments::<file::File>(), arguments::<Attributes>()],
        foresight: Exact,
        run: file::file,
    },
    Module {
        names: &["ansible.builtin.tempfile"],
        arguments: &[arguments::<tempfile::Tempfile>()],
        foresight: Foresight::None,
        run: tempfile::tempfile,
    },
    Module {
        names: &["ansible.builtin.stat"],
        arguments: &[arguments::<inspect::Stat>()],
        foresight: ReadOnly,
        run: inspect::stat,
    },
    Module {
        names: &["ansible.builtin.slurp"],
        arguments: &[arguments::<inspect::Slurp>()],
        foresight: ReadOnly,
        run: inspect::slurp,
    },
    Module {
        names: &["ansible.builtin.lineinfile"],
        arguments: &[arguments::<edit::Line>(), arguments::<edit::Edited>(), arguments::<Attributes>()],
        foresight: Exact,
        run: edit::lineinfile,
    },
    Module {
        names: &["ansible.builtin.blockinfile"],
        arguments: &[arguments::<edit::Block>(), arguments::<edit::Edited>(), arguments::<Attributes>()],
        foresight: Exact,
        run: edit::blockinfile,
    },
    Module {
        names: &["ansible.builtin.replace"],
        arguments: &[arguments::<edit::Replace>(), arguments::<edit::Edited>(), arguments::<Attributes>()],
        foresight: Exact,
        run: edit::replace,
    },
    Module {
        names: &["ansible.builtin.wait_for"],
        arguments: &[arguments::<wait::WaitFor>()],
        foresight: ReadOnly,
        run: wait::wait_for,
    },
    Module {
        names: &["ansible.builtin.wait_for_connection"],
        arguments: &[arguments::<reach::WaitForConnection>()],
        foresight: ReadOnly,
        run: reach::wait_for_connection,
    },
    Module {
        names: &["ansible.builtin.ping"],
        arguments: &[arguments::<reach::Ping>()],
        foresight: ReadOnly,
        run: reach::ping,
    },
    Module {
        names: &["ansible.builtin.setup", "ansible.builtin.gather_facts"],
        arguments: &[arguments::<facts::Setup>()],
        foresight: ReadOnly,
        run: facts::setup,
    },
    Module {
        names: &["ansible.builtin.script"],
        arguments: &[arguments::<transfer::Script>()],
        foresight: Foresight::None,
        run: transfer::script,
    },
    Module {
        names: &["ansible.builtin.fetch"],
        arguments: &[arguments::<transfer::Fetch>()],
        foresight: Exact,
        run: transfer::fetch,
    },
    Module {
        names: &["ansible.builtin.find"],
        arguments: &[arguments::<find::Find>()],
        foresight: ReadOnly,
        run: find::find,
    },
    Module {
        names: &["ansible.builtin.systemd", "ansible.builtin.systemd_service"],
        arguments: &[arguments::<service::Systemd>()],
        foresight: Exact,
        run: service::systemd,
    },
    Module {
        names: &["ansible.builtin.service"],
        arguments: &[arguments::<service::Service>(), arguments::<service::Systemd>()],
        foresight: Exact,
        run: service::service,
    },
    Module {
        names: &["ansible.posix.sysctl", "sysctl"],
        arguments: &[arguments::<sysctl::Sysctl>()],
        foresight: Exact,
        run: sysctl::sysctl,
    },
];
