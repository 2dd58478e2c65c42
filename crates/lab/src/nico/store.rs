//! NICo's objects and their life cycles, which move when the site reports.

use std::time::Instant;

use ipnet::Ipv4Net;
use rackwright_clients::nico::{Kind, is_leaving};
use rackwright_core::value::{Map, Value, map, merge_patch};

use super::{Refusal, refusal};
use crate::http::stray_key;
use crate::site;

const REPORT_EVERY: f64 = 180.0;
/// A report passes over an instance that was changed more recently.
const SETTLING: f64 = 185.0;
const INSTANCE_KEYS: &str = "name description operatingSystemId ipxeScript userData networkSecurityGroupId sshKeyGroupIds labels secondaryVpcIds \
                             alwaysBootWithCustomIpxe phoneHomeEnabled interfaces infinibandInterfaces nvLinkInterfaces dpuExtensionServiceDeployments";

pub struct Store {
    site: site::Nico,
    /// Oldest first.
    records: Vec<Record>,
    /// The names so far. Ids are made from them, so that the order of parallel requests does not matter.
    names: Vec<String>,
    now: f64,
    looked_at: Instant,
}

struct Record {
    kind: Kind,
    object: Value,
    changed_at: f64,
}

fn require(holds: bool, why: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal(400, why)) }
}

fn id_from(text: &str) -> uuid::Uuid {
    uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, text.as_bytes())
}

fn with_status(object: &Value, status: &str, message: &str) -> Value {
    let history = vec![map! { "status" => status, "message" => message }];
    merge_patch(
        object,
        &map! { "status" => status, "statusHistory" => object.get("vpc1Id").is_none().then_some(history) }.into(),
    )
}

impl Store {
    pub fn new(site: &site::Nico) -> Result<Self, String> {
        let mut given = site.objects.clone();
        let mut records = Vec::new();
        for kind in Kind::ALL {
            let mut objects = given.shift_remove(kind.route()).unwrap_or_default();
            let unlisted = site.machines.keys().filter(|name| {
                kind == Kind::InstanceType && objects.iter().all(|own| own["name"].as_str() != Some(name))
            });
            objects.extend(
                unlisted
                    .map(|name| Value::from(map! { "id" => id_from(name).to_string(), "name" => name }))
                    .collect::<Vec<_>>(),
            );
            let usual = map! { "siteId" => &site.site_id, "status" => "Ready" }.into();
            records.extend(objects.iter().map(|object| Record {
                kind,
                object: merge_patch(&usual, object),
                changed_at: 0.0,
            }));
        }
        match given.keys().next() {
            Some(route) => Err(format!("nico.objects has {route}, which is not simulated")),
            None => Ok(Self { site: site.clone(), records, names: Vec::new(), now: 0.0, looked_at: Instant::now() }),
        }
    }

    pub fn state(&self) -> Value {
        let by_name = |kind: Kind| {
            let mut objects: Vec<_> = self.all(kind).cloned().collect();
            objects.sort_by_key(|object| object["name"].to_string());
            (kind.route().into(), objects.into())
        };
        Kind::ALL.into_iter().map(by_name).collect::<Map>().into()
    }

    /// Catches up with the clock, and lets `seconds` more pass.
    pub fn pass(&mut self, seconds: f64) {
        let elapsed = std::mem::replace(&mut self.looked_at, Instant::now()).elapsed().as_secs_f64();
        let (first, until) = (
            ((self.now / REPORT_EVERY).floor() + 1.0) * REPORT_EVERY,
            self.now + seconds + elapsed * self.site.clock_speed,
        );
        // Everything has come to rest after four.
        (0..4)
            .map(|report| first + f64::from(report) * REPORT_EVERY)
            .take_while(|at| *at <= until)
            .for_each(|at| self.report(at));
        self.now = until;
    }

    fn report(&mut self, at: f64) {
        self.records.retain(|record| !matches!(record.object["status"].as_str(), Some("Deleting" | "Terminating")));
        for Record { object, .. } in
            self.records.iter_mut().filter(|record| record.kind == Kind::Instance && record.changed_at + SETTLING <= at)
        {
            let failures = &mut self.site.behaviour.failing_instances;
            *object = match object["status"].as_str() {
                Some("Pending") => with_status(object, "Provisioning", "The machine is booting"),
                Some("Provisioning") if *failures > 0 => {
                    *failures -= 1;
                    with_status(object, "Error", "The machine failed its health check")
                }
                Some("Provisioning") => {
                    let mac = id_from(&object["id"].to_string()).as_bytes()[..5]
                        .iter()
                        .fold("02".to_owned(), |mac, byte| format!("{mac}:{byte:02X}"));
                    let interfaces: Value = object["interfaces"]
                        .listed()
                        .iter()
                        .map(|own| merge_patch(own, &map! { "macAddress" => &mac }.into()))
                        .collect();
                    with_status(
                        &merge_patch(object, &map! { "interfaces" => interfaces }.into()),
                        "Ready",
                        "The instance is ready",
                    )
                }
                _ => continue,
            };
        }
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.records.iter().filter(move |record| record.kind == kind).map(|record| &record.object)
    }

    pub fn get(&self, kind: Kind, id: &str) -> Result<&Value, Refusal> {
        uuid::Uuid::parse_str(id).map_err(|_| refusal(400, format!("Invalid {} ID", kind.label())))?;
        self.all(kind)
            .find(|object| object["id"].as_str() == Some(id))
            .ok_or_else(|| refusal(404, format!("Could not find {} with specified ID", kind.label())))
    }

    fn ready(&self, kind: Kind, id: &Value) -> Result<&Value, Refusal> {
        let object = self.get(kind, &id.to_string())?;
        require(object["status"].as_str() == Some("Ready"), &format!("The {} is not in Ready state", kind.label()))
            .map(|()| object)
    }

    fn check_fields(&self, kind: Kind, id: Option<&str>, body: &Value, known: &str) -> Result<(), Refusal> {
        require(body.as_map().is_some(), "Failed to parse request data")?;
        // A real server passes over an unknown key, which would hide a mistake.
        stray_key(body, known)
            .map_or(Ok(()), |key| Err(refusal(400, format!("{key} is not a field of the request"))))?;
        let labels = body["labels"].as_map().cloned().unwrap_or_default();
        require(
            labels.len() <= 10 && labels.values().all(|value| value.as_str().is_some_and(|value| value.len() <= 255)),
            "Invalid labels",
        )?;
        require(
            body["sshKeyGroupIds"].listed().iter().all(|id| uuid::Uuid::parse_str(&id.to_string()).is_ok()),
            "Invalid SSH Key Group ID",
        )?;
        require(
            body.get("siteId").is_none_or(|site| site.as_str() == Some(&self.site.site_id)),
            "Could not find Site with specified ID",
        )?;
        if kind != Kind::Peering && (id.is_none() || body.get("name").is_some()) {
            require(
                body["name"].as_str().is_some_and(|name| (2..=256).contains(&name.len())),
                "name must have 2 to 256 characters",
            )?;
        }
        match self
            .all(kind)
            .find(|other| other["name"].truthy() && other["name"] == body["name"] && other["id"].as_str() != id)
        {
            Some(other) => Err((
                409,
                format!("A {} with specified name already exists", kind.label()),
                map! { "id" => &other["id"] }.into(),
            )),
            None => Ok(()),
        }
    }

    pub fn create(&mut self, kind: Kind, body: &Value) -> Result<Value, Refusal> {
        let known = match kind {
            Kind::Vpc => "id name description siteId networkVirtualizationType routingProfile networkSecurityGroupId vni nvLinkLogicalPartitionId labels".into(),
            Kind::Prefix => "name vpcId ipBlockId prefixLength".into(),
            Kind::Peering => "vpc1Id vpc2Id siteId".into(),
            _ => format!("{INSTANCE_KEYS} tenantId vpcId instanceTypeId machineId allowUnhealthyMachine"),
        };
        self.check_fields(kind, None, body, &known)?;
        require(matches!(kind, Kind::Prefix | Kind::Instance) || body["siteId"].truthy(), "siteId is required")?;
        let added = match kind {
            Kind::Prefix => self.new_prefix(body)?,
            Kind::Peering => self.new_peering(body)?,
            Kind::Instance => self.new_instance(body)?,
            _ => {
                map! { "org" => &self.site.org, "networkVirtualizationType" => body["networkVirtualizationType"].as_str().unwrap_or("ETHERNET_VIRTUALIZER") }
            }
        };
        let name = format!("{} {}", kind.route(), body.get("name").unwrap_or(&body["vpc1Id"]));
        let id = body.get("id").cloned().unwrap_or(
            id_from(&format!("{name} {}", self.names.iter().filter(|own| **own == name).count())).to_string().into(),
        );
        self.names.push(name);
        let usual = map! { "id" => id, "siteId" => &self.site.site_id, "tenantId" => (kind != Kind::Peering).then_some(&self.site.tenant_id) };
        let mut object =
            merge_patch(&merge_patch(body, &usual.into()), &added.into()).as_map().cloned().unwrap_or_default();
        for key in
            ["description", "networkSecurityGroupId"].into_iter().filter(|_| matches!(kind, Kind::Vpc | Kind::Instance))
        {
            object.entry(key.into()).or_default();
        }
        let object = Value::from(object);
        let object =
            with_status(&object, if kind == Kind::Instance { "Pending" } else { "Ready" }, "The request was accepted");
        self.records.push(Record { kind, object: object.clone(), changed_at: self.now });
        Ok(object)
    }

    fn new_prefix(&self, body: &Value) -> Result<Map, Refusal> {
        require(
            self.ready(Kind::Vpc, &body["vpcId"])?["networkVirtualizationType"].as_str() == Some("FNN"),
            "The VPC must have FNN network virtualization type",
        )?;
        require(
            body["ipBlockId"].as_str() == Some(&self.site.ip_block.id),
            "Could not find IP Block with specified ID",
        )?;
        let length = body["prefixLength"]
            .as_int()
            .filter(|length| (8..=31).contains(length))
            .ok_or_else(|| refusal(400, "prefixLength must be from 8 to 31"))?;
        let taken: Vec<Ipv4Net> =
            self.all(Kind::Prefix).filter_map(|other| other["prefix"].to_string().parse().ok()).collect();
        let mut candidates = self.site.ip_block.prefix.subnets(length as u8).into_iter().flatten();
        let free = candidates.find(|own| taken.iter().all(|other| !other.contains(own) && !own.contains(other)));
        Ok(
            map! { "prefix" => free.ok_or_else(|| refusal(400, "The IP Block has no room for the prefix"))?.to_string() },
        )
    }

    fn new_peering(&self, body: &Value) -> Result<Map, Refusal> {
        let ends = [&self.ready(Kind::Vpc, &body["vpc1Id"])?["id"], &self.ready(Kind::Vpc, &body["vpc2Id"])?["id"]];
        require(ends[0] != ends[1], "A VPC cannot peer with itself")?;
        if self.all(Kind::Peering).any(|other| ends.contains(&&other["vpc1Id"]) && ends.contains(&&other["vpc2Id"])) {
            return Err(refusal(409, "VPC Peering already exists between the VPCs"));
        }
        Ok(map! { "isMultiTenant" => false })
    }

    fn users_of(&self, prefix: &Value) -> usize {
        self.all(Kind::Instance)
            .flat_map(|instance| instance["interfaces"].listed())
            .filter(|interface| interface["vpcPrefixId"] == *prefix)
            .count()
    }

    fn new_instance(&self, body: &Value) -> Result<Map, Refusal> {
        self.ready(Kind::Vpc, &body["vpcId"])?;
        require(
            body["instanceTypeId"].truthy() != body["machineId"].truthy(),
            "Give exactly one of instanceTypeId and machineId",
        )?;
        require(
            body["operatingSystemId"].truthy() || body["ipxeScript"].truthy(),
            "Give operatingSystemId or ipxeScript",
        )?;
        require(body["interfaces"].truthy(), "At least one interface is required")?;
        if let Some(type_id) = body["instanceTypeId"].as_str() {
            let machines = self
                .site
                .machines
                .get(&self.get(Kind::InstanceType, type_id)?["name"].to_string())
                .copied()
                .unwrap_or_default();
            require(
                self.all(Kind::Instance).filter(|other| other["instanceTypeId"] == body["instanceTypeId"]).count()
                    < machines,
                "No Machines are available for specified Instance Type",
            )?;
        }
        let interface = |given: &Value| {
            let prefix = self.ready(Kind::Prefix, &given["vpcPrefixId"])?;
            require(prefix["vpcId"] == body["vpcId"], "The VPC prefix is in another VPC")?;
            let room = 1_usize << (31 - prefix["prefixLength"].as_int().unwrap_or(31).clamp(8, 31));
            require(self.users_of(&prefix["id"]) < room, "The VPC prefix has no free address")?;
            let mut read =
                merge_patch(given, &map! { "ipAddress" => Value::Null }.into()).as_map().cloned().unwrap_or_default();
            read.extend(map! { "macAddress" => Value::Null, "requestedIpAddress" => &given["ipAddress"] });
            Ok(read)
        };
        Ok(
            map! { "interfaces" => body["interfaces"].listed().iter().map(interface).collect::<Result<Value, _>>()?, "allowUnhealthyMachine" => Value::Null },
        )
    }

    pub fn update(&mut self, kind: Kind, id: &str, body: &Value) -> Result<Value, Refusal> {
        let known = match kind {
            Kind::Vpc => "name description networkSecurityGroupId nvLinkLogicalPartitionId labels".into(),
            Kind::Instance => format!("{INSTANCE_KEYS} triggerReboot rebootWithCustomIpxe applyUpdatesOnReboot"),
            _ => "name".into(),
        };
        self.check_fields(kind, Some(id), body, &known)?;
        let is_about_reboot = |key: &Value| key.to_string().to_lowercase().contains("reboot");
        let keys = || body.as_map().into_iter().flat_map(|fields| fields.keys());
        require(
            !body["triggerReboot"].truthy() || keys().all(is_about_reboot),
            "A reboot cannot be combined with other updates",
        )?;
        require(body["triggerReboot"].truthy() || !keys().any(is_about_reboot), "Reboot options need triggerReboot")?;
        let mut object = self.get(kind, id)?.as_map().cloned().unwrap_or_default();
        object.extend(body.as_map().cloned().unwrap_or_default().into_iter().filter(|(key, _)| !is_about_reboot(key)));
        Ok(self.replace(id, object.into()))
    }

    pub fn delete(&mut self, kind: Kind, id: &str) -> Result<(), Refusal> {
        let object = self.get(kind, id)?.clone();
        let holds_anything =
            self.all(Kind::Prefix).chain(self.all(Kind::Instance)).any(|other| other["vpcId"] == object["id"]);
        require(!holds_anything, "Cannot delete VPC, one or more VPC prefixes or Instances exist for this VPC")?;
        require(
            self.users_of(&object["id"]) == 0,
            "VPC prefix is being used by one or more Instances and cannot be deleted",
        )?;
        self.records.retain(|record| {
            record.kind != Kind::Peering
                || ["id", "vpc1Id", "vpc2Id"].iter().all(|key| record.object[*key] != object["id"])
        });
        if !is_leaving(&object) || object["status"].as_str() == Some("Terminated") {
            self.replace(
                id,
                with_status(
                    &object,
                    if kind == Kind::Instance { "Terminating" } else { "Deleting" },
                    "Deletion was requested",
                ),
            );
        }
        Ok(())
    }

    fn replace(&mut self, id: &str, object: Value) -> Value {
        for record in self.records.iter_mut().filter(|record| record.object["id"].as_str() == Some(id)) {
            (record.object, record.changed_at) = (object.clone(), self.now);
        }
        object
    }
}
