//! Removing a cluster whose machines have booted, but whose Agents no job has enlisted.

use std::process::Stdio;

use serde_json::{Value, json};

use super::site::site_with;
use crate::support::process::{kill, wait_until};
use crate::support::site::Site;

/// Its clock stands still, so that a test decides when an instance is gone.
fn half_made_site() -> Site {
    let site = site_with(|nico| nico["clock_speed"] = json!(0));
    site.run("cluster_infra", &["-e", "cluster_infra_timeout=0.2"]).exits(2).says("is Pending");
    let_nico_report(&site);
    assert_eq!(agents_of_instances(&site).len(), 2);
    site
}

fn let_nico_report(site: &Site) {
    site.lab("POST", "clock", json!({"seconds": 720}));
}

/// The lab names them by their instances' ids.
fn agents_of_instances(site: &Site) -> Vec<Value> {
    let path = format!("/apis/agent-install.openshift.io/v1beta1/namespaces/{}/agents", site.registry);
    let mut agents = site.hub.list(&path);
    agents.retain(|agent| agent["metadata"]["name"].as_str().unwrap().len() == 36);
    agents
}

/// Runs the removal, with NICo's clock at a stand until `meanwhile` is done.
fn remove_cluster(site: &Site, meanwhile: impl FnOnce()) {
    std::thread::scope(|scope| {
        let job = scope.spawn(|| site.run_all(&["-cluster_infra"]));
        meanwhile();
        wait_until("the removal", || {
            let_nico_report(site);
            job.is_finished()
        });
    });
}

#[test]
fn an_agent_that_registers_while_its_machine_shuts_down_is_removed() {
    let site = half_made_site();
    let mut agent = agents_of_instances(&site).remove(0);
    agent["metadata"] = json!({"namespace": site.registry, "name": agent["metadata"]["name"]});
    remove_cluster(&site, || {
        wait_until("the Agents to be removed", || agents_of_instances(&site).is_empty());
        site.hub.put(&agent);
    });
    assert_eq!(agents_of_instances(&site), Vec::<Value>::new());
}

#[test]
fn the_agents_are_found_after_their_instances_are_gone() {
    let site = half_made_site();
    let start = || site.step("run", "-cluster_infra", &[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    kill(&mut site.hang_at("hub DELETE /apis/agent-install", start));
    let_nico_report(&site);
    assert_eq!(site.names_in("nico", "instance"), Vec::<String>::new());
    remove_cluster(&site, || {});
    assert_eq!(agents_of_instances(&site), Vec::<Value>::new());
}
