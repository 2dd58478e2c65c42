//! One interface as a resource: arm the undo, change, connect anew, compare, and only then commit.

use std::time::Instant;

use ipnet::IpNet;
use rackwright_ansible::modules::resource::{Presence, Resource};
use rackwright_ansible::modules::{Change, FailureKind, ModuleCall, Result};
use rackwright_ansible::template::Syntax;
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::Waited;
use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::{coerce, map};

use super::addressing::{Addressing, Route};
use super::wanted::HostNetwork;

/// How a change ended on the host, or its error.
pub type Ending = std::result::Result<(), String>;

/// How one operating system reads and changes an interface.
pub trait Platform {
    fn read(&self, interface: &Interface<'_>) -> Result<Addressing>;
    /// The name of an earlier change whose undo is still armed.
    fn unconfirmed_change(&self, interface: &Interface<'_>) -> Result<Option<String>>;
    /// Arms the undo, then starts the change so that it goes on without our connection.
    fn begin(&self, interface: &Interface<'_>, before: &Addressing, after: &Addressing) -> Result<()>;
    /// `None` while the change is under way.
    fn outcome(&self, interface: &Interface<'_>) -> Result<Option<Ending>>;
    fn commit(&self, interface: &Interface<'_>) -> Result<()>;
    fn undo(&self, interface: &Interface<'_>) -> Result<()>;
}

pub struct Interface<'a> {
    pub call: &'a ModuleCall<'a>,
    pub wanted: HostNetwork,
    /// The wanted ones, with the default route.
    pub routes: Vec<Route>,
    pub platform: &'static dyn Platform,
    /// Names this change's files on the host.
    pub job: String,
}

pub struct Step {
    before: Addressing,
    after: Addressing,
}

impl Interface<'_> {
    fn key(&self) -> String {
        format!("interface {}", self.wanted.interface)
    }

    /// Seconds until the host undoes a change.
    fn patience(&self) -> f64 {
        self.wanted.rollback_after().into()
    }

    pub fn render(&self, template: &str, replaced: &Addressing, wanted: &Addressing) -> Result<String> {
        let path = self.call.template_path(template);
        let network = map! {
            "interface" => &self.wanted.interface,
            "family" => self.wanted.family(),
            "replaced" => replaced.to_value(),
            "wanted" => wanted.to_value(),
        };
        Ok(self.call.templar.render_file(&path, &Syntax::default(), &map! { "network" => network })?.to_string())
    }

    /// A job that was killed before it confirmed its change leaves the right address, which is about to go again.
    pub fn await_earlier_changes(&self) -> Result<()> {
        let timeout = self.patience() + 30.0;
        let outcome = self.call.waiter().poll(timeout, 1.0, || match self.platform.unconfirmed_change(self)? {
            Some(name) => Ok(Err(format!("the undo of {name} is still armed"))),
            None => Ok(Ok(())),
        })?;
        self.call.waiter().waited("an earlier change of the host's network to end", timeout, outcome).map(drop)
    }

    /// Tries `look` over a new connection each time, until it gives an answer or `timeout` seconds have passed.
    fn over_new_connections<T>(&self, timeout: f64, look: impl Fn() -> Result<Waited<T>>) -> Result<Waited<T>> {
        // A connection that has been cut off does not fail, it falls silent.
        let limit = seconds((timeout / 2.0).clamp(2.0, 30.0));
        self.call.waiter().poll(timeout, 0.5, || {
            (self.call.host.connect)()?.hang_up();
            match runtime::with_time_limit(Some(limit), &look) {
                Err(failure) if !runtime::is_stopping() => Ok(Err(failure.message)),
                other => other,
            }
        })
    }

    /// The change may cut the connection before the command that starts it has answered. That is no failure yet.
    fn begin(&self, Step { before, after }: &Step) -> Result<()> {
        let started = Instant::now();
        let limit = self.patience() / 3.0;
        let begun = runtime::with_time_limit(Some(seconds(limit)), || self.platform.begin(self, before, after));
        let fell_silent = started.elapsed().as_secs_f64() >= limit;
        match begun {
            Err(failure) if failure.kind != FailureKind::Unreachable && !fell_silent => Err(failure),
            _ => Ok(()),
        }
    }

    /// Disarms the undo, if the host was reached again and has what it should.
    fn confirm(&self, outcome: Waited<Ending>, after: &Addressing) -> Ending {
        let ending = outcome.map_err(|seen| format!("the host could not be reached after the change ({seen})"))?;
        ending?;
        let now = self.observe().map_err(|failure| failure.message)?;
        if now != *after {
            return Err(format!("the interface has {} after the change", now.shown()));
        }
        self.commit(after).map_err(|failure| failure.message)
    }

    /// A commit whose reply was lost has landed if no undo is armed and the change is still there.
    fn commit(&self, after: &Addressing) -> Result<()> {
        let failure = match self.platform.commit(self) {
            Err(failure) if failure.kind == FailureKind::Unreachable => failure,
            done => return done,
        };
        let has_landed = self.over_new_connections(self.patience() * 0.2, || {
            let is_disarmed = self.platform.unconfirmed_change(self)?.is_none();
            Ok(Ok(is_disarmed && self.observe()? == *after))
        })?;
        if has_landed == Ok(true) { Ok(()) } else { Err(failure) }
    }

    fn roll_back(&self, before: &Addressing) -> Result<Waited<()>> {
        self.over_new_connections(self.patience() + 30.0, || {
            // The timer will do it if this cannot.
            self.platform.undo(self).ok();
            let now = self.observe()?;
            let is_back = now == *before || (now.dhcp && before.dhcp);
            Ok(if is_back { Ok(()) } else { Err("the interface is not as it was".into()) })
        })
    }
}

impl Resource for Interface<'_> {
    type State = Addressing;
    type Step = Step;

    fn observe(&self) -> Result<Addressing> {
        let mut now: Addressing = match self.call.host.planned(&self.key()) {
            Some(planned) => coerce::from_value(&planned)?,
            None => self.platform.read(self)?,
        };
        let is_of_family = |network: &IpNet| {
            network.addr().is_ipv4() == self.wanted.is_ipv4() && !network.to_string().starts_with("fe80:")
        };
        now.addresses.retain(is_of_family);
        now.routes.retain(|route| is_of_family(&route.destination) && !route.gateway.is_unspecified());
        now.addresses.sort();
        now.routes.sort();
        Ok(now)
    }

    fn diff(&self, now: &Addressing) -> Result<Vec<(Change, Step)>> {
        let address = self.wanted.address;
        let mut after = match self.wanted.state {
            Presence::Present => Addressing { addresses: vec![address], routes: self.routes.clone(), dhcp: false },
            Presence::Absent if now.addresses.contains(&address) => now.without(address),
            Presence::Absent => return Ok(Vec::new()),
        };
        after.routes.sort();
        let change =
            Change::between("interface", &self.wanted.interface, self.call.host.name, now.shown(), after.shown());
        let Some(change) = change else { return Ok(Vec::new()) };
        Ok(vec![(change, Step { before: now.clone(), after })])
    }

    fn apply(&self, _: &Permit, step: &Step) -> Result<()> {
        if self.call.host.rehearses(&self.key(), || step.after.to_value()) {
            return Ok(());
        }
        let started = Instant::now();
        self.begin(step)?;
        let left = self.patience() * 0.8 - started.elapsed().as_secs_f64();
        let outcome = self.over_new_connections(left, || {
            Ok(self.platform.outcome(self)?.ok_or("the change is still under way".to_owned()))
        })?;
        let Err(cause) = self.confirm(outcome, &step.after) else { return Ok(()) };
        let message = match self.roll_back(&step.before)? {
            Ok(()) => format!("{cause}. The host has rolled back to its earlier configuration"),
            Err(seen) => format!("{cause}. The rollback could not be confirmed: {seen}"),
        };
        Err(message.into())
    }
}
