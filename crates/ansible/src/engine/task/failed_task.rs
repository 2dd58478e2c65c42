//! What a `rescue` is told of the task that failed.

use rackwright_core::event::Report;
use rackwright_core::value::{Map, MapExt, Value, map, yaml};

use super::host_task::HostTask;
use super::report::ReportExt;
use crate::playbook::{Keyword, Task};

/// Does nothing unless a `rescue` follows.
pub fn tell_rescue(host_task: &HostTask<'_>, report: &Report) {
    if !host_task.would_be_rescued() {
        return;
    }
    let failed_task = describe(host_task, report);
    host_task.batch.run.hosts.with(host_task.host, |host| {
        host.set.set("ansible_failed_task", failed_task);
        host.set.set("ansible_failed_result", report.registered());
    });
}

/// The task's keywords, with Ansible's defaults.
fn describe(host_task: &HostTask<'_>, report: &Report) -> Map {
    let HostTask { task, frame, .. } = *host_task;
    let rendered = |written: &Value| host_task.try_render(written).unwrap_or(yaml::as_data(written));
    let or_default = |written: &Option<Value>, default: Value| written.clone().unwrap_or(default);
    let mut described = map! {
        "name" => task.name.as_ref().map_or("".into(), rendered),
        "action" => task.action_name.clone(),
        "args" => task.arguments.clone(),
        "tags" => frame.tags(|written| host_task.try_render(written).unwrap_or_default()),
        "register" => task.register.clone(),
        "vars" => task.inherited.vars.clone(),
        "collections" => frame.collections(),
        "environment" => frame.gathered(|inherited| &inherited.environment),
        "module_defaults" => frame.gathered(|inherited| &inherited.module_defaults),
        "when" => frame.gathered(|inherited| &inherited.when),
        "changed_when" => task.changed_when.clone(),
        "failed_when" => task.failed_when.clone(),
        "until" => task.until.clone(),
        "retries" => or_default(&task.retries, Value::Null),
        "delay" => or_default(&task.delay, 5.into()),
        "async" => or_default(&task.job_limit, 0.into()),
        "poll" => or_default(&task.poll, 15.into()),
    };
    described.extend(of_loop(task, report));
    for (name, keyword) in Keyword::NAMED {
        described.set(name, frame.keyword(keyword).next().cloned().unwrap_or(default_of(keyword)));
    }
    described.set("delegate_to", report.delegate.clone());
    described
}

fn of_loop(task: &Task, report: &Report) -> Map {
    let mut control = map! { "loop_var" => "item", "index_var" => Value::Null, "label" => Value::Null };
    let Some(repeat) = &task.repeat else {
        return map! { "loop" => Value::Null, "loop_with" => Value::Null, "loop_control" => control };
    };
    control.extend(yaml::as_data(&repeat.control).as_map().cloned().unwrap_or_default());
    // From the results, since working them out again might run a lookup twice.
    let results = Value::from(report.result.get("results")).listed();
    let items: Value = results.iter().map(|result| &result[&*result["ansible_loop_var"].to_string()]).collect();
    map! { "loop" => items, "loop_with" => repeat.lookup.clone(), "loop_control" => control }
}

fn default_of(keyword: Keyword) -> Value {
    match keyword {
        Keyword::AnyErrorsFatal | Keyword::Become | Keyword::CheckMode | Keyword::Diff | Keyword::NoLog => false.into(),
        Keyword::Throttle | Keyword::Timeout => 0.into(),
        Keyword::BecomeMethod => "sudo".into(),
        Keyword::Connection => "ssh".into(),
        _ => Value::Null,
    }
}
