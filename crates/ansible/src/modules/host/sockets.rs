//! A host's TCP connections, from the kernel's tables.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::connection::Command;
use crate::modules::{ModuleCall, Result};

/// With the kernel's numbers.
#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TcpState {
    Established = 1,
    SynSent = 2,
    SynRecv = 3,
    FinWait1 = 4,
    FinWait2 = 5,
    TimeWait = 6,
}

impl TcpState {
    pub fn active() -> Vec<Self> {
        vec![Self::Established, Self::FinWait1, Self::FinWait2, Self::SynRecv, Self::SynSent, Self::TimeWait]
    }
}

/// The connections to one of the host's own addresses, or with `0.0.0.0` or `::` to any.
pub fn count_connections(
    call: &ModuleCall<'_>,
    own_name: &str,
    port: u16,
    states: &[TcpState],
    excluded_names: &[String],
) -> Result<usize> {
    let own = addresses_of(call, own_name)?;
    let mut excluded = Vec::new();
    for name in excluded_names {
        excluded.extend(addresses_of(call, name)?);
    }
    let counts = |row: &str| {
        let [_, local, remote, state, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let ((address, local_port), (peer, _)) = (endpoint(local)?, endpoint(remote)?);
        let state = u8::from_str_radix(state, 16).ok()?;
        let is_own = local_port == port && own.iter().any(|own| own.is_unspecified() || *own == address);
        Some(is_own && states.iter().any(|wanted| *wanted as u8 == state) && !excluded.contains(&peer))
    };
    let tables = Command::script("cat /proc/net/tcp && { cat /proc/net/tcp6 2>/dev/null || :; }", &[]);
    Ok(call.host.script(tables)?.stdout_text().lines().filter(|row| counts(row) == Some(true)).count())
}

fn addresses_of(call: &ModuleCall<'_>, name: &str) -> Result<Vec<IpAddr>> {
    if let Ok(address) = name.parse() {
        return Ok(vec![address]);
    }
    let listed = call.host.run(Command::script(r#"exec getent ahosts -- "$1""#, &[name]))?.stdout_text();
    let addresses: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next()?.parse().ok()).collect();
    if addresses.is_empty() { Err(format!("the host cannot resolve {name}").into()) } else { Ok(addresses) }
}

/// The tables give an address as hexadecimal words of 32 bits, here read as a little-endian host writes them.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = hex::decode(address).ok()?;
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let address = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some((address, u16::from_str_radix(port, 16).ok()?))
}
