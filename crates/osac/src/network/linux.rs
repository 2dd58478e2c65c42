//! nmstate. The undo is NetworkManager's checkpoint, which `--no-commit --timeout` arms before anything changes.

use rackwright_ansible::connection::Command;
use rackwright_ansible::modules::Result;
use rackwright_core::value::json;

use super::{Addressing, Interface, Platform, Route};

const READ: &str = r#"PATH=$PATH:/sbin:/usr/sbin; set -e; command -v nmstatectl > /dev/null || { echo "the host has no nmstatectl" >&2; exit 1; }
printf '['; ip -j address show dev "$1"; printf ,; ip -j "$2" route show dev "$1"; printf ']'"#;
const BEGIN: &str = r#"set -e; d=/run/$1; mkdir -m 700 "$d"; echo "$2" > "$d/seconds"; cat > "$d/state.yml"
setsid sh -c 'nmstatectl apply --no-commit --timeout "$2" "$1/state.yml" > "$1/log" 2>&1; echo $? > "$1/new"; mv "$1/new" "$1/status"' sh "$d" "$2" < /dev/null > /dev/null 2>&1 &"#;
const OUTCOME: &str = r#"[ ! -e "/run/$1/status" ] || { cat "/run/$1/status"; tail -n 5 "/run/$1/log"; }"#;
/// nmstate restarts the timer as it works, so the time counts from the folder's last change: the arrival of `status`.
const UNCONFIRMED: &str = r#"for d in /run/rackwright-*/; do
  [ -e "$d/seconds" ] && [ "$(cat "$d/status" 2> /dev/null || echo 0)" = 0 ] || continue
  [ "$(date +%s)" -gt $(($(stat -c %Y "$d") + $(cat "$d/seconds") + 5)) ] || basename "$d"
done"#;

pub struct Nmstate;

impl Platform for Nmstate {
    fn read(&self, interface: &Interface<'_>) -> Result<Addressing> {
        let (family, everywhere) =
            if interface.wanted.address.addr().is_ipv4() { ("-4", "0.0.0.0/0") } else { ("-6", "::/0") };
        let listing =
            interface.call.host.script(Command::script(READ, &[&interface.wanted.interface, family]))?.stdout_text();
        let parts = json::parse(&listing).map_err(|error| format!("cannot read what `ip -j` says: {error}"))?.listed();
        let part = |index: usize| parts.get(index).map(|part| part.listed()).unwrap_or_default();
        let addresses = part(0)
            .into_iter()
            .flat_map(|link| link["addr_info"].listed())
            .filter_map(|address| format!("{}/{}", address["local"], address["prefixlen"]).parse().ok());
        let routes = part(1).into_iter().filter_map(|route| {
            let destination = rackwright_core::value::address::parse_network(
                &route["dst"].to_string().replace("default", everywhere),
            )?;
            Some(Route {
                destination,
                gateway: route["gateway"].as_str()?.parse().ok()?,
                metric: route["metric"].as_int().unwrap_or(0) as u32,
            })
        });
        let dhcp = part(0).iter().flat_map(|link| link["addr_info"].listed()).any(|address| {
            address["dynamic"].truthy() && (address["family"].as_str() == Some("inet")) == (family == "-4")
        });
        Ok(Addressing { addresses: addresses.collect(), routes: routes.collect(), dhcp })
    }

    fn unconfirmed_change(&self, interface: &Interface<'_>) -> Result<Option<String>> {
        let names = interface.call.host.script(Command::script(UNCONFIRMED, &[]))?.stdout_text();
        Ok(names.lines().next().map(str::to_owned))
    }

    fn begin(&self, interface: &Interface<'_>, before: &Addressing, after: &Addressing) -> Result<()> {
        let command = Command::script(BEGIN, &[&interface.job, &interface.rollback_after().to_string()]);
        let given = interface.wanted.nmstate.as_ref().map(|document| document.to_json().to_string());
        let document = given.map_or_else(|| interface.render("nmstate.yml.j2", before, after), Ok)?;
        interface.call.host.script(Command { stdin: document.into(), ..command }).map(drop)
    }

    fn outcome(&self, interface: &Interface<'_>) -> Result<Option<std::result::Result<(), String>>> {
        let report = interface.call.host.script(Command::script(OUTCOME, &[&interface.job]))?.stdout_text();
        Ok(report.split_once('\n').map(|(status, log)| {
            if status == "0" { Ok(()) } else { Err(format!("nmstatectl exited with {status}: {}", log.trim())) }
        }))
    }

    fn commit(&self, interface: &Interface<'_>) -> Result<()> {
        interface
            .call
            .host
            .script(Command::script(r#"nmstatectl commit && rm -rf "/run/$1""#, &[&interface.job]))
            .map(drop)
    }

    /// Only after a successful apply is the last checkpoint ours: a failed one has rolled back already.
    fn undo(&self, interface: &Interface<'_>) -> Result<()> {
        const UNDO: &str = r#"[ -e "/run/$1/status" ] || exit 0; [ "$(cat "/run/$1/status")" != 0 ] || nmstatectl rollback; rm -rf "/run/$1""#;
        interface.call.host.script(Command::script(UNDO, &[&interface.job])).map(drop)
    }
}
