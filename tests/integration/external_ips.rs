//! The life cycle of an ExternalIP, on Netris and on MetalLB.

use serde_json::{Value, json};

use crate::support::site::{Parts, Site, on_both_sites};

const NONE: [&str; 0] = [];

on_both_sites!(an_external_ip_lives_on_netris, an_external_ip_lives_on_metallb);

fn annotation(site: &Site, path: &str, key: &str) -> Value {
    site.hub.get(path)["metadata"]["annotations"][format!("osac.openshift.io/{key}")].clone()
}

fn an_external_ip_lives_on_netris(parts: Parts) {
    let site = Site::empty(parts, "netris", |_, _| {});
    let address = || annotation(&site, &site.resource_path("external_ip"), "allocated-address");
    let assert_is_allocated = || {
        assert_eq!(address(), "192.0.2.1");
        assert_eq!(site.claims(), ["192.0.2.1 externalip/osac/A-ip/address"]);
        assert_eq!(site.names_in("netris", "subnet"), ["public", "A-ip"]);
    };
    site.refuses("external_ip", &[], "Create the ExternalIPPool first");
    site.run_all(&["external_ip_pool", "external_ip", "attach"]);
    assert_is_allocated();
    assert_eq!(site.rules(), ["A-dnat all 192.0.2.1:1-65535 10.7.1.9:0 vpc2"]);
    site.refuses("-external_ip", &[], "is still attached");
    site.refuses("-external_ip_pool", &[], "still holds");
    site.run_all(&["detach"]);
    assert_is_allocated();
    assert_eq!(site.rules(), NONE);

    site.netris("DELETE", "/api/v2/ipam/subnet/2", Value::Null).json();
    site.run_all(&["external_ip"]);
    assert_is_allocated();
    site.run_all(&["-external_ip", "-external_ip_pool"]);
    assert_eq!(address(), Value::Null);
    assert_eq!(site.claims(), NONE);
    assert_eq!(site.names_in("netris", "subnet"), ["public"]);
    assert_eq!(site.names_in("netris", "allocation"), NONE);
}

/// Each Service of the site's ExternalIP, as `namespace/name address`.
fn holders(site: &Site) -> Vec<String> {
    // That returns once the stand-in for MetalLB has come to rest.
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
    let parked = ["[metallb-system,osac-eip-A-ip,192.0.2.1]"];
    let attached = ["[A-machines,osac-eip-A-ip-ingress,192.0.2.1]"];
    site.run_all(&["external_ip_pool", "external_ip"]);
    assert_eq!(holders(&site), parked);
    assert_eq!(site.claims(), ["192.0.2.1 externalip/osac/A-ip/address"]);
    site.run_all(&["attach"]);
    assert_eq!(holders(&site), attached);
    assert_eq!(annotation(&site, &vm, "external-ip-address"), "192.0.2.1");
    site.refuses("-external_ip", &[], "is still attached");
    site.refuses("-external_ip_pool", &[], "still holds an address");
    site.run("external_ip", &[]).succeeds().says("changed=0");
    site.run_all(&["detach"]);
    assert_eq!(holders(&site), parked);
    assert_eq!(annotation(&site, &vm, "external-ip-address"), Value::Null);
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
    let parking = format!("/api/v1/namespaces/metallb-system/services/osac-eip-{}-ip", site.attachment);
    site.hub.send("DELETE", &parking, &Value::Null).json();
    site.run_all(&["detach"]);
    assert_eq!(holders(&site), parked);
    site.run_all(&["-external_ip", "-external_ip_pool"]);
    assert!(holders(&site).is_empty());
    assert!(site.claims().is_empty());
}

#[test]
fn the_older_public_ip_attaches_and_detaches_by_its_own_names() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    let name = |ending: &str| format!("{}-{ending}", site.attachment);
    let run = |role: &str, vm: &str, more: &str| {
        let annotations = json!({
            "osac.openshift.io/publicippool-name": name("pool"),
            "osac.openshift.io/publicip-target-namespace": name("machines"),
        });
        let resource = json!({
            "kind": "PublicIP",
            "metadata": {"namespace": "osac", "name": name("ip"), "annotations": annotations},
            "spec": {"computeInstance": vm},
        });
        let event = json!({"ansible_eda": {"event": {"payload": resource}}}).to_string();
        site.folder.rackwright(&["run", role, "-e", &event, "-e", more]).succeeds();
        holders(&site)
    };
    site.run_all(&["external_ip_pool"]);
    assert_eq!(run("external_ip", "", "a=b"), ["[metallb-system,osac-pip-A-ip,192.0.2.1]"]);
    assert_eq!(run("attach", &name("vm-id"), "a=b"), ["[A-machines,osac-pip-A-ip-ingress,192.0.2.1]"]);
    let address = || annotation(&site, &site.osac_path("computeinstances", &name("vm")), "public-ip-address");
    assert_eq!(address(), "192.0.2.1");
    assert_eq!(run("detach", "", "a=b"), ["[metallb-system,osac-pip-A-ip,192.0.2.1]"]);
    assert_eq!(address(), Value::Null);
    assert_eq!(run("external_ip", "", "external_ip_state=absent"), NONE);
}

#[test]
fn on_a_user_defined_network_the_mirrored_endpoints_get_the_services_label() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    let namespace = format!("{}-machines", site.attachment);
    let service = format!("osac-eip-{}-ip-ingress", site.attachment);
    site.hub.patch(
        &format!("/api/v1/namespaces/{namespace}"),
        json!({"metadata": {"labels": {"k8s.ovn.org/primary-user-defined-network": ""}}}),
    );
    site.run_all(&["external_ip_pool", "external_ip"]);
    site.run("attach", &["-e", "metallb_timeout=1"]).exits(2).says("OVN to mirror the endpoints");
    let labels = json!({
        "k8s.ovn.org/service-name": service,
        "endpointslice.kubernetes.io/managed-by": "endpointslice-mirror-controller.k8s.ovn.org",
    });
    site.hub.put(&json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"namespace": namespace, "name": "mirror", "labels": labels},
    }));
    site.run_all(&["attach"]);
    let slices = site.hub.list("/apis/discovery.k8s.io/v1/endpointslices");
    assert_eq!(slices[0]["metadata"]["labels"]["kubernetes.io/service-name"], service);
}

#[test]
fn an_address_stays_its_owners_while_it_moves_on_a_full_pool() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    site.hub.patch(&site.resource_path("external_ip_pool"), json!({"spec": {"cidrs": ["192.0.2.1/32"]}}));
    site.run_all(&["external_ip_pool", "external_ip"]);
    let annotations = json!({"metallb.universe.tf/address-pool": format!("{}-pool", site.attachment)});
    site.hub.put(&json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": "osac", "name": "waiting", "annotations": annotations},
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
