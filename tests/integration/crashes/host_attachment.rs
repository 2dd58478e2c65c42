//! `attach` and `detach` of a host: its port in Netris, and its own network, with real nmstate.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use super::harness::{Harness, Step, Subject};
use super::writes::Writes;
use crate::support::attachment::{
    ATTACHED_NETWORK, CabledHost, PARKING, System, TENANT, attachment_job, leases, members, site_with_servers,
    whole_attachment,
};
use crate::support::host::sh;
use crate::support::process::{eventually, wait_until};
use crate::support::site::{Parts, Site};
use crate::support::{Folder, Ran};

fn role_of(step: Step) -> &'static str {
    if step == Step::Make { "attach" } else { "detach" }
}

fn ports_and_leases(site: &Site) -> Vec<String> {
    let mut lines = Vec::from([PARKING, TENANT].map(|vnet| format!("V-Net {vnet} {:?}", members(site, vnet))));
    lines.extend(site.shown("vnet", "/name /gateways/0/prefix"));
    lines.extend(leases(site).iter().map(Value::to_string));
    lines
}

/// An attachment without an address, which leaves the host alone.
struct Port;

impl Subject for Port {
    fn new_site(&self) -> Site {
        site_with_servers(Parts::Simulated)
    }

    fn job(&self, site: &Site, step: Step) -> Command {
        let attachment = json!({
            "host_name": "s0",
            "logical_interface_name": "data",
            "vnet_name": "tenant",
            "parking_vnet_name": "parking",
        });
        attachment_job(site, "run", role_of(step), &attachment, &[])
    }

    fn state(&self, site: &Site) -> Vec<String> {
        ports_and_leases(site)
    }
}

struct PortAndHost {
    server: CabledHost,
    client: Folder,
}

impl PortAndHost {
    /// Does at once what NetworkManager would do after two minutes, and makes the change's record look that old.
    fn let_the_undo_run_out(&self) {
        let changes = format!("{}/rackwright-*/", self.server.host.folder.path("run").display());
        let unfinished = format!("for change in {changes}; do [ -e $change/status ] || echo $change; done");
        wait_until("nmstatectl to finish", || sh(&unfinished).is_empty());
        let earlier_network = if self.server.network() == ATTACHED_NETWORK { "" } else { ATTACHED_NETWORK };
        let playbook = self.client.playbook_on("all", "- {command: nmstatectl rollback, become: true}");
        self.client.rackwright(&["run", playbook, "-i", &self.server.inventory]).succeeds();
        wait_until("the rollback", || self.server.network().trim() == earlier_network.trim());
        sh(&format!("touch -d '1 hour ago' {changes}"));
    }
}

impl Subject for PortAndHost {
    const SHARES_A_HOST: bool = true;

    fn new_site(&self) -> Site {
        let site = site_with_servers(Parts::Simulated);
        site.folder.write(".ssh/known_hosts", self.client.read(".ssh/known_hosts"));
        site
    }

    fn job(&self, site: &Site, step: Step) -> Command {
        attachment_job(site, "run", role_of(step), &whole_attachment(), &["-i", &self.server.inventory])
    }

    /// A job has to wait for the undo that a killed one left armed. Once it says that it does, the wait is cut short.
    fn run_to_its_end(&self, site: &Site, step: Step) -> Ran {
        let log = File::create(site.folder.path("job.log")).unwrap();
        let mut job = self.job(site, step).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let output = || site.folder.read("job.log");
        let is_waiting = || output().contains("is still armed");
        wait_until("the job to end or to wait", || is_waiting() || job.try_wait().unwrap().is_some());
        if is_waiting() {
            self.let_the_undo_run_out();
        }
        let status = eventually("the job's end", || job.try_wait().unwrap());
        Ran { code: status.code().unwrap_or(-1), stdout: output(), output: output() }
    }

    fn state(&self, site: &Site) -> Vec<String> {
        let mut lines = ports_and_leases(site);
        lines.push(self.server.network().trim().to_owned());
        lines
    }
}

#[test]
fn a_port_survives_a_crash_or_a_lost_reply_at_each_request() {
    Harness::new(&Port, Writes::Requests).survives_every_trial();
}

#[test]
fn a_hosts_network_survives_a_crash_at_each_command() {
    let client = Folder::new();
    let subject = PortAndHost { server: CabledHost::start(&client, System::Linux), client };
    let harness = Harness::new(&subject, Writes::commands_on(&subject.server.host));
    // The change, and its commit.
    assert_eq!(harness.writes_to_make, 2);
    assert_eq!(harness.writes_to_remove, 2);
    for trial in harness.trials() {
        harness.survives(trial);
    }
}
