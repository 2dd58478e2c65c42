//! Hardware addresses.

use rackwright_core::value::Value;
use rackwright_core::value::address::{from_number, to_number};

use super::address::{NO, Spelt, outside_the_space, parse_as_text};
use crate::template::function::FunctionCall;
use crate::template::{Result, error};

/// A way to write an address in hexadecimal groups.
struct Notation {
    separators: &'static str,
    groups: usize,
    /// A group may lack zeros at its start.
    fewest_digits: usize,
}

const OF_48_BITS: [Notation; 4] = [
    Notation { separators: ":-", groups: 6, fewest_digits: 1 },
    Notation { separators: ":-.", groups: 3, fewest_digits: 1 },
    Notation { separators: ":-", groups: 2, fewest_digits: 5 },
    Notation { separators: ":", groups: 1, fewest_digits: 11 },
];

const OF_64_BITS: [Notation; 3] = [
    Notation { separators: ":-", groups: 8, fewest_digits: 1 },
    Notation { separators: ":-.", groups: 4, fewest_digits: 1 },
    Notation { separators: ":", groups: 1, fewest_digits: 16 },
];

impl Notation {
    fn read(&self, text: &str, bytes: usize) -> Option<Vec<u8>> {
        let width = bytes * 2 / self.groups;
        let mut splits = self.separators.chars().map(|separator| text.split(separator).collect::<Vec<_>>());
        let groups = splits.find(|groups| groups.len() == self.groups)?;
        let digits: String = groups.iter().map(|group| format!("{group:0>width$}")).collect();
        let fits = groups.iter().all(|group| (self.fewest_digits..=width).contains(&group.len()));
        hex::decode(digits).ok().filter(|_| fits)
    }
}

/// Six bytes or eight, from one of the notations or from a decimal number.
fn parse_mac(text: &str) -> Option<Vec<u8>> {
    let read = |notations: &[Notation], bytes: usize| {
        let of_number = || {
            let all = text.parse::<u64>().ok()?.to_be_bytes();
            let (surplus, own) = all.split_at(all.len() - bytes);
            (number_of(surplus) == 0).then(|| own.to_vec())
        };
        notations.iter().find_map(|notation| notation.read(text, bytes)).or_else(of_number)
    };
    read(&OF_48_BITS, 6).or_else(|| read(&OF_64_BITS, 8))
}

fn number_of(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

/// The address that a host makes up for itself in an IPv6 network, by modified EUI-64.
pub fn slaac(call: &FunctionCall<'_>) -> Result {
    let Some(network) = parse_as_text(&call.input).filter(|network| network.addr().is_ipv6()) else { return Ok(NO) };
    let Some(mut interface) = parse_mac(&call.text_or("query", "")) else { return Ok(NO) };
    if interface.len() == 6 {
        interface.splice(3..3, [0xff, 0xfe]);
    }
    interface[0] ^= 2;
    let number = to_number(network.network()).checked_add(number_of(&interface).into());
    let address = number.and_then(|number| from_number(number, network.addr())).ok_or_else(outside_the_space)?;
    Ok(address.spelt().into())
}

pub fn hwaddr(call: &FunctionCall<'_>) -> Result {
    let query = call.text_or("query", "");
    let text = call.input_text();
    let Some(mac) = parse_mac(&text) else {
        return if ["", "bool"].contains(&&*query) {
            Ok(Value::Null)
        } else {
            Err(error(format!("{:?} is not a hardware address", call.input)))
        };
    };
    let grouped =
        |bytes: usize, separator: &str| mac.chunks(bytes).map(hex::encode).collect::<Vec<_>>().join(separator);
    Ok(match query.as_str() {
        "" => text.into(),
        "bool" => true.into(),
        "int" => number_of(&mac).into(),
        _ if mac.len() > 6 => return Err(error(format!("an address of 64 bits cannot be written as `{query}`"))),
        "bare" => grouped(6, "").to_uppercase().into(),
        "cisco" => grouped(2, ".").into(),
        "eui48" | "win" => grouped(1, "-").to_uppercase().into(),
        "linux" => grouped(1, ":").into(),
        "unix" => mac.iter().map(|byte| format!("{byte:x}")).collect::<Vec<_>>().join(":").into(),
        "pgsql" | "postgresql" | "psql" => grouped(3, ":").into(),
        other => return Err(error(format!("the query `{other}` is not supported"))),
    })
}
