//! Hardware addresses.

use rackwright_core::value::Value;
use rackwright_core::value::address::offset;

use super::address::{NO, need, text_or_no};
use crate::template::function::FunctionCall;
use crate::template::{Result, error};

pub fn parse_mac(value: &Value) -> Option<[u8; 6]> {
    let groups: Vec<_> = value.as_str()?.split([':', '-', '.']).collect();
    let width = 12 / groups.len();
    let digits: String = groups.iter().map(|group| format!("{group:0>width$}")).collect();
    hex::decode(digits).ok()?.try_into().ok()
}

/// The address that a host makes up for itself in an IPv6 network, by modified EUI-64.
pub fn slaac(call: &FunctionCall<'_>) -> Result {
    let Some(network) = need(&call.input).ok().filter(|network| network.addr().is_ipv6()) else { return Ok(NO) };
    let Some(mac) = call.get("query").and_then(parse_mac) else { return Ok(NO) };
    let interface = u64::from_be_bytes([mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]]);
    Ok(text_or_no(offset(network.network(), interface.into())))
}

pub fn hwaddr(call: &FunctionCall<'_>) -> Result {
    let query = call.text_or("query", "");
    let Some(mac) = parse_mac(&call.input) else {
        return if ["", "bool"].contains(&&*query) {
            Ok(Value::Null)
        } else {
            Err(error(format!("{:?} is not a hardware address", call.input)))
        };
    };
    let grouped =
        |bytes: usize, separator: &str| mac.chunks(bytes).map(hex::encode).collect::<Vec<_>>().join(separator);
    Ok(match query.as_str() {
        "" => call.input.clone(),
        "bool" => true.into(),
        "int" => mac.iter().fold(0_u64, |sum, byte| sum << 8 | u64::from(*byte)).into(),
        "bare" => grouped(6, "").to_uppercase().into(),
        "cisco" => grouped(2, ".").into(),
        "eui48" | "win" => grouped(1, "-").to_uppercase().into(),
        "linux" => grouped(1, ":").into(),
        "unix" => mac.map(|byte| format!("{byte:x}")).join(":").into(),
        "pgsql" | "postgresql" | "psql" => grouped(3, ":").into(),
        other => return Err(error(format!("the query `{other}` is not supported"))),
    })
}
