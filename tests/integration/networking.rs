//! The ExternalIP life cycle, and the sibling resources.

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::site::{Parts, Site, on_both_sites};

const NONE: [&str; 0] = [];

on_both_sites!(an_external_ip_lives_on_netris, an_external_ip_lives_on_metallb, a_network_lives_on_netris);

fn annotation(site: &Site, path: &str, key: &str) -> Value {
    site.hub.get(path)["metadata"]["annotations"][format!("osac.openshift.io/{key}")].clone()
}

fn an_external_ip_lives_on_netris(parts: Parts) {
    let site = Site::empty(parts, "netris", |_, _| {});
    let held = || {
        (
            annotation(&site, &site.resource_path("external_ip"), "allocated-address"),
            site.claims(),
            site.names_in("netris", "subnet"),
        )
    };
    site.refuses("external_ip", &[], "Create the ExternalIPPool first");
    site.run_all(&["external_ip_pool", "external_ip", "attach"]);
    let allocated = (
        json!("192.0.2.1"),
        vec!["192.0.2.1 externalip/A-ip/address".to_owned()],
        vec!["public".to_owned(), "A-ip".to_owned()],
    );
    assert_eq!(
        (held(), site.rules()),
        (allocated.clone(), vec!["A-dnat all 192.0.2.1:1-65535 10.7.1.9:0 vpc2".to_owned()])
    );
    site.refuses("-external_ip", &[], "is still attached");
    site.refuses("-external_ip_pool", &[], "still holds");
    site.run_all(&["detach"]);
    assert_eq!((held(), site.rules().len()), (allocated.clone(), 0));

    site.netris("DELETE", "/api/v2/ipam/subnet/2", Value::Null).json();
    site.run_all(&["external_ip"]);
    assert_eq!(held(), allocated);
    site.run_all(&["-external_ip", "-external_ip_pool"]);
    assert_eq!(
        (held(), site.names_in("netris", "allocation").len()),
        ((Value::Null, Vec::new(), vec!["public".to_owned()]), 0)
    );
}

/// Each Service of the site's ExternalIP, as `namespace/name address`.
fn holders(site: &Site) -> Vec<String> {
    site.state();
    let describe = |service: &Value| {
        site.plain(&json!([
            service["metadata"]["namespace"],
            service["metadata"]["name"],
            service["status"]["loadBalancer"]["ingress"][0]["ip"]
        ]))
    };
    site.hub.list("/api/v1/services").iter().map(describe).filter(|service| service.contains("-A-ip")).collect()
}

fn an_external_ip_lives_on_metallb(parts: Parts) {
    let site = Site::empty(parts, "metallb-l2", |_, _| {});
    let vm = site.osac_path("computeinstances", &format!("{}-vm", site.attachment));
    let (parked, attached) =
        (["[metallb-system,osac-eip-A-ip,192.0.2.1]"], ["[A-machines,osac-eip-A-ip-ingress,192.0.2.1]"]);
    site.run_all(&["external_ip_pool", "external_ip"]);
    assert_eq!(
        (holders(&site), site.claims()),
        (parked.map(String::from).into(), vec!["192.0.2.1 externalip/A-ip/address".to_owned()])
    );
    site.run_all(&["attach"]);
    assert_eq!(
        (holders(&site), annotation(&site, &vm, "external-ip-address")),
        (attached.map(String::from).into(), json!("192.0.2.1"))
    );
    site.refuses("-external_ip", &[], "is still attached");
    site.refuses("-external_ip_pool", &[], "still holds an address");
    site.run("external_ip", &[]).succeeds().says("changed=0");
    site.run_all(&["detach"]);
    assert_eq!(
        (holders(&site), annotation(&site, &vm, "external-ip-address")),
        (parked.map(String::from).into(), Value::Null)
    );
    assert_eq!(
        site.plain(&annotation(&site, &site.resource_path("attach"), "externalip-target-namespace")),
        "A-machines"
    );

    // Without the VM, and without the annotation that names its namespace.
    site.run_all(&["attach"]);
    site.hub.send("DELETE", &vm, &Value::Null).json();
    site.hub.patch(
        &site.resource_path("attach"),
        json!({"metadata": {"annotations": {"osac.openshift.io/externalip-target-namespace": null}}}),
    );
    site.run_all(&["detach"]);
    assert_eq!(holders(&site), parked);

    // Both Services are gone, as a killed job of OSAC's leaves it.
    site.hub
        .send(
            "DELETE",
            &format!("/api/v1/namespaces/metallb-system/services/osac-eip-{}-ip", site.attachment),
            &Value::Null,
        )
        .json();
    site.run_all(&["detach"]);
    assert_eq!(holders(&site), parked);
    site.run_all(&["-external_ip", "-external_ip_pool"]);
    assert_eq!((holders(&site), site.claims()), (Vec::new(), Vec::new()));
}

#[test]
fn the_older_public_ip_attaches_and_detaches_by_its_own_names() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    let name = |ending: &str| format!("{}-{ending}", site.attachment);
    let run = |role: &str, vm: &str, more: &str| {
        let annotations = json!({"osac.openshift.io/publicippool-name": name("pool"), "osac.openshift.io/publicip-target-namespace": name("machines")});
        let resource = json!({"kind": "PublicIP", "metadata": {"namespace": "osac", "name": name("ip"), "annotations": annotations}, "spec": {"computeInstance": vm}});
        site.folder
            .rackwright(&[
                "run",
                role,
                "-e",
                &json!({"ansible_eda": {"event": {"payload": resource}}}).to_string(),
                "-e",
                more,
            ])
            .succeeds();
        holders(&site)
    };
    site.run_all(&["external_ip_pool"]);
    assert_eq!(run("external_ip", "", "a=b"), ["[metallb-system,osac-pip-A-ip,192.0.2.1]"]);
    assert_eq!(run("attach", &name("vm-id"), "a=b"), ["[A-machines,osac-pip-A-ip-ingress,192.0.2.1]"]);
    let address = || annotation(&site, &site.osac_path("computeinstances", &name("vm")), "public-ip-address");
    assert_eq!(address(), "192.0.2.1");
    assert_eq!(
        (run("detach", "", "a=b"), address()),
        (vec!["[metallb-system,osac-pip-A-ip,192.0.2.1]".to_owned()], Value::Null)
    );
    assert_eq!(run("external_ip", "", "external_ip_state=absent"), NONE);
}

#[test]
fn on_a_user_defined_network_the_mirrored_endpoints_get_the_services_label() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    let (namespace, service) =
        (format!("{}-machines", site.attachment), format!("osac-eip-{}-ip-ingress", site.attachment));
    site.hub.patch(
        &format!("/api/v1/namespaces/{namespace}"),
        json!({"metadata": {"labels": {"k8s.ovn.org/primary-user-defined-network": ""}}}),
    );
    site.run_all(&["external_ip_pool", "external_ip"]);
    site.run("attach", &["-e", "metallb_timeout=1"]).exits(2).says("OVN to mirror the endpoints");
    let labels = json!({"k8s.ovn.org/service-name": service, "endpointslice.kubernetes.io/managed-by": "endpointslice-mirror-controller.k8s.ovn.org"});
    site.hub.put(&json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": {"namespace": namespace, "name": "mirror", "labels": labels}}));
    site.run_all(&["attach"]);
    assert_eq!(
        site.hub.list("/apis/discovery.k8s.io/v1/endpointslices")[0]["metadata"]["labels"]["kubernetes.io/service-name"],
        service
    );
}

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
    Ran::of(&mut site.folder.command(
        crate::support::BINARY,
        &["run", "security_group", "--resource", &site.folder.write("group.json", shorter.to_string())],
    ))
    .succeeds();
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
    ["virtual_network", "-virtual_network", "external_ip_pool", "-external_ip_pool"]
        .iter()
        .for_each(|step| site.refuses(step, &[], "belongs to another owner"));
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

#[test]
fn an_address_stays_its_owners_while_it_moves_on_a_full_pool() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    site.hub.patch(&site.resource_path("external_ip_pool"), json!({"spec": {"cidrs": ["192.0.2.1/32"]}}));
    site.run_all(&["external_ip_pool", "external_ip"]);
    let annotations = json!({"metallb.universe.tf/address-pool": format!("{}-pool", site.attachment)});
    site.hub.put(&json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "osac", "name": "waiting", "annotations": annotations},
        "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]},
    }));
    for step in ["attach", "detach", "attach"] {
        site.run(step, &["-e", "metallb_timeout=5"]).succeeds();
    }
    assert_eq!(holders(&site), ["[A-machines,osac-eip-A-ip-ingress,192.0.2.1]"]);
}

#[test]
fn a_service_on_an_ipv6_pool_asks_for_that_family() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    let spec = json!({"cidrs": ["2001:db8::/120"], "ipFamily": "IPv6"});
    site.hub.patch(&site.resource_path("external_ip_pool"), json!({"spec": spec}));
    site.run_all(&["external_ip_pool", "external_ip"]);
    assert_eq!(site.hub.list("/api/v1/namespaces/metallb-system/services")[0]["spec"]["ipFamilies"], json!(["IPv6"]));
}
