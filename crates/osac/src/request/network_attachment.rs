//! What a task about a NetworkAttachment asks for, in the fields that a BareMetalInstance gives too.

use rackwright_ansible::modules::Result;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::segment::{gateway_of, ranges_of, segment_of};
use crate::contract::Task;

pub fn host_of(task: &Task<'_>) -> Result<Map> {
    let nothing_to_move = || map! { "server" => "", "attachments" => Vec::<Value>::new() };
    Ok(task.unless_removal(physical_host(task))?.flatten().unwrap_or_else(nothing_to_move))
}

/// None for a VM, which the Kubernetes manager attaches.
fn physical_host(task: &Task<'_>) -> Result<Option<Map>> {
    let interface = task.field("network_attachment.interface");
    if interface.at("type").one_of(&["physical", "overlay"])? == "overlay" {
        return Ok(None);
    }
    let server = task.field("target.host_name").text()?;
    let mut attachment = map! { "port" => interface.at("name").text()?, "subnet" => segment_of(task)? };
    if !task.is_removal {
        task.field("network_attachment.subnet").one_of(&[task.field("subnet.id").id()?])?;
        task.field("network_type").if_given(|given| given.one_of(&["evpn"]))?;
        let mac = interface.at("mac_address").parsed("a MAC address such as 02:00:5e:00:53:01", as_mac_address)?;
        let served = ranges_of(task, "physical_ipv4_cidrs")?;
        attachment.set("mac", mac);
        attachment.set("layout", map! { "gateway" => gateway_of(task)?, "dhcp_cidrs" => served });
    }
    Ok(Some(map! { "server" => server, "attachments" => vec![attachment], "isolate" => true }))
}

fn as_mac_address(text: &str) -> Option<&str> {
    let is_a_byte = |part: &str| part.len() == 2 && part.chars().all(|digit| digit.is_ascii_hexdigit());
    (text.split(':').count() == 6 && text.split(':').all(is_a_byte)).then_some(text)
}
