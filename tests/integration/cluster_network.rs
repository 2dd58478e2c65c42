//! The network that a cluster's hosts are in: its gateway, its ingress VIP, and the hosts' addresses.

use serde_json::{Value, json};

use crate::support::site::{Parts, Site};

fn site_with(vnets: Value) -> Site {
    Site::empty(Parts::Simulated, "netris", |site, _| site["netris"]["cluster_templates"][0]["vnets"] = vnets)
}

fn data_vnet(gateway: impl Into<Value>) -> Value {
    json!({"postfix": "data", "type": "l2vpn", "serverNics": ["eth1"], "ipv4Gateway": gateway.into()})
}

fn of_agents(site: &Site, plural: &str) -> String {
    format!("/apis/agent-install.openshift.io/v1beta1/namespaces/{}/{plural}", site.registry)
}

fn host_addresses(site: &Site) -> Vec<String> {
    let configs = site.hub.list(&of_agents(site, "nmstateconfigs"));
    let address = |config: &Value| site.plain(&config["spec"]["config"]["interfaces"][1]["ipv4"]["address"][0]["ip"]);
    configs.iter().map(address).collect()
}

fn ask_for_nodes(site: &Site, count: u8) {
    let requests = json!([{"resourceClass": "fc430", "numberOfNodes": count}]);
    site.hub.patch(&site.resource_path("cluster"), json!({"spec": {"nodeRequests": requests}}));
}

#[test]
fn the_hosts_and_the_vip_lie_in_the_network_wherever_its_gateway_is() {
    let allocation =
        json!({"assignType": "auto", "allocation": "10.60.0.0/16", "childSubnetPrefixLength": 24, "hostnum": 1});
    let cases = [
        (json!("10.40.0.254/24"), ["10.40.0.1", "10.40.0.2"], "10.40.0.28"),
        (json!("10.40.0.253/24"), ["10.40.0.254", "10.40.0.1"], "10.40.0.28"),
        (json!("10.40.0.27/24"), ["10.40.0.29", "10.40.0.30"], "10.40.0.28"),
        (json!("10.40.0.14/29"), ["10.40.0.9", "10.40.0.10"], "10.40.0.13"),
        (allocation, ["10.60.1.2", "10.60.1.3"], "10.60.1.28"),
    ];
    for (gateway, hosts, vip) in cases {
        let site = site_with(json!([data_vnet(gateway)]));
        site.run_all(&["cluster"]);
        assert_eq!(host_addresses(&site), hosts);
        assert_eq!(site.vips()[1], vip);
        site.run("cluster", &[]).succeeds().says("changed=0");
    }
}

#[test]
fn of_several_vnets_the_one_with_the_hosts_interface_is_taken_and_never_the_first() {
    let storage = json!({"postfix": "storage", "type": "l2vpn", "serverNics": ["eth2"], "ipv4Gateway": "10.9.0.1/24"});
    let site = site_with(json!([storage, data_vnet("10.40.0.1/24")]));
    site.refuses("cluster", &["-e", "netris_template_ipv4_gateway=10.5.0.1/24"], "has no gateway 10.5.0.1/24");
    site.refuses("cluster", &["-e", "netris_template_ipv4_gateway=10.9.0.1/24"], "has no gateway 10.9.0.1/24");
    site.run_all(&["cluster"]);
    assert_eq!(host_addresses(&site), ["10.40.0.2", "10.40.0.3"]);
    site.run("external_access", &["-e", r#"{"netris_resource_class_map": {}}"#]).succeeds().says("changed=0");

    let mut unrelated = data_vnet("10.40.0.1/24");
    unrelated["serverNics"] = json!(["eth3"]);
    site_with(json!([storage, unrelated])).refuses("cluster", &[], "cannot be told");
}

#[test]
fn a_vip_or_a_network_that_cannot_work_is_refused_before_any_write() {
    let refusals = [
        ("10.40.0.1/24", "netris_metallb_ingress_ip=192.168.101.28", "is outside the hosts' network 10.40.0.0/24"),
        ("10.40.0.1/24", "netris_metallb_ingress_ip=10.40.0.255", "is outside the hosts' network"),
        ("10.40.0.1/24", "netris_metallb_ingress_ip=10.40.0.1", "is the hosts' gateway"),
        ("10.132.4.1/24", "a=b", "the podCIDR 10.132.0.0/14 overlaps"),
        ("172.31.9.1/24", "a=b", "the serviceCIDR 172.31.0.0/16 overlaps"),
        ("10.40.0.1/30", "a=b", "no address is left in 10.40.0.0/30"),
        ("10.40.0.1/24", "netris_mgmt_vpc_id=99", "0 VPCs with the id 99"),
        ("10.40.0.1/24", "hosted_cluster_default_infraenv=none", "does not exist"),
        ("10.40.0.1/24", "hosted_cluster_base_domain=not_a.domain", "cannot be a base domain"),
        ("10.40.0.1/24", "nmstate_config_apply_live=true", "has no address on mgmt"),
    ];
    for (gateway, setting, words) in refusals {
        site_with(json!([data_vnet(gateway)])).refuses("cluster", &["-e", setting], words);
    }
    let site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["netris"]["subnets"][0]["prefix"] = json!("203.0.113.0/30")
    });
    site.refuses("cluster", &[], "no public address is free");
    let site =
        Site::empty(Parts::Simulated, "nico", |site, _| site["nico"]["ip_block"]["prefix"] = json!("10.132.0.0/16"));
    site.refuses("cluster", &[], "the podCIDR 10.132.0.0/14 overlaps");
}

#[test]
fn the_discovery_image_gets_the_network_of_a_host_that_is_added() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let in_image = || site.plain(&site.state()["discovery_images"]["infraenv"]);
    site.run_all(&["cluster"]);
    assert_eq!(in_image(), "[N-agent-1,N-agent-2]");
    ask_for_nodes(&site, 3);
    site.run_all(&["cluster"]);
    assert_eq!(in_image(), "[N-agent-1,N-agent-2,N-agent-3]");
}

#[test]
fn an_approved_agent_that_the_operator_has_labelled_first_still_gets_its_address_before_its_approval() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let agent = format!("{}/agent-3", of_agents(&site, "agents"));
    let labels = json!({"osac.openshift.io/clusterorder": site.cluster});
    site.hub.patch(&agent, json!({"metadata": {"labels": labels}, "spec": {"approved": true}}));

    let writes = site.writes_during(|| site.run_all(&["cluster_infra"]));
    let of_host = writes.iter().filter(|write| write.contains("/agents/agent-3") || write.contains("/nmstateconfigs"));
    let mut methods: Vec<_> =
        of_host.filter(|write| !write.contains("dryRun")).filter_map(|write| write.split(' ').nth(1)).collect();
    methods.dedup();
    assert_eq!(methods, ["PATCH", "POST", "PATCH"], "{writes:#?}");
    assert_eq!(site.hub.get(&agent)["spec"]["approved"], true);
    site.run("cluster_infra", &[]).succeeds().says("changed=0");
}

#[test]
fn a_removal_does_without_the_label_that_the_operator_has_taken_off() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["cluster_infra"]);
    let agent = |name: &str| format!("{}/{name}", of_agents(&site, "agents"));
    let bind = |name: &str, control_plane: &str| {
        let labels = json!({
            "osac.openshift.io/clusterorder": null, "agentMachineRef": "machine",
            "agent-install.openshift.io/clusterdeployment-namespace": control_plane,
        });
        site.hub.patch(&agent(name), json!({"metadata": {"labels": labels}}));
    };
    bind("agent-1", "");
    bind("agent-2", "osac-c0x-c0x");
    site.refuses("-cluster_infra", &["-e", "cluster_infra_timeout=0"], "HyperShift to let go");
    bind("agent-2", "");
    site.run_all(&["-cluster_infra"]);
    for name in ["agent-1", "agent-2"] {
        assert_eq!(site.hub.get(&agent(name))["metadata"]["labels"]["agentMachineRef"], Value::Null);
    }
    assert!(host_addresses(&site).is_empty());
    assert!(site.names_in("netris", "server-cluster").is_empty());
}

#[test]
fn the_vip_is_never_a_hosts_address_and_stays_where_it_is() {
    let site = site_with(json!([data_vnet("10.40.0.26/24")]));
    site.run("cluster", &["-e", "netris_metallb_ingress_ip="]).succeeds();
    assert_eq!(host_addresses(&site), ["10.40.0.27", "10.40.0.28"]);
    site.refuses(
        "external_access",
        &["-e", "netris_metallb_ingress_ip=10.40.0.28"],
        "is the address of one of the hosts",
    );
    site.run_all(&["external_access"]);
    assert_eq!(site.vips()[1], "10.40.0.254");
    site.run("cluster", &["-e", "netris_metallb_ingress_ip=10.40.0.99"]).succeeds();
    site.run("cluster", &[]).succeeds().says("changed=0");
}

#[test]
fn a_config_that_another_cluster_left_for_the_same_host_is_warned_of() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.hub.put(&json!({
        "apiVersion": "agent-install.openshift.io/v1beta1",
        "kind": "NMStateConfig",
        "metadata": {"namespace": site.registry, "name": "left"},
        "spec": {"interfaces": [{"macAddress": "02:00:00:00:01:01"}]},
    }));
    site.run("cluster_infra", &[]).succeeds().says("registry0/left is for one of this cluster's hosts too");
}
