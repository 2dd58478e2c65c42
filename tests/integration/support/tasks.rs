//! The operator's task contract: a complete input for each task, and its way of launching one and reading the end.

use std::process::Command;

use serde_json::{Value, json};

use super::bare_metal::MAC;
use super::dns::ZONE;
use super::operator::Served;
use super::paths::BINARY;
use super::site::Site;
use super::task_names::role_of_task;

pub const NETWORK: &str = "aaaaaaaa-0000-4000-8000-000000000001";
pub const SUBNET: &str = "aaaaaaaa-0000-4000-8000-000000000002";
pub const GROUP: &str = "aaaaaaaa-0000-4000-8000-000000000003";
pub const POOL: &str = "aaaaaaaa-0000-4000-8000-000000000004";
pub const EXTERNAL_IP: &str = "aaaaaaaa-0000-4000-8000-000000000005";
pub const ATTACHMENT: &str = "aaaaaaaa-0000-4000-8000-000000000006";
pub const GATEWAY: &str = "aaaaaaaa-0000-4000-8000-000000000007";
pub const HOST: &str = "aaaaaaaa-0000-4000-8000-000000000008";
pub const DOMAIN: &str = "aaaaaaaa-0000-4000-8000-000000000009";
pub const CLUSTER: &str = "aaaaaaaa-0000-4000-8000-00000000000a";
/// The first of the Subnet's VIP range.
pub const INGRESS_VIP: &str = "10.7.1.224";
/// The pool's first.
pub const ADDRESS: &str = "192.0.2.1";

impl Site {
    /// A resource as a task's input has it. Its name is that of the site's resource for the same role.
    pub fn snapshot(&self, role: &str, kind: &str, id: &str, spec: Value) -> Value {
        let metadata = json!({"name": self.resource_of(role).1, "namespace": "osac", "uid": "u", "generation": 1});
        json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": kind, "id": id, "metadata": metadata, "spec": spec})
    }

    /// The `osac_job_vars` of a task for the Netris manager, on the resources of `Site::empty`.
    pub fn task_input(&self, task: &str) -> Value {
        let role = role_of_task(task).unwrap();
        let network = self.snapshot("virtual_network", "VirtualNetwork", NETWORK, json!({"ipv4Cidr": "10.7.0.0/16"}));
        let subnet = self.snapshot("subnet", "Subnet", SUBNET, json!({"ipv4Cidr": "10.7.1.0/24"}));
        let pool = self.snapshot("external_ip_pool", "ExternalIPPool", POOL, json!({"cidrs": ["192.0.2.0/26"]}));
        let external_ip = json!({"id": EXTERNAL_IP, "address": ADDRESS});
        let ipam = json!({
            "gateway_ipv4": "10.7.1.1",
            "overlay_ipv4_cidrs": ["10.7.1.0/25"],
            "physical_ipv4_cidrs": ["10.7.1.128/26", "10.7.1.192/27"],
            "lb_vip_ipv4_cidrs": ["10.7.1.224/27"],
        });
        let mut input = match role {
            "virtual_network" => json!({"resource": network, "network_type": "evpn"}),
            "subnet" => json!({"resource": subnet, "virtual_network": network, "ipam": ipam, "network_type": "evpn"}),
            "security_group" => {
                let rule = json!({"protocol": "tcp", "portFrom": 22, "portTo": 22, "sourceCidr": "0.0.0.0/0"});
                let spec = json!({"ingressRules": [rule], "egressRules": []});
                json!({"resource": self.snapshot(role, "SecurityGroup", GROUP, spec), "virtual_network": network})
            }
            "external_ip_pool" => json!({"resource": pool}),
            "external_ip" => {
                let resource = self.snapshot(role, "ExternalIP", EXTERNAL_IP, json!({"pool": POOL}));
                json!({"resource": resource, "external_ip_pool": pool})
            }
            "attach" | "detach" => {
                let domain =
                    json!({"type": "tenant_virtual_network", "virtual_network_id": NETWORK, "subnet_id": SUBNET});
                json!({
                    "resource": self.snapshot(role, "ExternalIPAttachment", ATTACHMENT, json!({})),
                    "external_ip": external_ip,
                    "destination": {"address": "10.7.1.9", "routing_domain": domain},
                })
            }
            "nat_gateway" => {
                let resource = self.snapshot(role, "NATGateway", GATEWAY, json!({}));
                json!({"resource": resource, "virtual_network": network, "external_ip": external_ip})
            }
            "network_attachment" | "dhcp_lease" => {
                let interface = json!({"type": "physical", "name": "eth1", "mac_address": MAC});
                json!({
                    "resource": self.snapshot(role, "NetworkAttachment", HOST, json!({})),
                    "target": {"kind": "BareMetalInstance", "id": HOST, "host_name": "server-1"},
                    "network_attachment": {"subnet": SUBNET, "security_group_ids": [], "interface": interface},
                    "subnet": subnet,
                    "virtual_network": network,
                    "ipam": ipam,
                })
            }
            "fabric_domain" => {
                let spec = json!({"type": "ethernet_ew", "servers": ["server-1", "server-2"]});
                json!({"resource": self.snapshot(role, "FabricDomain", DOMAIN, spec), "virtual_network": network})
            }
            "cluster_ingress_ip" => json!({
                "resource": self.snapshot(role, "ClusterOrder", CLUSTER, json!({})),
                "cluster_id": CLUSTER,
                "subnet": subnet,
                "virtual_network": network,
                "ipam": ipam,
            }),
            "cluster_endpoints" => return self.endpoint_input(task),
            _ => panic!("there is no input for {task}"),
        };
        input["task"] = json!(task);
        input["manager"] = json!({"name": "netris", "type": "fabric", "ansible_role": "osac.templates.netris"});
        if role != "external_ip_pool" {
            input["tenant"] = json!("acme");
        }
        input
    }

    /// These tasks have no manager.
    fn endpoint_input(&self, task: &str) -> Value {
        let mut input = json!({
            "task": task,
            "resource": self.snapshot("cluster", "ClusterOrder", CLUSTER, json!({})),
            "cluster_order": {"metadata": {"namespace": "osac", "name": self.cluster}},
        });
        if task == "configure_guest_ingress" {
            input["hosted_control_plane_namespace"] = json!(format!("osac-{0}-{0}", self.cluster));
            input["ingress_allocated_address"] = json!(INGRESS_VIP);
        } else {
            input["hosted_cluster_name"] = json!(self.cluster);
            input["hosted_cluster_base_domain"] = json!(ZONE);
            input["external_ip"] = json!({"address": ADDRESS});
        }
        input
    }

    /// The command line of a task's role. `verb` is `run` or `plan`.
    pub fn task_job(&self, verb: &str, role: &str, input: &Value, more: &[&str]) -> Command {
        let variables = json!({"osac_job_vars": input}).to_string();
        self.folder.command(BINARY, &[&[verb, role, "-e", &variables], more].concat())
    }
}

impl Served {
    /// With a label, on the template that has the task's name. `job_type` is `run` or `check`.
    pub fn launch_task_as(&self, job_type: &str, input: &Value) -> u64 {
        let task = input["task"].as_str().unwrap();
        let label = self.ensure_label("osac", &format!("osac-{task}-fabric-1"));
        let body = json!({"job_type": job_type, "labels": [label], "extra_vars": {"osac_job_vars": input}});
        let template = role_of_task(task).filter(|role| *role == "cluster_endpoints").unwrap_or(task);
        self.launch_with(&format!("osac-{}", template.replace('_', "-")), body)
    }

    pub fn launch_task(&self, input: &Value) -> u64 {
        self.launch_task_as("run", input)
    }

    /// The `osac_result` of a task that succeeds. Null if it has none.
    #[track_caller]
    pub fn result_of(&self, input: &Value) -> Value {
        let artifacts = &self.ends(self.launch_task(input), "successful")["artifacts"];
        assert_eq!(artifacts.get("osac_error"), None);
        artifacts["osac_result"].clone()
    }

    /// The message of a task that fails, and whether the operator would try it again.
    #[track_caller]
    pub fn error_of(&self, input: &Value) -> (String, bool) {
        self.error_of_job(self.launch_task(input))
    }

    /// Fails on an `osac_error` that the operator would take for malformed.
    #[track_caller]
    pub fn error_of_job(&self, id: u64) -> (String, bool) {
        let job = self.ends(id, "failed");
        let error = &job["artifacts"]["osac_error"];
        assert_eq!(error.as_object().map(|fields| fields.len()), Some(2), "{job:#}");
        assert_ne!(error["message"], "");
        (error["message"].as_str().unwrap().to_owned(), error["retryable"].as_bool().unwrap())
    }
}
