//! Where the controller keeps each kind of object.

pub const ACLS: &str = "/api/acl";
pub const ALLOCATIONS: &str = "/api/v2/ipam/allocation";
pub const CLUSTER_TEMPLATES: &str = "/api/v2/server-cluster-template";
pub const L4LB: &str = "/api/v2/l4lb";
pub const NAT_RULES: &str = "/api/v2/nat";
pub const SERVER_CLUSTERS: &str = "/api/v2/server-cluster";
pub const SERVERS: &str = "/api/v2/hw?type=server";
pub const SITES: &str = "/api/v2/sites";
pub const SUBNETS: &str = "/api/v2/ipam/subnet";
pub const VNETS: &str = "/api/v2/vnet";
pub const VPCS: &str = "/api/v2/vpc";
