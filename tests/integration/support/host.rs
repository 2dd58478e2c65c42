//! Hosts with a real sshd and real sudo, each in namespaces of its own, and networks between them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use super::process::{Server, eventually, free_port, program};
use super::{Folder, Ran, project};

pub const PASSWORD: &str = "login-test-only";

#[track_caller]
pub fn sh(script: &str) -> String {
    assert!(nix::unistd::geteuid().is_root(), "the host tests make namespaces and need root: run scripts/test");
    Ran::of(Command::new("sh").args(["-ec", script]).env("PATH", super::process::search_path())).succeeds().stdout
}

/// A network namespace. It has the address `<subnet>.2` on `mgmt`, and this machine has `<subnet>.1`.
pub struct Namespace {
    pub name: String,
    pub subnet: String,
}

impl Namespace {
    pub fn new() -> Self {
        let namespace = Self::named(|number| format!("rw{}n{number}", std::process::id()));
        let Self { name, subnet } = &namespace;
        sh(&format!(
            "ip link add {name} type veth peer name mgmt netns {name}; ip address add {subnet}.1/24 dev {name}; ip link set {name} up
             ip -n {name} address add {subnet}.2/24 dev mgmt; ip -n {name} link set mgmt up"
        ));
        namespace
    }

    /// Without a link to this machine.
    pub fn named(name: impl FnOnce(u32) -> String) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let namespace =
            Self { name: name(number), subnet: format!("198.18.{}", (std::process::id() * 31 + number) % 256) };
        sh(&format!("ip netns add {0}; ip -n {0} link set lo up", namespace.name));
        namespace
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        sh(&format!("ip netns exec {} sh -ec {}", self.name, shlex::try_quote(script).unwrap()))
    }

    /// On this machine's end of `mgmt`, for the namespace's one address.
    fn serve_dhcp(&self, log: &Path) -> Server {
        let Self { name, subnet } = self;
        let command = format!(
            "dnsmasq --no-daemon --conf-file=/dev/null --port=0 --interface={name} --except-interface=lo --bind-interfaces \
             --dhcp-range={subnet}.2,{subnet}.2,1h --leasefile-ro --no-ping"
        );
        Server::start(&command.split_whitespace().collect::<Vec<_>>(), log)
    }

    /// Joins two namespaces. Each end is an interface's name and its address.
    pub fn link(&self, (own, own_address): (&str, &str), other: &Self, (theirs, their_address): (&str, &str)) {
        self.sh(&format!("ip link add {own} type veth peer name {theirs} netns {}; ip link set {own} up; ip address add {own_address} dev {own}", other.name));
        other.sh(&format!(
            "ip link set {theirs} up; [ -z '{their_address}' ] || ip address add '{their_address}' dev {theirs}"
        ));
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        Command::new(program("ip")).args(["netns", "delete", &self.name]).status().ok();
    }
}

/// Has the users `core`, who may sudo freely, and `guarded`, who needs the password; and two Windows users, whose
/// shells are PowerShell (`Administrator`) and cmd (`capi`). All take the client's key `id`, and the password.
pub struct Host {
    _servers: Vec<Server>,
    pub folder: Folder,
    pub address: String,
    pub port: u16,
}

#[derive(Default)]
pub struct Setup<'a> {
    pub namespace: Option<&'a Namespace>,
    pub with_frr: bool,
    /// With the real nmstatectl. It needs a namespace, and `mgmt` then gets its address by DHCP.
    pub with_network_manager: bool,
    pub with_systemd: bool,
    /// Default: a free one.
    pub port: Option<u16>,
    pub sshd_config: &'a str,
}

impl Host {
    pub fn start(client: &Folder) -> Self {
        Self::start_with(client, Setup::default())
    }

    /// Also makes the client's key if there is none, and adds the host to the client's `known_hosts`.
    pub fn start_with(client: &Folder, setup: Setup<'_>) -> Self {
        let (folder, port) = (Folder::new(), setup.port.unwrap_or_else(free_port));
        let (dir, home) = (folder.path("").display().to_string(), client.path("").display().to_string());
        std::fs::set_permissions(&dir, std::fs::Permissions::from_mode(0o755)).unwrap();
        let address = setup.namespace.map_or("127.0.0.1".into(), |namespace| format!("{}.2", namespace.subnet));
        let listening = if setup.namespace.is_some() { "" } else { "ListenAddress 127.0.0.1" };
        folder.write("sshd_config", format!(
            "Port {port}\n{listening}\n{}\nHostKey {dir}ed25519\nHostKey {dir}ecdsa\nAuthorizedKeysFile {dir}authorized_keys\nStrictModes no\n\
             PermitRootLogin yes\nPidFile none\nMaxStartups 100\nSetEnv PATH={dir}bin:/usr/sbin:/usr/bin:/sbin:/bin PSModulePath={dir}modules \
             POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off\n", setup.sshd_config
        ));
        sh(&format!(
            "cd {dir}; cp -r '{}'/* .; chmod -R a+rX .; printf '#!/bin/sh\\nexec {} \"$@\"\\n' > bin/powershell; chmod a+rx bin/powershell
             for kind in ed25519 ecdsa; do ssh-keygen -q -t $kind -N '' -f $kind; done
             mkdir -p {home}.ssh; [ -e {home}id ] || ssh-keygen -q -t ed25519 -N '' -f {home}id
             cat {home}*.pub > authorized_keys; chmod a+r authorized_keys; echo \"[{address}]:{port} $(cat ed25519.pub)\" >> {home}.ssh/known_hosts",
            project("tests/stand-ins/host").display(), program("pwsh")
        ));
        let extras =
            [("frr", setup.with_frr), ("network-manager", setup.with_network_manager), ("systemd", setup.with_systemd)];
        for (extra, _) in extras.iter().filter(|(_, is_wanted)| *is_wanted) {
            folder.write(&format!("with-{extra}"), "");
        }
        let mut servers = Vec::new();
        if setup.with_network_manager {
            std::os::unix::fs::symlink(program("nmstatectl"), folder.path("bin/nmstatectl")).unwrap();
            servers.push(setup.namespace.unwrap().serve_dhcp(&folder.path("dhcp.log")));
        }
        let start = format!("{dir}start");
        let entering = setup.namespace.map_or(Vec::new(), |namespace| vec!["ip", "netns", "exec", &namespace.name]);
        let server = Server::start(
            &[&entering[..], &["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", &start, &dir]]
                .concat(),
            &folder.path("log"),
        );
        let log = eventually("sshd", || {
            Some(folder.read("log")).filter(|log| log.contains("Server listening") || log.contains("did not start"))
        });
        assert!(log.contains("Server listening"), "{log}");
        servers.push(server);
        Self { _servers: servers, folder, address, port }
    }

    /// The host's variables for a line of an INI inventory.
    pub fn variables(&self, user: &str) -> String {
        format!("ansible_host={} ansible_port={} ansible_user={user}", self.address, self.port)
    }

    pub fn logins(&self) -> usize {
        self.folder.read("log").matches("Accepted ").count()
    }
}
