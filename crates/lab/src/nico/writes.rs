//! What NICo asks of a create, an update and a delete.

use ipnet::Ipv4Net;
use serde_json::{Value, json};
use uuid::Uuid;

use super::kind::Kind;
use super::refusal::{Refusal, Result, bad, require};
use super::store::{Store, with_status};
use crate::json::{ValueExt, stray_key};

const VPC_KEYS: &str = "name description networkSecurityGroupId nvLinkLogicalPartitionId labels";
const INSTANCE_KEYS: &str = "name description operatingSystemId ipxeScript userData networkSecurityGroupId \
                             sshKeyGroupIds labels secondaryVpcIds alwaysBootWithCustomIpxe phoneHomeEnabled \
                             interfaces infinibandInterfaces nvLinkInterfaces dpuExtensionServiceDeployments";
const MOST_LABELS: usize = 10;
const LONGEST_LABEL: usize = 255;

fn keys_of_create(kind: Kind) -> String {
    match kind {
        Kind::Vpc => format!("{VPC_KEYS} id siteId networkVirtualizationType routingProfile vni"),
        Kind::Prefix => "name vpcId ipBlockId prefixLength".into(),
        Kind::Peering => "vpc1Id vpc2Id siteId".into(),
        _ => format!("{INSTANCE_KEYS} tenantId vpcId instanceTypeId machineId allowUnhealthyMachine"),
    }
}

fn keys_of_update(kind: Kind) -> String {
    match kind {
        Kind::Vpc => VPC_KEYS.into(),
        Kind::Instance => format!("{INSTANCE_KEYS} triggerReboot rebootWithCustomIpxe applyUpdatesOnReboot"),
        _ => "name".into(),
    }
}

fn is_about_reboot(key: &str) -> bool {
    key.to_lowercase().contains("reboot")
}

impl Store {
    pub(super) fn create(&mut self, kind: Kind, body: &Value) -> Result<Value> {
        self.check_fields(body, &keys_of_create(kind))?;
        self.check_name(kind, None, body)?;
        require(matches!(kind, Kind::Prefix | Kind::Instance) || body["siteId"].is_set(), "siteId is required")?;
        let own_fields = match kind {
            Kind::Prefix => self.new_prefix(body)?,
            Kind::Peering => self.new_peering(body)?,
            Kind::Instance => self.new_instance(body)?,
            _ => self.new_vpc(body),
        };
        let new_id = self.new_id(kind, &body.get("name").unwrap_or(&body["vpc1Id"]).text());
        let common_fields = json!({
            "id": body.get("id").cloned().unwrap_or(new_id.into()),
            "siteId": self.site.site_id,
            "tenantId": (kind != Kind::Peering).then_some(&self.site.tenant_id),
        });
        let mut object = body.clone().merged(&common_fields).merged(&own_fields);
        if matches!(kind, Kind::Vpc | Kind::Instance) {
            // They are read as null if they were left out.
            let optional =
                json!({"description": body["description"], "networkSecurityGroupId": body["networkSecurityGroupId"]});
            object = object.extended(optional);
        }
        let status = if kind == Kind::Instance { "Pending" } else { "Ready" };
        let object = with_status(object, status, "The request was accepted");
        self.add(kind, object.clone());
        Ok(object)
    }

    pub(super) fn update(&mut self, kind: Kind, id: &str, body: &Value) -> Result<Value> {
        self.check_fields(body, &keys_of_update(kind))?;
        self.check_name(kind, Some(id), body)?;
        let mut keys = body.entries().map(|(key, _)| key.as_str());
        if body["triggerReboot"].is_set() {
            require(keys.all(is_about_reboot), "A reboot cannot be combined with other updates")?;
        } else {
            require(!keys.any(is_about_reboot), "Reboot options need triggerReboot")?;
        }
        let changes = body.entries().filter(|(key, _)| !is_about_reboot(key)).map(|(key, value)| (key, value.clone()));
        let object = self.get(kind, id)?.clone().extended(changes.collect());
        self.replace(id, &object);
        Ok(object)
    }

    pub(super) fn delete(&mut self, kind: Kind, id: &str) -> Result<()> {
        let object = self.get(kind, id)?.clone();
        let holds_anything = self.all(Kind::Prefix).chain(self.all(Kind::Instance)).any(|other| other["vpcId"] == id);
        require(!holds_anything, "Cannot delete VPC, one or more VPC prefixes or Instances exist for this VPC")?;
        let is_unused = self.interfaces_in(&object["id"]) == 0;
        require(is_unused, "VPC prefix is being used by one or more Instances and cannot be deleted")?;
        self.remove_peerings(id);
        let is_leaving = matches!(object["status"].as_str(), Some("Deleting" | "Terminating"));
        if !is_leaving {
            let status = if kind == Kind::Instance { "Terminating" } else { "Deleting" };
            self.replace(id, &with_status(object, status, "Deletion was requested"));
        }
        Ok(())
    }

    fn check_fields(&self, body: &Value, known: &str) -> Result<()> {
        require(body.is_object(), "Failed to parse request data")?;
        // A real server passes over an unknown key, which would hide a mistake.
        if let Some(key) = stray_key(body, known) {
            return Err(bad(format!("{key} is not a field of the request")));
        }
        let labels: Vec<&Value> = body["labels"].entries().map(|(_, value)| value).collect();
        let is_label = |value: &&Value| value.as_str().is_some_and(|value| value.len() <= LONGEST_LABEL);
        require(labels.len() <= MOST_LABELS && labels.iter().all(is_label), "Invalid labels")?;
        let are_ids = body["sshKeyGroupIds"].items().iter().all(|id| Uuid::parse_str(&id.text()).is_ok());
        require(are_ids, "Invalid SSH Key Group ID")?;
        let is_this_site = body.get("siteId").is_none_or(|site| *site == self.site.site_id);
        require(is_this_site, "Could not find Site with specified ID")
    }

    /// `id` is that of an update, which may leave the name out. A peering has none.
    fn check_name(&self, kind: Kind, id: Option<&str>, body: &Value) -> Result<()> {
        if kind == Kind::Peering || (id.is_some() && body.get("name").is_none()) {
            return Ok(());
        }
        let is_valid = body["name"].as_str().is_some_and(|name| (2..=256).contains(&name.len()));
        require(is_valid, "name must have 2 to 256 characters")?;
        match self.all(kind).find(|other| other["name"] == body["name"] && other["id"].as_str() != id) {
            Some(other) => Err(Refusal {
                status: 409,
                message: format!("A {} with specified name already exists", kind.label()),
                data: json!({"id": other["id"]}),
            }),
            None => Ok(()),
        }
    }

    fn get_ready(&self, kind: Kind, id: &Value) -> Result<&Value> {
        let object = self.get(kind, &id.text())?;
        require(object["status"] == "Ready", &format!("The {} is not in Ready state", kind.label()))?;
        Ok(object)
    }

    /// How many of the instances' interfaces are in this prefix.
    fn interfaces_in(&self, prefix_id: &Value) -> usize {
        let interfaces = self.all(Kind::Instance).flat_map(|instance| instance["interfaces"].items());
        interfaces.filter(|interface| interface["vpcPrefixId"] == *prefix_id).count()
    }

    // Each `new_` method checks a create, and gives a merge patch that turns its body into the object.

    fn new_vpc(&self, body: &Value) -> Value {
        let virtualization = body["networkVirtualizationType"].as_str().unwrap_or("ETHERNET_VIRTUALIZER");
        json!({"org": self.site.org, "networkVirtualizationType": virtualization})
    }

    fn new_prefix(&self, body: &Value) -> Result<Value> {
        let vpc = self.get_ready(Kind::Vpc, &body["vpcId"])?;
        require(vpc["networkVirtualizationType"] == "FNN", "The VPC must have FNN network virtualization type")?;
        require(body["ipBlockId"] == self.site.ip_block.id, "Could not find IP Block with specified ID")?;
        let Some(length @ 8..=31) = body["prefixLength"].as_i64() else {
            return Err(bad("prefixLength must be from 8 to 31"));
        };
        let taken: Vec<Ipv4Net> =
            self.all(Kind::Prefix).filter_map(|other| other["prefix"].as_str()?.parse().ok()).collect();
        let is_free = |own: &Ipv4Net| taken.iter().all(|other| !other.contains(own) && !own.contains(other));
        let mut candidates = self.site.ip_block.prefix.subnets(length as u8).into_iter().flatten();
        let prefix = candidates.find(is_free).ok_or_else(|| bad("The IP Block has no room for the prefix"))?;
        Ok(json!({"prefix": prefix.to_string()}))
    }

    fn new_peering(&self, body: &Value) -> Result<Value> {
        let first = &self.get_ready(Kind::Vpc, &body["vpc1Id"])?["id"];
        let second = &self.get_ready(Kind::Vpc, &body["vpc2Id"])?["id"];
        require(first != second, "A VPC cannot peer with itself")?;
        let is_an_end = |id: &Value| id == first || id == second;
        if self.all(Kind::Peering).any(|other| is_an_end(&other["vpc1Id"]) && is_an_end(&other["vpc2Id"])) {
            return Err(Refusal::new(409, "VPC Peering already exists between the VPCs"));
        }
        Ok(json!({"isMultiTenant": false}))
    }

    fn new_instance(&self, body: &Value) -> Result<Value> {
        self.get_ready(Kind::Vpc, &body["vpcId"])?;
        let has_one_machine = body["instanceTypeId"].is_set() != body["machineId"].is_set();
        require(has_one_machine, "Give exactly one of instanceTypeId and machineId")?;
        let can_boot = body["operatingSystemId"].is_set() || body["ipxeScript"].is_set();
        require(can_boot, "Give operatingSystemId or ipxeScript")?;
        require(body["interfaces"].is_set(), "At least one interface is required")?;
        if let Some(type_id) = body["instanceTypeId"].as_str() {
            let type_name = self.get(Kind::InstanceType, type_id)?["name"].text();
            let machines = self.site.machines.get(&type_name).copied().unwrap_or_default();
            let in_use = self.all(Kind::Instance).filter(|other| other["instanceTypeId"] == type_id).count();
            require(in_use < machines, "No Machines are available for specified Instance Type")?;
        }
        let mut interfaces = Vec::new();
        for given in body["interfaces"].items() {
            interfaces.push(self.interface_as_read(given, &body["vpcId"])?);
        }
        Ok(json!({"interfaces": interfaces, "allowUnhealthyMachine": null}))
    }

    fn interface_as_read(&self, given: &Value, vpc_id: &Value) -> Result<Value> {
        let prefix = self.get_ready(Kind::Prefix, &given["vpcPrefixId"])?;
        require(prefix["vpcId"] == *vpc_id, "The VPC prefix is in another VPC")?;
        // Each interface takes a /31.
        let length = prefix["prefixLength"].as_i64().unwrap_or(31).clamp(8, 31);
        let room = 1_usize << (31 - length);
        require(self.interfaces_in(&prefix["id"]) < room, "The VPC prefix has no free address")?;
        let rest = given.clone().merged(&json!({"ipAddress": null}));
        Ok(rest.extended(json!({"macAddress": null, "requestedIpAddress": given["ipAddress"]})))
    }
}
