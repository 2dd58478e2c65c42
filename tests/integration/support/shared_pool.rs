//! A site with one pool of public addresses, and any number of clusters and ExternalIPs that want one.

use std::process::Command;

use serde_json::json;

use super::site::{Parts, Site};

/// The demo's site with a pool that clusters and ExternalIPs share, and a guest that NICo's jobs can use too.
pub fn shared_pool(parts: Parts, pool: &str, refuses_overlap: bool) -> Site {
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": "worker",
            "labels": {"node-role.kubernetes.io/worker": ""},
            "annotations": {"k8s.ovn.org/l3-gateway-config": r#"{"default": {"next-hop": "10.40.0.1"}}"#},
        },
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    });
    let mut site = Site::described(parts, |site, _| {
        site["netris"]["subnets"] = json!([{"name": "public", "prefix": pool, "purpose": "nat"}]);
        site["netris"]["allocations"] = json!([{"name": "pool", "prefix": pool}]);
        site["netris"]["behaviour"] = json!({"refuse_competing_rules": refuses_overlap});
        site["guests"][0]["objects"].as_array_mut().unwrap().push(node);
    });
    site.hub.put(&json!({
        "apiVersion": "osac.openshift.io/v1alpha1",
        "kind": "Tenant",
        "metadata": {"namespace": "osac", "name": "acme", "annotations": {"osac.openshift.io/bgp-asn": "65010"}},
        "spec": {},
    }));
    site.folder.set("NVIDIA_BMM_INGRESS_CIDR", pool);
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 60);
    site
}

/// Publishes another cluster that is up, and shares the first one's guest.
pub fn cluster_job(site: &Site, number: usize, backend: &str) -> Command {
    let name = format!("{}{number}", site.cluster);
    let namespace = format!("osac-{}", site.cluster);
    let control_plane = format!("{namespace}-{name}");
    site.hub.put(&json!({
        "apiVersion": "osac.openshift.io/v1alpha1",
        "kind": "ClusterOrder",
        "metadata": {"namespace": "osac", "name": name, "annotations": {"osac.openshift.io/tenant": "acme"}},
        "spec": {"templateID": "ocp_small"},
    }));
    site.hub.put(&json!({
        "apiVersion": "hypershift.openshift.io/v1beta1",
        "kind": "HostedCluster",
        "metadata": {"namespace": namespace, "name": name},
        "status": {"kubeconfig": {"name": format!("{}-admin-kubeconfig", site.cluster)}},
    }));
    site.hub.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": control_plane}}));
    site.hub.put(&json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": control_plane, "name": "kube-apiserver"},
        "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]},
        "status": {"loadBalancer": {"ingress": [{"ip": "10.20.0.15"}]}},
    }));
    let settings = format!(
        "cluster_working_namespace={namespace} server_cluster_vpc_id=7 network_steps_collection={backend} \
         nico_peer_asn=65001"
    );
    site.job("run", "external_access", &name, &["-e", &settings])
}

/// Allocates another ExternalIP.
pub fn external_ip_job(site: &Site, number: usize) -> Command {
    let name = format!("{}{number}", site.attachment);
    let annotations = json!({
        "osac.openshift.io/implementation-strategy": "netris",
        "osac.openshift.io/externalippool-name": "pool",
    });
    site.hub.put(&json!({
        "apiVersion": "osac.openshift.io/v1alpha1",
        "kind": "ExternalIP",
        "metadata": {"namespace": "osac", "name": name, "annotations": annotations},
        "spec": {"pool": "pool"},
    }));
    site.job("run", "external_ip", &name, &[])
}
