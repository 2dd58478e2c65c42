//! The names that OSAC's operator and its own roles use on the hub.

pub const OSAC_API: &str = "osac.openshift.io/v1alpha1";
pub const ORDER_LABEL: &str = "osac.openshift.io/clusterorder";
pub const MANAGED_BY_LABEL: &str = "osac.openshift.io/managed-by";
pub const MANAGER: &str = "osac-fulfillment";
/// On a ClusterOrder from its job's first write to its removal's last.
pub const INFRASTRUCTURE_FINALIZER: &str = "osac.openshift.io/infrastructure";
pub const API_ENDPOINT: &str = "osac.openshift.io/api-endpoint";
pub const INGRESS_ENDPOINT: &str = "osac.openshift.io/ingress-endpoint";
pub const ALLOCATED_ADDRESS: &str = "osac.openshift.io/allocated-address";
/// On an attachment or a NAT gateway: the VirtualNetwork whose VPC its rule belongs in.
pub const NETWORK_NAME: &str = "osac.openshift.io/virtual-network-name";
