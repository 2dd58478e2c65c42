//! Hosts with a real sshd and real sudo, each in namespaces of its own, and networks between them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use super::folder::Folder;
use super::paths::project;
use super::process::{Server, free_port, program, search_path, wait_until};
use super::ran::Ran;

pub const PASSWORD: &str = "login-test-only";

#[track_caller]
pub fn sh(script: &str) -> String {
    assert!(nix::unistd::geteuid().is_root(), "the host tests make namespaces and need root: run scripts/test");
    Ran::of(Command::new("/bin/sh").args(["-ec", script]).env("PATH", search_path())).succeeds().stdout
}

/// A network namespace. It has the address `<subnet>.2` on `mgmt`, and this machine has `<subnet>.1`.
pub struct Namespace {
    pub name: String,
    pub subnet: String,
}

impl Namespace {
    pub fn new() -> Self {
        let namespace = Self::apart("n");
        let Self { name, subnet } = &namespace;
        sh(&format!(
            "ip link add {name} type veth peer name mgmt netns {name}
             ip address add {subnet}.1/24 dev {name}
             ip link set {name} up
             ip -n {name} address add {subnet}.2/24 dev mgmt
             ip -n {name} link set mgmt up"
        ));
        namespace
    }

    /// Without a link to this machine, and under a name that no other has. `letter` tells its part in the test.
    pub fn apart(letter: &str) -> Self {
        Self::named(|number| format!("rw{}{letter}{number}", std::process::id()))
    }

    /// Without a link to this machine.
    pub fn named(name: impl FnOnce(u32) -> String) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let subnet = format!("198.18.{}", (std::process::id() * 31 + number) % 256);
        let namespace = Self { name: name(number), subnet };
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
            "dnsmasq --no-daemon --conf-file=/dev/null --port=0 --interface={name} --except-interface=lo \
             --bind-interfaces --dhcp-range={subnet}.2,{subnet}.2,1h --leasefile-ro --no-ping"
        );
        Server::start(&command.split_whitespace().collect::<Vec<_>>(), log)
    }

    /// Joins two namespaces. Each end is an interface's name and its address.
    pub fn link(&self, (own, own_address): (&str, &str), other: &Self, (theirs, their_address): (&str, &str)) {
        self.sh(&format!(
            "ip link add {own} type veth peer name {theirs} netns {}
             ip link set {own} up
             ip address add {own_address} dev {own}",
            other.name
        ));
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
    servers: Vec<Server>,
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
        let folder = Folder::new();
        std::fs::set_permissions(folder.path(""), std::fs::Permissions::from_mode(0o755)).unwrap();
        let port = setup.port.unwrap_or_else(free_port);
        let address = setup.namespace.map_or("127.0.0.1".into(), |namespace| format!("{}.2", namespace.subnet));
        let mut host = Self { servers: Vec::new(), folder, address, port };
        host.write_sshd_config(&setup);
        host.copy_stand_ins();
        host.exchange_keys(client);
        if setup.with_frr {
            host.folder.write("with-frr", "");
        }
        if setup.with_systemd {
            host.folder.write("with-systemd", "");
        }
        if setup.with_network_manager {
            host.folder.write("with-network-manager", "");
            host.install("nmstatectl", Path::new(&program("nmstatectl")));
            host.servers.push(setup.namespace.unwrap().serve_dhcp(&host.folder.path("dhcp.log")));
        }
        host.boot(setup.namespace);
        host
    }

    /// The host's folder, with a slash at the end.
    fn dir(&self) -> String {
        self.folder.path("").display().to_string()
    }

    fn write_sshd_config(&self, setup: &Setup<'_>) {
        let dir = self.dir();
        let listening = if setup.namespace.is_some() { "" } else { "ListenAddress 127.0.0.1" };
        // The DOTNET settings leave out work that only a PowerShell that runs for long gains from.
        let configuration = format!(
            "Port {port}
             {listening}
             {more}
             HostKey {dir}ed25519
             HostKey {dir}ecdsa
             AuthorizedKeysFile {dir}authorized_keys
             StrictModes no
             PermitRootLogin yes
             PidFile none
             MaxStartups 100
             SetEnv PATH={dir}bin:/usr/sbin:/usr/bin:/sbin:/bin PSModulePath={dir}modules \
                 POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off \
                 DOTNET_TC_CallCounting=0 DOTNET_TieredPGO=0 DOTNET_EnableDiagnostics=0\n",
            port = self.port,
            more = setup.sshd_config,
        );
        self.folder.write("sshd_config", configuration);
    }

    fn copy_stand_ins(&self) {
        sh(&format!(
            r#"cd {dir}
               cp -r '{stand_ins}'/* .
               chmod -R a+rX .
               printf '#!/bin/sh\nexec {pwsh} "$@"\n' > bin/powershell
               chmod a+rx bin/powershell"#,
            dir = self.dir(),
            stand_ins = project("tests/stand-ins/host").display(),
            pwsh = program("pwsh"),
        ));
    }

    fn exchange_keys(&self, client: &Folder) {
        sh(&format!(
            r#"cd {dir}
               for kind in ed25519 ecdsa; do ssh-keygen -q -t $kind -N '' -f $kind; done
               mkdir -p {home}.ssh
               [ -e {home}id ] || ssh-keygen -q -t ed25519 -N '' -f {home}id
               cat {home}*.pub > authorized_keys
               chmod a+r authorized_keys
               echo "[{address}]:{port} $(cat ed25519.pub)" >> {home}.ssh/known_hosts"#,
            dir = self.dir(),
            home = client.path("").display(),
            address = self.address,
            port = self.port,
        ));
    }

    fn boot(&mut self, namespace: Option<&Namespace>) {
        let dir = self.dir();
        let start = format!("{dir}start");
        let mut words = namespace.map_or(Vec::new(), |namespace| vec!["ip", "netns", "exec", &namespace.name]);
        words.extend(["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", &start, &dir]);
        self.servers.push(Server::start(&words, &self.folder.path("log")));
        let log = || self.folder.read("log");
        wait_until("sshd", || ["Server listening", "did not start"].iter().any(|words| log().contains(words)));
        assert!(log().contains("Server listening"), "{}", log());
    }

    /// Makes `target` the program that the host finds under this name.
    pub fn install(&self, name: &str, target: &Path) {
        std::os::unix::fs::symlink(target, self.folder.path(&format!("bin/{name}"))).unwrap();
    }

    /// The host's variables for a line of an INI inventory.
    pub fn variables(&self, user: &str) -> String {
        format!("ansible_host={} ansible_port={} ansible_user={user}", self.address, self.port)
    }

    pub fn logins(&self) -> usize {
        self.folder.read("log").matches("Accepted ").count()
    }
}
