//! A Lease as a lock. OSAC's jobs take theirs by server-side apply, which fails while ours is there.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use rackwright_core::runtime;
use rackwright_core::value::{Map, Value, map, merge_patch};

use super::cluster::Cluster;
use super::collection::Collection;
use super::kind::LEASE;
use super::objects::{Selector, with_metadata};
use super::writes::Patch;
use crate::{Error, Fault, Permit, Result};

/// Names the holder's process, so that a job on the same machine need not wait for a dead one's lease to expire.
const PROCESS_ANNOTATION: &str = "rackwright.osac.openshift.io/process";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// No difference of clocks explains a lease that has been expired for this many seconds.
const CLOCK_MARGIN: i128 = 120;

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

    fn lease(&self, holder: &str) -> Value {
        let process = this_machine().map(|machine| format!("{machine} {}", std::process::id()));
        let lease = map! {
            "apiVersion" => LEASE.0,
            "kind" => LEASE.1,
            "metadata" => map! {
                "name" => self.name,
                "annotations" => map! { PROCESS_ANNOTATION => process },
                "labels" => map! { MANAGED_BY => "rackwright" },
            },
            "spec" => map! {
                "holderIdentity" => holder,
                "leaseDurationSeconds" => self.duration.as_secs().max(1),
                "acquireTime" => now(),
                "renewTime" => now(),
            },
        };
        merge_patch(&with_metadata(self.metadata.clone()), &lease.into())
    }
}

/// Renewed until it is dropped. If it is lost all the same, the run is stopped.
pub struct Lock {
    leases: Collection,
    lease: Value,
    renewal: Option<Renewal>,
}

struct Renewal {
    /// Dropping it ends the thread.
    keep_going: Sender<()>,
    thread: JoinHandle<()>,
}

/// What we have seen of another job's lease while waiting for it.
struct Rival {
    version: Value,
    unchanged_since: Instant,
    has_renewed: bool,
}

impl Rival {
    fn observe(&mut self, lease: &Value) {
        let version = &lease["metadata"]["resourceVersion"];
        if self.version != *version {
            self.has_renewed = !self.version.is_null();
            self.version = version.clone();
            self.unchanged_since = Instant::now();
        }
    }
}

impl Cluster {
    /// A job that was killed leaves its lease, and its rerun may have no need to take it. OSAC's own jobs know nothing
    /// of expiry, and would fail on it for ever.
    pub fn clear_abandoned_locks(&self, namespace: &str) -> Result<()> {
        let leases = self.collection(LEASE.0, LEASE.1, Some(namespace))?;
        for lease in leases.list(&Selector::label_is(MANAGED_BY, "rackwright")?)? {
            if is_abandoned(&lease) {
                remove_unless_changed(&leases, &lease)?;
            }
        }
        Ok(())
    }

    pub fn lock(&self, permit: &Permit, terms: &Terms<'_>) -> Result<Lock> {
        let leases = self.collection(LEASE.0, LEASE.1, Some(terms.namespace))?;
        let holder = format!("{}-{:.8}", terms.holder, uuid::Uuid::new_v4().to_string());
        let started = Instant::now();
        let mut rival = Rival { version: Value::Null, unchanged_since: started, has_renewed: false };
        loop {
            let Some(lease) = leases.get(terms.name)? else {
                let error = match leases.create(permit, &terms.lease(&holder)) {
                    Ok(lease) => return Lock::hold(leases, lease, terms.duration),
                    Err(error) => error,
                };
                if !error.fault.calls_for_a_fresh_look() || started.elapsed() >= terms.patience + terms.duration {
                    return Err(error);
                }
                runtime::sleep(pause_after(started))?;
                continue;
            };
            let held_by = &lease["spec"]["holderIdentity"];
            if held_by.as_str() == Some(&holder) {
                return Lock::hold(leases, lease, terms.duration);
            }
            rival.observe(&lease);
            let duration = lease["spec"]["leaseDurationSeconds"].as_float().map(runtime::seconds);
            // Clocks differ between machines, so a lease has also expired when we have seen no renewal for that long.
            let has_expired = duration.is_some_and(|duration| rival.unchanged_since.elapsed() > duration);
            if has_expired || is_abandoned(&lease) {
                remove_unless_changed(&leases, &lease)?;
            } else if started.elapsed() >= terms.patience && (duration.is_none() || rival.has_renewed) {
                let lease = leases.describe(terms.name);
                return Err(Error::permanent(format!("{lease} is held by {held_by}, another job")));
            }
            runtime::sleep(pause_after(started))?;
        }
    }
}

/// Random, so that rivals fall out of step, and longer the longer the wait has lasted.
fn pause_after(started: Instant) -> Duration {
    Duration::from_millis(rand::random_range(20..120)) + started.elapsed().min(Duration::from_secs(10)) / 10
}

fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

/// The running kernel and the process namespace, within which process ids mean the same.
fn this_machine() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{}/{}", boot.trim(), std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

/// Whether nobody holds the lease, its holder's process is known to be gone, or it expired long ago.
pub fn is_abandoned(lease: &Value) -> bool {
    !lease["spec"]["holderIdentity"].truthy() || has_dead_holder(lease) || is_long_expired(lease)
}

fn has_dead_holder(lease: &Value) -> bool {
    let process = lease["metadata"]["annotations"][PROCESS_ANNOTATION].as_str();
    let Some((machine, id)) = process.and_then(|process| process.split_once(' ')) else { return false };
    let Ok(id) = id.parse() else { return false };
    this_machine().as_deref() == Some(machine) && kill(Pid::from_raw(id), None) == Err(Errno::ESRCH)
}

fn is_long_expired(lease: &Value) -> bool {
    let Ok(renewed) = lease["spec"]["renewTime"].to_string().parse::<jiff::Timestamp>() else { return false };
    let Some(duration) = lease["spec"]["leaseDurationSeconds"].as_int() else { return false };
    let age = jiff::Timestamp::now().as_second() - renewed.as_second();
    i128::from(age) > duration + CLOCK_MARGIN
}

/// It is no error if the lease's holder, or another waiter, was quicker.
fn remove_unless_changed(leases: &Collection, lease: &Value) -> Result<()> {
    match release(leases, lease, "resourceVersion") {
        Err(error) if error.fault.calls_for_a_fresh_look() => Ok(()),
        outcome => outcome,
    }
}

/// Deletes the lease if its `identity` is still the same.
fn release(leases: &Collection, lease: &Value, identity: &str) -> Result<()> {
    let only_this_one = map! { "preconditions" => map! { identity => &lease["metadata"][identity] } }.into();
    leases.delete(&leases.gate().permit_upkeep(), &lease["metadata"]["name"].to_string(), &only_this_one).map(drop)
}

impl Lock {
    fn hold(leases: Collection, lease: Value, duration: Duration) -> Result<Self> {
        // Made first, so that the lease is released if no thread can be started.
        let mut lock = Self { leases: leases.clone(), lease: lease.clone(), renewal: None };
        let (keep_going, until_dropped) = channel();
        let renew = move || keep_renewed(&leases, &lease, duration, &until_dropped);
        let thread = runtime::spawn(renew).map_err(Error::permanent)?;
        lock.renewal = Some(Renewal { keep_going, thread });
        Ok(lock)
    }
}

fn keep_renewed(leases: &Collection, lease: &Value, duration: Duration, until_dropped: &Receiver<()>) {
    let name = lease["metadata"]["name"].to_string();
    let interval = duration / 4;
    let mut renewed_at = Instant::now();
    while until_dropped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        let operations = vec![
            map! { "op" => "test", "path" => "/spec/holderIdentity", "value" => &lease["spec"]["holderIdentity"] },
            map! { "op" => "replace", "path" => "/spec/renewTime", "value" => now() },
        ];
        let patch = Patch::Json(operations.into());
        let attempted_at = Instant::now();
        let renew = || leases.patch(&leases.gate().permit_upkeep(), &name, &patch);
        let Err(error) = runtime::with_time_limit(Some(interval), renew) else {
            renewed_at = attempted_at;
            continue;
        };
        let is_no_longer_ours = matches!(error.fault, Fault::Status(404 | 409 | 422));
        let is_about_to_expire = renewed_at.elapsed() >= interval * 3;
        if is_no_longer_ours || is_about_to_expire {
            if !runtime::is_stopping() {
                tracing::warn!("the run stops, as {} is lost: {error}", leases.describe(&name));
                runtime::stop();
            }
            return;
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(Renewal { keep_going, thread }) = self.renewal.take() {
            drop(keep_going);
            thread.join().ok();
        }
        let release = || runtime::despite_stop(|| release(&self.leases, &self.lease, "uid"));
        // It names the lease by its UID, so sending it twice is safe.
        if let Err(error) = release().or_else(|_| release()) {
            tracing::warn!("a lock stays until it expires: {error}");
        }
    }
}
