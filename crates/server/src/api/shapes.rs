//! Templates, jobs and events in AWX's JSON.

use rackwright_core::value::json::Json;
use serde_json::json;

use crate::settings::Runner;
use crate::store::{Event, Job, Status};
use crate::templates::Template;

const LONGEST_SHOWN_STDOUT: usize = 1024;

fn parsed(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_default()
}

pub fn ping() -> Json {
    json!({"ha": false, "version": env!("CARGO_PKG_VERSION"), "active_node": "rackwright", "install_uuid": uuid::Uuid::nil().to_string(), "instances": [], "instance_groups": []})
}

/// The `awx` command makes its flags from these.
pub fn options(segments: &[&str]) -> Json {
    let text = json!({"type": "string", "filterable": true});
    match segments {
        [.., "launch"] => {
            json!({"actions": {"POST": {"extra_vars": {"type": "json"}, "job_type": {"type": "choice", "choices": [["run", "Run"], ["check", "Check"]]}}}})
        }
        ["jobs", ..] => json!({"actions": {"GET": {"name": text, "status": text, "job_type": text, "resource": text}}}),
        _ => json!({"actions": {"GET": {"name": text}}}),
    }
}

pub fn launch_needs() -> Json {
    json!({"can_start_without_user_input": true, "ask_variables_on_launch": true, "ask_job_type_on_launch": true, "passwords_needed_to_start": [], "variables_needed_to_start": []})
}

pub fn template(base: &str, template: &Template) -> Json {
    let url = format!("{base}/job_templates/{}/", template.id);
    let description = match template.runner {
        Runner::BuiltIn => "A built-in role",
        Runner::Project => "A playbook of the project",
        Runner::Ansible => "A playbook of the project, run by ansible-playbook",
    };
    json!({
        "id": template.id, "type": "job_template", "url": url, "related": {"launch": format!("{url}launch/"), "jobs": format!("{url}jobs/")},
        "summary_fields": {}, "name": template.name, "description": description, "job_type": "run", "playbook": template.target,
        "ask_variables_on_launch": true, "ask_job_type_on_launch": true, "allow_simultaneous": template.is_simultaneous(),
    })
}

pub fn job(base: &str, job: &Job) -> Json {
    let url = format!("{base}/jobs/{}/", job.id);
    let time = |text: &Option<String>| text.as_deref().and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let elapsed = time(&job.started).map_or(0.0, |started| {
        time(&job.finished).unwrap_or_else(jiff::Timestamp::now).duration_since(started).as_secs_f64()
    });
    let mut related: Json =
        ["stdout", "job_events", "cancel"].into_iter().map(|name| (name, format!("{url}{name}/"))).collect();
    related["job_template"] = format!("{base}/job_templates/{}/", job.job_template).into();
    json!({
        "id": job.id, "type": "job", "url": url, "related": related, "summary_fields": {"job_template": {"id": job.job_template, "name": job.name}},
        "name": job.name, "job_template": job.job_template, "unified_job_template": job.job_template, "job_type": job.job_type, "launch_type": "manual",
        "resource": job.resource, "status": job.status.word(), "failed": job.status.has_ended() && job.status != Status::Successful,
        "created": job.created, "started": job.started, "finished": job.finished, "canceled_on": job.canceled_on, "elapsed": (elapsed * 1000.0).round() / 1000.0,
        "job_explanation": if job.status == Status::Error { &*job.result_traceback } else { "" }, "result_traceback": job.result_traceback,
        "extra_vars": job.extra_vars, "artifacts": parsed(&job.artifacts), "event_processing_finished": job.status.has_ended(),
    })
}

pub fn event(event: &Event, is_whole: bool) -> Json {
    let stdout = match event.stdout.char_indices().nth(LONGEST_SHOWN_STDOUT) {
        Some((end, _)) if !is_whole => {
            format!("{}\u{2026}", &event.stdout[..event.stdout.floor_char_boundary(end - 1)])
        }
        _ => event.stdout.clone(),
    };
    let (role, task) = event.task.split_once(" : ").unwrap_or(("", &event.task));
    json!({
        "id": event.id, "type": "job_event", "job": event.job, "created": event.created, "event": event.event, "counter": event.counter,
        "uuid": uuid::Uuid::from_u64_pair(event.job.unsigned_abs(), event.counter.unsigned_abs()).to_string(), "parent_uuid": "",
        "event_data": parsed(&event.event_data), "failed": event.failed, "changed": event.changed, "host_name": event.host_name,
        "play": event.play, "task": task, "role": role, "stdout": stdout, "start_line": event.start_line, "end_line": event.end_line,
    })
}
