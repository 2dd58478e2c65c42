//! nmstate. The undo is NetworkManager's checkpoint, which `--no-commit --timeout` arms before anything changes.

use rackwright_ansible::connection::Command;
use rackwright_ansible::modules::Result;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Value, json};

use super::addressing::{Addressing, Route};
use super::interface::{Ending, Interface, Platform};

const READ: &str = concat!(
    r#"PATH=$PATH:/sbin:/usr/sbin; set -e; "#,
    r#"command -v nmstatectl > /dev/null || { echo "the host has no nmstatectl" >&2; exit 1; }
printf '['; ip -j address show dev "$1"; printf ,; ip -j "$2" route show dev "$1"; printf ']'"#
);
const BEGIN: &str = concat!(
    r#"set -e; d=/run/$1; mkdir -m 700 "$d"; echo "$2" > "$d/seconds"; cat > "$d/state.yml"
setsid sh -c 'nmstatectl apply --no-commit --timeout "$2" "$1/state.yml" > "$1/log" 2>&1; "#,
    r#"echo $? > "$1/new"; mv "$1/new" "$1/status"' sh "$d" "$2" < /dev/null > /dev/null 2>&1 &"#
);
const OUTCOME: &str = r#"[ ! -e "/run/$1/status" ] || { cat "/run/$1/status"; tail -n 5 "/run/$1/log"; }"#;
/// nmstate restarts the timer as it works, so the time counts from the folder's last change: the arrival of `status`.
const UNCONFIRMED: &str = r#"for d in /run/rackwright-*/; do
  [ -e "$d/seconds" ] && [ "$(cat "$d/status" 2> /dev/null || echo 0)" = 0 ] || continue
  [ "$(date +%s)" -gt $(($(stat -c %Y "$d") + $(cat "$d/seconds") + 5)) ] || basename "$d"
done"#;
const COMMIT: &str = r#"nmstatectl commit && rm -rf "/run/$1""#;
/// Only after a successful apply is the last checkpoint ours: a failed one has rolled back already.
const UNDO: &str = concat!(
    r#"[ -e "/run/$1/status" ] || exit 0; "#,
    r#"[ "$(cat "/run/$1/status")" != 0 ] || nmstatectl rollback; rm -rf "/run/$1""#
);

pub struct Nmstate;

impl Platform for Nmstate {
    fn read(&self, interface: &Interface<'_>) -> Result<Addressing> {
        let is_ipv4 = interface.wanted.is_ipv4();
        let family = if is_ipv4 { "-4" } else { "-6" };
        let listing = run(interface, READ, &[&interface.wanted.interface, family])?;
        let parts = json::parse(&listing).map_err(|error| format!("cannot read what `ip -j` says: {error}"))?.listed();
        let part = |index: usize| parts.get(index).map(Value::listed).unwrap_or_default();
        let addresses: Vec<Value> = part(0).iter().flat_map(|link| link["addr_info"].listed()).collect();
        let is_of_family = |address: &Value| (address["family"].as_str() == Some("inet")) == is_ipv4;
        let with_length = |address: &Value| format!("{}/{}", address["local"], address["prefixlen"]).parse().ok();
        Ok(Addressing {
            addresses: addresses.iter().filter_map(with_length).collect(),
            routes: part(1).iter().filter_map(|route| gateway_route(route, is_ipv4)).collect(),
            dhcp: addresses.iter().any(|address| address["dynamic"].truthy() && is_of_family(address)),
        })
    }

    fn unconfirmed_change(&self, interface: &Interface<'_>) -> Result<Option<String>> {
        let names = run(interface, UNCONFIRMED, &[])?;
        Ok(names.lines().next().map(str::to_owned))
    }

    fn begin(&self, interface: &Interface<'_>, before: &Addressing, after: &Addressing) -> Result<()> {
        let document = match &interface.wanted.nmstate {
            Some(given) => given.to_json().to_string(),
            None => interface.render("nmstate.yml.j2", before, after)?,
        };
        let command = Command::script(BEGIN, &[&interface.job, &interface.wanted.rollback_after().to_string()]);
        interface.call.host.script(Command { stdin: document.into(), ..command }).map(drop)
    }

    fn outcome(&self, interface: &Interface<'_>) -> Result<Option<Ending>> {
        let report = run(interface, OUTCOME, &[&interface.job])?;
        Ok(report.split_once('\n').map(|(status, log)| {
            if status == "0" { Ok(()) } else { Err(format!("nmstatectl exited with {status}: {}", log.trim())) }
        }))
    }

    fn commit(&self, interface: &Interface<'_>) -> Result<()> {
        run(interface, COMMIT, &[&interface.job]).map(drop)
    }

    fn undo(&self, interface: &Interface<'_>) -> Result<()> {
        run(interface, UNDO, &[&interface.job]).map(drop)
    }
}

fn run(interface: &Interface<'_>, script: &'static str, arguments: &[&str]) -> Result<String> {
    Ok(interface.call.host.script(Command::script(script, arguments))?.stdout_text())
}

/// From an entry of `ip -j route`. `None` for a route without a gateway.
fn gateway_route(route: &Value, is_ipv4: bool) -> Option<Route> {
    let everywhere = if is_ipv4 { "0.0.0.0/0" } else { "::/0" };
    Some(Route {
        destination: parse_network(&route["dst"].to_string().replace("default", everywhere))?,
        gateway: route["gateway"].as_str()?.parse().ok()?,
        metric: route["metric"].as_int().unwrap_or(0) as u32,
    })
}
