//! Users' and hosts' certificates, against a real sshd.

use crate::support::host::{Host, Setup, sh};
use crate::support::process::{Server, wait_until};
use crate::support::{Folder, Ran};

fn within(folder: &Folder, script: &str) {
    sh(&format!("cd {}; {script}", folder.path("").display()));
}

/// An authority `ca`, and a `key` that no host knows.
fn keys() -> Folder {
    let keys = Folder::new();
    within(&keys, "for name in ca key; do ssh-keygen -q -t ecdsa -N '' -f $name; done");
    keys
}

fn ping(client: &Folder, host: &Host, more: &[&str]) -> Ran {
    let inventory = client.write("hosts", format!("h {}", host.variables("core")));
    client.rackwright(&[&["adhoc", "h", "-m", "ping", "-i", &inventory], more].concat())
}

#[test]
fn a_users_certificate_comes_from_beside_its_key_an_option_or_the_agent() {
    let mut client = Folder::new();
    let keys = keys();
    let sshd_config = &format!("TrustedUserCAKeys {}", keys.path("ca.pub").display());
    let host = Host::start_with(&client, Setup { sshd_config, ..Setup::default() });
    let key = keys.path("key").display().to_string();
    ping(&client, &host, &["--private-key", &key]).exits(4).says("Permission denied");
    within(&keys, "ssh-keygen -q -s ca -I test -n core -V -2d:-1d key.pub");
    ping(&client, &host, &["--private-key", &key]).exits(4).says("key-cert.pub: it has expired");
    within(&keys, "ssh-keygen -q -s ca -I test -n core key.pub");
    ping(&client, &host, &["--private-key", &key]).succeeds();

    let socket = client.path("agent").display().to_string();
    let _agent = Server::start(&["ssh-agent", "-D", "-a", &socket], &client.path("agent.log"));
    wait_until("the agent", || client.path("agent").exists());
    client.set("SSH_AUTH_SOCK", &socket);
    within(&keys, &format!("SSH_AUTH_SOCK={socket} ssh-add -q -k key"));
    ping(&client, &host, &[]).exits(4);
    ping(&client, &host, &["--ssh-common-args", &format!("-o CertificateFile={key}-cert.pub")]).succeeds();
    within(&keys, &format!("SSH_AUTH_SOCK={socket} ssh-add -q key"));
    ping(&client, &host, &[]).succeeds();
}

#[test]
fn a_hosts_certificate_counts_only_from_its_authority_in_time_and_for_its_name() {
    let client = Folder::new();
    let keys = keys();
    within(&keys, "ssh-keygen -q -s ca -h -I test -n 127.0.0.1 key.pub");
    let sshd_config = &format!("HostKey {0}\nHostCertificate {0}-cert.pub", keys.path("key").display());
    let host = Host::start_with(&client, Setup { sshd_config, ..Setup::default() });
    let with = |known_hosts: &str| {
        client.write(".ssh/known_hosts", known_hosts);
        ping(&client, &host, &["--private-key", "id"])
    };
    let authority = format!("@cert-authority 127.0.0.* {}", keys.read("ca.pub"));
    with(&authority).succeeds();
    with(&format!("{authority}@revoked * {}", keys.read("ca.pub"))).exits(4).says("revoked");
    with(&authority.replace("127.0.0.*", "10.*")).exits(4).says("is not known");
    with(&format!("@cert-authority * {}", client.read("id.pub"))).exits(4).says("no @cert-authority for this host");

    // sshd reads the certificate anew for each connection.
    within(&keys, "ssh-keygen -q -s ca -h -I test -n elsewhere key.pub");
    with(&authority).exits(4).says("it is for other hosts");
    within(&keys, "ssh-keygen -q -s ca -h -I test -n 127.0.0.1 -V -2d:-1d key.pub");
    with(&authority).exits(4).says("it has expired");
    with(&format!("{authority}127.0.0.1 {}", keys.read("key.pub"))).succeeds();
}
