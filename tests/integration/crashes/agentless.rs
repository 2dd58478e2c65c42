//! `external_access` on a Linux network node, with real iptables and a stand-in for FRR.

use std::process::Command;

use serde_json::{Value, json};

use super::harness::{Harness, Step, Subject};
use super::writes::Writes;
use crate::support::Folder;
use crate::support::cases::objects_of;
use crate::support::host::{Host, Namespace};
use crate::support::network_node::{use_network_node, write_state_file};
use crate::support::site::{Parts, Site};

struct NetworkNode {
    host: Host,
    client: Folder,
    /// It has the cluster's name.
    router: Namespace,
}

impl NetworkNode {
    fn start() -> Self {
        // First, as a host sees only the namespaces that there are when it starts.
        let router = Namespace::apart("r");
        let client = Folder::new();
        let host = Host::start(&client);
        host.install("vtysh", &host.folder.path("light-vtysh"));
        host.folder.write("run/routes", "ip route 203.0.113.10/32 10.254.0.6\n");
        write_state_file(&host, &router.name);
        Self { host, client, router }
    }
}

impl Subject for NetworkNode {
    const SHARES_A_HOST: bool = true;

    fn new_site(&self) -> Site {
        let mut site = Site::described(Parts::Simulated, |site, cluster| {
            *site = serde_json::from_str(&site.to_string().replace(cluster, &self.router.name)).unwrap();
        });
        site.cluster = self.router.name.clone();
        // `without_residue` finds the VIP annotations among those of an order that has a tenant.
        let annotations = json!({"osac.openshift.io/tenant": "acme"});
        site.hub.patch(&site.resource_path("cluster"), json!({"metadata": {"annotations": annotations}}));
        site.folder.write(".ssh/known_hosts", self.client.read(".ssh/known_hosts"));
        use_network_node(&mut site, &self.host, &self.client.path("id"));
        site
    }

    fn job(&self, site: &Site, step: Step) -> Command {
        let step = if step == Step::Make { "external_access" } else { "-external_access" };
        site.step("run", step, &["-e", "@network-node.json"])
    }

    fn state(&self, site: &Site) -> Vec<String> {
        let rules = self.router.sh("iptables -w -t nat -S PREROUTING");
        let routes = self.host.folder.read("run/routes");
        let claims: Value = serde_json::from_str(&self.host.folder.read("state.json")).unwrap();
        let mut lines = objects_of(site);
        lines.extend(rules.lines().chain(routes.lines()).map(str::to_owned));
        lines.push(claims.to_string());
        lines
    }
}

#[test]
fn it_survives_a_crash_or_a_lost_connection_at_each_command_on_the_node() {
    let node = NetworkNode::start();
    let harness = Harness::new(&node, Writes::commands_on(&node.host));
    // The state file, three DNAT rules and two routes.
    assert_eq!(harness.writes_to_make, 6);
    assert_eq!(harness.writes_to_remove, 6);
    harness.survives_every_trial();
}

#[test]
fn it_survives_a_crash_or_a_lost_reply_at_each_request() {
    let node = NetworkNode::start();
    Harness::new(&node, Writes::Requests).survives_every_trial();
}
