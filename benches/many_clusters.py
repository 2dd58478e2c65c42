"""A site file with many clusters, published as OSAC's own roles leave them: with no claims."""

from ipaddress import IPv4Address
from typing import Any

OSAC = "osac.openshift.io"
ZONE = "clusters.example.com"
INGRESS_VIP = "192.168.101.28"
MANAGEMENT_VPC = 2

Object = dict[str, Any]


def rule(cluster: str, ending: str, comment: str, vpc: int, public: str, target: str, port: int) -> Object:
    return {
        "name": f"{cluster}-{ending}-dnat",
        "comment": f"OSAC {comment} DNAT for {cluster}",
        "action": "DNAT",
        "state": "enabled",
        "protocol": "tcp",
        "site": {"id": 1},
        "vpc": {"id": vpc},
        "sourceAddress": "0.0.0.0/0",
        "destinationAddress": f"{public}/32",
        "destinationPort": str(port),
        "dnatToIP": f"{target}/32",
        "dnatToPort": str(port),
    }


def hub_objects(name: str, api_vip: str) -> list[Object]:
    working = f"osac-{name}"
    vips = {f"{OSAC}/api-endpoint": api_vip, f"{OSAC}/ingress-endpoint": INGRESS_VIP}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": working, "labels": {f"{OSAC}/clusterorder": name}}},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{working}-{name}"}},
        {
            "apiVersion": f"{OSAC}/v1alpha1",
            "kind": "ClusterOrder",
            "metadata": {"namespace": "osac", "name": name, "annotations": vips},
            "spec": {"templateID": "osac.templates.ocp_small"},
        },
        {"apiVersion": "hypershift.openshift.io/v1beta1", "kind": "HostedCluster", "metadata": {"namespace": working, "name": name}},
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": f"{working}-{name}", "name": "kube-apiserver"},
            "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]},
            "status": {"loadBalancer": {"ingress": [{"ip": api_vip}]}},
        },
    ]


def site_with(clusters: int) -> Object:
    netris: Object = {
        "username": "netris",
        "password": "lab-only-password",
        "site_id": 1,
        "management_vpc_id": MANAGEMENT_VPC,
        "vpcs": [{"id": 1, "name": "Default", "system": True, "default": True}, {"id": MANAGEMENT_VPC, "name": "management"}],
        "subnets": [{"name": "public", "prefix": "100.64.0.0/16", "purpose": "nat"}],
        "server_clusters": [],
        "nat_rules": [],
    }
    hub = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in ["osac", "hardware-inventory"]]
    records = []
    for number in range(clusters):
        name = f"cluster-{number}"
        vpc = 10 + number
        api = str(IPv4Address("100.64.0.1") + 2 * number)
        ingress = str(IPv4Address("100.64.0.2") + 2 * number)
        api_vip = str(IPv4Address("10.20.0.1") + number)
        netris["vpcs"].append({"id": vpc, "name": name})
        netris["server_clusters"].append({"name": name, "vpc_id": vpc})
        netris["nat_rules"] += [
            rule(name, "api", "API", MANAGEMENT_VPC, api, api_vip, 6443),
            rule(name, "ingress-http", "ingress HTTP", vpc, ingress, INGRESS_VIP, 80),
            rule(name, "ingress-https", "ingress HTTPS", vpc, ingress, INGRESS_VIP, 443),
        ]
        for label, address in [("api", api), ("api-int", api), ("*.apps", ingress)]:
            records.append({"name": f"{label}.{name}.{ZONE}", "address": address, "ttl": 1800})
        hub += hub_objects(name, api_vip)
    return {"version": 1, "netris": netris, "dns": {"zone": ZONE, "records": records}, "hub": hub}
