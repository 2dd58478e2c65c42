//! A bare-metal host's ports, between the provisioning V-Net and its Subnets'.

use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::named::Family;
use super::pending::not_yet;
use super::placement::{ListedVnet, Manner, Placement, ServerPort};
use super::segment::Segment;
use super::subnet_vnet::{Layout, Vnet};

const SETTING: &str = "NETRIS_BM_PROVISIONING_VNET";

/// Moves a server's ports into their Subnets' V-Nets, or back to the provisioning V-Net.
#[derive(Deserialize, JsonSchema)]
pub struct HostPorts {
    #[serde(default)]
    state: Presence,
    server: String,
    attachments: Vec<Attachment>,
    /// Where a host is installed. Empty: a port that is given back is in no V-Net.
    provisioning_vnet: String,
    /// The server's other ports leave the provisioning V-Net too. They do not go back.
    #[serde(default)]
    isolate: bool,
    /// Seconds between a port's leaving one V-Net and entering the next.
    pause: f64,
    /// As for `netris_port`.
    lock_namespace: String,
    /// Seconds for a V-Net to be provisioned. Default 300.
    timeout: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct Attachment {
    /// Empty: the server's only one.
    port: String,
    subnet: Segment,
    /// The `gateway` and the `dhcp_cidrs` that the V-Net is to have, so that the host gets an address.
    layout: Option<Layout>,
}

pub fn netris_host_ports(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: HostPorts = call.parse()?;
    if wanted.isolate && wanted.provisioning_vnet().is_none() {
        return Err(not_yet(format!("set {SETTING} to the name of the V-Net in which hosts are installed")));
    }
    let netris = super::connect(call)?;
    let Some(server) = netris.server_id(&wanted.server)? else {
        let lack = format!("Netris has no server {}", wanted.server);
        if wanted.state == Presence::Present {
            return Err(not_yet(lack));
        }
        call.journal.warn(format!("{lack}, so no port is moved"));
        return Ok(Map::new());
    };
    let ports = netris.ports_of(server)?;
    let manner =
        Manner { lock_namespace: &wanted.lock_namespace, timeout: wanted.timeout, pause: seconds(wanted.pause) };
    let mut placement = Placement::new(call, &netris, manner);
    match wanted.state {
        Presence::Present => {
            wanted.attach(&netris, &ports, &mut placement)?;
            wanted.repair_dhcp(call, &netris)?;
        }
        Presence::Absent => wanted.give_back(call, &netris, &ports, &mut placement)?,
    }
    placement.carry_out()?;
    Ok(Map::new())
}

impl HostPorts {
    fn provisioning_vnet(&self) -> Option<&str> {
        Some(self.provisioning_vnet.trim()).filter(|name| !name.is_empty())
    }

    fn port_of(&self, attachment: &Attachment, ports: &[Value]) -> Result<ServerPort> {
        let found = match (attachment.port.as_str(), ports) {
            ("", [only]) => Some(only),
            (name, _) => ports.iter().find(|port| port["port"].as_str() == Some(name)),
        };
        let lack = || {
            let names: Value = ports.iter().map(|port| &port["port"]).collect();
            match attachment.port.as_str() {
                "" => format!("the attachment names no interface, and the server {} has {names}", self.server),
                name => format!("the server {} has no port {name}; it has {names}", self.server),
            }
        };
        ServerPort::read(&self.server, found.ok_or_else(lack)?)
    }

    fn attach(&self, netris: &Netris, ports: &[Value], placement: &mut Placement<'_>) -> Result<()> {
        let mut attached: Vec<String> = Vec::new();
        for attachment in &self.attachments {
            let port = self.port_of(attachment, ports)?;
            if attached.contains(&port.name) {
                return Err(format!("{} is in two attachments, and can be in only one V-Net", port.name).into());
            }
            let goal = attachment.subnet.required_vnet(netris)?;
            let holders = ListedVnet::holding(netris, &port, &[&goal.name, self.provisioning_vnet.trim()])?;
            placement.put(&port, &holders, &goal)?;
            attached.push(port.name);
        }
        let Some(name) = self.provisioning_vnet().filter(|_| self.isolate) else { return Ok(()) };
        let provisioning = ListedVnet::required(netris, name)?;
        let whole = netris.get(VNETS, provisioning.id)?;
        for port in ports {
            let port = ServerPort::read(&self.server, port)?;
            if port.is_in(&whole) {
                placement.take_out(&port, &provisioning);
            }
        }
        Ok(())
    }

    fn repair_dhcp(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<()> {
        for Attachment { subnet, layout, .. } in &self.attachments {
            let Some((layout, cidr)) = layout.as_ref().zip(subnet.cidr) else { continue };
            let name = subnet.required_vnet(netris)?.name;
            let vpc = subnet.required_vpc(netris)?;
            let body = map! { "name" => &name, "state" => "active", "gateways" => vec![layout.gateway_of(cidr, true)] };
            let vnet =
                Vnet { call, name: &name, vpc, vips: None, has_a_layout: true, lock_namespace: &self.lock_namespace };
            vnet.converge(call, netris, &[body.into()])?;
        }
        Ok(())
    }

    fn give_back(
        &self,
        call: &ModuleCall<'_>,
        netris: &Netris,
        ports: &[Value],
        placement: &mut Placement<'_>,
    ) -> Result<()> {
        for attachment in &self.attachments {
            let port = match self.port_of(attachment, ports) {
                Ok(port) => port,
                // Its attachment has failed for this, and must not keep the host from being deleted.
                Err(lack) => {
                    call.journal.warn(format!("{}, so no port is moved", lack.message));
                    continue;
                }
            };
            let from = attachment.subnet.vnet(netris)?.map(|vnet| vnet.name);
            let likely = [from.as_deref().unwrap_or_default(), self.provisioning_vnet.trim()];
            let holders = ListedVnet::holding(netris, &port, &likely)?;
            placement.give_back(&port, &holders, from.as_deref(), self.provisioning_vnet())?;
        }
        Ok(())
    }
}
