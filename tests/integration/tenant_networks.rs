//! VirtualNetworks, Subnets, SecurityGroups and NATGateways, on Netris.

use serde_json::{Value, json};

use crate::support::site::{Parts, Site, on_both_sites};

on_both_sites!(a_network_lives_on_netris);

fn a_network_lives_on_netris(parts: Parts) {
    let site = Site::empty(parts, "netris", |_, _| {});
    let acls = || site.shown("acl", "/name /src_prefix /dst_prefix /dst_length /dst_port_from /established /vpc/name");
    site.refuses("subnet", &[], "Create the VirtualNetwork first");
    site.run_all(&["virtual_network"]);
    site.refuses("security_group", &[], "Create the Subnet first");
    site.run_all(&["subnet", "security_group", "external_ip_pool", "external_ip", "nat_gateway"]);
    assert_eq!(site.shown("vnet", "/name /vpc/name /gateways/0/prefix"), ["[A-web,A-net,10.7.1.1/24]"]);
    assert_eq!(
        site.shown("nat", "/name /vpc/name /sourceAddress /snatToIP"),
        ["[A-out-snat,A-net,10.7.0.0/16,192.0.2.1]"]
    );
    assert_eq!(
        acls(),
        [
            "[A-rules-ingress-0,0.0.0.0,10.7.1.0,24,443,1,A-net]",
            "[A-rules-egress-0,10.7.1.0,198.51.100.0,24,53,0,A-net]"
        ]
    );
    site.refuses("-virtual_network", &[], "still holds");
    site.refuses("-external_ip", &[], "is still attached");

    // A shorter list leaves no permit behind.
    let mut shorter = site.hub.get(&site.resource_path("security_group"));
    shorter["spec"]["egressRules"] = json!([]);
    shorter["spec"]["ingressRules"][0] =
        json!({"protocol": "tcp", "portFrom": 22, "portTo": 22, "sourceCidr": "0.0.0.0/0"});
    let resource = site.folder.write("group.json", shorter.to_string());
    site.folder.rackwright(&["run", "security_group", "--resource", &resource]).succeeds();
    assert_eq!(acls(), ["[A-rules-ingress-0,0.0.0.0,10.7.1.0,24,22,1,A-net]"]);

    site.run_all(&["-nat_gateway", "-security_group", "-subnet", "-virtual_network"]);
    let left =
        ["vpc", "allocation", "subnet", "vnet", "acl", "nat"].map(|kind| site.names_in("netris", kind).join(" "));
    assert_eq!(left, ["Default management", "A-pool", "public A-ip", "", "", ""]);
}

#[test]
fn another_owners_objects_of_the_same_name_are_left_alone() {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["netris"]["vpcs"].as_array_mut().unwrap().push(json!({"id": 9, "name": "shop0x-net", "tenant_id": 5}));
        site["netris"]["allocations"] = json!([{"name": "shop0x-pool", "prefix": "100.64.0.0/24"}]);
    });
    for step in ["virtual_network", "-virtual_network", "external_ip_pool", "-external_ip_pool"] {
        site.refuses(step, &[], "belongs to another owner");
    }
}

fn site_with_subnet(adjust: impl FnOnce(&mut Value)) -> Site {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| adjust(&mut site["netris"]));
    site.run_all(&["virtual_network", "subnet"]);
    site
}

#[test]
fn an_egress_rule_opens_no_ingress_and_a_permitting_site_is_warned_of() {
    for (policy, words) in [("permit", "restricts nothing"), ("deny", "a rule in each direction")] {
        let site = site_with_subnet(|netris| netris["acl_policy"] = json!(policy));
        let egress = json!([{"protocol": "all", "destinationCidr": "0.0.0.0/0"}, {"protocol": "icmp"}]);
        site.hub
            .patch(&site.resource_path("security_group"), json!({"spec": {"ingressRules": [], "egressRules": egress}}));
        site.run("security_group", &[]).succeeds().says(words);
        assert_eq!(
            site.shown("acl", "/protocol /src_prefix /reverse /established"),
            ["[all,10.7.1.0,no,0]", "[tcp,10.7.1.0,yes,1]", "[icmp,10.7.1.0,no,0]"]
        );
    }
}

#[test]
fn dhcp_leaves_out_the_range_that_metallb_hands_out() {
    let site = site_with_subnet(|_| {});
    let with_vips = |cidr: &str| {
        let annotations = json!({"osac.openshift.io/vip-cidr": cidr});
        site.hub.patch(&site.resource_path("subnet"), json!({"metadata": {"annotations": annotations}}));
    };
    let served = || site.shown("vnet", "/gateways/0/dhcp/start /gateways/0/dhcp/end");
    assert_eq!(served(), ["[10.7.1.2,10.7.1.254]"]);
    with_vips("10.7.1.240/28");
    site.run_all(&["subnet"]);
    assert_eq!(served(), ["[10.7.1.2,10.7.1.239]"]);
    with_vips("10.7.1.0/28");
    site.run_all(&["-subnet", "subnet"]);
    assert_eq!(served(), ["[10.7.1.16,10.7.1.254]"]);
    with_vips("10.8.0.0/28");
    site.refuses("subnet", &[], "is not inside the Subnet");
}

#[test]
fn a_subnet_is_done_only_when_its_vnet_is_provisioned() {
    let site = site_with_subnet(|netris| netris["behaviour"] = json!({"slow_vnet_reads": 8}));
    assert_eq!(site.shown("vnet", "/provisioning"), ["[false]"]);
    site.run_all(&["-subnet"]);
    site.run("subnet", &["-e", "netris_vnet_timeout=0"]).exits(2).says("it is Provisioning");
}
