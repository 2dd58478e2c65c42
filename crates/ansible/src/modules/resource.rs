//! Observe, diff, apply, verify: the one loop behind every module that changes something.

use std::time::Duration;

use rackwright_clients::{Fault, Gate, MOST_REQUESTS_AT_ONCE, Permit, cache};
use rackwright_core::runtime;

use super::{Action, Change, Effect, Failure, Mode, ModuleCall, Result};

/// Each conflict means that another job got through, so this many jobs can race for one object.
const MOST_CONFLICTS: usize = 200;
const READ_BACK_PAUSES_MS: [u64; 6] = [0, 100, 400, 1000, 2000, 4000];

pub trait Resource {
    type State;
    type Step;

    /// Whether the server may make a second object of one name, so that a create must not be sent twice lightly.
    const TAKES_A_NAME_TWICE: bool = false;

    /// Has no [`Permit`], and so cannot write.
    fn observe(&self) -> Result<Self::State>;

    /// Decides from `state` alone.
    fn diff(&self, state: &Self::State) -> Result<Vec<(Change, Self::Step)>>;

    fn apply(&self, permit: &Permit, step: &Self::Step) -> Result<()>;

    /// The outcome of each step that was tried: by default one after the other, up to the first that fails.
    fn apply_all(&self, permit: &Permit, steps: &[&Self::Step]) -> Vec<Result<()>> {
        let mut outcomes = Vec::new();
        for step in steps {
            let outcome = self.apply(permit, step);
            let has_failed = outcome.is_err();
            outcomes.push(outcome);
            if has_failed {
                break;
            }
        }
        outcomes
    }

    /// Whether a fresh read has to agree. It need not where the server's reply is the stored object itself.
    fn needs_reading_back(&self) -> bool {
        true
    }
}

/// Applies steps that do not depend on each other side by side. A dry run keeps their order.
pub fn together<T: Sync>(gate: &Gate, steps: &[T], apply: impl Fn(&T) -> Result<()> + Sync) -> Vec<Result<()>> {
    let threads = if gate.is_dry_run() { 1 } else { MOST_REQUESTS_AT_ONCE };
    runtime::in_parallel(steps, threads, apply)
}

/// Several resources as one, so that their reads overlap, and then their writes.
pub struct SideBySide<'a, R> {
    pub gate: &'a Gate,
    pub each: Vec<R>,
    /// Whether the ones after it need it. Such resources must lead the list.
    pub goes_first: fn(&R) -> bool,
}

impl<R: Resource<State: Send, Step: Sync> + Sync> Resource for SideBySide<'_, R> {
    type State = Vec<R::State>;
    type Step = (usize, R::Step);

    fn observe(&self) -> Result<Self::State> {
        runtime::in_parallel(&self.each, MOST_REQUESTS_AT_ONCE, R::observe).into_iter().collect()
    }

    fn diff(&self, states: &Self::State) -> Result<Vec<(Change, Self::Step)>> {
        let mut steps = Vec::new();
        for (index, (resource, state)) in self.each.iter().zip(states).enumerate() {
            for (change, step) in resource.diff(state)? {
                steps.push((change, (index, step)));
            }
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, (index, step): &Self::Step) -> Result<()> {
        self.each[*index].apply(permit, step)
    }

    fn apply_all(&self, permit: &Permit, steps: &[&Self::Step]) -> Vec<Result<()>> {
        let leading = steps.iter().take_while(|(index, _)| (self.goes_first)(&self.each[*index])).count();
        let mut outcomes = together(self.gate, &steps[..leading], |step| self.apply(permit, step));
        if outcomes.iter().all(Result::is_ok) {
            outcomes.extend(together(self.gate, &steps[leading..], |step| self.apply(permit, step)));
        }
        outcomes
    }

    fn needs_reading_back(&self) -> bool {
        self.each.iter().any(R::needs_reading_back)
    }
}

/// Brings a resource to its desired state, and returns the last state that was read. In a dry run the clients put
/// each write into the rehearsal, so that state is the predicted one.
pub fn converge<R: Resource>(call: &ModuleCall<'_>, resource: &R) -> Result<R::State> {
    let mut resent = Vec::new();
    let state = converge_once(call, resource, &mut resent)?;
    if resent.is_empty() {
        return Ok(state);
    }
    // The first copy may land after the second.
    if await_difference(call, resource, |steps| !steps.is_empty())? {
        return converge_once(call, resource, &mut resent);
    }
    for change in resent {
        call.journal.warn(format!(
            "the {} {} was sent twice, as the first request timed out. \
             If that lands yet, run this job again to remove it",
            change.kind, change.name
        ));
    }
    Ok(state)
}

/// A write that was tried and failed. It may have landed all the same, or another job may have done the same.
struct FailedWrite {
    change: Change,
    failure: Failure,
}

impl FailedWrite {
    fn is_final(&self) -> bool {
        !matches!(self.failure.fault(), Some(Fault::ReplyLost | Fault::TimedOut | Fault::Status(_)))
    }

    fn may_pass(&self) -> bool {
        self.failure.fault().is_some_and(Fault::may_pass)
    }

    fn may_yet_be_created(&self) -> bool {
        self.change.action == Action::Create && self.failure.fault().is_some_and(Fault::may_land_late)
    }

    /// With the steps that a fresh read leaves: reports a write that landed after all, and fails for one that is
    /// still needed and was refused for good.
    fn settle<Step>(self, call: &ModuleCall<'_>, steps: &[(Change, Step)]) -> Result<()> {
        let Some(fault) = self.failure.fault() else { return Ok(()) };
        let is_still_needed = is_among(&self.change, steps);
        if is_still_needed && !fault.calls_for_a_fresh_look() {
            return Err(self.failure);
        }
        // After a conflict, it was another job that made the change.
        if !is_still_needed && fault.calls_for_a_fresh_look() && fault != Fault::Status(409) {
            call.journal.report(Effect::Changed(self.change));
        }
        Ok(())
    }
}

/// `resent` gains each create that timed out and had not landed when it was sent again.
fn converge_once<R: Resource>(call: &ModuleCall<'_>, resource: &R, resent: &mut Vec<Change>) -> Result<R::State> {
    let mut conflicts = 0;
    let mut pauses = call.gate.pauses();
    let mut failed: Vec<FailedWrite> = Vec::new();
    loop {
        let state = resource.observe()?;
        let steps = resource.diff(&state)?;
        for write in failed.drain(..) {
            write.settle(call, &steps)?;
        }

        let permit = call.gate.permit(steps.iter().map(|(change, _)| change), call.journal.review)?;
        let writes: Vec<_> = steps.iter().map(|(_, step)| step).collect();
        let outcomes = resource.apply_all(&permit, &writes);
        for ((change, _), outcome) in steps.iter().zip(outcomes) {
            match outcome {
                Ok(()) => {
                    // A server may take one create of a type at a time and fail the others, so progress renews the
                    // budget.
                    pauses = call.gate.pauses();
                    call.journal.report(Effect::Changed(change.clone()));
                }
                Err(failure) => failed.push(FailedWrite { change: change.clone(), failure }),
            }
        }
        if failed.is_empty() {
            if steps.is_empty() || !resource.needs_reading_back() {
                return Ok(state);
            }
            match read_back(call, resource, &steps)? {
                ReadBack::Agrees(state) => return Ok(state),
                ReadBack::HasATwin => continue,
            }
        }

        if let Some(at) = failed.iter().position(FailedWrite::is_final) {
            return Err(failed.swap_remove(at).failure);
        }
        if R::TAKES_A_NAME_TWICE
            && let Some(at) = failed.iter().position(FailedWrite::may_yet_be_created)
        {
            let change = &failed[at].change;
            let has_landed = await_difference(call, resource, |steps| !is_among(change, steps))?;
            if !has_landed {
                if resent.iter().any(|earlier| earlier.is_like(change)) {
                    return Err(failed.swap_remove(at).failure);
                }
                resent.push(change.clone());
            }
            pauses = call.gate.pauses();
            continue;
        }
        conflicts += 1;
        let pause = if failed.iter().any(FailedWrite::may_pass) { pauses.next() } else { pause_after(conflicts) };
        let Some(pause) = pause else { return Err(failed.swap_remove(0).failure) };
        runtime::sleep(pause)?;
        cache::outdate_reads();
    }
}

/// Random, so that jobs which race do not meet again. `None` once there have been too many conflicts.
fn pause_after(conflicts: usize) -> Option<Duration> {
    if conflicts >= MOST_CONFLICTS {
        return None;
    }
    let longest_ms = 25 * conflicts.min(40) as u64;
    Some(Duration::from_millis(rand::random_range(5..longest_ms)))
}

fn is_among<Step>(change: &Change, steps: &[(Change, Step)]) -> bool {
    steps.iter().any(|(other, _)| other.is_like(change))
}

/// Looks again and again, for as long as a request is retried. Says whether what is left to do came to pass `test`.
fn await_difference<R: Resource>(
    call: &ModuleCall<'_>,
    resource: &R,
    test: impl Fn(&[(Change, R::Step)]) -> bool,
) -> Result<bool> {
    for pause in call.gate.pauses() {
        runtime::sleep(pause)?;
        cache::outdate_reads();
        let state = resource.observe()?;
        if test(&resource.diff(&state)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

enum ReadBack<State> {
    Agrees(State),
    /// Another job has created the same at the same time, and one of the two has to go.
    HasATwin,
}

fn read_back<R: Resource>(
    call: &ModuleCall<'_>,
    resource: &R,
    applied: &[(Change, R::Step)],
) -> Result<ReadBack<R::State>> {
    let was_created = |surplus: &Change| {
        let mut created = applied.iter().map(|(change, _)| change).filter(|change| change.action == Action::Create);
        created.any(|change| change.kind == surplus.kind && change.name == surplus.name)
    };
    let removes_a_twin = |(change, _): &(Change, R::Step)| change.action == Action::Delete && was_created(change);
    let mut differing = Vec::new();
    for pause in READ_BACK_PAUSES_MS {
        if pause > 0 {
            runtime::sleep(Duration::from_millis(pause))?;
            cache::outdate_reads();
        }
        let state = resource.observe()?;
        if call.mode != Mode::Apply {
            return Ok(ReadBack::Agrees(state));
        }
        differing = resource.diff(&state)?;
        if differing.is_empty() {
            return Ok(ReadBack::Agrees(state));
        }
        if R::TAKES_A_NAME_TWICE && differing.iter().all(removes_a_twin) {
            return Ok(ReadBack::HasATwin);
        }
    }
    let described: Vec<_> = differing.iter().map(|(change, _)| disagreement(change)).collect();
    Err(Failure::for_now(format!("the change was accepted, but a fresh read disagrees: {}", described.join(", "))))
}

/// The object, and its first few fields that differ.
fn disagreement(change: &Change) -> String {
    let fields: Vec<_> = change
        .fields()
        .into_iter()
        .take(3)
        .map(|(path, is, wanted)| format!("{} is {is:?}, not {wanted:?}", path.join(".")))
        .collect();
    format!("{} {} ({})", change.kind, change.name, fields.join("; "))
}

/// The usual `state` argument.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Present,
    Absent,
}

/// A default for serde.
pub fn yes() -> bool {
    true
}

/// A default for serde.
pub fn number<const N: u32>() -> f64 {
    N.into()
}
