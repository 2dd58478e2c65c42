//! A Lease as a lock. OSAC's jobs take theirs by server-side apply, which fails while ours is there.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rackwright_core::runtime;
use rackwright_core::value::{Map, Value, map, merge_patch};

use super::objects::with_metadata;
use super::{Cluster, Collection, Patch, Selector};
use crate::{Error, Fault, Permit, Result};

pub const LEASE: (&str, &str) = ("coordination.k8s.io/v1", "Lease");
/// Names the holder's process, so that a job on the same machine need not wait for a dead one's lease to expire.
const PROCESS_ANNOTATION: &str = "rackwright.osac.openshift.io/process";

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

pub struct Terms<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// Random letters are added.
    pub holder: &'a str,
    /// More labels or owners for the Lease.
    pub metadata: Map,
    /// How long the lease outlives a holder that was killed.
    pub duration: Duration,
    /// How long to wait for a holder that lives, or whose lease never expires.
    pub patience: Duration,
}

impl<'a> Terms<'a> {
    /// For a step of a few requests.
    pub fn brief(namespace: &'a str, name: &'a str) -> Self {
        Self {
            namespace,
            name,
            holder: "rackwright",
            metadata: Map::new(),
            duration: Duration::from_secs(60),
            patience: Duration::from_secs(300),
        }
    }
}

/// Renewed until it is dropped. If it is lost all the same, the run is stopped.
pub struct Lock {
    leases: Collection,
    lease: Value,
    renewal: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Cluster {
    /// A job that was killed leaves its lease, and its rerun may have no need to take it. OSAC's own jobs know nothing
    /// of expiry, and would fail on it for ever.
    pub fn clear_abandoned_locks(&self, namespace: &str) -> Result<()> {
        let leases = self.collection(LEASE.0, LEASE.1, Some(namespace))?;
        for lease in
            leases.list(&Selector::label_is(MANAGED_BY, "rackwright")?)?.iter().filter(|lease| is_abandoned(lease))
        {
            release(&leases, lease, "resourceVersion")
                .or_else(|error| if error.fault.calls_for_a_fresh_look() { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    pub fn lock(&self, permit: &Permit, terms: &Terms<'_>) -> Result<Lock> {
        let leases = self.collection(LEASE.0, LEASE.1, Some(terms.namespace))?;
        let (holder, started) = (format!("{}-{:.8}", terms.holder, uuid::Uuid::new_v4().to_string()), Instant::now());
        // Clocks differ between machines, so a lease has also expired when we have seen no renewal for that long.
        let mut unchanged_since = (Value::Null, started);
        let mut is_alive = false;
        loop {
            let Some(lease) = leases.get(terms.name)? else {
                match leases.create(permit, &terms.lease(&holder)) {
                    Ok(lease) => return Lock::hold(leases, lease, terms.duration),
                    Err(error)
                        if error.fault.calls_for_a_fresh_look()
                            && started.elapsed() < terms.patience + terms.duration =>
                    {
                        runtime::sleep(pause_after(started))?;
                        continue;
                    }
                    Err(error) => return Err(error),
                }
            };
            if lease["spec"]["holderIdentity"].as_str() == Some(&holder) {
                return Lock::hold(leases, lease, terms.duration);
            }
            let version = &lease["metadata"]["resourceVersion"];
            if unchanged_since.0 != *version {
                is_alive = !unchanged_since.0.is_null();
                unchanged_since = (version.clone(), Instant::now());
            }
            let duration = lease["spec"]["leaseDurationSeconds"].as_float().map(runtime::seconds);
            if duration.is_some_and(|duration| unchanged_since.1.elapsed() > duration) || is_abandoned(&lease) {
                match release(&leases, &lease, "resourceVersion") {
                    Err(error) if !error.fault.calls_for_a_fresh_look() => return Err(error),
                    _ => {}
                }
            } else if started.elapsed() >= terms.patience && (duration.is_none() || is_alive) {
                return Err(Error::permanent(format!(
                    "{} is held by {}, another job",
                    leases.describe(terms.name),
                    lease["spec"]["holderIdentity"]
                )));
            }
            runtime::sleep(pause_after(started))?;
        }
    }
}

/// Random, so that rivals fall out of step, and longer the longer the wait has lasted.
fn pause_after(started: Instant) -> Duration {
    Duration::from_millis(rand::random_range(20..120)) + started.elapsed().min(Duration::from_secs(10)) / 10
}

impl Terms<'_> {
    fn lease(&self, holder: &str) -> Value {
        let annotations =
            map! { PROCESS_ANNOTATION => this_machine().map(|machine| format!("{machine} {}", std::process::id())) };
        let spec = map! { "holderIdentity" => holder, "leaseDurationSeconds" => self.duration.as_secs().max(1), "acquireTime" => now(), "renewTime" => now() };
        let lease = map! { "apiVersion" => LEASE.0, "kind" => LEASE.1, "metadata" => map! { "name" => self.name, "annotations" => annotations, "labels" => map! { MANAGED_BY => "rackwright" } }, "spec" => spec };
        merge_patch(&with_metadata(self.metadata.clone()), &lease.into())
    }
}

fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

/// The running kernel and the process namespace, within which process ids mean the same.
fn this_machine() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{}/{}", boot.trim(), std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

/// Whether nobody holds the lease, its holder's process is known to be gone, or it expired by a margin that no
/// difference of clocks explains.
pub fn is_abandoned(lease: &Value) -> bool {
    let process =
        lease["metadata"]["annotations"][PROCESS_ANNOTATION].as_str().and_then(|process| process.split_once(' '));
    let is_gone = |(machine, id): (&str, &str)| {
        let probe = id.parse().map(|id| nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), None));
        Some(machine) == this_machine().as_deref() && probe == Ok(Err(nix::errno::Errno::ESRCH))
    };
    let renewed = lease["spec"]["renewTime"].to_string().parse::<jiff::Timestamp>().ok();
    let is_long_expired = |(renewed, duration): (jiff::Timestamp, i128)| {
        i128::from(jiff::Timestamp::now().as_second() - renewed.as_second()) > duration + 120
    };
    !lease["spec"]["holderIdentity"].truthy()
        || process.is_some_and(is_gone)
        || renewed.zip(lease["spec"]["leaseDurationSeconds"].as_int()).is_some_and(is_long_expired)
}

/// Deletes the lease if its `identity` is still the same.
fn release(leases: &Collection, lease: &Value, identity: &str) -> Result<()> {
    let only_this_one = map! { "preconditions" => map! { identity => &lease["metadata"][identity] } }.into();
    leases.delete(&leases.gate().permit_upkeep(), &lease["metadata"]["name"].to_string(), &only_this_one).map(drop)
}

impl Lock {
    fn hold(leases: Collection, lease: Value, duration: Duration) -> Result<Self> {
        let ((dropped, until_dropped), mut lock) =
            (channel(), Self { leases: leases.clone(), lease: lease.clone(), renewal: None });
        let renew = move || {
            let (name, mut renewed) = (lease["metadata"]["name"].to_string(), Instant::now());
            while until_dropped.recv_timeout(duration / 4) == Err(RecvTimeoutError::Timeout) {
                let operations = [
                    ("test", "/spec/holderIdentity", lease["spec"]["holderIdentity"].clone()),
                    ("replace", "/spec/renewTime", now().into()),
                ];
                let patch = Patch::Json(
                    operations
                        .into_iter()
                        .map(|(op, path, value)| map! { "op" => op, "path" => path, "value" => value })
                        .collect(),
                );
                let attempt = Instant::now();
                match runtime::with_time_limit(Some(duration / 4), || {
                    leases.patch(&leases.gate().permit_upkeep(), &name, &patch)
                }) {
                    Ok(_) => renewed = attempt,
                    Err(error)
                        if !matches!(error.fault, Fault::Status(404 | 409 | 422))
                            && renewed.elapsed() < duration / 4 * 3 => {}
                    Err(_) if runtime::is_stopping() => return,
                    Err(error) => {
                        tracing::warn!("the run stops, as {} is lost: {error}", leases.describe(&name));
                        return runtime::stop();
                    }
                }
            }
        };
        lock.renewal = Some((dropped, rackwright_core::runtime::spawn(renew).map_err(Error::permanent)?));
        Ok(lock)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some((dropped, renewal)) = self.renewal.take() {
            drop(dropped);
            renewal.join().ok();
        }
        let release = || runtime::despite_stop(|| release(&self.leases, &self.lease, "uid"));
        // It names the lease by its UID, so sending it twice is safe.
        if let Err(error) = release().or_else(|_| release()) {
            tracing::warn!("a lock stays until it expires: {error}");
        }
    }
}
