//! A host's own address and routes, changed under a timed undo.

mod linux;
mod windows;

use std::net::IpAddr;
use std::time::Instant;

use ipnet::IpNet;
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, Failure, FailureKind, Foresight, Module, ModuleCall, Result, arguments};
use rackwright_ansible::template::Syntax;
use rackwright_clients::Permit;
use rackwright_core::runtime;
use rackwright_core::value::{Map, Value, coerce, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub static MODULES: &[Module] = &[Module {
    names: &["rackwright.osac.host_network"],
    arguments: &[arguments::<HostNetwork>()],
    foresight: Foresight::Exact,
    run: host_network,
}];

/// Gives an interface a static address and routes, or takes them away. The host undoes the change by itself unless a
/// new connection to it succeeds and finds the change made.
#[derive(Deserialize, JsonSchema)]
struct HostNetwork {
    #[serde(default)]
    state: Presence,
    interface: String,
    /// With its prefix length.
    #[schemars(with = "String")]
    address: IpNet,
    /// Adds a default route, with metric 50.
    gateway: Option<IpAddr>,
    #[serde(default)]
    routes: Vec<Route>,
    /// On Linux, a whole nmstate document to apply instead of the template's. It must give the same address and routes.
    nmstate: Option<Value>,
    /// Seconds until the host undoes the change. Default 120.
    rollback_after: Option<u16>,
    /// Only check the arguments, and that the host answers and has the interface.
    #[serde(default)]
    check_only: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Route {
    #[schemars(with = "String")]
    destination: IpNet,
    gateway: IpAddr,
    #[serde(default = "usual_metric")]
    metric: u32,
}

fn usual_metric() -> u32 {
    100
}

/// An interface's addresses and gateway routes, in the family of the wanted address.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Addressing {
    addresses: Vec<IpNet>,
    routes: Vec<Route>,
    /// The addresses came by DHCP, so an undo must turn that on again.
    #[serde(default)]
    dhcp: bool,
}

trait Platform {
    fn read(&self, interface: &Interface<'_>) -> Result<Addressing>;
    /// The name of an earlier change whose undo is still armed.
    fn unconfirmed_change(&self, interface: &Interface<'_>) -> Result<Option<String>>;
    /// Arms the undo, then starts the change so that it goes on without our connection.
    fn begin(&self, interface: &Interface<'_>, before: &Addressing, after: &Addressing) -> Result<()>;
    /// `None` while the change is under way; then its error, if it had one.
    fn outcome(&self, interface: &Interface<'_>) -> Result<Option<std::result::Result<(), String>>>;
    fn commit(&self, interface: &Interface<'_>) -> Result<()>;
    fn undo(&self, interface: &Interface<'_>) -> Result<()>;
}

struct Interface<'a> {
    call: &'a ModuleCall<'a>,
    wanted: HostNetwork,
    platform: &'static dyn Platform,
    /// Names this change's files on the host.
    job: String,
}

fn host_network(call: &ModuleCall<'_>) -> Result<Map> {
    let mut wanted: HostNetwork = call.parse()?;
    let everywhere = IpNet::new(wanted.address.addr(), 0).map_err(|error| error.to_string())?.trunc();
    wanted.routes.extend(wanted.gateway.map(|gateway| Route { destination: everywhere, gateway, metric: 50 }));
    if let Some(route) = wanted.routes.iter().find(|route| {
        !wanted.address.contains(&route.gateway)
            || !everywhere.contains(&route.destination)
            || route.destination != route.destination.trunc()
    }) {
        return Err(format!(
            "a route to {} through {} does not fit the address {}",
            route.destination, route.gateway, wanted.address
        )
        .into());
    }
    let platform: &dyn Platform = if (call.host.connect)()?.is_windows() { &windows::Windows } else { &linux::Nmstate };
    let interface = Interface { call, wanted, platform, job: format!("rackwright-{}", uuid::Uuid::new_v4().simple()) };
    if interface.wanted.check_only {
        interface.observe()?;
    } else {
        interface.await_earlier_changes()?;
        converge(call, &interface)?;
    }
    Ok(Map::new())
}

impl Addressing {
    fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default().into()
    }

    fn shown(&self) -> Value {
        let routes = self
            .routes
            .iter()
            .map(|route| format!("{} via {} metric {}", route.destination, route.gateway, route.metric));
        map! { "addresses" => &self.to_value()["addresses"], "routes" => routes.collect::<Value>(), "dhcp" => self.dhcp }.into()
    }
}

impl Interface<'_> {
    fn rollback_after(&self) -> u16 {
        self.wanted.rollback_after.unwrap_or(120).max(5)
    }

    fn family(&self) -> &'static str {
        if self.wanted.address.addr().is_ipv4() { "ipv4" } else { "ipv6" }
    }

    fn render(&self, template: &str, replaced: &Addressing, wanted: &Addressing) -> Result<String> {
        let path = self.call.template_path(template);
        let network = map! { "interface" => &self.wanted.interface, "family" => self.family(), "replaced" => replaced.to_value(), "wanted" => wanted.to_value() };
        Ok(self.call.templar.render_file(&path, &Syntax::default(), &map! { "network" => network })?.to_string())
    }

    /// A job that was killed before it confirmed its change leaves the right address, which is about to go again.
    fn await_earlier_changes(&self) -> Result<()> {
        let patience = f64::from(self.rollback_after()) + 30.0;
        let outcome = self.call.waiter().poll(patience, 1.0, || {
            let change = self.platform.unconfirmed_change(self)?;
            Ok(change.map_or(Ok(()), |name| Err(format!("the undo of {name} is still armed"))))
        })?;
        self.call.waiter().waited("an earlier change of the host's network to end", patience, outcome).map(drop)
    }

    /// Tries `look` over a new connection each time, until it gives an answer or `seconds` have passed.
    fn over_new_connections<T>(
        &self,
        seconds: f64,
        look: impl Fn() -> Result<std::result::Result<T, String>>,
    ) -> Result<std::result::Result<T, String>> {
        self.call.waiter().poll(seconds, 0.5, || {
            (self.call.host.connect)()?.hang_up();
            // A connection that has been cut off does not fail, it falls silent.
            match runtime::with_time_limit(Some(runtime::seconds((seconds / 2.0).clamp(2.0, 30.0))), &look) {
                Err(failure) if !runtime::is_stopping() => Ok(Err(failure.message)),
                other => other,
            }
        })
    }
}

impl Resource for Interface<'_> {
    type State = Addressing;
    type Step = (Addressing, Addressing);

    fn observe(&self) -> Result<Addressing> {
        let planned = self.call.host.planned(&format!("interface {}", self.wanted.interface));
        let mut now: Addressing =
            planned.map_or_else(|| self.platform.read(self), |planned| Ok(coerce::from_value(&planned)?))?;
        let is_of_family = |network: &IpNet| {
            network.addr().is_ipv4() == self.wanted.address.addr().is_ipv4()
                && !network.to_string().starts_with("fe80:")
        };
        now.addresses.retain(is_of_family);
        now.routes.retain(|route| is_of_family(&route.destination) && !route.gateway.is_unspecified());
        now.addresses.sort();
        now.routes.sort();
        Ok(now)
    }

    fn diff(&self, now: &Addressing) -> Result<Vec<(Change, Self::Step)>> {
        let mut after =
            Addressing { addresses: vec![self.wanted.address], routes: self.wanted.routes.clone(), dhcp: false };
        if self.wanted.state == Presence::Absent && !now.addresses.contains(&self.wanted.address) {
            return Ok(Vec::new());
        }
        if self.wanted.state == Presence::Absent {
            after.addresses = now.addresses.iter().copied().filter(|address| *address != self.wanted.address).collect();
            let is_stranded = |route: &Route| {
                self.wanted.address.contains(&route.gateway)
                    && !after.addresses.iter().any(|address| address.contains(&route.gateway))
            };
            after.routes = now.routes.iter().filter(|route| !is_stranded(route)).cloned().collect();
        }
        after.routes.sort();
        let change =
            Change::between("interface", &self.wanted.interface, self.call.host.name, now.shown(), after.shown());
        Ok(change.map(|change| (change, (now.clone(), after))).into_iter().collect())
    }

    fn apply(&self, _: &Permit, (before, after): &Self::Step) -> Result<()> {
        if self.call.host.rehearses(&format!("interface {}", self.wanted.interface), || after.to_value()) {
            return Ok(());
        }
        let (started, patience) = (Instant::now(), f64::from(self.rollback_after()));
        // The change may cut the connection before the command that starts it has answered.
        match runtime::with_time_limit(Some(runtime::seconds(patience / 3.0)), || {
            self.platform.begin(self, before, after)
        }) {
            Err(failure)
                if failure.kind != FailureKind::Unreachable && started.elapsed().as_secs_f64() < patience / 3.0 =>
            {
                return Err(failure);
            }
            _ => {}
        }
        let left = patience * 0.8 - started.elapsed().as_secs_f64();
        let outcome = self.over_new_connections(left, || {
            Ok(self.platform.outcome(self)?.ok_or("the change is still under way".to_owned()))
        })?;
        let verified = outcome
            .map_err(|seen| format!("the host could not be reached after the change ({seen})"))
            .and_then(|outcome| outcome)
            .and_then(|()| {
                let now = self.observe().map_err(|failure| failure.message)?;
                if now == *after {
                    self.platform.commit(self).map_err(|failure| failure.message)
                } else {
                    Err(format!("the interface has {} after the change", now.shown()))
                }
            });
        let Err(cause) = verified else { return Ok(()) };
        let is_back = self.over_new_connections(patience + 30.0, || {
            // The timer will do it if this cannot.
            self.platform.undo(self).ok();
            Ok(if self.observe().map(|now| now == *before || (now.dhcp && before.dhcp))? {
                Ok(())
            } else {
                Err("the interface is not as it was".into())
            })
        })?;
        Err(Failure::from(match is_back {
            Ok(()) => format!("{cause}. The host has rolled back to its earlier configuration"),
            Err(seen) => format!("{cause}. The rollback could not be confirmed: {seen}"),
        }))
    }
}
