//! A Netris controller. It takes only what the vendor's client sends, and answers in the vendor's read shapes.

mod acl;
mod cluster;
mod ipam;
mod nat;
mod table;
mod vnet;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_clients::netris::id_of;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::{Map, Value, map};
use table::Table;

use super::http::{self, Request};
use super::site;
use super::tap::Tap;

type Refusal = (u16, String);
type Answer = Result<Value, Refusal>;

pub struct Controller {
    /// The settings, servers and templates. What can change is in the tables.
    site: site::Netris,
    /// Each session, with the requests that it has made.
    sessions: HashMap<String, u32>,
    vpcs: Table<site::Vpc>,
    allocations: Table<site::Subnet>,
    subnets: Table<site::Subnet>,
    rules: Table<Rule>,
    vnets: Table<site::Vnet>,
    vnet_histories: HashMap<i64, vnet::History>,
    clusters: Table<cluster::Cluster>,
    acls: Table<Value>,
    load_balancers: Table<Value>,
}

/// Also gives its URL.
pub fn serve(site: &site::Netris, tap: &Tap) -> io::Result<(Arc<Mutex<Controller>>, String)> {
    let controller = Arc::new(Mutex::new(Controller {
        site: site.clone(),
        sessions: HashMap::new(),
        vpcs: Table::with_ids(site.vpcs.iter().map(|vpc| (vpc.id, vpc.clone()))),
        allocations: Table::of(site.allocations.clone()),
        subnets: Table::of(site.subnets.clone()),
        rules: Table::of(site.nat_rules.iter().map(Rule::read)),
        vnets: Table::of(site.vnets.clone()),
        vnet_histories: HashMap::new(),
        clusters: Table::of(site.server_clusters.iter().map(cluster::Cluster::active)),
        acls: Table::of(site.acls.clone()),
        load_balancers: Table::of(site.load_balancers.clone()),
    }));
    let served = controller.clone();
    Ok((controller, http::serve("netris", tap, move |request| served.lock().respond(request))?))
}

fn require(holds: bool, why: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(bad(why)) }
}

fn created(id: i64) -> Answer {
    Ok(map! { "id" => id }.into())
}

fn name_in(body: &Value) -> Result<String, Refusal> {
    Ok(body["name"].as_str().filter(|name| !name.is_empty()).ok_or_else(|| bad("name is required"))?.to_owned())
}

fn settings_in(body: &Value, keys: &[&str]) -> Map {
    keys.iter().filter_map(|key| Some((Value::from(*key), body.get(key)?.clone()))).collect()
}

fn bad(why: impl Into<String>) -> Refusal {
    (400, why.into())
}

impl Controller {
    pub fn state(&self) -> Value {
        let nodes =
            |table: &Table<site::Subnet>| table.iter().map(|(id, node)| self.ipam_node(id, node)).collect::<Value>();
        let vnets: Value = self.vnets.iter().map(|(id, vnet)| self.whole_vnet(id, vnet)).collect();
        map! {
            "vpc" => self.vpc_list(), "allocation" => nodes(&self.allocations), "subnet" => nodes(&self.subnets), "nat" => self.rule_list(),
            "vnet" => vnets, "server-cluster" => self.cluster_list(), "acl" => self.acls.listed(), "l4lb" => self.load_balancers.listed(),
        }
        .into()
    }

    /// `tolerated` is what only OSAC's own roles send.
    fn check_keys(&self, body: &Value, known: &str, tolerated: &str) -> Result<(), Refusal> {
        require(body.as_map().is_some(), "The body must be a JSON object")?;
        let known = format!("{known} {}", if self.site.behaviour.tolerate_osac_bodies { tolerated } else { "" });
        http::stray_key(body, &known).map_or(Ok(()), |key| Err(bad(format!("{key} is not allowed"))))
    }

    fn sites(&self) -> Value {
        let mut site = site_reference(self.site.site_id);
        site.extend(map! { "aclPolicy" => self.site.acl_policy.as_deref().unwrap_or("permit") });
        vec![site].into()
    }

    fn check_tenant(&self, body: &Value, key: &str) -> Result<(), Refusal> {
        require(reference(body, key)? == self.site.tenant_id, "Invalid tenant")
    }

    fn respond(&mut self, request: &Request) -> axum::response::Response {
        let is_login = request.method == "POST" && request.segments() == ["api", "auth"];
        let session = uuid::Uuid::new_v4().simple().to_string();
        let answer = if is_login {
            self.log_in(&request.body, &session)
        } else {
            self.check_session(request).and_then(|()| self.route(request))
        };
        let (status, message) = answer.as_ref().err().cloned().unwrap_or((200, String::new()));
        let envelope = map! {
            "isSuccess" => status == 200,
            "message" => &message,
            "errors" => (status != 200).then(|| map! { "name" => "Error", "error" => &message }),
            "data" => answer.ok(),
            "meta" => map! { "apiVersion" => "v2", "statusCode" => status },
        };
        let wire_status = if status != 401 && self.site.behaviour.failures_inside_200 { 200 } else { status };
        let response = http::json_reply(wire_status, envelope);
        if is_login && status == 200 {
            http::with_header(response, "set-cookie", &format!("connect.sid={session}; Path=/; HttpOnly"))
        } else {
            response
        }
    }

    fn log_in(&mut self, body: &Value, session: &str) -> Answer {
        if body["user"].as_str() != Some(&self.site.username)
            || body["password"].as_str() != Some(&self.site.password)
            || body["auth_scheme_id"] != 1.into()
        {
            return Err((401, "Authentication failed".into()));
        }
        self.sessions.insert(session.to_owned(), 0);
        Ok(Map::new().into())
    }

    fn check_session(&mut self, request: &Request) -> Result<(), Refusal> {
        let session = request.header("cookie").split(';').find_map(|cookie| cookie.trim().strip_prefix("connect.sid="));
        let most = self.site.behaviour.session_requests.unwrap_or(u32::MAX);
        let used = session.and_then(|session| self.sessions.get_mut(session)).filter(|used| **used < most);
        used.map(|used| *used += 1).ok_or((401, "Unauthorized".into()))
    }

    fn route(&mut self, request: &Request) -> Answer {
        let segments = request.segments();
        let id = || segments.last().and_then(|id| id.parse::<i64>().ok()).ok_or_else(|| bad("Invalid ID"));
        let (body, vpc_filter) = (
            &request.body,
            request.query.get("filterByVpc").map(|id| id.parse().map_err(|_| bad("Invalid VPC ID"))).transpose()?,
        );
        match (request.method.as_str(), segments.strip_prefix(&["api", "v2"]).unwrap_or(&segments)) {
            ("GET", ["api", "auth"]) => Ok(Map::new().into()),
            ("GET", ["vpc"]) => Ok(self.vpc_list()),
            ("POST", ["vpc"]) => self.create_vpc(body),
            ("DELETE", ["vpc", _]) => self.delete_vpc(id()?),
            ("GET", ["ipam"]) => Ok(self.ipam_tree(vpc_filter)),
            ("GET", ["ipam", "subnets"]) => Ok(self.subnet_tree(vpc_filter, |_| true)),
            ("GET", ["ipam", "hosts", _]) => self.hosts(id()?),
            ("POST", ["ipam", "allocation"]) => self.store_allocation(None, body),
            ("PUT", ["ipam", "allocation", _]) => self.store_allocation(Some(id()?), body),
            ("DELETE", ["ipam", "allocation", _]) => self.delete_allocation(id()?),
            ("POST", ["ipam", "subnet"]) => self.store_subnet(None, body),
            ("PUT", ["ipam", "subnet", _]) => self.store_subnet(Some(id()?), body),
            ("DELETE", ["ipam", "subnet", _]) => self.delete_subnet(id()?),
            ("GET", ["nat"]) => Ok(self.rule_list()),
            ("GET", ["nat", _]) => Ok(self.read_shape(id()?, self.rules.get(id()?)?)),
            ("POST", ["nat"]) => self.store_rule(None, body),
            ("PUT", ["nat", _]) => self.store_rule(Some(id()?), body),
            ("DELETE", ["nat", _]) => self.delete_rule(id()?),
            ("GET", ["hw"]) => Ok(self.servers()),
            // It lists only ports that are neither cabled nor bonded, and here every port is cabled.
            ("GET", ["hw", "ports"]) => Ok(Value::Null.listed().into()),
            ("GET", ["ports"]) => Ok(self.ports_of(request.query.get("switchID"))),
            ("GET", ["sites"]) => Ok(self.sites()),
            ("GET", ["vnet"]) => Ok(self.vnet_list(vpc_filter)),
            ("GET", ["vnet", _]) => self.read_vnet(id()?),
            ("POST", ["vnet"]) => self.store_vnet(None, body),
            ("PUT", ["vnet", _]) => self.store_vnet(Some(id()?), body),
            ("DELETE", ["vnet", _]) => self.vnets.remove(id()?).map(|_| Value::Null).map_err(|_| vnet::missing()),
            ("GET", ["server-cluster-template"]) => Ok(self.site.cluster_templates.clone().into()),
            ("GET", ["server-cluster-template", _]) => self.template(id()?).cloned(),
            ("GET", ["server-cluster"]) => Ok(self.advance_clusters().cluster_list()),
            ("GET", ["server-cluster", _]) => self.advance_clusters().cluster(id()?),
            ("POST", ["server-cluster"]) => self.create_cluster(body),
            ("PUT", ["server-cluster", _]) => self.update_cluster(id()?, body),
            ("DELETE", ["server-cluster", _]) => self.delete_cluster(id()?),
            ("GET", ["api", "acl"]) => Ok(self.acl_list(vpc_filter)),
            ("POST", ["api", "acl"]) => self.store_acl(None, body),
            ("PUT", ["api", "acl"]) => self.store_acl(Some(id_of(body).ok_or_else(|| bad("id is required"))?), body),
            ("DELETE", ["api", "acl"]) => self.delete_acls(body),
            ("GET", ["l4lb"]) => Ok(self.load_balancers.listed()),
            ("DELETE", ["l4lb", _]) => {
                self.load_balancers.remove(id()?).map(|_| Value::Null).map_err(|_| bad("Invalid load balancer"))
            }
            (method, _) => Err((404, format!("Cannot {method} /{}", segments.join("/")))),
        }
    }
}

fn site_reference(id: i64) -> Map {
    map! { "id" => id, "name" => format!("site-{id}") }
}

/// A reference in a body: an object with an id.
fn reference(body: &Value, key: &str) -> Result<i64, Refusal> {
    body[key].as_map().and_then(|_| id_of(&body[key])).ok_or_else(|| bad(format!("{key} must be an object with an id")))
}
