//! Which address each of a cluster's hosts gets. Nothing here sends a request.
//!
//! An address is kept as an offset: its distance from the gateway, which is negative below the gateway.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use rackwright_core::value::Value;
use rackwright_core::value::address::{host_numbers, offset, to_number};

/// The annotation of an NMStateConfig that keeps its offset.
pub const OFFSET: &str = "osac.openshift.io/ip-offset";

pub struct HostNetwork {
    pub gateway: IpNet,
    /// Addresses that no host may have.
    pub reserved: Vec<IpAddr>,
}

impl HostNetwork {
    /// For each name of an NMStateConfig: the offset that it has among those `present`, or else a free one.
    pub fn offsets(&self, names: &[String], present: &[Value]) -> Result<Vec<i128>, String> {
        let stored_in = |config: &Value| config["metadata"]["annotations"][OFFSET].to_string().parse::<i128>().ok();
        let mut taken: Vec<i128> = present.iter().filter_map(stored_in).collect();
        let mut offsets = Vec::new();
        for name in names {
            let config = present.iter().find(|config| config["metadata"]["name"].as_str() == Some(name));
            let stored = config.and_then(stored_in).filter(|step| *step != 0 && self.usable().contains(step));
            let step = match stored {
                Some(step) => step,
                None => self.next_offset(&taken)?,
            };
            if let Some(address) = self.reserved_at(step) {
                let advice = "Set netris_metallb_ingress_ip to another address";
                return Err(format!("the ingress VIP {address} is the address of the host {name}. {advice}"));
            }
            taken.push(step);
            offsets.push(step);
        }
        Ok(offsets)
    }

    fn reserved_at(&self, step: i128) -> Option<IpAddr> {
        offset(self.gateway.addr(), step).filter(|address| self.reserved.contains(address))
    }

    /// After the highest, as OSAC's role has it; at the end of the network, the lowest that is free.
    fn next_offset(&self, taken: &[i128]) -> Result<i128, String> {
        let usable = self.usable();
        let after_highest = taken.iter().filter(|step| usable.contains(step)).max().map_or(1, |highest| highest + 1);
        let mut candidates = (after_highest..=*usable.end()).chain(usable.clone());
        let free = candidates.find(|step| *step != 0 && !taken.contains(step) && self.reserved_at(*step).is_none());
        free.ok_or_else(|| format!("no address is left in {}", self.gateway.trunc()))
    }

    /// The offsets that stay among the network's host addresses.
    fn usable(&self) -> RangeInclusive<i128> {
        let distance = |number: u128| number.wrapping_sub(to_number(self.gateway.addr())).cast_signed();
        let hosts = host_numbers(self.gateway);
        distance(*hosts.start())..=distance(*hosts.end())
    }
}

#[cfg(test)]
mod tests {
    use rackwright_core::value::map;

    use super::*;

    fn offsets(
        gateway: &str,
        reserved: &[&str],
        names: &[&str],
        present: &[(&str, i128)],
    ) -> Result<Vec<i128>, String> {
        let network = HostNetwork {
            gateway: gateway.parse().unwrap(),
            reserved: reserved.iter().map(|address| address.parse().unwrap()).collect(),
        };
        let config = |(name, step): &(&str, i128)| {
            let metadata = map! { "name" => *name, "annotations" => map! { OFFSET => step.to_string() } };
            Value::from(map! { "metadata" => metadata })
        };
        let names: Vec<_> = names.iter().map(ToString::to_string).collect();
        network.offsets(&names, &present.iter().map(config).collect::<Vec<_>>())
    }

    #[test]
    fn new_hosts_follow_the_gateway_and_leave_out_what_is_reserved() {
        assert_eq!(offsets("10.0.0.1/24", &["10.0.0.3"], &["a", "b"], &[]), Ok(vec![1, 3]));
    }

    #[test]
    fn a_host_keeps_its_address_and_a_new_one_comes_after_the_highest_even_of_a_leaving_host() {
        assert_eq!(offsets("10.0.0.1/24", &[], &["new", "old"], &[("old", 2), ("leaving", 5)]), Ok(vec![6, 2]));
    }

    #[test]
    fn at_the_end_of_the_network_the_lowest_free_address_is_next() {
        assert_eq!(offsets("10.0.0.5/29", &[], &["a", "b", "c"], &[]), Ok(vec![1, -4, -3]));
    }

    #[test]
    fn an_offset_outside_the_network_or_on_the_gateway_is_replaced() {
        assert_eq!(offsets("10.0.0.1/29", &[], &["a", "b"], &[("a", 6), ("b", 0)]), Ok(vec![1, 2]));
    }

    #[test]
    fn a_full_network_is_an_error() {
        assert_eq!(offsets("10.0.0.1/30", &[], &["a", "b"], &[]), Err("no address is left in 10.0.0.0/30".into()));
    }

    #[test]
    fn a_host_is_not_moved_to_make_room_for_the_vip() {
        let refusal = offsets("10.0.0.1/24", &["10.0.0.3"], &["a"], &[("a", 2)]).unwrap_err();
        assert!(refusal.starts_with("the ingress VIP 10.0.0.3 is the address of the host a."), "{refusal}");
    }
}
