//! Everything needed to reach one host, with all options resolved.

use std::path::PathBuf;
use std::time::Duration;

use rackwright_core::value::secret::Secret;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Login {
    pub password: Option<Secret>,
    /// A private key's text, which is never written to a file.
    pub key: Option<Secret>,
    pub passphrase: Option<Secret>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub login: Login,
    pub key_files: Vec<PathBuf>,
    /// Each is offered with the key that it certifies.
    pub certificate_files: Vec<PathBuf>,
    pub agent: Option<PathBuf>,
    /// Of the agent's keys, only those of `key_files` are used.
    pub only_given_keys: bool,
    pub trust: Trust,
    pub route: Route,
    pub connect_timeout: Duration,
    pub keep_alive_interval: Option<Duration>,
    pub most_unanswered_keep_alives: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    Direct,
    Jump(Box<Target>),
    Command(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Trust {
    /// The host as `known_hosts` names it.
    pub name: String,
    /// Counts where `name` has no entry.
    pub name_without_port: Option<String>,
    pub checking: Checking,
    /// New keys go into the first.
    pub files: Vec<PathBuf>,
    pub pinned_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Checking {
    Strict,
    AcceptNew,
    Off,
}
