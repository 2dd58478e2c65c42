//! Whether a task runs natively or through Python, which may turn on its arguments and its host.

use rackwright_core::event::Report;
use rackwright_core::value::Map;

use super::host_task::HostTask;
use super::keywords::Keywords;
use crate::bridge::Kind;
use crate::connection::Command;
use crate::engine::variables::{Scope, Viewer};
use crate::modules::bridged::{self, is_bridged, works_only_locally};
use crate::modules::job::Job;
use crate::modules::{self, Failure, Module, ModuleCall};
use crate::playbook::Keyword;
use crate::template::Variables;

/// For a Windows host, Ansible has these in PowerShell.
const ALSO_FOR_WINDOWS: [&str; 2] = ["async_status", "slurp"];
const HAS_PYTHON: &str = "command -v python3 || [ -x /usr/libexec/platform-python ]";

pub fn run(
    host_task: &HostTask<'_>,
    module: &Module,
    call: &ModuleCall<'_>,
    job: Option<Job<'_>>,
    report: &Report,
) -> Result<Map, Failure> {
    if !needs_python(module, call)? {
        return job.map_or_else(|| (module.run)(call), |job| job.run(call, module));
    }
    let HostTask { batch, task, frame, host } = *host_task;
    let keywords = Keywords::new(host_task, call.templar);
    let of_delegate = report.delegate.as_ref().map(|host| Scope::new(batch, host, Viewer::Task(frame)));
    let task = bridged::Task {
        name: if is_bridged(module) { &task.action_name } else { module.names[0] },
        title: &report.task,
        collections: frame.collections(),
        role_path: frame.roles().next().map(|role| role.path.to_string_lossy().into_owned()),
        of_delegate: of_delegate.as_ref().map(|scope| scope as &dyn Variables),
        is_implicit_localhost: batch.run.inventory.read().is_implicit(call.host.name),
        shows_diff: keywords.flag(Keyword::Diff)?.unwrap_or(batch.run.options.diff),
        no_log: keywords.flag(Keyword::NoLog)?.unwrap_or(batch.run.library.settings.get("DEFAULT_NO_LOG").truthy()),
        job,
        follows_changes: batch.run.hosts.with(host, |host| host.tally.changed > 0),
    };
    bridged::run(call, &task)
}

fn needs_python(module: &Module, call: &ModuleCall<'_>) -> Result<bool, Failure> {
    if is_bridged(module) || call.arguments.keys().any(|name| module.check_argument(&name.to_string()).is_err()) {
        return Ok(true);
    }
    if ALSO_FOR_WINDOWS.contains(&module.name()) {
        return Ok((call.host.connect)()?.is_windows());
    }
    if module.name() == "get_url" && !(call.host.connect)()?.is_local() {
        return can_download_on_host(module, call);
    }
    if !works_only_locally(module) || (call.host.connect)()?.is_local() {
        return Ok(false);
    }
    match call.templar.surroundings.bridge().find(Kind::Module, module.names[0], &[]) {
        Ok(_) => Ok(true),
        Err(why) => call.host.require_local().map(|()| false).map_err(|lack| why.after(lack.message).into()),
    }
}

/// Ansible's `get_url` sends its request from the host. Where that cannot run, ours sends it from here, and says so.
fn can_download_on_host(module: &Module, call: &ModuleCall<'_>) -> Result<bool, Failure> {
    let is_at_hand = call.templar.surroundings.bridge().find(Kind::Module, module.names[0], &[]).is_ok();
    if is_at_hand && call.host.run(Command::script(HAS_PYTHON, &[]))?.status == 0 {
        return Ok(true);
    }
    let lacking = if is_at_hand { "the host has no Python" } else { "this machine has no ansible-core" };
    call.journal.warn(format!("`get_url` sends its request from this machine, not from {}: {lacking}", call.host.name));
    Ok(false)
}

/// Whether `key` of `module_defaults`, a module's name or `group/<name>`, is meant for the task's bridged module.
pub fn takes_defaults_of(host_task: &HostTask<'_>, key: &str) -> bool {
    let bridge = host_task.batch.run.library.surroundings.bridge();
    let collections = host_task.frame.collections();
    let Ok(own) = bridge.find(Kind::Module, &host_task.task.action_name, &collections) else { return false };
    match key.strip_prefix("group/") {
        Some(group) => own.groups.iter().any(|name| name == group),
        None => {
            let is_own = |name: &str| modules::short_name(name) == modules::short_name(&own.name);
            is_own(key) || bridge.find(Kind::Module, key, &collections).is_ok_and(|named| is_own(&named.name))
        }
    }
}
